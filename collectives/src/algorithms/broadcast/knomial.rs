//! The vector goes down a k-nomial tree, to the largest subtree first.
//!
//! Cost: ⌈log_k p⌉(α + (k − 1)nβ).

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm =
    Algorithm { knob: Knob::radix(4), tile: 256 * KIB, ..Algorithm::new("knomial", run) };

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    descend(team, task, recipe.knob());
}

pub fn descend(team: &mut Team, task: &Task, radix: usize) {
    let tree = Tree::new(team, task.root, radix);
    if let Some(parent) = tree.parent {
        team.receive(parent, task.output);
    }
    tree.children.iter().rev().for_each(|&(child, _)| team.send(child, task.output));
}
