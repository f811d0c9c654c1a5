//! In round i, the k ranks whose numbers differ only in digit i of base k exchange their sums.
//! Ranks beyond a round number hand their vectors to a neighbor first.
//!
//! Cost: ⌈log_k p⌉(α + (k − 1)nβ), and 2(α + nβ) more if p is not round.
//! Ruefenacht, Bull and Booth, "Generalisation of recursive doubling for allreduce: now with
//! simulation", 2017.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::Tiles(1),
    knob: Knob::radix(2),
    ..Algorithm::new("recursive_doubling", run)
};

fn run(team: &mut Team, recipe: &Recipe, &Task { input, output, .. }: &Task) {
    let radix = recipe.knob().min(team.size());
    let nucleus = Nucleus::new(team, radix);
    let Some(position) = nucleus.position else {
        return nucleus.wait_outside(team, input, output);
    };
    let rounds = nucleus.rounds(position, radix);
    let steps = rounds.len() + usize::from(nucleus.partner.is_some());
    let mut next_place = team.alternate(input, output, steps);

    let mut sum = input;
    if let Some(partner) = nucleus.partner {
        sum = next_place();
        team.fold(partner, input, sum);
    }
    for peers in rounds {
        let into = next_place();
        super::flat::exchange(team, &peers, sum, into);
        sum = into;
    }
    if let Some(partner) = nucleus.partner {
        team.send(partner, sum);
    }
    team.copy(sum, output);
}
