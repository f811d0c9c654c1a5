//! Receiving: matches frames with posted receives, checks them, and keeps those that are early.

use std::collections::VecDeque;
use std::ptr;

use super::{BURST, FRAME_COST, Key, LARGE_FRAME, LETTER, Report, Token, Wire};
use crate::frame::{Header, Kind};
use crate::kernel::{Kernel, guarded};
use crate::signature::Signature;
use crate::{Error, Mismatch, Rank, Result, streaming};

/// Posted receives from one peer that are found by a plain search.
const NEAR: usize = 8;
/// How many of each kind of [`Spares`] are kept.
const SPARES: usize = 4;

/// What is left to receive of one message.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Incoming {
    pub token: Token,
    pub key: Key,
    /// What the sender's must be.
    pub signature: Signature,
    /// Valid, and nobody else's, until the token is reported or purged.
    pub bytes: *mut [u8],
    pub fold: Option<Fold>,
    pub onward: Option<Onward>,
    /// Whether `bytes` had better be written with [`streaming::copy`].
    pub streams: bool,
}

/// What a message is combined with as it arrives. Valid for as long as [`Incoming::bytes`].
#[derive(Clone, Copy)]
pub(in crate::engine) struct Fold {
    pub kernel: *const dyn Kernel,
    /// As long as the message, and either its destination or apart from it.
    pub operand: *const u8,
    pub operand_first: bool,
}

/// Where the result of a receive goes next, if it can be relayed.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Onward {
    pub peer: Rank,
    pub tag: u32,
    /// Whether it must be stored as well.
    pub keep: bool,
}

pub(super) struct Early {
    pub header: Header,
    payload: Vec<u8>,
}

/// Memory that early frames have had, for the next ones. Some algorithms have one in every call.
#[derive(Default)]
pub(super) struct Spares {
    /// For small frames, and for large ones.
    payloads: [Vec<Vec<u8>>; 2],
    queues: Vec<VecDeque<Early>>,
}

impl Spares {
    fn payloads(&mut self, len: usize) -> &mut Vec<Vec<u8>> {
        &mut self.payloads[usize::from(len >= LARGE_FRAME)]
    }
}

fn recycle<T>(spares: &mut Vec<T>, spare: T) {
    if spares.len() < SPARES {
        spares.push(spare);
    }
}

/// How far a frame took its message.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Taken {
    /// The payload has not all arrived.
    NotYet,
    Part,
    /// The message has been reported, or handed to the fabric.
    Over,
}

impl Fold {
    /// # Safety
    ///
    /// As for [`Kernel::combine`].
    #[inline]
    pub(super) unsafe fn apply(self, message: *const u8, into: *mut u8, len: usize) {
        let (left, right) =
            if self.operand_first { (self.operand, message) } else { (message, self.operand) };
        // SAFETY: the kernel lives as long as the receive, and the caller vouches for the rest.
        unsafe { (*self.kernel).combine(left, right, into, len) }
    }
}

/// Stores a piece of a message at the start of `into`, or reduces it there.
#[inline]
pub(super) fn absorb(piece: &[u8], into: *mut [u8], fold: Option<Fold>) -> Result<(), Box<Error>> {
    let (len, into) = (piece.len().min(into.len()), into.cast::<u8>());
    match fold {
        _ if len == 0 => {}
        // SAFETY: no more is touched than the message has room for, and the piece lies elsewhere.
        Some(fold) => guarded(|| unsafe { fold.apply(piece.as_ptr(), into, len) })?,
        // SAFETY: likewise.
        None => unsafe { into.copy_from_nonoverlapping(piece.as_ptr(), len) },
    }
    Ok(())
}

impl Incoming {
    fn skip(&mut self, len: usize) {
        self.bytes = ptr::slice_from_raw_parts_mut(
            self.bytes.cast::<u8>().wrapping_add(len),
            self.bytes.len() - len,
        );
        self.fold.iter_mut().for_each(|fold| fold.operand = fold.operand.wrapping_add(len));
        self.onward = None;
    }
}

impl Wire {
    /// Posts a receive. A report follows.
    #[inline]
    pub fn receive(&mut self, mut message: Incoming) {
        let rank = message.key.peer;
        self.peers[rank].bytes_in += message.bytes.len() as u64;
        if !self.early.is_empty() && self.catch_up(&mut message) {
            return;
        }
        self.watch(rank);
        self.enter(message);
    }

    #[inline]
    fn enter(&mut self, message: Incoming) {
        match &mut self.peers[message.key.peer].posted {
            near if near.len() < NEAR => near.push(message),
            _ => drop(self.posted.insert(message.key, message)),
        }
    }

    /// Reads frames from `rank` while there is interest in it, or as long as there are any.
    #[inline]
    pub(super) fn drain(&mut self, rank: Rank, all: bool) {
        for _ in 0..BURST {
            let peer = &self.peers[rank];
            if peer.cut || (peer.interest == 0 && !all && rank != self.links.rank) {
                return;
            }
            let header = match self.links.to(rank).peek(rank) {
                Ok(Some(header)) => header,
                Ok(None) => return,
                Err(error) => return self.break_link(rank, error),
            };
            if !self.accept(rank, &header) || header.len as usize >= LARGE_FRAME {
                return;
            }
        }
    }

    /// Reads the credit that heads the link from `rank`, which a rank that only sends never would.
    #[cold]
    pub(super) fn collect_credit(&mut self, rank: Rank) {
        if self.peers[rank].cut || !self.poll_one(rank) {
            return;
        }
        while !self.peers[rank].cut
            && let Ok(Some(header)) = self.links.to(rank).peek(rank)
            && header.kind == Kind::CREDIT
            && self.accept_signal(rank, &header)
        {}
    }

    /// Deals with the frame at the head of a link. Returns whether it is gone from there.
    #[inline]
    fn accept(&mut self, rank: Rank, header: &Header) -> bool {
        if !matches!(header.kind, Kind::EAGER | Kind::ASK | Kind::GRANTED) {
            return self.accept_signal(rank, header);
        }
        if header.context & LETTER != 0 {
            self.open_letter(rank, header);
        }
        let key = Key::of(rank, header);
        let near = &mut self.peers[rank].posted;
        let posted = match near.iter().position(|message| message.key == key) {
            Some(index) => Some(near.swap_remove(index)),
            None => self.posted.remove(&key),
        };
        // What has just ended may post the receive, and spare the frame a copy.
        let Some(mut message) = posted else {
            return self.reports.is_empty() && self.keep(rank, header);
        };
        let taken = self.take(&mut message, header, None);
        match taken {
            Taken::Over => self.peers[rank].interest -= 1,
            Taken::NotYet | Taken::Part => self.enter(message),
        }
        self.moved |= taken != Taken::NotYet;
        taken != Taken::NotYet
    }

    fn accept_signal(&mut self, rank: Rank, header: &Header) -> bool {
        if !self.read(rank, &mut |_| ()) {
            return false;
        }
        match header.kind {
            Kind::GRANT | Kind::GRANT_BULK => self.granted(rank, header),
            Kind::CREDIT => self.credited(rank, header.signature.count as usize),
            kind => self.break_link(rank, format!("it sent a frame of {kind:?}")),
        }
        self.moved = true;
        true
    }

    /// Gives one frame to its message. The payload is `early`, or else at the head of the link.
    #[inline]
    fn take(&mut self, message: &mut Incoming, header: &Header, early: Option<&[u8]>) -> Taken {
        let (rank, len) = (message.key.peer, header.len as usize);
        if header.signature != message.signature || len > message.bytes.len() {
            // A frame on the link stays there, and is dropped once the context is refused.
            self.reports
                .push_back(Report::Failed(message.token, self.misfit(message, header).into()));
            return Taken::Over;
        }
        if header.kind == Kind::ASK {
            return match early.is_some() || self.read(rank, &mut |_| ()) {
                true => self.grant(message, header),
                false => Taken::NotYet,
            };
        }

        self.will_write(len);
        let (mut outcome, mut relayed) = (Ok(()), false);
        if let Some(payload) = early {
            outcome = absorb(payload, message.bytes, message.fold);
        } else if let Some(relay) = self.relay(message, header) {
            (outcome, relayed) = (relay, true);
        } else if message.fold.is_some() {
            if !self
                .read(rank, &mut |payload| outcome = absorb(payload, message.bytes, message.fold))
            {
                return Taken::NotYet;
            }
        } else if message.streams && self.peers[rank].in_memory {
            // SAFETY: no more than `len` bytes are copied, and the payload lies elsewhere.
            let mut copy = |payload: &[u8]| unsafe {
                streaming::copy(payload.as_ptr(), message.bytes.cast(), len.min(payload.len()))
            };
            if !self.read(rank, &mut copy) {
                return Taken::NotYet;
            }
        } else {
            // SAFETY: the first `len` of `message.bytes`, which nobody else uses.
            let into =
                unsafe { &mut *ptr::slice_from_raw_parts_mut(message.bytes.cast::<u8>(), len) };
            let received = self.links.to(rank).receive_into(rank, into);
            if !self.arrived(rank, received) {
                return Taken::NotYet;
            }
        }
        self.repay(rank, header);
        self.reports.push_back(match outcome {
            Ok(()) if len < message.bytes.len() => {
                message.skip(len);
                return Taken::Part;
            }
            Ok(()) if relayed => Report::Relayed(message.token),
            Ok(()) => Report::Done(message.token),
            Err(error) => Report::Failed(message.token, error),
        });
        Taken::Over
    }

    /// Reduces a whole message within the transport's memory and passes that on, if it can.
    #[inline]
    fn relay(&mut self, message: &Incoming, header: &Header) -> Option<Result<(), Box<Error>>> {
        let (onward, from, len) = (message.onward?, message.key.peer, header.len as usize);
        let peer = &mut self.peers[onward.peer];
        let fits = len == message.bytes.len() && peer.takes_at_once(len);
        if !fits || from == self.links.rank || onward.peer == self.links.rank {
            return None;
        }
        let mut amend = |slot: &mut [u8]| {
            let (slot, len) = (slot.as_mut_ptr(), len.min(slot.len()));
            // SAFETY: the slot, the operand and the destination have `len` bytes, and the slot is
            // apart from the other two.
            unsafe {
                message.fold.inspect(|fold| fold.apply(slot, slot, len));
                if onward.keep {
                    slot.copy_to_nonoverlapping(message.bytes.cast(), len);
                }
            }
        };
        let header = Header { tag: onward.tag, kind: Kind::EAGER, ..*header };
        match guarded(|| self.links.transport.relay(from, onward.peer, &header, &mut amend)) {
            Ok(false) => None,
            Ok(true) => {
                peer.credit -= len + FRAME_COST;
                peer.bytes_out += len as u64;
                self.unflushed = true;
                self.copied = onward.keep.then_some(message.bytes);
                Some(Ok(()))
            }
            Err(error) => Some(Err(error)),
        }
    }

    fn grant(&mut self, message: &Incoming, ask: &Header) -> Taken {
        let rank = message.key.peer;
        if message.bytes.len() >= self.peers[rank].bulk_from {
            self.receive_bulk(message, ask);
            return Taken::Over;
        }
        self.signal(rank, Header { kind: Kind::GRANT, ..*ask });
        Taken::Part
    }

    /// Gives a new receive the frames that came early. Returns whether they were all it needs.
    fn catch_up(&mut self, message: &mut Incoming) -> bool {
        let Some(mut frames) = self.early.remove(&message.key) else { return false };
        let mut over = false;
        while !over && let Some(Early { header, payload }) = frames.pop_front() {
            over = self.take(message, &header, Some(&payload)) == Taken::Over;
            recycle(self.spares.payloads(payload.len()), payload);
        }
        // A lane's key may be used again, and its messages then have the same names.
        match frames.is_empty() {
            true => recycle(&mut self.spares.queues, frames),
            false => drop(self.early.insert(message.key, frames)),
        }
        over
    }

    /// Takes a frame that has no receive yet off its link.
    fn keep(&mut self, rank: Rank, header: &Header) -> bool {
        let wanted = !self.refused.contains(&(header.context & !LETTER));
        let mut payload = self.spares.payloads(header.len as usize).pop().unwrap_or_default();
        if !self.read(rank, &mut |bytes| bytes.clone_into(&mut payload)) {
            recycle(self.spares.payloads(header.len as usize), payload);
            return false;
        }
        if wanted {
            let spare = || self.spares.queues.pop().unwrap_or_default();
            let frames = self.early.entry(Key::of(rank, header)).or_insert_with(spare);
            if frames.is_empty() && header.context & LETTER == 0 {
                self.kept.push((rank, *header));
            }
            frames.push_back(Early { header: *header, payload });
        } else {
            self.repay(rank, header);
        }
        self.moved = true;
        true
    }

    /// Gives the budget of a frame back to its sender, in large amounts so that it is seldom.
    #[inline(always)]
    pub(super) fn repay(&mut self, rank: Rank, header: &Header) {
        let peer = &mut self.peers[rank];
        if header.kind == Kind::EAGER {
            peer.owed += header.len as usize + FRAME_COST;
        }
        if peer.owed >= self.budget / 2 {
            self.send_credit(rank);
        }
    }

    #[cold]
    fn send_credit(&mut self, rank: Rank) {
        let count = std::mem::take(&mut self.peers[rank].owed) as u64;
        let signature = Signature { count, ..Signature::default() };
        self.signal(rank, Header { kind: Kind::CREDIT, signature, ..Header::default() });
    }

    #[inline]
    fn read(&mut self, rank: Rank, read: &mut dyn FnMut(&[u8])) -> bool {
        let received = self.links.to(rank).receive(rank, read);
        self.arrived(rank, received)
    }

    #[inline]
    fn arrived(&mut self, rank: Rank, received: std::io::Result<bool>) -> bool {
        received.unwrap_or_else(|error| {
            self.break_link(rank, error);
            false
        })
    }

    #[cold]
    fn misfit(&self, message: &Incoming, header: &Header) -> Error {
        let rank = message.key.peer;
        if header.signature == message.signature {
            return Error::Transport(format!(
                "rank {rank} sent more than its {} holds",
                header.signature
            ));
        }
        Error::from(Mismatch::new(
            header.call,
            (self.links.rank, message.signature),
            (rank, header.signature),
        ))
    }
}
