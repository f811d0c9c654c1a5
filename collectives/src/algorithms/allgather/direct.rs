//! Everybody sends to everybody. In shared memory each rank publishes one copy, which all read.
//!
//! Cost: one round of p − 1 messages a rank, and (p − 1)nβ.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm { tile: 256 * KIB, ..Algorithm::new("direct", run) };

pub fn run(team: &mut Team, _: &Recipe, task: &Task) {
    (1..team.size()).for_each(|distance| team.send(team.ahead(distance), task.input));
    for distance in 1..team.size() {
        let peer = team.behind(distance);
        team.receive(peer, task.receives[peer]);
    }
    team.deliver(task.input, task.receives[team.rank()]);
}
