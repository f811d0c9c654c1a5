//! Sums go up a k-nomial tree. Each subtree is a run of ranks, so rank order is kept.
//!
//! Cost: ⌈log_k p⌉(α + (k − 1)nβ).

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::Tiles(1),
    knob: Knob::radix(2),
    tile: 256 * KIB,
    ..Algorithm::new("knomial", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    ascend(team, task, recipe.knob());
}

pub fn ascend(team: &mut Team, task: &Task, radix: usize) {
    let tree = Tree::new(team, task.root, radix);
    pass_on(team, task, tree.children.iter().map(|&(child, _)| child), tree.parent);
}

/// Folds in the sums of `children`, and sends the result to `parent` or else keeps it.
pub fn pass_on(
    team: &mut Team,
    task: &Task,
    children: impl Iterator<Item = Rank>,
    parent: Option<Rank>,
) {
    let into = if parent.is_some() { team.scratch(task.input.len) } else { task.output };
    let mut sum = task.input;
    for child in children {
        team.fold(child, sum, into);
        sum = into;
    }
    if let Some(parent) = parent {
        team.send(parent, sum);
    }
}
