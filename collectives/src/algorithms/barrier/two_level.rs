//! The ranks of each part report to its leader, the leaders hold a barrier, and each releases its
//! part. Within a part, signals follow a k-nomial tree.
//!
//! Cost: the leaders' barrier, and two messages for each other rank.

use super::tree::{arrive, release};
use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels],
    knob: Knob::radix(16),
    stages: &[("across", Collective::BARRIER)],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let (local, leaders) = (team.parts().local(), team.parts().leaders_in(team.turn));
    let tree = |team: &Team| Tree::new(team, leaders.local, recipe.knob());
    team.among(local, |team| arrive(team, &tree(team)));
    team.stage_among(&leaders.ranks, recipe.stage("across"), *task);
    team.among(local, |team| release(team, &tree(team)));
}
