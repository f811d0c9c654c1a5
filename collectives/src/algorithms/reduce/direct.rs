//! Everybody sends to the root, which folds outwards from its own rank.
//!
//! Cost: α + (p − 1)nβ.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm { tile: 256 * KIB, ..Algorithm::new("direct", run) };

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    super::knomial::ascend(team, task, team.size());
}
