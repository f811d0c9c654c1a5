//! The ranks of each part share the vector: a reduce-scatter within the part, an allreduce of each
//! share among its holders in all parts (a *lane*), and an allgather within the part. There are no
//! more lanes than the smallest part has ranks. Tiles overlap the three stages.
//!
//! Cost: that of the three stages, the middle one on n/lanes bytes.
//! Bayatpour, Chakraborty, Subramoni, Lu and Panda, "Scalable reduction collectives with data
//! partitioning-based multi-leader design", 2017.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels],
    scratch: Scratch::Tiles(2),
    knob: Some(Knob { name: "lanes", least: 1, default: usize::MAX }),
    tile: MIB,
    window: 4,
    stages: &[
        ("up", Collective::REDUCE_SCATTER),
        ("across", Collective::ALLREDUCE),
        ("down", Collective::ALLGATHER),
    ],
    ..Algorithm::new("two_level_shared", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let parts = team.parts();
    let (local, position) = (parts.local(), parts.position(team.rank()));
    let lanes = recipe.knob().min(parts.smallest());
    let [inputs, outputs] = [task.input, task.output].map(|vector| {
        let mut shares = team.split(vector, lanes);
        shares.resize(local.len(), Region::EMPTY);
        shares
    });
    let own = outputs[position];
    let sum = team.scratch(own.len);
    team.stage_within(recipe.stage("up"), Task::reduce_scatter(&inputs, sum));
    if position < lanes {
        team.stage_among(&parts.lane(position), recipe.stage("across"), Task::allreduce(sum, own));
    }
    team.stage_within(recipe.stage("down"), Task::allgather(own, &outputs));
}
