//! Everybody signals everybody. With one phase, a rank that shares its core runs only once.
//!
//! Cost: one round of p − 1 messages a rank.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm::new("flat", run);

fn run(team: &mut Team, _: &Recipe, _: &Task) {
    super::dissemination::spread(team, team.size());
}
