//! Each leader gathers all blocks of its part, trades with each other leader the blocks between
//! their two parts, and scatters what came.
//!
//! Only for equal blocks. Cost: that of the three stages. A leader handles all the data of its
//! part, so this is for short blocks, where the number of messages counts.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::KnownCounts, Need::Levels],
    scratch: Scratch::PerPair(5),
    window: 1,
    stages: &[
        ("up", Collective::GATHER),
        ("across", Collective::ALLTOALL),
        ("down", Collective::SCATTER),
    ],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let (parts, leaders) = (team.parts(), team.parts().leaders_in(team.turn));
    let (local, block) = (parts.local(), task.sends[0].len);
    let given = join(&team.pack(&parts.in_order(task.sends)));
    let wanted = parts.in_order(task.receives);
    let landed = team.line_up(&wanted);
    // A row holds the blocks from or for one rank of this part, in part order.
    let rows = team.scratch_like(&vec![given; local.len()]);

    team.stage_within(recipe.stage("up"), Task::gather(leaders.local, given, &rows));
    if team.rank() == local[leaders.local] {
        let lengths = || parts.spans().map(|span| span.len() * local.len() * block);
        let [outbox, inbox] = [(); 2].map(|()| team.scratch(local.len() * given.len));
        let pieces = Vec::from_iter(parts.spans().flat_map(|span| {
            rows.iter().map(move |row| row.slice(span.start * block..span.end * block))
        }));
        team.copy_blocks(&pieces, &cut(outbox, pieces.iter().map(|piece| piece.len)));

        let even = parts.smallest() == parts.largest();
        let form = if even { Collective::ALLTOALL } else { Collective::ALLTOALLV };
        let (sends, receives) = (&cut(outbox, lengths()), &cut(inbox, lengths()));
        team.stage_among(
            &leaders.ranks,
            recipe.stage("across"),
            Task { sends, receives, ..Task::new(form) },
        );

        // The inbox has, for each sender in part order, a block for each rank of this part.
        let cells = Vec::from_iter((0..team.size()).flat_map(|sender| {
            rows.iter().map(move |row| row.slice(sender * block..(sender + 1) * block))
        }));
        team.copy_blocks(&cut(inbox, vec![block; cells.len()]), &cells);
    }
    team.stage_within(recipe.stage("down"), Task::scatter(leaders.local, &rows, join(&landed)));
    team.copy_blocks(&landed, &wanted);
}
