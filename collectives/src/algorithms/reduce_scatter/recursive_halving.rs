//! Ranks at half the distance of the round before trade the halves of the blocks that they have
//! left. Ranks beyond a power of two hand their blocks to a neighbor first.
//!
//! Only for commutative operators. Cost: ⌊log₂ p⌋α + (p − 1)nβ, and 2α + (p + 1)nβ more if p is no
//! power of two. Thakur, Rabenseifner and Gropp, "Optimization of collective communication
//! operations in MPICH", 2005.

use super::partials::Partials;
use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Commutative],
    scratch: Scratch::PerRank(1),
    ..Algorithm::new("recursive_halving", run)
};

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let (rank, nucleus) = (team.rank(), Nucleus::new(team, 2));
    let homes = team.scratch_like(task.sends);
    let mut sums = Partials::new(task.sends, &homes);
    let Some(position) = nucleus.position else {
        let all = sums.get(team, 0..team.size());
        return nucleus.wait_outside(team, all, task.output);
    };
    if let Some(partner) = nucleus.partner {
        sums.add(team, partner, 0..team.size());
    }
    for bit in nucleus.bits().rev() {
        let peer = nucleus.rank(position ^ bit);
        sums.send(team, peer, nucleus.ranks(position ^ bit, bit));
        sums.add(team, peer, nucleus.ranks(position, bit));
    }
    if let Some(partner) = nucleus.partner {
        team.send(partner, homes[partner]);
    }
    team.copy(homes[rank], task.output);
}
