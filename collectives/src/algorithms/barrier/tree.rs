//! Signals go up a k-nomial tree and down again: the fewest messages that a barrier can have.
//!
//! Cost: 2⌈log_k p⌉ rounds, and 2(p − 1) messages in all.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm { knob: Knob::radix(4), ..Algorithm::new("tree", run) };

fn run(team: &mut Team, recipe: &Recipe, _: &Task) {
    let tree = Tree::new(team, 0, recipe.knob());
    arrive(team, &tree);
    release(team, &tree);
}

/// After this, the root knows that all have entered.
pub fn arrive(team: &mut Team, tree: &Tree) {
    tree.children.iter().for_each(|&(child, _)| team.receive(child, Region::EMPTY));
    team.fence();
    if let Some(parent) = tree.parent {
        team.send(parent, Region::EMPTY);
    }
}

/// Lets all leave once the root has done its earlier steps.
pub fn release(team: &mut Team, tree: &Tree) {
    if let Some(parent) = tree.parent {
        team.receive(parent, Region::EMPTY);
    }
    if !tree.children.is_empty() {
        team.fence();
    }
    tree.children.iter().rev().for_each(|&(child, _)| team.send(child, Region::EMPTY));
}
