//! The root sends to everybody.
//!
//! Cost: (p − 1)(α + nβ) at the root, and no copies on the way.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm::new("direct", run);

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    if team.rank() != task.root {
        return team.receive(task.root, task.output);
    }
    for distance in 1..team.size() {
        let peer = team.ahead(distance);
        team.send(peer, task.sends[peer]);
    }
    team.deliver(task.sends[task.root], task.output);
}
