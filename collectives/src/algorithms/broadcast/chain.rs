//! Tiles pass from rank to rank, starting at the root, so that all links work at once.
//!
//! Cost: (p − 2 + n/t)(α + tβ) with tiles of t bytes.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm =
    Algorithm { tile: 128 * KIB, window: 4, ..Algorithm::new("chain", run) };

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    if team.rank() != task.root {
        team.receive(team.behind(1), task.output);
    }
    if team.ahead(1) != task.root {
        team.send(team.ahead(1), task.output);
    }
}
