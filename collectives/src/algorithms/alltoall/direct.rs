//! Every block goes straight to its owner. A rank sends to those ahead of it and hears from those
//! behind, a window of `peers` at a time, so that nobody is swamped.
//!
//! Cost: ⌈(p − 1)/peers⌉ rounds, p − 1 messages a rank, and (p − 1)nβ.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    knob: Some(Knob { name: "peers", least: 1, default: 32 }),
    ..Algorithm::new("direct", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    exchange(team, task, recipe.knob().min(team.size()));
}

pub fn exchange(team: &mut Team, task: &Task, peers: usize) {
    for first in (1..team.size()).step_by(peers) {
        let distances = first..team.size().min(first + peers);
        if first > 1 {
            team.fence();
        }
        for distance in distances.clone() {
            let peer = team.ahead(distance);
            team.send(peer, task.sends[peer]);
        }
        for distance in distances {
            let peer = team.behind(distance);
            team.receive(peer, task.receives[peer]);
        }
    }
    team.deliver(task.sends[team.rank()], task.receives[team.rank()]);
}
