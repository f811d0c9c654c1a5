//! Whole messages that need no bookkeeping, because they can end at once.
//!
//! Most small calls consist of nothing else. Whatever is unusual is left to the general path.

use std::slice;

use super::inbound::absorb;
use super::{FRAME_COST, Fold, Wire};
use crate::frame::Header;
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
    #[inline]
    pub fn send_at_once(&mut self, rank: Rank, header: &Header, bytes: *const [u8]) -> bool {
        let (peer, len) = (&self.peers[rank], bytes.len());
        let sent = peer.takes_at_once(len) && self.emit(rank, header, bytes);
        if sent {
            self.peers[rank].credit -= len + FRAME_COST;
            self.account(rank, header, len);
        }
        sent
    }

    /// Receives a message, if the next frame from its sender has exactly the `expected` header.
    /// No other receive may be posted.
    #[inline]
    pub fn receive_at_once(
        &mut self,
        rank: Rank,
        expected: &Header,
        bytes: *mut [u8],
        fold: Option<Fold>,
    ) -> Attempt {
        if !self.early.is_empty()
            || !self.congested.is_empty()
            || self.peers[rank].cut
            || rank == self.links.rank
        {
            return Attempt::Declined;
        }
        for polled in [false, true] {
            let transport = &mut *self.links.transport;
            match transport.peek(rank) {
                Ok(None) => {}
                Ok(Some(header)) if header == *expected => {
                    let mut absorbed: Result<(), Box<_>> = Ok(());
                    match transport
                        .receive(rank, &mut |payload| absorbed = absorb(payload, bytes, fold))
                    {
                        Ok(false) => {}
                        Ok(true) => {
                            self.copied = None;
                            self.peers[rank].bytes_in += bytes.len() as u64;
                            self.repay(rank, expected);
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
            if polled {
                break;
            }
            self.flush();
            self.ready.clear();
            if self.links.transport.poll(Some(slice::from_ref(&rank)), &mut self.ready).is_err() {
                return Attempt::Declined;
            }
            if self.ready.is_empty() {
                break;
            }
        }
        self.expected = Some(rank);
        Attempt::NotYet
    }
}
