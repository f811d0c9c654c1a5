//! The transport's own barrier.
//!
//! Only for the whole job, on a fabric that has one.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm =
    Algorithm { needs: &[Need::Offload], ..Algorithm::new("offload", run) };

fn run(team: &mut Team, _: &Recipe, _: &Task) {
    team.plan.offloaded_barrier();
}
