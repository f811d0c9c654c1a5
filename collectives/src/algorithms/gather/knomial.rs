//! Blocks go up a k-nomial tree, those of a subtree in one message.
//!
//! Only where all ranks know all counts. Cost: ⌈log_k p⌉α + (p − 1)nβ.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::KnownCounts],
    scratch: Scratch::PerRank(1),
    knob: Knob::radix(4),
    ..Algorithm::new("knomial", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let Tree { parent, children, span } = Tree::new(team, task.root, recipe.knob());
    let blocks = match parent {
        None => task.receives.to_vec(),
        Some(_) if children.is_empty() => vec![task.input],
        Some(_) => team.scratch_like(&task.receives[span.clone()]),
    };
    for (child, ranks) in children {
        team.receive_blocks(child, &blocks[ranks.start - span.start..ranks.end - span.start]);
    }
    team.deliver(task.input, blocks[team.rank() - span.start]);
    if let Some(parent) = parent {
        team.send(parent, join(&blocks));
    }
}
