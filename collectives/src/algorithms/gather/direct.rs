//! Everybody sends to the root.
//!
//! Cost: (p − 1)(α + nβ) at the root, and no copies on the way.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm::new("direct", run);

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    if team.rank() != task.root {
        return team.send(task.root, task.input);
    }
    for distance in 1..team.size() {
        let peer = team.ahead(distance);
        team.receive(peer, task.receives[peer]);
    }
    team.deliver(task.input, task.receives[task.root]);
}
