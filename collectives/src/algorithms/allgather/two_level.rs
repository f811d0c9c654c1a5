//! Each leader gathers the blocks of its part, the leaders allgather those, and each broadcasts
//! everything to its part.
//!
//! Cost: that of the three stages. A block enters each part once, however ranks are placed.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels],
    scratch: Scratch::PerRank(2),
    stages: &[
        ("up", Collective::GATHER),
        ("across", Collective::ALLGATHER),
        ("down", Collective::BROADCAST),
    ],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let (parts, leaders) = (team.parts(), team.parts().leaders_in(team.turn));
    let wanted = parts.in_order(task.receives);
    let blocks = team.line_up(&wanted);
    let by_part = parts.merge(&blocks);
    team.stage_within(
        recipe.stage("up"),
        Task::gather(leaders.local, task.input, &blocks[parts.span()]),
    );
    team.stage_among(
        &leaders.ranks,
        recipe.stage("across"),
        Task::allgather(by_part[parts.mine], &by_part),
    );
    team.stage_within(recipe.stage("down"), Task::broadcast(leaders.local, join(&blocks)));
    team.copy_blocks(&blocks, &wanted);
}
