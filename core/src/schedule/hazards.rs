//! Works out which earlier steps a step must wait for, from the memory that they touch.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Buffer, Region};

/// The steps that last touched a stretch of memory.
#[derive(Clone, Default)]
struct Uses {
    writer: Option<u32>,
    /// Since the last write.
    readers: Vec<u32>,
}

type Position = (Buffer, usize);

/// The uses of all memory. Each entry holds from its position to the next entry's.
#[derive(Default)]
pub(super) struct Hazards(BTreeMap<Position, Uses>);

impl Hazards {
    /// Records that `step` reads `region`, and adds the steps that wrote it to `earlier`.
    pub(super) fn read(&mut self, region: Region, step: u32, earlier: &mut Vec<u32>) {
        if region.len == 0 || region.buffer == Buffer::Input {
            return;
        }
        let span = self.isolate(region);
        for (_, uses) in self.0.range_mut(span) {
            earlier.extend(uses.writer);
            uses.readers.push(step);
        }
    }

    /// Records that `step` writes `region`, and adds the steps that used it to `earlier`.
    pub(super) fn write(&mut self, region: Region, step: u32, earlier: &mut Vec<u32>) {
        if region.len == 0 {
            return;
        }
        let span = self.isolate(region);
        while let Some((&position, uses)) = self.0.range(span.clone()).next() {
            // Readers already wait for the writer.
            earlier.extend(uses.writer.filter(|_| uses.readers.is_empty()));
            earlier.extend(&uses.readers);
            self.0.remove(&position);
        }
        self.0.insert(span.start, Uses { writer: Some(step), readers: Vec::new() });
    }

    /// Makes entries start at both ends of `region`.
    fn isolate(&mut self, region: Region) -> Range<Position> {
        let span = (region.buffer, region.offset)..(region.buffer, region.end());
        for position in [span.start, span.end] {
            match self.0.range(..=position).next_back() {
                Some((&start, _)) if start == position => {}
                before => {
                    let uses = before.map(|(_, uses)| uses.clone()).unwrap_or_default();
                    self.0.insert(position, uses);
                }
            }
        }
        span
    }
}
