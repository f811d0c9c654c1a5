//! Each part scans by itself, the leaders find the sum of all parts before their own, and each
//! broadcasts that for its part to add.
//!
//! Only where each part is a run of ranks. Cost: that of the three stages.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels, Need::Consecutive],
    scratch: Scratch::Tiles(6),
    tile: 128 * KIB,
    window: 4,
    stages: &[
        ("within", Collective::SCAN),
        ("across", Collective::SCAN),
        ("down", Collective::BROADCAST),
    ],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, task @ &Task { input, output, .. }: &Task) {
    let (parts, leaders) = (team.parts(), team.parts().leaders(None));
    let (local, exclusive) = (parts.local(), task.collective == Collective::EXCLUSIVE_SCAN);
    let [within, before] = [(); 2].map(|()| team.scratch(input.len));
    team.stage_within(recipe.stage("within"), Task { output: within, ..*task });

    let nothing_within = exclusive && team.rank() == local[0];
    let mut total = if nothing_within { input } else { within };
    if exclusive && !nothing_within && team.rank() == local[leaders.local] {
        total = team.scratch(input.len);
        team.reduce(within, input, total);
    }
    let across = Task { input: total, output: before, ..Task::new(Collective::EXCLUSIVE_SCAN) };
    team.stage_among(&leaders.ranks, recipe.stage("across"), across);

    if parts.mine > 0 {
        team.stage_within(recipe.stage("down"), Task::broadcast(leaders.local, before));
    }
    match (parts.mine, nothing_within) {
        (0, true) => {}
        (0, false) => team.copy(within, output),
        (_, true) => team.copy(before, output),
        (_, false) => team.reduce(before, within, output),
    }
}
