//! A reduction to the last rank, then a broadcast: the fewest messages that an allreduce can have.
//! That counts where ranks share cores without being bound to them.
//!
//! Cost: that of the two stages, with 2(p − 1) messages a tile in all.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::Tiles(3),
    tile: 256 * KIB,
    stages: &[("reduce", Collective::REDUCE), ("broadcast", Collective::BROADCAST)],
    ..Algorithm::new("reduce_broadcast", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let root = team.size() - 1;
    team.stage(recipe.stage("reduce"), Task::reduce(root, task.input, task.output));
    team.stage(recipe.stage("broadcast"), Task::broadcast(root, task.output));
}
