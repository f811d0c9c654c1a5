//! The root scatters the vector, and all gather it.
//!
//! Cost: 2⌈log₂ p⌉α + 2nβ, with logarithmic stages.
//! Barnett, Gupta, Payne, Shuler, van de Geijn and Watts, "Interprocessor collective communication
//! library (InterCom)", 1994.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::Tiles(2),
    stages: &[("scatter", Collective::SCATTER), ("allgather", Collective::ALLGATHER)],
    ..Algorithm::new("scatter_allgather", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let shares = team.split(task.output, team.size());
    let own = shares[team.rank()];
    team.stage(recipe.stage("scatter"), Task::scatter(task.root, &shares, own));
    // The root's vector may be shared with other readers, so what comes back to it is dropped.
    let shares = if team.rank() == task.root { team.scratch_like(&shares) } else { shares };
    team.stage(recipe.stage("allgather"), Task::allgather(own, &shares));
}
