//! Schedules that were built before, so that a repeated call builds nothing.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Schedule, Stencil};
use crate::signature::Signature;

/// The most steps and blocks in all entries together: about 8 MiB.
const CAPACITY: usize = 1 << 16;
/// What an entry costs besides, in the same unit.
const ENTRY_COST: usize = 8;

/// All that a schedule depends on, apart from the blocks of a v form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheKey(u64, u64, u64, u64);

impl Hash for CacheKey {
    /// As one word, since each costs a multiplication that the next must wait for.
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(
            self.1 ^ self.0.rotate_left(20) ^ self.2.rotate_left(8) ^ self.3.rotate_left(48),
        );
    }
}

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

/// The counts and displacements of a v form's input, and those of its output.
pub type Blocks<'a> = Option<[&'a [usize]; 4]>;

/// Whether a call has the blocks that were `kept`.
#[inline]
pub fn same_blocks(kept: &[Vec<usize>; 4], blocks: [&[usize]; 4]) -> bool {
    // With `==`, the masked load in glibc's `memcmp` takes 100 ns on an empty slice's address.
    kept.iter().zip(blocks).all(|(kept, list)| kept.iter().eq(list))
}

/// Makes what the cache lacks for a call.
pub trait Plan {
    /// Its schedule, for this `turn` of a [period](Schedule::period).
    fn schedule(&self, turn: u32) -> Schedule;

    /// What serves the same call with any other blocks, if there is such a thing.
    fn stencil(&self) -> Option<Stencil>;

    /// The bytes in an element of its blocks.
    fn element(&self) -> usize;
}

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
    /// Set once the blocks have changed.
    stencil: Option<Option<Stencil>>,
    weight: usize,
}

impl Cached {
    fn weigh(&self) -> usize {
        let stencil = self.stencil.iter().flatten().map(Stencil::size).sum::<usize>();
        ENTRY_COST
            + self.schedule.size()
            + stencil
            + self.blocks.iter().map(Vec::len).sum::<usize>() / 16
    }
}

impl Cache {
    /// The schedule for `key` and `blocks` in the `call` with this number, from `plan` if it is not here.
    #[inline(always)]
    pub fn get(
        &mut self,
        key: CacheKey,
        blocks: Blocks<'_>,
        call: u32,
        plan: &impl Plan,
    ) -> &Arc<Schedule> {
        let mut position = match self.positions.get(&key) {
            Some(&position) => match blocks {
                Some(blocks) if !same_blocks(&self.entries[position].blocks, blocks) => {
                    self.revise(key, position, blocks, plan)
                }
                _ => position,
            },
            None => self.insert(key, blocks, plan.schedule(0)),
        };
        if let period @ 2.. = self.entries[position].schedule.period()
            && let turn @ 1.. = call % period
        {
            position = self.in_turn(key, turn, plan);
        }
        &self.entries[position].schedule
    }

    /// A schedule with a period has neither blocks nor a root, so the turn can take the root's place.
    #[inline(never)]
    fn in_turn(&mut self, mut key: CacheKey, turn: u32, plan: &dyn Plan) -> usize {
        key.2 |= u64::from(turn) << 32;
        self.positions
            .get(&key)
            .copied()
            .unwrap_or_else(|| self.insert(key, None, plan.schedule(turn)))
    }

    #[cold]
    fn insert(&mut self, key: CacheKey, blocks: Blocks<'_>, schedule: Schedule) -> usize {
        let blocks = blocks.unwrap_or_default().map(Vec::from);
        let cached = Cached { blocks, schedule: Arc::new(schedule), stencil: None, weight: 0 };
        self.entries.push(cached);
        self.positions.insert(key, self.entries.len() - 1);
        self.admit(key, self.entries.len() - 1)
    }

    /// Gives an entry other blocks.
    #[inline(never)]
    fn revise(
        &mut self,
        key: CacheKey,
        position: usize,
        blocks: [&[usize]; 4],
        plan: &dyn Plan,
    ) -> usize {
        let cached = &mut self.entries[position];
        let stencil = cached.stencil.get_or_insert_with(|| plan.stencil()).as_mut();
        let fitted = stencil.and_then(|stencil| stencil.fit(blocks, plan.element()));
        cached.schedule = fitted.unwrap_or_else(|| Arc::new(plan.schedule(0)));
        blocks.iter().zip(&mut cached.blocks).for_each(|(&new, list)| new.clone_into(list));
        self.admit(key, position)
    }

    /// Weighs an entry that is new or has changed, and gives its position afterwards.
    fn admit(&mut self, key: CacheKey, position: usize) -> usize {
        let cached = &mut self.entries[position];
        self.weight -= cached.weight;
        cached.weight = cached.weigh();
        self.weight += cached.weight;
        if self.weight <= CAPACITY {
            return position;
        }
        // Starting afresh is crude, but a hit then needs no bookkeeping.
        let cached = self.entries.swap_remove(position);
        *self = Cache {
            positions: [(key, 0)].into_iter().collect(),
            weight: cached.weight,
            entries: vec![cached],
        };
        0
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::ops::Range;

    use super::*;
    use crate::schedule::{Buffer, Builder, Region};

    fn key(count: u64) -> CacheKey {
        CacheKey::new(0, Signature { count, ..Signature::default() }, 0)
    }

    /// Sends block 1, keeps block 0 and receives block 1.
    struct Swap([usize; 2], Cell<usize>);

    fn swap(sends: [Range<usize>; 2], receives: [Range<usize>; 2]) -> Schedule {
        let [kept, sent] = sends.map(|bytes| Region::new(Buffer::Input, bytes));
        let [own, received] = receives.map(|bytes| Region::new(Buffer::Output, bytes));
        let mut plan = Builder::new(1);
        plan.send(1, sent);
        plan.receive(1, received);
        plan.copy(kept, own);
        plan.build()
    }

    impl Plan for Swap {
        fn schedule(&self, _turn: u32) -> Schedule {
            self.1.set(self.1.get() + 1);
            let [first, second] = self.0.map(|count| 8 * count);
            swap([0..first, first..first + second], [second..second + first, 0..second])
        }

        fn stencil(&self) -> Option<Stencil> {
            Stencil::new(swap([0, 1].map(Stencil::block), [0, 1].map(Stencil::block)), usize::MAX)
        }

        fn element(&self) -> usize {
            8
        }
    }

    #[test]
    fn other_blocks_get_the_right_schedule_without_building_one() {
        let mut cache = Cache::default();
        let mut running = Vec::new();
        for (call, counts) in [[1, 1], [1, 1], [2, 0], [7, 5000], [3, 4]].into_iter().enumerate() {
            let plan = Swap(counts, Cell::new(0));
            let blocks = Some([&counts[..], &[], &counts, &[counts[1], 0]]);
            let schedule = cache.get(key(0), blocks, 0, &plan).clone();
            assert_eq!(plan.1.get(), usize::from(call == 0));
            running.push((schedule, plan.schedule(0)));
        }
        running.iter().for_each(|(cached, built)| assert_eq!(**cached, *built));
    }

    #[test]
    fn the_cache_is_bounded() {
        let mut cache = Cache::default();
        for count in 0..10 * CAPACITY / ENTRY_COST {
            cache.get(key(count as u64), None, 0, &Swap([1, 1], Cell::new(0)));
            assert!(cache.entries.len() <= CAPACITY / ENTRY_COST + 1);
        }
    }
}
