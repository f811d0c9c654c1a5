//! What the courier keeps for each peer.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::buffers::Buffer;
use super::packet::{Inbox, Passwords};

/// The most bytes of frames that a peer may have to hold unread. It is above the engine's own
/// budget, so that reports of what was read are rare and nothing waits for them.
const MAX_UNREAD_BYTES: u64 = 16 << 20;

pub(super) struct Link {
    pub passwords: Passwords,
    pub health: Health,
    pub inbox: Inbox,
    /// Packets that the port does not have yet.
    pub queued: VecDeque<Buffer>,
    /// Whether the last of them holds frames, and so may take more.
    pub appendable: bool,
    /// Packets that the port has.
    pub posted: usize,
    /// Packets so far.
    pub sent: u64,
    pub has_received: bool,
    /// Whether the peer is on the courier's list of those that are ready.
    pub is_ready: bool,
    pub flow: Flow,
    /// Until the port first takes a packet.
    pub connecting: Option<Connecting>,
}

impl Link {
    pub fn new(passwords: Passwords) -> Link {
        Link {
            passwords,
            health: Health::Good,
            inbox: Inbox::default(),
            queued: VecDeque::new(),
            appendable: false,
            posted: 0,
            sent: 0,
            has_received: false,
            is_ready: false,
            flow: Flow::default(),
            connecting: Some(Connecting::default()),
        }
    }

    /// How many packets are on their way.
    pub fn outgoing(&self) -> usize {
        self.queued.len() + self.posted
    }
}

pub(super) enum Health {
    Good,
    /// The peer wants no more frames. What is on its way still goes, if it can.
    Sealed,
    /// Nothing more is sent or waited for.
    Closed,
    /// Broken, but frames from the peer may still be inside the port.
    Failing(String),
    Broken(String),
}

/// Bounds what a rank holds for a peer. It cannot simply stop receiving, since all peers share
/// its port.
#[derive(Default)]
pub(super) struct Flow {
    /// Bytes sent that the peer has not reported as read.
    unread_there: u64,
    /// Bytes read that the peer has not been told of.
    read_here: u64,
}

impl Flow {
    pub fn has_room(&self) -> bool {
        self.unread_there < MAX_UNREAD_BYTES
    }

    pub fn on_sent(&mut self, len: usize) {
        self.unread_there += len as u64;
    }

    /// Gives the bytes to report to the peer, when it is time to.
    pub fn on_read(&mut self, len: usize) -> Option<u64> {
        self.read_here += len as u64;
        (self.read_here >= MAX_UNREAD_BYTES / 2).then(|| std::mem::take(&mut self.read_here))
    }

    pub fn on_report(&mut self, bytes: u64) {
        self.unread_there = self.unread_there.saturating_sub(bytes);
    }
}

/// libfabric refuses packets while it connects, and never says that it has given up.
#[derive(Default)]
pub(super) struct Connecting {
    since: Option<Instant>,
    refusals: u32,
}

impl Connecting {
    /// Counts a refusal. A live rank polls every second, and the count shows that this one did.
    pub fn is_hopeless(&mut self) -> bool {
        self.refusals = self.refusals.saturating_add(1);
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        waited > Duration::from_secs(30) && self.refusals > 1000
    }
}
