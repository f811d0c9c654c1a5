//! The ring, on one segment of each share at a time. A segment is a tile. Partial sums alternate
//! between two segments of scratch memory, so that one arrives while the last is passed on. Shares
//! no longer than a segment take one lap, with the messages of the plain ring.
//!
//! Only for commutative operators. Cost: 2(p − 1)(⌈n/pt⌉α + nβ/p) with segments of t bytes.

use crate::algorithms::prelude::*;
use crate::algorithms::{allgather, reduce_scatter};

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Commutative],
    scratch: Scratch::Tiles(2),
    segmented: true,
    tile: MIB,
    window: 1,
    ..Algorithm::new("ring_segmented", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let [inputs, outputs] = [task.input, task.output].map(|all| team.split(all, team.size()));
    let own = outputs[team.rank()];
    reduce_scatter::ring::run(team, recipe, &Task::reduce_scatter(&inputs, own));
    allgather::ring::run(team, recipe, &Task::allgather(own, &outputs));
}
