//! Taking turns on a shared CPU.
//!
//! A context switch costs more than a small call, and so does spinning while another rank has work.
//! So a waiting rank writes down which frames it waits for, and gives up the CPU only if a rank that
//! shares it could get further.
//!
//! Ranks that yield take turns in a fixed cycle, which chance has set. Data mostly flows from each
//! rank to the next, and against the cycle each hop takes a whole round of switches. A rank that
//! sleeps gets a new place in the cycle. So one that keeps coming out of order sleeps once, and the
//! cycle soon sorts itself.
//!
//! All of this is a hint: a wrong answer only costs time.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rcoll_core::Rank;
use rcoll_core::transport::Pause;

use super::Shm;
use super::protocol;

/// Turns out of order before a rank tries for a new place: at first, and once that has kept failing.
const PATIENCE: (u32, u32) = (8, 1024);

pub(super) struct Turns {
    /// The ranks on this CPU, in order.
    ranks: Vec<usize>,
    /// The one among them just before this rank.
    before: Option<usize>,
    /// Turns in a row that did not follow that one's, and how many of them are too many.
    astray: u32,
    patience: u32,
}

impl Turns {
    pub fn new(local: usize, ranks: Vec<usize>) -> Option<Turns> {
        let before = ranks.iter().copied().rfind(|&other| other < local);
        (ranks.len() > 1).then_some(Turns { ranks, before, astray: 0, patience: PATIENCE.0 })
    }

    /// How to end a turn that came after that of `previous`.
    fn end(&mut self, previous: usize) -> Pause {
        if self.before.is_none_or(|before| before == previous) {
            (self.astray, self.patience) = (0, PATIENCE.0.max(self.patience - 1));
            return Pause::Yield;
        }
        self.astray += 1;
        if self.astray < self.patience {
            return Pause::Yield;
        }
        (self.astray, self.patience) = (0, PATIENCE.1.min(self.patience + self.patience / 2));
        Pause::Sleep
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
        let previous = last_turn.load(Relaxed) as usize;
        last_turn.store(self.local as u32, Relaxed);
        Some(self.turns.as_mut()?.end(previous))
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
