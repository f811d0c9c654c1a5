//! Ranks halve the vector while they double the distance, then retrace their steps to gather it.
//! Once a share is down to `floor` bytes it is exchanged whole, which takes one round in place of
//! two. It keeps rank order, and gives the bits of `recursive_doubling` with radix 2.
//!
//! Cost: 2⌊log₂ p⌋α + 2nβ, and 2(α + nβ) more if p is no power of two.
//! Rabenseifner, "Optimization of collective reduction operations", 2004.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    knob: Some(Knob { name: "floor", least: 0, default: 0 }),
    ..Algorithm::new("rabenseifner", run)
};

/// A whole share takes scratch memory, which no tile bounds.
const HIGHEST_FLOOR: usize = 64 * KIB;

fn run(team: &mut Team, recipe: &Recipe, &Task { input, output, .. }: &Task) {
    let nucleus = Nucleus::new(team, 2);
    let Some(position) = nucleus.position else {
        return nucleus.wait_outside(team, input, output);
    };
    let (mut sum, mut share) = (input, output);
    if let Some(partner) = nucleus.partner {
        team.fold(partner, input, output);
        sum = output;
    }
    let (mut trades, floor) = (Vec::new(), recipe.knob().min(HIGHEST_FLOOR));
    let mut bits = nucleus.bits().peekable();
    while let Some(bit) = bits.next_if(|_| share.len > floor) {
        let (peer, side) = (nucleus.rank(position ^ bit), usize::from(position & bit != 0));
        let (sums, shares) = (team.split(sum, 2), team.split(share, 2));
        team.send(peer, sums[1 - side]);
        team.fold(peer, sums[side], shares[side]);
        (sum, share) = (shares[side], shares[side]);
        trades.push((peer, share, shares[1 - side]));
    }
    let mut next_place = team.alternate(sum, share, bits.len());
    for peer in bits.map(|bit| nucleus.rank(position ^ bit)) {
        let into = next_place();
        team.send(peer, sum);
        team.fold(peer, sum, into);
        sum = into;
    }
    team.copy(sum, share);
    for (peer, kept, given) in trades.into_iter().rev() {
        team.send(peer, kept);
        team.receive(peer, given);
    }
    if let Some(partner) = nucleus.partner {
        team.send(partner, output);
    }
}
