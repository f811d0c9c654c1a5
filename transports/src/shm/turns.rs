//! Taking turns on a shared CPU.
//!
//! A context switch costs more than a small call, and so does spinning while another rank has work.
//! So a waiting rank writes down which frames it waits for, and gives up the CPU only if a rank that
//! shares it could get further.
//!
//! The ranks also sort their [cycle](crate::cycle). Where data flows both ways, as in a halo exchange,
//! rank order is the worst for one of them. The even ranks then go first and the odd ones after them,
//! so that each hop takes half a round.
//!
//! All of this is a hint: a wrong answer only costs time.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rcoll_core::Rank;
use rcoll_core::transport::Pause;

use super::Shm;
use super::protocol;
use crate::cycle::Sorter;

/// In how many of the latest 16 turns a rank must read from both sides for data to count as flowing
/// both ways: at first, and from then on. A few other calls between two exchanges change nothing.
const TWO_WAY: [u32; 2] = [13, 4];

pub(super) struct Turns {
    /// The ranks on this CPU, in order.
    ranks: Vec<usize>,
    /// The one whose turn should come just before this rank's, if data flows one way and if both.
    before: [Option<usize>; 2],
    /// The frames that it had read by its last turn: from the ranks on either side, and from all.
    read: [u32; 3],
    /// A bit for each of the latest turns, set if it read from both sides and nowhere else.
    both_sides: u16,
    two_way: bool,
    sorter: Sorter,
}

impl Turns {
    pub fn new(local: usize, ranks: Vec<usize>) -> Option<Turns> {
        let mut by_parity = ranks.clone();
        by_parity.sort_by_key(|other| other % 2);
        let before = [&ranks, &by_parity]
            .map(|order| order.iter().copied().take_while(|&other| other != local).last());
        (ranks.len() > 1).then_some(Turns {
            ranks,
            before,
            read: [0; 3],
            both_sides: 0,
            two_way: false,
            sorter: Sorter::default(),
        })
    }

    /// Whose turn should have come before one by whose end so many frames have been `read`.
    fn before(&mut self, read: [u32; 3]) -> Option<usize> {
        let [left, right, all] = [0, 1, 2].map(|from| read[from].wrapping_sub(self.read[from]));
        self.both_sides = self.both_sides << 1
            | u16::from(left > 0 && right > 0 && left.wrapping_add(right) == all);
        self.read = read;
        self.two_way = self.both_sides.count_ones() >= TWO_WAY[usize::from(self.two_way)];
        self.before[usize::from(self.two_way)]
    }
}

impl Shm {
    pub(super) fn take_turns(&mut self, awaited: &[Rank]) -> Option<Pause> {
        let ranks = &self.turns.as_ref()?.ranks;
        self.declare(awaited);
        if !ranks.iter().any(|&other| other != self.local && self.can_run(other)) {
            return Some(Pause::Spin);
        }
        let last_turn = self.segment.last_turn(ranks[0]);

        let last = self.peers.len() - 1;
        let sides = [
            self.local.checked_sub(1).unwrap_or(last),
            if self.local == last { 0 } else { self.local + 1 },
        ];
        let [left, right] = sides.map(|side| self.peers[side].cells_read.position);
        let turns = self.turns.as_mut()?;
        let before = turns.before([left, right, self.frames_read]);
        Some(turns.sorter.end_turn(self.local, before, last_turn))
    }

    /// Writes down a list of peers and cell positions, after its length. An empty one says nothing.
    fn declare(&self, awaited: &[Rank]) {
        let (len, entries) = split(self.segment.waits(self.local));
        let awaited = if awaited.len() <= entries.len() { awaited } else { &[] };
        for ([from, position], &rank) in entries.iter().zip(awaited) {
            from.store(self.locals[rank] as u32, Relaxed);
            position.store(self.peers[self.locals[rank]].cells_read.position, Relaxed);
        }
        len.store(awaited.len() as u32, Relaxed);
    }

    /// Whether a rank has not declared a wait, or has got one of the frames since.
    fn can_run(&self, local: usize) -> bool {
        let (len, entries) = split(self.segment.waits(local));
        let arrived = |[from, position]: &[AtomicU32; 2]| {
            let (from, position) = (from.load(Relaxed) as usize, position.load(Relaxed));
            from >= self.peers.len()
                || protocol::was_filled(
                    &self.segment.pair(from, local).cell(position).stamp,
                    position,
                )
        };
        let len = len.load(Relaxed) as usize;
        len == 0 || entries.iter().take(len).any(arrived)
    }
}

fn split(words: &[AtomicU32]) -> (&AtomicU32, &[[AtomicU32; 2]]) {
    (&words[0], words[1..].as_chunks().0)
}

#[cfg(test)]
#[test]
fn the_order_for_a_halo_exchange_outlasts_a_few_other_calls() {
    let (mut turns, mut read) = (Turns::new(2, vec![0, 1, 2, 3]).unwrap(), [0; 3]);
    let mut after = |count: usize, frames: [u32; 3]| {
        let turn = |_| {
            read = [0, 1, 2].map(|from| read[from] + frames[from]);
            turns.before(read)
        };
        (0..count).map(turn).fold(None, |_, latest| latest)
    };
    let (halo, shift) = ([2, 2, 4], [1, 0, 1]);
    assert_eq!(after(8, halo), Some(1));
    assert_eq!(after(8, halo), Some(0));
    assert_eq!(after(8, shift), Some(0));
    assert_eq!(after(8, shift), Some(1));
}
