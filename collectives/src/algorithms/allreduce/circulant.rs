//! A reduce-scatter on a circulant graph, then an allgather on the same graph backwards. Unlike
//! `rabenseifner`, it pays nothing extra when p is no power of two.
//!
//! Only for commutative operators. Cost: 2⌈log₂ p⌉α + 2nβ(p − 1)/p.
//! Träff, "Optimal, non-pipelined reduce-scatter and allreduce algorithms", 2024.

use crate::algorithms::prelude::*;
use crate::algorithms::{allgather, reduce_scatter::circulant};

pub const ALGORITHM: Algorithm =
    Algorithm { needs: &[Need::Commutative], ..Algorithm::new("circulant", run) };

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let [inputs, outputs] = [task.input, task.output].map(|all| team.split(all, team.size()));
    circulant::halve(team, &inputs, &outputs, outputs[team.rank()]);
    allgather::bruck::spread(team, &outputs, circulant::rounds(team.size()).into_iter().rev());
}
