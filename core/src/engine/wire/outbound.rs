//! Sending: cuts messages into frames, within the budget.

use std::ptr;

use super::{BURST, FRAME_COST, Key, LARGE_FRAME, LETTER, Report, Token, Wire};
use crate::Rank;
use crate::frame::{Header, Kind};

/// Payloads up to this size are cheaper to copy again than to share.
const SHARE_ABOVE: usize = 256;

/// What is left to send of one message.
pub(in crate::engine) struct Outgoing {
    /// `None` for the wire's own frames.
    pub token: Option<Token>,
    /// Its `kind` is that of the next frame.
    pub header: Header,
    /// Valid and unchanged until the token is reported or purged.
    pub bytes: *const [u8],
    /// Frames end on multiples of this, so that a receiver can reduce each by itself.
    pub grain: usize,
}

enum Pushed {
    Nothing,
    Part,
    Ask,
    All,
}

impl Wire {
    /// Starts a send. Returns whether it is done already; if not, a report follows.
    #[inline]
    pub fn send(&mut self, rank: Rank, mut message: Outgoing) -> bool {
        self.account(rank, message.header, message.bytes.len());
        let len = message.bytes.len();
        if len >= self.peers[rank].bulk_from {
            message.header.kind = Kind::ASK;
        } else if len + FRAME_COST > self.peers[rank].credit {
            self.collect_credit(rank);
        }
        let peer = &self.peers[rank];
        let pushed =
            if peer.queue.is_empty() { self.push(rank, &mut message) } else { Pushed::Nothing };
        match pushed {
            Pushed::All => return true,
            Pushed::Ask => self.await_grant(rank, message),
            Pushed::Nothing | Pushed::Part => self.enqueue(rank, message),
        }
        false
    }

    /// Takes note of a message of `len` bytes.
    #[inline(always)]
    pub(super) fn account(&mut self, rank: Rank, header: Header, len: usize) {
        let peer = &mut self.peers[rank];
        peer.bytes_out += len as u64;
        if header.signature.collective.may_end_unheard() {
            peer.unconfirmed = Some(header);
        }
    }

    /// The number for the next point-to-point message to `rank`.
    #[inline]
    pub fn next_letter(&mut self, rank: Rank) -> u32 {
        let number = self.peers[rank].letters_out;
        self.peers[rank].letters_out = number.wrapping_add(1);
        number
    }

    /// Sends a frame of the wire's own, ahead of any queue.
    pub(super) fn signal(&mut self, rank: Rank, header: Header) {
        let mut signal = Outgoing { token: None, header, bytes: &[], grain: 1 };
        if matches!(self.push(rank, &mut signal), Pushed::Nothing) && !self.peers[rank].cut {
            self.enqueue(rank, signal);
            self.peers[rank].queue.rotate_right(1);
        }
    }

    /// Lets the message that `grant` names go on.
    pub(super) fn granted(&mut self, rank: Rank, grant: &Header) {
        // The call may have failed since it asked.
        let Some(mut message) = self.asked.remove(&Key::of(rank, grant)) else { return };
        self.peers[rank].interest -= 1;
        if grant.context & LETTER != 0 {
            self.peers[rank].starved.remove(&grant.call);
        }
        if grant.kind == Kind::GRANT_BULK {
            self.send_bulk(rank, grant.signature.count, message);
        } else {
            message.header.kind = Kind::GRANTED;
            self.enqueue(rank, message);
        }
    }

    /// Takes budget back from `rank`, and spends it on the short letters that ran out of it. Their
    /// receives may come only after later letters, which a blocked sender would never send.
    pub(super) fn credited(&mut self, rank: Rank, bytes: usize) {
        let peer = &mut self.peers[rank];
        peer.credit = peer.credit.saturating_add(bytes).min(self.budget);
        let mut left = peer.credit;
        while let Some(oldest) = self.peers[rank].starved.first_entry() {
            let cost =
                self.asked.get(oldest.get()).map_or(0, |letter| letter.bytes.len() + FRAME_COST);
            let Some(rest) = left.checked_sub(cost) else { return };
            left = rest;
            if let Some(mut letter) = self.asked.remove(&oldest.remove()) {
                self.peers[rank].interest -= 1;
                letter.header.kind = Kind::EAGER;
                self.enqueue(rank, letter);
            }
        }
    }

    /// Gives every queue a turn. Taking turns keeps the sends of one region in step, so that they
    /// go on sharing one copy.
    pub(super) fn pump(&mut self) {
        let mut congested = std::mem::take(&mut self.congested);
        congested.retain(|&rank| {
            self.take_turn(rank);
            !self.peers[rank].queue.is_empty() && !self.peers[rank].cut
        });
        self.congested = congested;
    }

    fn take_turn(&mut self, rank: Rank) {
        for _ in 0..BURST {
            let Some(mut message) = self.peers[rank].queue.pop_front() else { return };
            let large = message.bytes.len() >= LARGE_FRAME;
            match self.push(rank, &mut message) {
                Pushed::Nothing | Pushed::Part => {
                    return self.peers[rank].queue.push_front(message);
                }
                Pushed::Ask => self.await_grant(rank, message),
                Pushed::All => message
                    .token
                    .into_iter()
                    .for_each(|token| self.reports.push_back(Report::Done(token))),
            }
            if large {
                return;
            }
        }
    }

    /// Offers the next frame of `message` to the transport.
    #[inline]
    fn push(&mut self, rank: Rank, message: &mut Outgoing) -> Pushed {
        let peer = &mut self.peers[rank];
        if peer.cut {
            return Pushed::Nothing;
        }
        let left = message.bytes.len();
        let mut len = if left <= peer.max_payload {
            left
        } else {
            peer.max_payload / message.grain * message.grain
        };
        let header = &mut message.header;
        let starved = header.kind == Kind::EAGER && len + FRAME_COST > peer.credit;
        let short_letter = len == left && header.context & LETTER != 0;
        if starved {
            header.kind = Kind::ASK;
        }
        if header.kind == Kind::ASK {
            len = 0;
        }
        header.len = len as u32;

        let piece = ptr::slice_from_raw_parts(message.bytes.cast::<u8>(), len);
        if !self.emit(rank, header, piece) {
            // There may be budget by the time that there is room.
            if starved {
                header.kind = Kind::EAGER;
            }
            return Pushed::Nothing;
        }
        if starved && short_letter {
            self.peers[rank].starved.insert(header.call, Key::of(rank, header));
        }
        match header.kind {
            Kind::ASK => return Pushed::Ask,
            Kind::EAGER => self.peers[rank].credit -= len + FRAME_COST,
            _ => {}
        }
        message.bytes = ptr::slice_from_raw_parts(piece.cast::<u8>().wrapping_add(len), left - len);
        if len == left { Pushed::All } else { Pushed::Part }
    }

    /// Hands one frame to the transport. Returns whether it had room.
    #[inline(always)]
    pub(super) fn emit(&mut self, rank: Rank, header: &Header, payload: *const [u8]) -> bool {
        let shared = payload.len() > SHARE_ABOVE
            && self.copied.is_some_and(|copied| ptr::eq(copied, payload));
        let link = self.links.to(rank);
        if !(shared && link.resend(rank, header)) {
            // SAFETY: the payload is a part of a message, which is valid and unchanged.
            match link.send(rank, header, unsafe { &*payload }) {
                Ok(true) => {}
                Ok(false) => return false,
                Err(error) => {
                    self.send_failed(rank, error);
                    return false;
                }
            }
        }
        self.copied = (rank != self.links.rank).then_some(payload);
        (self.unflushed, self.moved) = (true, true);
        true
    }

    /// A peer that has left cannot be written to, but what it sent must still be read. So the link
    /// is only reported here, and cut once the engine knows what became of the peer.
    #[cold]
    fn send_failed(&mut self, rank: Rank, error: std::io::Error) {
        if !self.broken.iter().any(|&(broken, _)| broken == rank) {
            self.broken.push((rank, error.to_string()));
        }
    }

    fn enqueue(&mut self, rank: Rank, message: Outgoing) {
        let peer = &mut self.peers[rank];
        if peer.queue.is_empty() && !peer.cut {
            self.congested.push(rank);
        }
        peer.queue.push_back(message);
    }

    fn await_grant(&mut self, rank: Rank, message: Outgoing) {
        self.asked.insert(Key::of(rank, &message.header), message);
        self.watch(rank);
    }
}
