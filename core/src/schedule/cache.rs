//! Schedules that were built before, so that a repeated call builds nothing.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Schedule;
use crate::signature::Signature;

/// The most steps and blocks in all entries together: about 8 MiB.
const CAPACITY: usize = 1 << 16;
/// What an entry costs besides, in the same unit.
const ENTRY_COST: usize = 8;

/// All that a schedule depends on, apart from the blocks of a v form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CacheKey {
    /// Stands for the group's shape and tuning. Communicators that share those share schedules.
    pub planner: u64,
    /// The call.
    pub signature: Signature,
    /// What else this rank's schedule depends on, such as whether the call is in place.
    pub variant: u32,
}

/// The counts and displacements of a v form.
pub type Blocks<'a> = Option<[&'a [usize]; 4]>;

/// A bounded store of schedules.
#[derive(Default)]
pub struct Cache {
    entries: FxHashMap<CacheKey, Cached>,
    weight: usize,
}

struct Cached {
    /// A key holds the latest blocks only, so counts that change on every call evict nothing else.
    blocks: Option<[Vec<usize>; 4]>,
    schedule: Arc<Schedule>,
}

impl Cached {
    fn has(&self, blocks: [&[usize]; 4]) -> bool {
        self.blocks.as_ref().is_some_and(|ours| *ours == blocks)
    }

    fn weight(&self) -> usize {
        ENTRY_COST
            + self.schedule.size()
            + self.blocks.iter().flatten().map(Vec::len).sum::<usize>() / 16
    }
}

impl Cache {
    /// The schedule for `key` and `blocks`, from `build` if it is not here.
    #[inline]
    pub fn get(
        &mut self,
        key: CacheKey,
        blocks: Blocks<'_>,
        build: impl FnOnce() -> Schedule,
    ) -> &Arc<Schedule> {
        // Starting afresh is crude, but a hit then needs no bookkeeping.
        if self.weight > CAPACITY && self.entries.len() > 1 {
            *self = Cache::default();
        }
        match self.entries.entry(key) {
            Entry::Occupied(entry) if blocks.is_none_or(|blocks| entry.get().has(blocks)) => {
                &entry.into_mut().schedule
            }
            entry => {
                if let Entry::Occupied(stale) = &entry {
                    self.weight -= stale.get().weight();
                }
                let cached = Cached {
                    blocks: blocks.map(|lists| lists.map(Vec::from)),
                    schedule: Arc::new(build()),
                };
                self.weight += cached.weight();
                &entry.insert_entry(cached).into_mut().schedule
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(count: u64) -> CacheKey {
        CacheKey { planner: 0, signature: Signature { count, ..Signature::default() }, variant: 0 }
    }

    #[test]
    fn a_repeated_call_builds_nothing_but_other_blocks_do() {
        let mut cache = Cache::default();
        let first = cache.get(key(1), Some([&[1, 1]; 4]), Schedule::default).clone();
        assert!(Arc::ptr_eq(&first, cache.get(key(1), Some([&[1, 1]; 4]), || unreachable!())));
        assert!(!Arc::ptr_eq(&first, cache.get(key(1), Some([&[2, 0]; 4]), Schedule::default)));
    }

    #[test]
    fn the_cache_is_bounded() {
        let mut cache = Cache::default();
        for count in 0..10 * CAPACITY / ENTRY_COST {
            cache.get(key(count as u64), None, Schedule::default);
            assert!(cache.entries.len() <= CAPACITY / ENTRY_COST + 1);
        }
    }
}
