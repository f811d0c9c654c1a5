//! In round i, each rank sends to the rank i ahead and hears from the rank i behind.
//!
//! Cost: (p − 1)(α + nβ). Thakur, Rabenseifner and Gropp, "Optimization of collective communication
//! operations in MPICH", 2005.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm::new("pairwise", run);

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    super::direct::exchange(team, task, 1);
}
