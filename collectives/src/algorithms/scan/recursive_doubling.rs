//! In round i, each rank adds the sum of the rank 2ⁱ below it. An exclusive scan first shifts the
//! inputs up by one rank.
//!
//! Cost: ⌈log₂ p⌉(α + nβ), and one more round if exclusive.
//! Hillis and Steele, "Data parallel algorithms", 1986.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::Tiles(2),
    tile: 256 * KIB,
    ..Algorithm::new("recursive_doubling", run)
};

fn run(team: &mut Team, _: &Recipe, &Task { collective, input, output, .. }: &Task) {
    let (rank, size) = (team.rank(), team.size());
    let (mut sum, mut below) = (input, rank);
    if collective == Collective::EXCLUSIVE_SCAN {
        if rank + 1 < size {
            team.send(rank + 1, input);
        }
        if rank == 0 {
            return;
        }
        (sum, below) = (team.scratch(input.len), rank - 1);
        team.receive(rank - 1, sum);
    }
    let steps = below.checked_ilog2().map_or(0, |bits| bits as usize + 1);
    let mut next_place = team.alternate(sum, output, steps);
    for distance in (0..=size.ilog2()).map(|round| 1 << round) {
        if rank + distance < size {
            team.send(rank + distance, sum);
        }
        if distance <= below {
            let into = next_place();
            team.fold(rank - distance, sum, into);
            sum = into;
        }
    }
    team.copy(sum, output);
}
