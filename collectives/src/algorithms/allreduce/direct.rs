//! Each rank gets its share of every vector straight from the owner, folds them, and publishes the
//! result. A tile is one message, so a lap covers p tiles. Half-precision elements travel narrow.
//!
//! Cost: two rounds of p − 1 messages a rank, and 2nβ(p − 1)/p.

use crate::algorithms::prelude::*;
use crate::algorithms::{allgather, reduce_scatter};

pub const ALGORITHM: Algorithm = Algorithm {
    segmented: true,
    widens_late: true,
    tile: 128 * KIB,
    ..Algorithm::new("direct", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let [inputs, outputs] = [task.input, task.output].map(|all| team.split(all, team.size()));
    let own = outputs[team.rank()];
    reduce_scatter::direct::run(team, recipe, &Task::reduce_scatter(&inputs, own));
    allgather::direct::run(team, recipe, &Task::allgather(own, &outputs));
}
