//! Each block starts just after its owner and goes round the ring, and each rank adds its own. In
//! shared memory a rank adds into the slot that it received and passes that on.
//!
//! Only for commutative operators. Cost: (p − 1)(α + nβ).

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Commutative],
    scratch: Scratch::Tiles(2),
    tile: 256 * KIB,
    ..Algorithm::new("ring", run)
};

pub fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let longest = task.sends.iter().map(|block| block.len).max().unwrap_or(0);
    let mut places = [team.scratch(longest), team.scratch(longest)];
    circle(team, task.sends, task.output, |block| {
        places.reverse();
        places[0].slice(0..task.sends[block].len)
    });
}

/// `rest` says where the partial sum of a block stays until it has been passed on.
pub fn circle(
    team: &mut Team,
    blocks: &[Region],
    output: Region,
    mut rest: impl FnMut(Rank) -> Region,
) {
    let (previous, next) = (team.behind(1), team.ahead(1));
    let mut sum = blocks[previous];
    for distance in 2..=team.size() {
        team.send(next, sum);
        let block = team.behind(distance);
        sum = if block == team.rank() { output } else { rest(block) };
        team.receive_reduce(previous, Right(blocks[block]), sum);
    }
}
