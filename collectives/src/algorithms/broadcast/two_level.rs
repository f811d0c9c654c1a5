//! A broadcast among the leaders, then one within each part. Tiles overlap the two.
//!
//! Cost: that of the two stages. The vector enters each part once.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels],
    scratch: Scratch::Tiles(2),
    tile: 256 * KIB,
    window: 4,
    stages: &[("within", Collective::BROADCAST), ("across", Collective::BROADCAST)],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let leaders = team.parts().leaders(Some(task.root));
    team.stage_among(
        &leaders.ranks,
        recipe.stage("across"),
        Task::broadcast(leaders.root, task.output),
    );
    team.stage_within(recipe.stage("within"), Task::broadcast(leaders.local, task.output));
}
