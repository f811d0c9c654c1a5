//! Each rank holds the blocks from its own on, and doubles them with those of the rank that far
//! ahead. Blocks are not rotated: a run that wraps round goes as two messages.
//!
//! Cost: ⌈log₂ p⌉α + (p − 1)nβ, for any p. Bruck, Ho, Kipnis, Upfal and Weathersby, "Efficient
//! algorithms for all-to-all communications in multiport message-passing systems", 1997.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::PerRank(1),
    knob: Knob::radix(2),
    ..Algorithm::new("bruck", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let (size, blocks) = (team.size(), team.line_up(task.receives));
    let radix = recipe.knob().min(size);
    team.deliver(task.input, blocks[team.rank()]);
    let moves = (0..=(size - 1).ilog(radix)).map(|round| radix.pow(round)).flat_map(|held| {
        let distances = (held..size.min(held * radix)).step_by(held);
        distances.map(move |distance| (distance, held.min(size - distance)))
    });
    spread(team, &blocks, moves);
    team.copy_blocks(&blocks, task.receives);
}

/// For each distance and count, gets that many of `blocks`, which lie end to end, from that far.
pub fn spread(team: &mut Team, blocks: &[Region], moves: impl Iterator<Item = (usize, usize)>) {
    let (rank, size) = (team.rank(), team.size());
    for (distance, count) in moves {
        let (to, from) = (team.behind(distance), team.ahead(distance));
        wrapped(rank, count, size).for_each(|run| team.send(to, join(&blocks[run])));
        wrapped(from, count, size).for_each(|run| team.receive(from, join(&blocks[run])));
    }
}
