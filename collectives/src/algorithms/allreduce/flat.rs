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
    send_round(team, peers, position, own);
    fold_in_order(team, peers, own, into);
}

/// Sends `own` to all `peers` but this rank, round the list from `first` on. Senders that start at
/// different places do not crowd one receiver.
pub fn send_round(team: &mut Team, peers: &[Rank], first: usize, own: Region) {
    let (rank, (late, early)) = (team.rank(), peers.split_at(first % peers.len()));
    early.iter().chain(late).filter(|&&peer| peer != rank).for_each(|&peer| team.send(peer, own));
}

/// Folds a message from each of `peers`, from left to right. If this rank is one, `own` is its part.
pub fn fold_in_order(team: &mut Team, peers: &[Rank], own: Region, into: Region) {
    let rank = team.rank();
    let mut folded = 2;
    match *peers {
        [only] if only == rank => team.copy(own, into),
        [first, second, ..] if first == rank => team.receive_reduce(second, Left(own), into),
        [first, second, ..] if second == rank => team.receive_reduce(first, Right(own), into),
        _ => {
            team.receive(peers[0], into);
            folded = 1;
        }
    }
    for &peer in peers.iter().skip(folded) {
        if peer == rank {
            team.reduce(into, own, into);
        } else {
            team.receive_reduce(peer, Left(into), into);
        }
    }
}
