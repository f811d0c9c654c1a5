//! Fits any number of ranks to an algorithm that wants a round number.
//!
//! The first ranks pair up until a round number is left: the *nucleus*. The odd rank of each pair
//! acts for both. Pairs are neighbors, so rank order is kept (Rabenseifner and Träff, "More
//! efficient reduction algorithms for non-power-of-two number of processors in message-passing
//! parallel systems", 2004).

use std::ops::Range;

use rcoll_core::Rank;
use rcoll_core::schedule::Region;

use super::team::Team;

/// One rank's view of the nucleus.
pub(crate) struct Nucleus {
    /// A power of the radix, times a number below the radix.
    pub size: usize,
    /// This rank's position in the nucleus, unless its partner acts for it.
    pub position: Option<usize>,
    /// The other rank of this rank's pair.
    pub partner: Option<Rank>,
    pairs: usize,
}

impl Nucleus {
    pub fn new(team: &Team, radix: usize) -> Nucleus {
        Nucleus::among(team.rank(), team.size(), radix)
    }

    /// For `size` of anything that is numbered like ranks, such as the parts of a group.
    pub fn among(rank: Rank, size: usize, radix: usize) -> Nucleus {
        let pairs = size % radix.pow(size.ilog(radix));
        let paired = rank < 2 * pairs;
        Nucleus {
            size: size - pairs,
            position: if paired { (rank % 2 == 1).then_some(rank / 2) } else { Some(rank - pairs) },
            partner: paired.then_some(rank ^ 1),
            pairs,
        }
    }

    /// The whole part of a rank outside the nucleus: it hands in `input` and gets back `output`.
    pub fn wait_outside(&self, team: &mut Team, input: Region, output: Region) {
        let partner = team.rank() + 1;
        team.send(partner, input);
        team.receive(partner, output);
    }

    /// The rank at a position.
    pub fn rank(&self, position: usize) -> Rank {
        self.ranks(position, 1).end - 1
    }

    /// The ranks that are acted for by the aligned run of `width` positions around `position`.
    pub fn ranks(&self, position: usize, width: usize) -> Range<Rank> {
        let first = |position: usize| position + position.min(self.pairs);
        let start = position / width * width;
        first(start)..first(start + width)
    }

    /// For each digit of `position` in base `radix`, the ranks whose positions differ only in it.
    pub fn rounds(&self, position: usize, radix: usize) -> Vec<Vec<Rank>> {
        let peers = |stride: usize| {
            let first = position - position / stride % radix * stride;
            (first..self.size).step_by(stride).take(radix).map(|at| self.rank(at)).collect()
        };
        (0..=(self.size - 1).ilog(radix)).map(|round| peers(radix.pow(round))).collect()
    }

    /// The distances of a butterfly, rising.
    pub fn bits(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + use<> {
        (0..self.size.ilog2()).map(|bit| 1 << bit)
    }
}
