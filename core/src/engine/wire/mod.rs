//! Messages over frames: matching, flow control and bulk transfers, for every backend.
//!
//! A message goes out at once while its sender has budget with that peer. Past the budget only an
//! `ASK` travels, and the payload waits at the sender for a `GRANT`. Budget comes back as the
//! receiver uses the data, so what a rank must hold for a peer that is ahead stays bounded.
//!
//! A frame stays in the transport until its receive is posted, which makes it free of extra
//! copies. It is copied aside only if something behind it is needed, or when the engine sweeps.

mod bulk;
mod express;
mod inbound;
mod loopback;
mod mailbox;
mod outbound;

use std::collections::{BTreeMap, VecDeque};
use std::io;

use rustc_hash::{FxHashMap, FxHashSet};

use self::bulk::Bulk;
pub(super) use self::express::Attempt;
use self::inbound::{Early, Spares};
pub(super) use self::inbound::{Fold, Incoming, Onward};
pub use self::loopback::Loopback;
use self::mailbox::Mailbox;
pub(super) use self::mailbox::Wanted;
pub(super) use self::outbound::Outgoing;
use super::Status;
use crate::frame::Header;
use crate::transport::{LinkKind, Pause, Transport};
use crate::{Error, Rank};

/// Set in the context of a point-to-point message, so that it never meets a collective's.
pub(super) const LETTER: u64 = 1;

/// What a frame costs in budget beyond its payload: about what it takes to keep it.
const FRAME_COST: usize = 256;

/// From this size on, a pass moves one frame to a peer and one from it. Sending and receiving then
/// alternate, and each uses the memory that the other has just brought into the cache.
const LARGE_FRAME: usize = 4096;

/// The most small frames to or from one peer in a pass.
const BURST: usize = 64;

/// Bytes that one rank may send to another ahead of the receives, in a group of `size`.
fn budget(size: usize) -> usize {
    ((32 << 20) / size).clamp(1 << 20, 8 << 20)
}

/// Which step of which call a message belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token {
    pub call: u32,
    pub lap: u32,
    pub step: u32,
}

impl Token {
    /// For a call that is just one message.
    pub fn whole(call: u32) -> Token {
        Token { call, lap: 0, step: 0 }
    }
}

/// What happened to a message.
pub(super) enum Report {
    Done(Token),
    /// A receive is done, and so is the send that was fused with it.
    Relayed(Token),
    /// A point-to-point receive has found its message.
    Matched(Token, Status),
    /// A point-to-point receive does not fit its message, which stays for another.
    Unfit(Token, Box<Error>),
    Failed(Token, Box<Error>),
}

/// Names a message among all that are under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub context: u64,
    pub call: u32,
    pub tag: u32,
    pub peer: Rank,
}

impl Key {
    #[inline]
    fn of(peer: Rank, header: &Header) -> Key {
        Key { context: header.context, call: header.call, tag: header.tag, peer }
    }
}

#[derive(Default)]
struct Peer {
    /// Posted receives, ungranted sends and wanted letters: the reasons to read from this peer.
    interest: u32,
    /// Whether it is in [`Wire::watched`].
    watched: bool,
    /// Set once the link is broken or the peer lost. Its messages then stay as they are.
    cut: bool,
    /// Whether its frames can be read where they lie, with no copy.
    in_memory: bool,
    max_payload: usize,
    bulk_from: usize,
    /// Budget left for sending to it.
    credit: usize,
    /// Budget that it has used and can have back.
    owed: usize,
    /// The first few posted receives, which spares the usual call any hashing.
    posted: Vec<Incoming>,
    /// Sends that wait for room in the transport.
    queue: VecDeque<Outgoing>,
    /// Short letters that have asked only for want of budget, by their number.
    starved: BTreeMap<u32, Key>,
    /// The numbers of the next point-to-point messages.
    letters_out: u32,
    letters_in: u32,
    /// The last message to it from a collective that can end before its receiver has started.
    unconfirmed: Option<Header>,
    bytes_out: u64,
    bytes_in: u64,
}

impl Peer {
    /// Whether a message of `len` bytes may go out now, as one eager frame.
    #[inline]
    fn takes_at_once(&self, len: usize) -> bool {
        let fits =
            len <= self.max_payload && len < self.bulk_from && len + FRAME_COST <= self.credit;
        fits && self.queue.is_empty() && !self.cut
    }
}

/// The transport, and the link from this rank to itself.
struct Links {
    rank: Rank,
    transport: Box<dyn Transport>,
    loopback: Loopback,
}

impl Links {
    #[inline]
    fn to(&mut self, peer: Rank) -> &mut dyn Transport {
        if peer == self.rank { &mut self.loopback } else { &mut *self.transport }
    }
}

pub(super) struct Wire {
    links: Links,
    peers: Vec<Peer>,
    budget: usize,
    /// The shortest output that is written past the cache.
    pub streams_from: usize,
    /// The other ranks in which there may be interest.
    watched: Vec<Rank>,
    /// The peers with a queue.
    congested: Vec<Rank>,
    ready: Vec<Rank>,
    /// Whom a receive waits for that has not been posted.
    pub expected: Option<Rank>,
    /// Posted receives beyond those in [`Peer::posted`].
    posted: FxHashMap<Key, Incoming>,
    /// Sends that wait for a grant.
    asked: FxHashMap<Key, Outgoing>,
    /// Frames that came before their receive.
    early: FxHashMap<Key, VecDeque<Early>>,
    spares: Spares,
    mailbox: Mailbox,
    bulk: Bulk,
    /// The memory that the transport copied last, while it has not changed since.
    copied: Option<*const [u8]>,
    /// Whether the transport holds frames that need a flush.
    unflushed: bool,
    /// Whether any frame has moved in this pass.
    moved: bool,
    /// Failed contexts, whose frames are dropped.
    pub refused: FxHashSet<u64>,
    pub reports: VecDeque<Report>,
    /// Messages of collectives that have just come without a receive. They may never get one.
    pub kept: Vec<(Rank, Header)>,
    /// Links that broke, and why.
    pub broken: Vec<(Rank, String)>,
    /// What broke the transport between two of the engine's passes.
    fault: Option<io::Error>,
}

impl Wire {
    pub fn new(rank: Rank, size: usize, transport: Box<dyn Transport>) -> Wire {
        let mut links = Links { rank, transport, loopback: Loopback::new(rank) };
        let budget = budget(size);
        let peer = |peer| {
            let link = links.to(peer).link(peer);
            let max_payload = link.max_payload.min(budget / 4);
            Peer {
                in_memory: link.kind == LinkKind::Memory,
                max_payload,
                bulk_from: link.bulk_from.unwrap_or(usize::MAX),
                credit: budget,
                ..Peer::default()
            }
        };

        Wire {
            streams_from: usize::MAX,
            peers: (0..size).map(peer).collect(),
            links,
            budget,
            watched: Vec::new(),
            congested: Vec::new(),
            ready: Vec::new(),
            expected: None,
            posted: FxHashMap::default(),
            asked: FxHashMap::default(),
            early: FxHashMap::default(),
            spares: Spares::default(),
            mailbox: Mailbox::default(),
            bulk: Bulk::default(),
            copied: None,
            unflushed: false,
            moved: false,
            refused: FxHashSet::default(),
            reports: VecDeque::new(),
            kept: Vec::new(),
            broken: Vec::new(),
            fault: None,
        }
    }

    pub fn transport(&mut self) -> &mut dyn Transport {
        &mut *self.links.transport
    }

    pub fn release_transport(&mut self) -> Box<dyn Transport> {
        self.peers.iter_mut().for_each(|peer| peer.cut = true);
        std::mem::replace(&mut self.links.transport, Box::new(Loopback::new(self.links.rank)))
    }

    /// One pass over the peers that matter, or over `all`. Returns whether anything moved.
    #[inline]
    pub fn pass(&mut self, all: bool) -> io::Result<bool> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        let all = all || self.mailbox.wants_anyone();
        let peers = &mut self.peers;
        self.watched.retain(|&rank| {
            let peer = &mut peers[rank];
            peer.watched = peer.interest > 0 && !peer.cut;
            peer.watched
        });
        self.moved = false;
        self.ready.clear();
        self.links.transport.poll((!all).then_some(&self.watched), &mut self.ready)?;
        if !self.links.loopback.is_empty() {
            self.ready.push(self.links.rank);
        }
        if !self.congested.is_empty() {
            self.pump();
        }
        for index in 0..self.ready.len() {
            self.drain(self.ready[index], all);
        }
        if !self.bulk.is_idle() {
            self.collect_bulk();
        }
        Ok(self.moved)
    }

    /// A pass in the middle of a long step.
    pub fn pass_meanwhile(&mut self) {
        self.fault = self.pass(false).err();
    }

    /// Polls for `rank` alone. Returns whether it may have a frame.
    #[inline(always)]
    fn poll_one(&mut self, rank: Rank) -> bool {
        self.ready.clear();
        if let Err(fault) = self.links.to(rank).poll(Some(&[rank]), &mut self.ready) {
            self.fault = Some(fault);
        }
        !self.ready.is_empty()
    }

    /// Hands what was sent to the peers. Also to be called before the caller's memory may change.
    #[inline]
    pub fn flush(&mut self) {
        self.copied = None;
        if self.unflushed {
            self.unflushed = !self.links.transport.flush();
        }
    }

    /// Says that memory is about to be written, so that a send cannot share an older copy of it.
    #[inline]
    pub fn will_write(&mut self, len: usize) {
        self.copied = None;
        // Peers should not wait for their frames while this rank is busy.
        if len >= LARGE_FRAME {
            self.flush();
        }
    }

    /// Whether frames still need this rank's help to leave.
    #[inline]
    pub fn has_backlog(&self) -> bool {
        self.unflushed || !self.congested.is_empty()
    }

    /// The other ranks that something waits for.
    #[inline]
    pub fn awaited(&self) -> impl Iterator<Item = Rank> {
        let (watched, congested) = match &self.expected {
            Some(rank) => (std::slice::from_ref(rank), &[][..]),
            None => (&self.watched[..], &self.congested[..]),
        };
        watched.iter().chain(congested).copied()
    }

    #[inline]
    pub fn advise(&mut self) -> Option<Pause> {
        let only_frames = self.congested.is_empty() && !self.mailbox.wants_anyone();
        let awaited = match &self.expected {
            Some(rank) => std::slice::from_ref(rank),
            None if only_frames => &self.watched,
            None => &[][..],
        };
        self.links.transport.advise(awaited)
    }

    /// Payload bytes sent to `peer`, and received from it.
    pub fn traffic(&self, peer: Rank) -> (u64, u64) {
        (self.peers[peer].bytes_out, self.peers[peer].bytes_in)
    }

    /// Every unfinished message, with the rank that it waits for if that is known.
    pub fn pending(&self) -> impl Iterator<Item = (Token, Option<Rank>)> {
        let near = self.peers.iter().enumerate().flat_map(|(rank, peer)| {
            let posted = peer.posted.iter().map(|incoming| incoming.token);
            posted
                .chain(peer.queue.iter().filter_map(|outgoing| outgoing.token))
                .map(move |token| (token, rank))
        });
        let far = self.posted.iter().map(|(key, incoming)| (incoming.token, key.peer));
        let asked =
            self.asked.iter().filter_map(|(key, outgoing)| Some((outgoing.token?, key.peer)));
        let named = near.chain(far).chain(asked).map(|(token, rank)| (token, Some(rank)));
        named.chain(self.mailbox.pending()).chain(self.bulk.pending())
    }

    /// The first header of each collective message that nothing has received yet.
    pub fn unclaimed(&self) -> impl Iterator<Item = (Rank, &Header)> {
        let collective = self.early.iter().filter(|(key, _)| key.context & LETTER == 0);
        collective.filter_map(|(key, frames)| Some((key.peer, &frames.front()?.header)))
    }

    /// The peers that may still find fault with a collective that has ended here.
    pub fn unconfirmed(&self) -> impl Iterator<Item = (Rank, &Header)> {
        let peers = self.peers.iter().enumerate().filter(|&(rank, _)| rank != self.links.rank);
        let last = peers.filter_map(|(rank, peer)| Some((rank, peer.unconfirmed.as_ref()?)));
        last.filter(|(_, header)| !self.refused.contains(&header.context))
    }

    pub fn confirm(&mut self, rank: Rank) {
        self.peers[rank].unconfirmed = None;
    }

    /// Takes in what `rank` sent before it went, and leaves its link alone from then on.
    pub fn lose(&mut self, rank: Rank) {
        // No frame is kept while a report is pending, so the reports are set aside.
        let (mut reports, mut fault) = (std::mem::take(&mut self.reports), self.fault.take());
        // The rank can send no more than its budget, so this ends.
        while !self.peers[rank].cut {
            // A letter that a probe has seen, or that a receive did not fit, has yet to move.
            let moved = self.pass(true).map_err(|error| fault = Some(error));
            let more = moved == Ok(true) || !self.reports.is_empty();
            reports.append(&mut self.reports);
            if !(more && self.ready.contains(&rank)) {
                break;
            }
        }
        (self.reports, self.fault) = (reports, fault);
        self.cut(rank);
    }

    /// Drops the messages of calls that are `over`, and the frames of refused contexts.
    pub fn purge(&mut self, over: impl Fn(Token) -> bool) {
        let mut dropped = Vec::new();
        for (rank, peer) in self.peers.iter_mut().enumerate() {
            dropped
                .extend(peer.posted.extract_if(.., |incoming| over(incoming.token)).map(|_| rank));
            peer.queue.retain(|outgoing| !outgoing.token.is_some_and(&over));
        }
        dropped.extend(
            self.posted.extract_if(|_, incoming| over(incoming.token)).map(|(key, _)| key.peer),
        );
        let asked = self.asked.extract_if(|_, outgoing| outgoing.token.is_some_and(&over));
        dropped.extend(asked.map(|(key, _)| key.peer));
        self.mailbox.purge(&over, &self.refused, &mut dropped);
        dropped.into_iter().for_each(|rank| self.peers[rank].interest -= 1);
        self.congested.retain(|&rank| !self.peers[rank].queue.is_empty());
        self.cancel_bulk(&over);
        self.reports.retain(|report| !over(report.token()));

        let refused = &self.refused;
        let unwanted: Vec<_> =
            self.early.extract_if(|key, _| refused.contains(&(key.context & !LETTER))).collect();
        for (key, frames) in unwanted {
            frames.iter().for_each(|frame| self.repay(key.peer, &frame.header));
        }
    }

    #[inline]
    fn watch(&mut self, rank: Rank) {
        let peer = &mut self.peers[rank];
        peer.interest += 1;
        if !peer.watched && rank != self.links.rank {
            peer.watched = true;
            self.watched.push(rank);
        }
    }

    #[cold]
    fn break_link(&mut self, rank: Rank, why: impl ToString) {
        if !self.peers[rank].cut {
            self.broken.push((rank, why.to_string()));
            self.cut(rank);
        }
    }

    fn cut(&mut self, rank: Rank) {
        if !std::mem::replace(&mut self.peers[rank].cut, true) {
            self.links.to(rank).forget(rank);
        }
    }
}

impl Report {
    fn token(&self) -> Token {
        use Report::*;
        let (Done(token) | Relayed(token) | Matched(token, _) | Unfit(token, _) | Failed(token, _)) =
            self;
        *token
    }
}
