//! Writing frames, and getting lent chunks back.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use rcoll_core::frame::Header;

use super::pool::Holding;
use super::protocol::{self, loan};
use super::segment::{INLINE, LINE};
use super::{Latest, Loan, STREAM, Shm, class_of, corrupt, prefetch};

/// In the body of a cell whose payload is in a chunk: whether the reader is its only one.
pub(super) const SOLE: u32 = 1;

impl Shm {
    #[inline]
    pub(super) fn write(&mut self, to: usize, header: &Header, payload: &[u8]) -> io::Result<bool> {
        self.seal();
        if !self.reserve(to) {
            return Ok(false);
        }
        let len = payload.len();
        if len <= INLINE {
            let body = self.compose(to, header, [0; 4]);
            if len > 0 {
                // SAFETY: the payload fits the body of the cell, which is not filled yet.
                unsafe { body.copy_from_nonoverlapping(payload.as_ptr(), len) };
            }
        } else if len <= self.segment.layout.spill_limit() {
            let Some(position) = self.spill(to, payload) else { return Ok(false) };
            self.compose(to, header, [position, 0, 0, 0]);
        } else {
            let class = class_of(len);
            let Some(holding) = self.take_chunk(class) else { return Ok(false) };
            let chunk = self
                .segment
                .chunk(class, self.pools[class].chunk(holding), len)
                .ok_or_else(corrupt)?;
            // SAFETY: the chunk has `len` bytes, and is this rank's with no readers.
            unsafe { chunk.cast::<u8>().copy_from_nonoverlapping(payload.as_ptr(), len) };
            self.lend_first(to, header, class, holding);
            return Ok(true);
        }
        self.post(to);
        Ok(true)
    }

    /// Lends the latest chunk to one more reader.
    pub(super) fn share(&mut self, to: usize, header: &Header) -> bool {
        let Some(Latest { class, holding, first }) = self.latest else { return false };
        if let Some(first) = first {
            // The holding stays taken until `seal`, even if all readers so far are done with it.
            self.pools[class].lend(holding);
            self.latest = Some(Latest { class, holding, first: None });
            self.post(first);
        }
        if !self.reserve(to) {
            return false;
        }
        self.lend(to, header, class, holding);
        self.post(to);
        true
    }

    /// Ends the time in which the latest chunk can get more readers.
    #[inline]
    pub(super) fn seal(&mut self) {
        if let Some(latest) = self.latest {
            self.close(latest);
        }
    }

    fn close(&mut self, latest: Latest) {
        self.latest = None;
        match latest {
            Latest { first: None, class, holding } => self.pools[class].settle(holding, None),
            Latest { first: Some(first), .. } => {
                let peer = &self.peers[first];
                // SAFETY: the cell is reserved, and not filled yet.
                unsafe { (*peer.outbound.cell(peer.cells.position).body.get())[1] = SOLE };
                self.post(first);
            }
        }
    }

    /// Whether the next cell to a peer is free.
    #[inline]
    pub(super) fn reserve(&mut self, to: usize) -> bool {
        let (peer, cells) = (&mut self.peers[to], self.segment.layout.cells);
        if !peer.cells.has_room(1, cells, &peer.outbound.freed().cells) {
            return false;
        }
        // The cell may still hold the answer to a loan.
        if peer
            .loans
            .front()
            .is_some_and(|oldest| peer.cells.position.wrapping_sub(oldest.position) >= cells)
        {
            self.collect_from(to);
        }
        true
    }

    /// Lends a chunk through the reserved cell, which `seal` or `share` then fills.
    pub(super) fn lend_first(
        &mut self,
        to: usize,
        header: &Header,
        class: usize,
        holding: Holding,
    ) {
        self.lend(to, header, class, holding);
        self.latest = Some(Latest { class, holding, first: Some(to) });
    }

    /// A free holding, with the chunk that is likeliest to be in the cache.
    pub(super) fn take_chunk(&mut self, class: usize) -> Option<Holding> {
        // Once a pool has run out, it stays so until the next poll. Otherwise the sends of one
        // payload to many would get out of step, and each need a chunk.
        if !self.pools[class].has_hot() && !self.starved {
            let mut borrowers = std::mem::take(&mut self.borrowers);
            borrowers.retain(|&local| {
                self.collect_from(local);
                !self.peers[local].loans.is_empty()
            });
            self.borrowers = borrowers;
        }
        self.pools[class].take().or_else(|| {
            self.starved = true;
            None
        })
    }

    /// Takes back the chunks of a peer that is gone.
    pub(super) fn revoke(&mut self, local: usize) {
        self.seal();
        let peer = &mut self.peers[local];
        peer.forgotten = true;
        for Loan { position, class, holding } in peer.loans.drain(..) {
            self.pools[class].settle(holding, loan::revoke(&peer.outbound.cell(position).loan));
        }
    }

    fn collect_from(&mut self, local: usize) {
        let peer = &mut self.peers[local];
        while let Some(&Loan { position, class, holding }) = peer.loans.front()
            && let Some(chunk) = loan::repaid(&peer.outbound.cell(position).loan)
        {
            self.pools[class].settle(holding, Some(chunk));
            peer.loans.pop_front();
        }
    }

    fn lend(&mut self, to: usize, header: &Header, class: usize, holding: Holding) {
        self.pools[class].lend(holding);
        self.compose(to, header, [self.pools[class].chunk(holding), 0, 0, 0]);
        let peer = &mut self.peers[to];
        let position = peer.cells.position;
        loan::lend(&peer.outbound.cell(position).loan);
        if peer.loans.is_empty() && !self.borrowers.contains(&to) {
            self.borrowers.push(to);
        }
        peer.loans.push_back(Loan { position, class, holding });
    }

    /// Copies a payload into the pair's ring of bytes, and gives its position.
    #[inline]
    fn spill(&mut self, to: usize, payload: &[u8]) -> Option<u32> {
        let (peer, capacity) = (&mut self.peers[to], self.segment.layout.bytes);
        let mut start = peer.bytes.position;
        if peer.outbound.spill(start, payload.len()).is_none() {
            start = (start | (capacity - 1)).wrapping_add(1);
        }
        let end = start.wrapping_add(spilled_len(payload.len()));
        if !peer.bytes.has_room(
            end.wrapping_sub(peer.bytes.position),
            capacity,
            &peer.outbound.freed().bytes,
        ) {
            return None;
        }
        let into = peer.outbound.spill(start, payload.len())?;
        // SAFETY: the reader has freed these bytes.
        unsafe { into.cast::<u8>().copy_from_nonoverlapping(payload.as_ptr(), payload.len()) };
        peer.bytes.position = end;
        if peer.unanswered > STREAM
            && let Some(next) = peer.outbound.spill(end, payload.len())
        {
            prefetch::lines(next).for_each(prefetch::to_write);
        }
        Some(start)
    }

    /// Writes the reserved cell, and gives the place of its body.
    #[inline]
    fn compose(&mut self, to: usize, header: &Header, body: [u32; INLINE / 4]) -> *mut u8 {
        let peer = &self.peers[to];
        let cell = peer.outbound.cell(peer.cells.position);
        // SAFETY: the reader has freed the cell, and reads only its stamp until it is filled.
        unsafe {
            // A word at a time, as the caller has just written them. A wider load would have to wait.
            let words: &[u64; 5] = bytemuck::cast_ref(header);
            for (index, &word) in words.iter().enumerate() {
                cell.header.get().cast::<u64>().add(index).write_volatile(word);
            }
            *cell.body.get() = body;
        }
        cell.body.get().cast()
    }

    /// Hands the reserved cell to its reader.
    #[inline(always)]
    fn post(&mut self, to: usize) {
        let peer = &mut self.peers[to];
        if !std::mem::replace(&mut peer.introduced, true) {
            self.segment.senders(to)[self.local / 32].fetch_or(1 << (self.local % 32), Relaxed);
        }
        protocol::fill(&peer.outbound.cell(peer.cells.position).stamp, peer.cells.position);
        peer.cells.position = peer.cells.position.wrapping_add(1);
        (peer.streak, peer.unanswered) = (0, peer.unanswered.saturating_add(1));
        // The reader may poll the next cell soon, but not yet the one after it.
        prefetch::to_write(peer.outbound.cell(peer.cells.position.wrapping_add(1)));
        self.answers.due = Some(to);
        if self.unflushed.last() != Some(&to) {
            self.unflushed.push(to);
        }
    }
}

/// The room that a payload takes in a ring of bytes: whole cache lines.
#[inline]
pub(super) fn spilled_len(len: usize) -> u32 {
    len.next_multiple_of(LINE) as u32
}
