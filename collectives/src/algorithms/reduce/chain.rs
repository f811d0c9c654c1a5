//! Tiles pass from both ends towards the root, and each rank adds its own. In shared memory a rank
//! adds into the slot that it received and passes that on, so nothing is copied.
//!
//! Cost: at most (p − 2 + n/t)(α + tβ) + nβ, with tiles of t bytes.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::Tiles(1),
    tile: 128 * KIB,
    window: 4,
    ..Algorithm::new("chain", run)
};

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let (rank, root) = (team.rank(), task.root);
    let below = (0 < rank && rank <= root).then(|| rank - 1);
    let above = (root <= rank && rank + 1 < team.size()).then_some(rank + 1);
    let parent = (rank != root).then(|| if rank < root { rank + 1 } else { rank - 1 });
    super::knomial::pass_on(team, task, below.into_iter().chain(above), parent);
}
