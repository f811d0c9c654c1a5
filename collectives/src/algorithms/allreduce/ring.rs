//! Each share of the vector goes round the ring once to be summed, and once more to be copied.
//! Partial sums rest in the output, so there is no scratch memory.
//!
//! Only for commutative operators. Cost: 2(p − 1)(α + nβ/p).
//! Patarasuk and Yuan, "Bandwidth optimal all-reduce algorithms for clusters of workstations", 2009.

use crate::algorithms::prelude::*;
use crate::algorithms::{allgather, reduce_scatter};

pub const ALGORITHM: Algorithm =
    Algorithm { needs: &[Need::Commutative], ..Algorithm::new("ring", run) };

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let [inputs, outputs] = [task.input, task.output].map(|all| team.split(all, team.size()));
    let own = outputs[team.rank()];
    reduce_scatter::ring::circle(team, &inputs, own, |block| outputs[block]);
    allgather::ring::run(team, recipe, &Task::allgather(own, &outputs));
}
