//! In round i, the two ranks whose numbers add up to i (mod p) swap their blocks, a tile at a time.
//! Each tile of each pair is a lap of its own, so the scratch memory is one window of tiles.
//!
//! Only in place. Cost: p rounds, (p − 1)(⌈n/t⌉α + nβ) with tiles of t bytes, and a copy of each.

use rcoll_core::schedule::Builder;

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::InPlace],
    scratch: Scratch::Tiles(1),
    tile: 128 * KIB,
    window: 8,
    ..Algorithm::new("in_place_pairwise", run)
};

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let (rank, size, tile) = (team.rank(), team.size(), team.tile);
    for peer in (0..size).map(|round| (round + size - rank) % size).filter(|&peer| peer != rank) {
        let block = task.receives[peer];
        let full = block.len / tile;
        team.plan.repeat(full, tile, |plan| swap(plan, peer, block.slice(0..tile)));
        // The short tile goes even if it is empty: ranks that disagree on a count then disagree on
        // the length of some message, and never just on their number.
        team.plan.repeat(1, 0, |plan| swap(plan, peer, block.slice(full * tile..block.len)));
    }
}

fn swap(plan: &mut Builder, peer: Rank, tile: Region) {
    let copy = plan.scratch(tile.len);
    plan.copy(tile, copy);
    plan.send(peer, copy);
    plan.receive(peer, tile);
}
