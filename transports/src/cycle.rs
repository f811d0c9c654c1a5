//! The order in which the ranks of one CPU run.
//!
//! Ranks that yield take turns in a fixed cycle, which chance has set. Data mostly flows from each
//! rank to the next, and against the cycle each hop takes a whole round of switches. A rank that
//! sleeps gets a new place in the cycle. So one that keeps coming out of order sleeps once, and the
//! cycle soon sorts itself.
//!
//! All of this is a hint: a wrong answer only costs time.

use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rcoll_core::Rank;
use rcoll_core::place::Place;
use rcoll_core::transport::Pause;

use crate::sys::memory::{self, Locator, Mapping};

/// Turns out of order before a rank tries for a new place: at first, and once that has kept failing.
const PATIENCE: (u32, u32) = (8, 1024);

/// One rank's part in sorting its cycle.
#[derive(Default)]
pub(crate) struct Sorter {
    /// Turns in a row that were out of order, and how many more than at first are too many.
    astray: u32,
    setbacks: u32,
}

impl Sorter {
    /// How `rank` is to end a turn that should have come after one of `before`. The ranks of the CPU
    /// share `last_turn`.
    #[inline]
    pub fn end_turn(&mut self, rank: usize, before: Option<usize>, last_turn: &AtomicU32) -> Pause {
        let previous = last_turn.load(Relaxed) as usize;
        last_turn.store(rank as u32, Relaxed);
        if before.is_none_or(|before| before == previous) {
            (self.astray, self.setbacks) = (0, self.setbacks.saturating_sub(1));
            return Pause::Yield;
        }
        self.astray += 1;
        if self.astray < PATIENCE.1.min(PATIENCE.0 + self.setbacks) {
            return Pause::Yield;
        }
        (self.astray, self.setbacks) = (0, PATIENCE.1.min(self.setbacks + 1));
        Pause::Sleep
    }
}

/// The cycle of ranks that talk over a network, and so have no segment. They share just one word.
pub struct Cycle {
    rank: Rank,
    before: Option<Rank>,
    sorter: Sorter,
    word: Mapping,
    /// The lowest rank's, which the others open.
    _memory: Option<OwnedFd>,
}

impl Cycle {
    /// The memory that a rank brings, in case it is the lowest on its CPU.
    pub(crate) fn memory() -> Option<OwnedFd> {
        memory::create(size_of::<AtomicU32>()).ok()
    }

    /// `None` if `rank` has its CPU to itself, or cannot reach the memory that the lowest has `brought`.
    pub(crate) fn join(
        rank: Rank,
        places: &[Place],
        own: Option<OwnedFd>,
        brought: impl Fn(Rank) -> Option<Locator>,
    ) -> Option<Cycle> {
        let ranks = Vec::from_iter(
            (0..places.len()).filter(|&other| places[other].shares_cpu_with(&places[rank])),
        );
        let [lowest, _, ..] = ranks[..] else { return None };
        let memory = if lowest == rank { own? } else { brought(lowest)?.open().ok()? };
        Some(Cycle {
            rank,
            before: ranks.into_iter().rfind(|&other| other < rank),
            sorter: Sorter::default(),
            word: Mapping::new(&memory, size_of::<AtomicU32>()).ok()?,
            _memory: (lowest == rank).then_some(memory),
        })
    }

    /// How to end this turn: by yielding, or by sleeping.
    pub fn end_turn(&mut self) -> Pause {
        // SAFETY: the mapping holds a word, which all ranks use only as an atomic.
        let last_turn = unsafe { AtomicU32::from_ptr(self.word.start().cast()) };
        self.sorter.end_turn(self.rank, self.before, last_turn)
    }
}

#[cfg(test)]
#[test]
fn only_a_rank_that_keeps_coming_out_of_order_sleeps() {
    let places = [Place { cpu: Some(0), crowded: true, ..Place::default() }; 3];
    let mut memory = Cycle::memory();
    let locator = Locator::of(memory.as_ref().unwrap()).ok();
    let mut cycles =
        [0, 1, 2].map(|rank| Cycle::join(rank, &places, memory.take(), |_| locator).unwrap());
    let mut sleepers = |order: [Rank; 3]| {
        let turns = order.into_iter().cycle().take(3 * PATIENCE.0 as usize);
        Vec::from_iter(turns.filter(|&rank| cycles[rank].end_turn() == Pause::Sleep))
    };
    assert_eq!(sleepers([0, 1, 2]), [] as [Rank; 0]);
    assert_eq!(sleepers([0, 2, 1]), [2, 1]);
}
