//! Every block goes straight to its owner, which folds outwards from its own rank.
//!
//! Cost: one round of p − 1 messages a rank, and (p − 1)nβ.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm { tile: 128 * KIB, ..Algorithm::new("direct", run) };

pub fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let (below, above) = ((0..team.rank()).rev(), team.rank() + 1..team.size());
    // Blocks leave in the order in which their owners want them.
    above.clone().chain(below.clone()).for_each(|peer| team.send(peer, task.sends[peer]));
    let mut sum = task.sends[team.rank()];
    for peer in below.chain(above) {
        team.fold(peer, sum, task.output);
        sum = task.output;
    }
}
