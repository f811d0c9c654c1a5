//! Each block goes round the ring.
//!
//! Cost: (p − 1)(α + nβ). With consecutive ranks on each host, a block enters a host once.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm { tile: 256 * KIB, ..Algorithm::new("ring", run) };

pub fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let (previous, next) = (team.behind(1), team.ahead(1));
    let mut block = task.input;
    for distance in 1..team.size() {
        team.send(next, block);
        block = task.receives[team.behind(distance)];
        team.receive(previous, block);
    }
    team.deliver(task.input, task.receives[team.rank()]);
}
