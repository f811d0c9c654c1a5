//! Each part reduces to its leader, the leaders allreduce, and each broadcasts to its part. Tiles
//! overlap the three.
//!
//! Cost: that of the three stages. A leader handles the whole vector.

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
    let (local, leaders) = (team.parts().local(), team.parts().leaders(None));
    let sum = if local.len() == 1 { input } else { team.scratch(input.len) };
    team.stage_within(recipe.stage("up"), Task::reduce(leaders.local, input, sum));
    team.stage_among(&leaders.ranks, recipe.stage("across"), Task::allreduce(sum, output));
    team.stage_within(recipe.stage("down"), Task::broadcast(leaders.local, output));
}
