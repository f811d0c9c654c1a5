//! Each rank holds sums for the s blocks from its own on. It sends the far half of them to the rank
//! ⌈s/2⌉ ahead, and adds those of the rank as far behind. Blocks are not rotated: a run that wraps
//! round goes as two messages.
//!
//! Only for commutative operators. Cost: ⌈log₂ p⌉α + (p − 1)nβ, for any p.
//! Träff, "Optimal, non-pipelined reduce-scatter and allreduce algorithms", 2024.

use super::partials::Partials;
use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Commutative],
    scratch: Scratch::PerRank(1),
    ..Algorithm::new("circulant", run)
};

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let homes = team.scratch_like(task.sends);
    halve(team, task.sends, &homes, task.output);
}

/// The distance of each round, and how many blocks it moves.
pub fn rounds(size: usize) -> Vec<(usize, usize)> {
    let held = std::iter::successors(Some(size), |held| Some(held.div_ceil(2)));
    held.take_while(|&held| held > 1).map(|held| (held.div_ceil(2), held / 2)).collect()
}

/// Partial sums rest in `homes`, which lie end to end.
pub fn halve(team: &mut Team, inputs: &[Region], homes: &[Region], output: Region) {
    let (rank, size) = (team.rank(), team.size());
    let mut sums = Partials::new(inputs, homes);
    for (distance, count) in rounds(size) {
        let (to, from) = (team.ahead(distance), team.behind(distance));
        wrapped(to, count, size).for_each(|run| sums.send(team, to, run));
        if distance > 1 {
            wrapped(rank, count, size).for_each(|run| sums.add(team, from, run));
        } else {
            let own = sums.get(team, rank..rank + 1);
            team.fold(from, own, output);
        }
    }
}
