//! One schedule for blocks of any lengths.
//!
//! Where only the two ends of a message know its length, the steps cannot depend on it. So when the
//! counts of such a v form change, it is enough to move the regions of its steps, which costs far
//! less than building them anew. The same goes for short blocks of an allgather.

use std::ops::Range;
use std::sync::Arc;

use super::{Action, Buffer, Region, Schedule};
use crate::transport::MIN_PAYLOAD;

/// A schedule that does nothing but move whole blocks, with those blocks left open.
pub struct Stencil {
    /// For the blocks of [`Stencil::block`].
    pattern: Schedule,
    /// The most bytes in a block that it is right for.
    longest: usize,
    /// The latest to be fitted, and the one before. The engine keeps hold of what it ran last.
    fitted: [Arc<Schedule>; 2],
    /// Where the blocks of the input and the output start, if they lie end to end.
    starts: [Vec<usize>; 2],
}

impl Stencil {
    /// The bytes that stand for a block in a pattern. The gaps keep algorithms from joining blocks.
    pub fn block(index: usize) -> Range<usize> {
        2 * index..2 * index + 1
    }

    /// `None` if `pattern` does more than send, receive and copy single blocks, once.
    pub fn new(pattern: Schedule, longest: usize) -> Option<Stencil> {
        let is_block = |region: Region| {
            region.buffer != Buffer::Scratch
                && (region.offset..region.end()) == Stencil::block(region.offset / 2)
        };
        let plain = pattern.steps.iter().all(|step| match step.action {
            Action::Send { from, .. } => is_block(from),
            Action::Receive { into, with: None, .. } => is_block(into) && step.relay.is_none(),
            Action::Copy { from, into } => {
                is_block(from) && is_block(into) && from.buffer != into.buffer
            }
            action => action == Action::Fence,
        });
        (plain && pattern.sections.iter().all(|section| section.laps == 1)).then(|| Stencil {
            fitted: [(); 2].map(|()| Arc::new(pattern.clone())),
            pattern,
            longest,
            starts: Default::default(),
        })
    }

    /// The steps in all schedules that it keeps.
    pub(super) fn size(&self) -> usize {
        3 * self.pattern.size()
    }

    /// The schedule for these counts and displacements, of elements with `size` bytes. `None` if a
    /// block is too long or the two ends of a copy differ, which is for a planner to deal with.
    pub(super) fn fit(&mut self, lists: [&[usize]; 4], size: usize) -> Option<Arc<Schedule>> {
        if self.longest < usize::MAX && lists[2].iter().any(|&count| count * size > self.longest) {
            return None;
        }
        let [inputs, outputs] = &mut self.starts;
        let sides = [
            (lists[0], starts(lists[0], lists[1], inputs)),
            (lists[2], starts(lists[2], lists[3], outputs)),
        ];
        let mut extents = [0; 3];
        let mut place = |Region { buffer, offset, .. }| {
            let (counts, starts) = sides[buffer as usize];
            let (offset, len) = (starts[offset / 2] * size, counts[offset / 2] * size);
            if len > 0 {
                extents[buffer as usize] = extents[buffer as usize].max(offset + len);
            }
            Region { buffer, offset, len }
        };

        self.fitted.swap(0, 1);
        let (fitted, mut longest) = (Arc::make_mut(&mut self.fitted[0]), 0);
        for (step, pattern) in fitted.steps.iter_mut().zip(&self.pattern.steps) {
            step.action = pattern.action;
            match &mut step.action {
                Action::Send { from: block, .. } | Action::Receive { into: block, .. } => {
                    *block = place(*block);
                    longest = longest.max(block.len);
                }
                Action::Copy { from, into } => {
                    (*from, *into) = (place(*from), place(*into));
                    if from.len != into.len {
                        return None;
                    }
                }
                _ => {}
            }
        }
        fitted.extents = extents;
        fitted.sequential = self.pattern.sequential && longest <= MIN_PAYLOAD;

        Some(self.fitted[0].clone())
    }
}

/// The `displacements`, or else those of blocks that lie end to end.
fn starts<'a>(
    counts: &[usize],
    displacements: &'a [usize],
    room: &'a mut Vec<usize>,
) -> &'a [usize] {
    if !displacements.is_empty() {
        return displacements;
    }
    room.clear();
    room.extend(counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))));
    room
}
