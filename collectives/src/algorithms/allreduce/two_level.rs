//! Each part reduces to its leader, the leaders allreduce, and each broadcasts to its part. Tiles
//! overlap the three.
//!
//! Cost: that of the three stages. A leader handles the whole vector.

use super::flat::fold_in_order;
use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels],
    scratch: Scratch::Tiles(2),
    tile: 256 * KIB,
    stages: &[
        ("up", Collective::REDUCE),
        ("across", Collective::ALLREDUCE),
        ("down", Collective::BROADCAST),
    ],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, &Task { input, output, .. }: &Task) {
    let (local, leaders) = (team.parts().local(), team.parts().leaders_in(team.turn));
    let sum = if local.len() == 1 { input } else { team.scratch(input.len) };
    reduce_to_leader(team, recipe, Task::reduce(leaders.local, input, sum));
    team.stage_among(&leaders.ranks, recipe.stage("across"), Task::allreduce(sum, output));
    team.stage_within(recipe.stage("down"), Task::broadcast(leaders.local, output));
}

/// Reduces within this rank's part. Leaders that take turns all fold from left to right.
pub fn reduce_to_leader(team: &mut Team, recipe: &Recipe, task: Task) {
    if !recipe.algorithm.rotates {
        return team.stage_within(recipe.stage("up"), task);
    }
    team.among(team.parts().local(), |team| match team.rank() == task.root {
        true => fold_in_order(team, &Vec::from_iter(0..team.size()), task.input, task.output),
        false => team.send(task.root, task.input),
    });
}
