//! Tiles pass from each rank to the next, and each adds its own.
//!
//! Cost: (p − 2 + n/t)(α + tβ) with tiles of t bytes, and p − 1 messages a tile in all.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::Tiles(2),
    tile: 128 * KIB,
    window: 4,
    ..Algorithm::new("chain", run)
};

fn run(team: &mut Team, _: &Recipe, &Task { collective, input, output, .. }: &Task) {
    let (rank, last) = (team.rank(), team.rank() + 1 == team.size());
    if collective == Collective::SCAN {
        let mut sum = input;
        if rank > 0 {
            team.fold(rank - 1, input, output);
            sum = output;
        }
        if !last {
            team.send(rank + 1, sum);
        }
        team.copy(sum, output);
    } else if rank == 0 {
        team.send(1, input);
    } else if last {
        team.receive(rank - 1, output);
    } else {
        let sum = team.scratch(input.len);
        let before = team.alternate(input, output, 1)();
        team.receive(rank - 1, before);
        team.reduce(before, input, sum);
        team.send(rank + 1, sum);
        team.copy(before, output);
    }
}
