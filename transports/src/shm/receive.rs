//! Reading frames where they lie.

use std::io;
use std::sync::atomic::AtomicU32;

use rcoll_core::frame::Header;

use super::protocol::{self, alarm, loan};
use super::segment::INLINE;
use super::send::{SOLE, spilled_len};
use super::{BRIEF, MAX_PAYLOAD, Peer, STREAM, Shm, class_of, corrupt, prefetch};

impl Peer {
    #[inline]
    pub(super) fn has_frame(&self) -> bool {
        protocol::is_filled(
            &self.inbound.cell(self.cells_read.position).stamp,
            self.cells_read.position,
        )
    }

    #[inline]
    pub(super) fn header(&self) -> io::Result<Option<Header>> {
        match self.head() {
            Some((header, _)) if header.len as usize > MAX_PAYLOAD => Err(corrupt()),
            head => Ok(head.map(|(header, _)| header)),
        }
    }

    /// Asks for the next payload, on the guess that it is like the last.
    #[inline]
    pub(super) fn fetch_ahead(&self) {
        if self.expected > 0
            && let Some(next) = self.inbound.spill(self.bytes_read.position, self.expected)
        {
            prefetch::lines(next).for_each(prefetch::to_read);
        }
    }

    /// A copy of the oldest cell's header and body.
    #[inline]
    fn head(&self) -> Option<(Header, [u32; INLINE / 4])> {
        let cell = self.inbound.cell(self.cells_read.position);
        // SAFETY: the writer leaves a filled cell alone until it is freed.
        self.has_frame().then(|| unsafe { (*cell.header.get(), *cell.body.get()) })
    }
}

impl Shm {
    #[inline]
    pub(super) fn read(&mut self, from: usize, read: impl FnOnce(&[u8])) -> io::Result<bool> {
        let peer = &self.peers[from];
        let Some((header, body)) = peer.head() else { return Ok(false) };
        let (len, mut made_room, mut expected) = (header.len as usize, false, 0);
        if len <= INLINE {
            read(&bytemuck::bytes_of(&body)[..len]);
        } else if len <= self.segment.layout.spill_limit() {
            let payload = peer.inbound.spill(body[0], len).ok_or_else(corrupt)?;
            // SAFETY: the writer leaves these bytes alone until they are freed.
            read(unsafe { &*payload });
            let (peer, end) = (&mut self.peers[from], body[0].wrapping_add(spilled_len(len)));
            if len <= BRIEF && peer.streak < STREAM && self.turns.is_none() {
                expected = len;
            }
            made_room = peer.bytes_read.advance(
                end,
                self.segment.layout.bytes,
                &peer.inbound.freed().bytes,
            );
        } else {
            let (class, chunk) = (class_of(len), body[0]);
            let payload = self.segment.chunk(class, chunk, len).ok_or_else(corrupt)?;
            // SAFETY: nobody writes a chunk while it is lent. If the writer has given this rank up
            // for dead and revoked the loan, `repay` fails and the bytes are not accepted.
            read(unsafe { &*payload });
            // One hot chunk is enough. Each that changes hands costs its new writer page faults.
            let keeps = body[1] == SOLE && !self.pools[class].has_hot();
            if !(keeps && self.swap(from, class, chunk)?) {
                self.repay(from, chunk)?;
            }
            made_room = true;
        }
        self.peers[from].expected = expected;
        self.release(from, made_room);
        Ok(true)
    }

    /// Keeps the chunk of the oldest frame from one peer, lets `amend` change it, and lends it on.
    pub(super) fn pass_on(
        &mut self,
        from: usize,
        to: usize,
        header: &Header,
        amend: &mut dyn FnMut(&mut [u8]),
    ) -> Option<()> {
        let (received, [chunk, sole, ..]) = self.peers[from].head()?;
        let (len, class) = (received.len as usize, class_of(received.len as usize));
        if len <= INLINE.max(self.segment.layout.spill_limit())
            || sole != SOLE
            || header.len != received.len
        {
            return None;
        }
        let payload = self.segment.chunk(class, chunk, len)?;
        self.seal();
        if !self.reserve(to) || !self.swap(from, class, chunk).ok()? {
            return None;
        }
        self.release(from, true);
        // SAFETY: the chunk is this rank's now, and has no readers.
        amend(unsafe { &mut *payload });
        let holding = self.pools[class].take()?;
        self.lend_first(to, header, class, holding);
        Some(())
    }

    /// Makes `chunk` this rank's hot one and gives the lender another, if there is one to give.
    fn swap(&mut self, from: usize, class: usize, chunk: u32) -> io::Result<bool> {
        let Some(holding) = self.take_chunk(class) else { return Ok(false) };
        let ours = self.pools[class].chunk(holding);
        let repaid = self.repay(from, ours);
        self.pools[class].keep(holding, if repaid.is_ok() { chunk } else { ours });
        repaid.map(|()| true)
    }

    fn repay(&self, from: usize, chunk: u32) -> io::Result<()> {
        let peer = &self.peers[from];
        match loan::repay(&peer.inbound.cell(peer.cells_read.position).loan, chunk) {
            true => Ok(()),
            false => Err(io::Error::other("it has given this rank up for dead")),
        }
    }

    /// Moves past the oldest cell from a peer, and wakes the peer if it waits for room and has some.
    #[inline]
    fn release(&mut self, from: usize, made_room: bool) {
        self.frames_read = self.frames_read.wrapping_add(1);
        let peer = &mut self.peers[from];
        let next = peer.cells_read.position.wrapping_add(1);
        (peer.streak, peer.unanswered) = (peer.streak.saturating_add(1), 0);
        if peer.streak > STREAM {
            prefetch::to_read(peer.inbound.cell(next.wrapping_add(STREAM - 1)));
        }
        if peer.cells_read.advance(next, self.segment.layout.cells, &peer.inbound.freed().cells)
            | made_room
        {
            alarm::publish::<AtomicU32>();
            self.notify(from, alarm::ROOM);
        }
    }
}
