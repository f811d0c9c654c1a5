//! Taking turns on a shared CPU.
//!
//! A context switch costs more than a small call, and so does spinning while another rank has work.
//! So a waiting rank writes down which frames it waits for, and gives up the CPU only if a rank that
//! shares it could get further. All of this is a hint: a wrong answer only costs time.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rcoll_core::Rank;

use super::Shm;
use super::protocol;

impl Shm {
    /// Writes down a list of peers and cell positions, after its length. An empty one says nothing.
    pub(super) fn declare(&self, awaited: &[Rank]) {
        let (len, entries) = split(self.segment.waits(self.local));
        let awaited = if awaited.len() <= entries.len() { awaited } else { &[] };
        for ([from, position], &rank) in entries.iter().zip(awaited) {
            from.store(self.locals[rank] as u32, Relaxed);
            position.store(self.peers[self.locals[rank]].cells_read.position, Relaxed);
        }
        len.store(awaited.len() as u32, Relaxed);
    }

    /// Whether a rank has not declared a wait, or has got one of the frames since.
    pub(super) fn can_run(&self, local: usize) -> bool {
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
