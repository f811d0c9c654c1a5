//! Everybody publishes its vector, and everybody folds them all from left to right.
//!
//! Cost: one round, α + (p − 1)nβ. Best for short vectors on few ranks.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm =
    Algorithm { scratch: Scratch::Tiles(1), tile: 256 * KIB, ..Algorithm::new("flat", run) };

fn run(team: &mut Team, _: &Recipe, &Task { input, output, .. }: &Task) {
    let sum = team.alternate(input, output, 1)();
    exchange(team, &Vec::from_iter(0..team.size()), input, sum);
    team.copy(sum, output);
}

/// Gives each of `peers`, which rise and include this rank, the same fold of their `own` vectors.
pub fn exchange(team: &mut Team, peers: &[Rank], own: Region, into: Region) {
    let position = peers.partition_point(|&peer| peer < team.rank());
    peers[position + 1..].iter().chain(&peers[..position]).for_each(|&peer| team.send(peer, own));
    if position < 2 {
        team.fold(peers[1 - position], own, into);
    } else {
        team.receive(peers[0], into);
        team.receive_reduce(peers[1], Left(into), into);
    }
    for &peer in &peers[2..] {
        if peer == team.rank() {
            team.reduce(into, own, into);
        } else {
            team.receive_reduce(peer, Left(into), into);
        }
    }
}
