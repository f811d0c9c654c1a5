//! One message along each edge, all at once. Edges from a rank to itself are copies.
//!
//! Cost: one round, with a message for each neighbor.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm::new("direct", run);

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let (rank, edges) = (team.rank(), &team.group.neighbors);
    let block = |slot: usize| if task.sends.is_empty() { task.input } else { task.sends[slot] };
    let is_loop = |edge: &&(usize, Rank)| edge.1 == rank;
    for &(slot, peer) in edges.sends.iter().filter(|edge| !is_loop(edge)) {
        team.send(peer, block(slot));
    }
    for &(slot, peer) in edges.receives.iter().filter(|edge| !is_loop(edge)) {
        team.receive(peer, task.receives[slot]);
    }
    for (out, back) in edges.sends.iter().filter(is_loop).zip(edges.receives.iter().filter(is_loop))
    {
        team.deliver(block(out.0), task.receives[back.0]);
    }
}
