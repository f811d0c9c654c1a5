//! Every block goes straight to its owner, which folds outwards from its own rank. No partial sum
//! travels, so half-precision elements are widened only there.
//!
//! Cost: one round of p − 1 messages a rank, and (p − 1)nβ.

use rcoll_core::kernel::Fusion;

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
    let (running, mut sum) = (team.scratch(own.len / team.element * wide), own);
    if own != output && own.overlaps(output) {
        sum = team.scratch(own.len);
        team.copy(own, sum);
    }
    for (peer, terms) in peers.zip(2..) {
        let block = team.scratch(own.len);
        team.receive(peer, block);
        let mut operands = [(sum, terms == 2), (block, true)];
        if peer < team.rank() {
            operands.reverse();
        }
        let terms = (terms == team.size()).then_some(terms as u32);
        sum = if terms.is_some() { output } else { running };
        let fusion = Fusion { widens: operands.map(|operand| operand.1), terms };
        team.plan.fuse(operands[0].0, operands[1].0, sum, fusion);
    }
}
