//! Lists of blocks: cutting them from a vector, and moving several as one message.
//!
//! The two ends of a message may lay its blocks out differently. Each packs them into scratch
//! memory unless they happen to lie end to end.

use std::ops::Range;

use rcoll_core::Rank;
use rcoll_core::schedule::Region;

use super::team::Team;

pub(super) const CACHE_LINE: usize = 64;

/// The bytes in all of `blocks`.
pub(crate) fn total(blocks: &[Region]) -> usize {
    blocks.iter().map(|block| block.len).sum()
}

/// Cuts `whole` into blocks of the given lengths.
pub(crate) fn cut(whole: Region, lengths: impl IntoIterator<Item = usize>) -> Vec<Region> {
    let mut end = 0;
    let next = |len| {
        end += len;
        whole.slice(end - len..end)
    };
    lengths.into_iter().map(next).collect()
}

/// The one region of blocks that are known to lie end to end.
pub(crate) fn join(blocks: &[Region]) -> Region {
    try_join(blocks).expect("the blocks were lined up")
}

fn try_join(blocks: &[Region]) -> Option<Region> {
    blocks.iter().try_fold(Region::EMPTY, |whole, &block| append(whole, block))
}

fn append(first: Region, second: Region) -> Option<Region> {
    match (first.len, second.len) {
        (_, 0) => Some(first),
        (0, _) => Some(second),
        _ => (first.buffer == second.buffer && first.end() == second.offset)
            .then_some(Region { len: first.len + second.len, ..first }),
    }
}

/// The `count` ranks from `first` on, round a ring of `size`, as one run or two.
pub(crate) fn wrapped(first: Rank, count: usize, size: usize) -> impl Iterator<Item = Range<Rank>> {
    let end = first + count;
    [first..end.min(size), 0..end.saturating_sub(size)].into_iter().filter(|run| !run.is_empty())
}

/// Cuts `size` ranks into `count` runs whose lengths differ by one at most.
pub(crate) fn even_runs(size: usize, count: usize) -> impl Iterator<Item = Range<Rank>> {
    (0..count).map(move |run| run * size / count..(run + 1) * size / count)
}

impl Team<'_> {
    /// Cuts a vector into `count` even shares of whole elements, and of cache lines if it is long.
    pub fn split(&self, vector: Region, count: usize) -> Vec<Region> {
        let by_line = CACHE_LINE.is_multiple_of(self.element) && vector.len / count >= 1024;
        let unit = if by_line { CACHE_LINE } else { self.element };
        let units = vector.len.div_ceil(unit);
        let (each, longer) = (units / count, units % count);
        let start = |share: usize| vector.len.min((share * each + share.min(longer)) * unit);
        (0..count).map(|share| vector.slice(start(share)..start(share + 1))).collect()
    }

    /// New scratch blocks with the lengths of `blocks`, end to end.
    pub fn scratch_like(&mut self, blocks: &[Region]) -> Vec<Region> {
        cut(self.scratch(total(blocks)), blocks.iter().map(|block| block.len))
    }

    /// `blocks` themselves if they lie end to end, and otherwise scratch blocks that do.
    pub fn line_up(&mut self, blocks: &[Region]) -> Vec<Region> {
        if try_join(blocks).is_some() { blocks.to_vec() } else { self.scratch_like(blocks) }
    }

    /// The data of `blocks`, in blocks that lie end to end.
    pub fn pack(&mut self, blocks: &[Region]) -> Vec<Region> {
        let packed = self.line_up(blocks);
        self.copy_blocks(blocks, &packed);
        packed
    }

    /// The data of `blocks` as one region: where it is if possible, and otherwise in `spare`.
    pub fn pack_into(&mut self, blocks: &[Region], spare: &[Region]) -> Region {
        try_join(blocks).unwrap_or_else(|| {
            self.copy_blocks(blocks, spare);
            join(spare)
        })
    }

    /// Copies each block that is not in place yet, in as few steps as possible.
    pub fn copy_blocks(&mut self, from: &[Region], into: &[Region]) {
        let mut run = (Region::EMPTY, Region::EMPTY);
        for (&from, &into) in from.iter().zip(into).filter(|(from, into)| from != into) {
            run = append(run.0, from).zip(append(run.1, into)).unwrap_or_else(|| {
                self.copy(run.0, run.1);
                (from, into)
            });
        }
        self.copy(run.0, run.1);
    }

    /// Sends `blocks` as one message.
    pub fn send_blocks(&mut self, to: Rank, blocks: &[Region]) {
        let packed = join(&self.pack(blocks));
        self.send(to, packed);
    }

    /// Receives `blocks` as one message.
    pub fn receive_blocks(&mut self, from: Rank, blocks: &[Region]) {
        let packed = self.line_up(blocks);
        self.receive(from, join(&packed));
        self.copy_blocks(&packed, blocks);
    }
}
