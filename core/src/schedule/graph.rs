//! Works out which steps must wait for which, from the memory that they touch.
//!
//! Calls whose counts keep changing are built anew each time, so small sections allocate nothing here.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::{Action, Buffer, Region, Relay, Schedule, Step};
use crate::transport::MIN_PAYLOAD;

type Few<T> = SmallVec<[T; 32]>;

/// Links the steps of a section through `edges`, and gives the list of those that wait for nothing.
pub(super) fn connect(section: &mut [Step], edges: &mut Vec<u32>) -> Range<u32> {
    let mut pairs = dependencies(section);
    pairs.sort_unstable();
    pairs.dedup();
    edges.reserve(pairs.len() + section.len());
    for group in pairs.chunk_by(|a, b| a.0 == b.0) {
        let followers = group.iter().map(|&(_, follower)| follower);
        followers.clone().for_each(|follower| section[follower as usize].waits += 1);
        section[group[0].0 as usize].followers = append(edges, followers);
    }
    for next in 1..section.len() {
        section[next - 1].relay = relay(&section[next - 1], &section[next]);
    }
    append(edges, (0..section.len() as u32).filter(|&step| section[step as usize].waits == 0))
}

/// Pairs of an earlier step and one that waits for it.
fn dependencies(section: &[Step]) -> Few<(u32, u32)> {
    let (mut memory, mut pairs, mut fence) = (Memory::new(section), Few::new(), None);
    for (step, Step { action, .. }) in (0..).zip(section) {
        if matches!(action, Action::Fence) {
            pairs.extend((fence.unwrap_or(0)..step).map(|earlier| (earlier, step)));
            fence = Some(step);
            continue;
        }
        // What came before a fence is waited for through it.
        let mut wait_for = |earlier| {
            if earlier != step && Some(earlier) >= fence {
                pairs.push((earlier, step));
            }
        };
        fence.into_iter().for_each(&mut wait_for);
        action.reads().for_each(|region| memory.read(region, step, &mut wait_for));
        action.writes().into_iter().for_each(|region| memory.write(region, step, &mut wait_for));
    }
    pairs
}

/// The output and scratch memory, cut wherever a write starts or ends.
struct Memory {
    cuts: Few<(Buffer, usize)>,
    /// For the piece after each cut: the last step that wrote it, and the last link of its readers.
    pieces: Few<(Option<u32>, Option<u32>)>,
    /// A bit for each piece that is a *head*. A write joins its pieces, and the first then stands for
    /// all, so that memory which is reused at many lengths does not cost a step for each length.
    heads: SmallVec<[u64; 1]>,
    /// A reader, and the link of the one before it.
    links: Few<(u32, Option<u32>)>,
}

impl Memory {
    fn new(section: &[Step]) -> Memory {
        let mut cuts = Few::new();
        for region in
            section.iter().filter_map(|step| step.action.writes()).filter(|region| region.len > 0)
        {
            cuts.extend_from_slice(&[
                (region.buffer, region.offset),
                (region.buffer, region.end()),
            ]);
        }
        cuts.sort_unstable();
        cuts.dedup();
        let heads = smallvec![u64::MAX; cuts.len() / 64 + 1];
        Memory { pieces: smallvec![(None, None); cuts.len()], heads, cuts, links: Few::new() }
    }

    /// The head that stands for `piece`.
    fn head(&self, piece: usize) -> usize {
        let mut word = piece / 64;
        let mut bits = self.heads[word] & u64::MAX >> (63 - piece % 64);
        while bits == 0 {
            word -= 1;
            bits = self.heads[word];
        }
        word * 64 + bits.ilog2() as usize
    }

    /// The pieces that `region` touches, parted from those around them. A write covers each whole.
    fn span(&mut self, region: Region) -> Range<usize> {
        if region.len == 0 || region.buffer == Buffer::Input || self.cuts.is_empty() {
            return 0..0;
        }
        let first = self.cuts.partition_point(|&cut| cut <= (region.buffer, region.offset));
        let end = self.cuts.partition_point(|&cut| cut < (region.buffer, region.end()));
        let span = first.saturating_sub(1)..end;
        for edge in [span.start, end.min(self.cuts.len() - 1)] {
            self.pieces[edge] = self.pieces[self.head(edge)];
            self.heads[edge / 64] |= 1 << (edge % 64);
        }
        span
    }

    fn read(&mut self, region: Region, step: u32, wait_for: &mut impl FnMut(u32)) {
        let Range { start, end: mut at } = self.span(region);
        while at > start {
            at = self.head(at - 1);
            let (writer, readers) = &mut self.pieces[at];
            writer.iter().for_each(|&writer| wait_for(writer));
            self.links.push((step, readers.replace(self.links.len() as u32)));
        }
    }

    fn write(&mut self, region: Region, step: u32, wait_for: &mut impl FnMut(u32)) {
        let Range { start, end: mut at } = self.span(region);
        while at > start {
            at = self.head(at - 1);
            self.heads[at / 64] &= !(u64::from(at > start) << (at % 64));
            let (writer, mut link) = std::mem::replace(&mut self.pieces[at], (Some(step), None));
            // Readers already wait for the writer.
            writer.filter(|_| link.is_none()).into_iter().for_each(&mut *wait_for);
            while let Some((reader, before)) = link.map(|link| self.links[link as usize]) {
                wait_for(reader);
                link = before;
            }
        }
    }
}

fn append(edges: &mut Vec<u32>, steps: impl Iterator<Item = u32>) -> Range<u32> {
    let start = edges.len() as u32;
    edges.extend(steps);
    start..edges.len() as u32
}

/// Whether `step` is a receive that the `next` can be fused with.
fn relay(step: &Step, next: &Step) -> Option<Relay> {
    let (Action::Receive { into, .. }, Action::Send { from, .. }) = (step.action, next.action)
    else {
        return None;
    };
    // Every reader of a region follows its writer directly, or else a fence does.
    let only_sent = into.buffer == Buffer::Scratch && step.followers.len() == 1;
    (from == into && into.len > 0 && next.waits == 1).then_some(if only_sent {
        Relay::Discard
    } else {
        Relay::Keep
    })
}

/// See [`Schedule::as_sequence`].
pub(super) fn is_sequential(schedule: &Schedule) -> bool {
    if schedule.steps.len() > u128::BITS as usize {
        return false;
    }
    // Sets of steps, as bits: all receives so far, and those that each step waits for.
    let (mut receives, mut heard): (u128, Few<u128>) = (0, smallvec![0; schedule.steps.len()]);
    schedule.steps.iter().enumerate().all(|(index, step)| {
        let fits = match step.action {
            Action::Send { from, .. } => from.len <= MIN_PAYLOAD && heard[index] == receives,
            Action::Receive { into, .. } => {
                (receives, heard[index]) = (receives | 1 << index, heard[index] | 1 << index);
                into.len <= MIN_PAYLOAD
            }
            Action::OffloadedBarrier => false,
            _ => true,
        };
        schedule
            .followers(step)
            .iter()
            .for_each(|&follower| heard[follower as usize] |= heard[index]);
        fits
    })
}
