//! The root sends to everybody. In shared memory it publishes one copy, which all read.
//!
//! Cost: α + 2nβ in shared memory, and (p − 1)(α + nβ) on a network.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm { tile: 256 * KIB, ..Algorithm::new("direct", run) };

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    super::knomial::descend(team, task, team.size());
}
