//! The partial sums of all blocks, for algorithms that trade runs of them.

use std::ops::Range;

use crate::algorithms::prelude::*;

/// A block stays in the input until something is added to it, and then moves to its home.
pub struct Partials<'a> {
    current: Vec<Region>,
    /// They lie end to end.
    homes: &'a [Region],
}

impl<'a> Partials<'a> {
    pub fn new(inputs: &[Region], homes: &'a [Region]) -> Partials<'a> {
        Partials { current: inputs.to_vec(), homes }
    }

    /// The sums of a run of blocks, as one region.
    pub fn get(&self, team: &mut Team, run: Range<Rank>) -> Region {
        team.pack_into(&self.current[run.clone()], &self.homes[run])
    }

    pub fn send(&self, team: &mut Team, to: Rank, run: Range<Rank>) {
        let sums = self.get(team, run);
        team.send(to, sums);
    }

    /// Adds a peer's sums of a run of blocks.
    pub fn add(&mut self, team: &mut Team, from: Rank, run: Range<Rank>) {
        let (sums, homes) = (self.get(team, run.clone()), &self.homes[run.clone()]);
        team.fold(from, sums, join(homes));
        self.current[run].copy_from_slice(homes);
    }
}
