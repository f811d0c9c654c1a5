//! In round i, each rank signals the ranks j·kⁱ ahead of it, for j below the radix k.
//!
//! Cost: ⌈log_k p⌉ rounds of k − 1 messages a rank.
//! Hensgen, Finkel and Manber, "Two algorithms for barrier synchronization", 1988.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm =
    Algorithm { knob: Knob::radix(2), ..Algorithm::new("dissemination", run) };

fn run(team: &mut Team, recipe: &Recipe, _: &Task) {
    spread(team, recipe.knob().min(team.size()));
}

pub fn spread(team: &mut Team, radix: usize) {
    let mut heard = 1;
    while heard < team.size() {
        let distances = (heard..team.size().min(heard * radix)).step_by(heard);
        team.fence();
        distances.clone().for_each(|distance| team.send(team.ahead(distance), Region::EMPTY));
        distances.for_each(|distance| team.receive(team.behind(distance), Region::EMPTY));
        heard *= radix;
    }
}
