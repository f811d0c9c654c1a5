//! Ranks at twice the distance of the round before trade all that they have. Ranks beyond a power
//! of two hand their block to a neighbor first.
//!
//! Cost: ⌊log₂ p⌋α + (p − 1)nβ, and 2α + (p + 1)nβ more if p is no power of two. Thakur,
//! Rabenseifner and Gropp, "Optimization of collective communication operations in MPICH", 2005.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm =
    Algorithm { scratch: Scratch::PerRank(1), ..Algorithm::new("recursive_doubling", run) };

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let (nucleus, blocks) = (Nucleus::new(team, 2), team.line_up(task.receives));
    if let Some(position) = nucleus.position {
        team.deliver(task.input, blocks[team.rank()]);
        if let Some(partner) = nucleus.partner {
            team.receive(partner, blocks[partner]);
        }
        for bit in nucleus.bits() {
            let peer = nucleus.rank(position ^ bit);
            team.send(peer, join(&blocks[nucleus.ranks(position, bit)]));
            team.receive(peer, join(&blocks[nucleus.ranks(position ^ bit, bit)]));
        }
        if let Some(partner) = nucleus.partner {
            team.send(partner, join(&blocks));
        }
    } else {
        nucleus.wait_outside(team, task.input, join(&blocks));
    }
    team.copy_blocks(&blocks, task.receives);
}
