//! Whole messages that need no bookkeeping, because they can end at once.
//!
//! Most small calls consist of nothing else. Whatever is unusual is left to the general path.

use super::inbound::absorb;
use super::{FRAME_COST, Fold, Wanted, Wire};
use crate::engine::Status;
use crate::frame::{Header, Kind};
use crate::transport::MIN_PAYLOAD;
use crate::{Rank, Result};

/// What became of an attempt to end a step at once.
pub(in crate::engine) enum Attempt {
    Done,
    /// The message has not arrived.
    NotYet,
    /// It takes the general path.
    Declined,
    Failed(Box<crate::Error>),
}

impl Wire {
    /// Sends a message as one eager frame with this header, if that is possible now.
    #[inline(always)]
    pub fn send_at_once(&mut self, rank: Rank, header: Header, bytes: *const [u8]) -> bool {
        let (peer, len) = (&self.peers[rank], bytes.len());
        let sent = peer.takes_at_once(len) && self.emit(rank, &{ header }, bytes);
        if sent {
            self.peers[rank].credit -= len + FRAME_COST;
            self.account(rank, header, len);
        }
        sent
    }

    /// Likewise for a letter, which gets its number.
    #[inline(always)]
    pub fn send_letter_at_once(&mut self, rank: Rank, header: Header, bytes: *const [u8]) -> bool {
        let header = Header { call: self.peers[rank].letters_out, ..header };
        self.send_at_once(rank, header, bytes).then(|| self.next_letter(rank)).is_some()
    }

    /// Receives a message, if the next frame from its sender has exactly the `expected` header.
    /// No other receive may be posted.
    #[inline(always)]
    pub fn receive_at_once(
        &mut self,
        rank: Rank,
        expected: &Header,
        bytes: *mut [u8],
        fold: Option<Fold>,
    ) -> Attempt {
        self.take_at_once(rank, bytes, fold, |header| header.is(expected))
    }

    /// Receives a letter, if the next frame from its sender is all of one that fits. Nothing else may
    /// be wanted.
    #[inline]
    pub fn receive_letter_at_once(
        &mut self,
        wanted: &Wanted,
        found: &mut Option<Status>,
    ) -> Attempt {
        let (Some(rank), Some((into, element)), false) =
            (wanted.selector.source, wanted.into, self.mailbox.has_unread())
        else {
            return Attempt::Declined;
        };
        let (number, mut status) = (self.peers[rank].letters_in, Status::default());
        // The general path lets a socket fill the buffer itself, which saves a copy.
        let longest =
            if self.peers[rank].in_memory { into.len() } else { into.len().min(MIN_PAYLOAD) };
        let attempt = self.take_at_once(rank, into, None, |header| {
            status = Status::of(header);
            let whole = header.kind == Kind::EAGER
                && header.call == number
                && header.len as usize == status.bytes;
            whole
                && wanted.selects(rank, header)
                && element == { header.signature.element }
                && status.bytes <= longest
        });
        if matches!(attempt, Attempt::Done) {
            (self.peers[rank].letters_in, *found) = (number.wrapping_add(1), Some(status));
        }
        attempt
    }

    #[inline(always)]
    fn take_at_once(
        &mut self,
        rank: Rank,
        bytes: *mut [u8],
        fold: Option<Fold>,
        mut fits: impl FnMut(&Header) -> bool,
    ) -> Attempt {
        if !self.early.is_empty()
            || !self.congested.is_empty()
            || self.peers[rank].cut
            || rank == self.links.rank
        {
            return Attempt::Declined;
        }
        // First, so that the peer can answer while this rank looks.
        self.flush();
        for polled in [false, true] {
            let transport = &mut *self.links.transport;
            match &transport.peek(rank) {
                Ok(None) => {}
                Ok(Some(header)) if fits(header) => {
                    let mut absorbed: Result<(), Box<_>> = Ok(());
                    match transport
                        .receive(rank, &mut |payload| absorbed = absorb(payload, bytes, fold))
                    {
                        Ok(false) => {}
                        Ok(true) => {
                            self.copied = None;
                            self.peers[rank].bytes_in += u64::from(header.len);
                            self.repay(rank, header);
                            return absorbed.map_or_else(Attempt::Failed, |()| Attempt::Done);
                        }
                        Err(error) => {
                            self.break_link(rank, error);
                            return Attempt::Declined;
                        }
                    }
                }
                _ => return Attempt::Declined,
            }
            if polled || !self.poll_one(rank) {
                break;
            }
        }
        if self.fault.is_some() {
            return Attempt::Declined;
        }
        self.expected = Some(rank);
        Attempt::NotYet
    }
}
