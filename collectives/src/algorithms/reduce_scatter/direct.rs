//! Every block goes straight to its owner, which folds outwards from its own rank. No partial sum
//! travels, so half-precision elements are widened only there.
//!
//! Cost: one round of p − 1 messages a rank, and (p − 1)nβ.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm =
    Algorithm { tile: 128 * KIB, widens_late: true, ..Algorithm::new("direct", run) };

pub fn run(team: &mut Team, _: &Recipe, task: &Task) {
    // Blocks leave round the ring, so that no owner gets several at once.
    for distance in 1..team.size() {
        let peer = team.ahead(distance);
        team.send(peer, task.sends[peer]);
    }
    let peers = (0..team.rank()).rev().chain(team.rank() + 1..team.size());
    let mut sum = task.sends[team.rank()];
    if let Some(wide) = team.wide {
        return fold_wide(team, peers, sum, task.output, wide);
    }
    for peer in peers {
        team.fold(peer, sum, task.output);
        sum = task.output;
    }
}

fn fold_wide(
    team: &mut Team,
    peers: impl Iterator<Item = Rank>,
    own: Region,
    output: Region,
    wide: usize,
) {
    let [sum, term] = [(); 2].map(|()| team.scratch(own.len / team.element * wide));
    team.plan.widen(own, sum);
    for peer in peers {
        let block = team.scratch(own.len);
        team.receive(peer, block);
        team.plan.widen(block, term);
        let (left, right) = if peer < team.rank() { (term, sum) } else { (sum, term) };
        team.reduce(left, right, sum);
    }
    team.plan.finish(sum, output, team.size());
}
