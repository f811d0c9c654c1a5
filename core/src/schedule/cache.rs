//! Schedules that were built before, so that a repeated call builds nothing.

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
pub struct CacheKey(u64, u64, u64, u64);

impl CacheKey {
    /// `planner` stands for the group's shape and tuning, so communicators that share those share
    /// schedules. `variant` is what else this rank's depends on, such as being in place.
    #[inline(always)]
    pub fn new(planner: u64, signature: Signature, variant: u32) -> CacheKey {
        let Signature { count, root, element, collective, operator } = signature;
        let codes = u32::from(bytemuck::cast::<_, u8>(collective)) << 8
            | u32::from(bytemuck::cast::<_, u8>(operator));
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        CacheKey(planner, count, pair(root, bytemuck::cast(element)), pair(variant, codes))
    }
}

/// The counts and displacements of a v form.
pub type Blocks<'a> = Option<[&'a [usize]; 4]>;

/// A bounded store of schedules.
#[derive(Default)]
pub struct Cache {
    positions: FxHashMap<CacheKey, usize>,
    entries: Vec<Cached>,
    weight: usize,
}

struct Cached {
    /// A key holds the latest blocks only, so counts that change on every call evict nothing else.
    blocks: [Vec<usize>; 4],
    schedule: Arc<Schedule>,
}

impl Cached {
    fn weight(&self) -> usize {
        ENTRY_COST + self.schedule.size() + self.blocks.iter().map(Vec::len).sum::<usize>() / 16
    }
}

impl Cache {
    /// The schedule for `key` and `blocks`, from `build` if it is not here.
    #[inline(always)]
    pub fn get(
        &mut self,
        key: CacheKey,
        blocks: Blocks<'_>,
        build: impl FnOnce() -> Schedule,
    ) -> &Arc<Schedule> {
        let position = match self.positions.get(&key) {
            Some(&position)
                if blocks.is_none_or(|blocks| self.entries[position].blocks == blocks) =>
            {
                position
            }
            _ => self.insert(key, blocks, build()),
        };
        &self.entries[position].schedule
    }

    #[cold]
    fn insert(&mut self, key: CacheKey, blocks: Blocks<'_>, schedule: Schedule) -> usize {
        // Starting afresh is crude, but a hit then needs no bookkeeping.
        if self.weight + schedule.size() > CAPACITY {
            *self = Cache::default();
        }
        let (position, schedule) =
            (*self.positions.entry(key).or_insert(self.entries.len()), Arc::new(schedule));
        match self.entries.get_mut(position) {
            Some(stale) => {
                self.weight -= stale.weight();
                stale.schedule = schedule;
            }
            None => self.entries.push(Cached { blocks: Default::default(), schedule }),
        }
        let cached = &mut self.entries[position];
        blocks
            .iter()
            .flatten()
            .zip(&mut cached.blocks)
            .for_each(|(&new, list)| new.clone_into(list));
        self.weight += cached.weight();
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(count: u64) -> CacheKey {
        CacheKey::new(0, Signature { count, ..Signature::default() }, 0)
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
