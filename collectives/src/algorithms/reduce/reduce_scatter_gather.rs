//! Each rank reduces a share of the vector, and the root gathers the shares.
//!
//! Cost: 2⌈log₂ p⌉α + 2nβ, with logarithmic stages.
//! Rabenseifner, "Optimization of collective reduction operations", 2004.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::Tiles(3),
    stages: &[("reduce_scatter", Collective::REDUCE_SCATTER), ("gather", Collective::GATHER)],
    ..Algorithm::new("reduce_scatter_gather", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let (rank, size) = (team.rank(), team.size());
    let inputs = team.split(task.input, size);
    let (own, outputs) = if rank == task.root {
        let outputs = team.split(task.output, size);
        (outputs[rank], outputs)
    } else {
        (team.scratch(inputs[rank].len), inputs.clone())
    };
    team.stage(recipe.stage("reduce_scatter"), Task::reduce_scatter(&inputs, own));
    team.stage(recipe.stage("gather"), Task::gather(task.root, own, &outputs));
}
