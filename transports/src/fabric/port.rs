//! The little that rcoll needs from a fabric library.

use std::io;
use std::ops::RangeInclusive;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rcoll_core::Rank;
use serde::{Deserialize, Serialize};

/// One endpoint that sends tagged messages reliably, in no particular order.
///
/// Nothing moves except inside these calls. Dropping a port ends all its transfers and
/// registrations: that is the only way to stop a transfer that both libraries guarantee.
pub(super) trait Port: Send {
    /// What peers pass to `introduce`.
    fn address(&self) -> Vec<u8>;

    /// What this end can do.
    fn abilities(&self) -> Abilities;

    /// Opens another port on the same network, for large messages only.
    fn open_for_bulk(&self) -> io::Result<Box<dyn Port>>;

    /// Makes `peer` stand for `address` from now on. A port that will run barriers first meets all
    /// ranks in order, its own included.
    fn introduce(&mut self, peer: Rank, address: &[u8]) -> io::Result<()>;

    /// Frees what can be freed of the connection to `peer`.
    fn forget(&mut self, _peer: Rank) {}

    /// Prepares memory for transfers in one direction, or for `None` in both.
    ///
    /// # Safety
    ///
    /// The memory stays valid until `deregister`, or until the port is dropped.
    unsafe fn register(&mut self, _bytes: *mut [u8], _way: Option<Way>) -> io::Result<Region> {
        Ok(Region::default())
    }

    /// Ends a registration that no transfer is using.
    fn deregister(&mut self, _region: Region) {}

    /// Starts a transfer.
    ///
    /// # Safety
    ///
    /// The memory is the port's until the transfer completes, or until the port is dropped.
    unsafe fn post(&mut self, transfer: Transfer) -> io::Result<Posted>;

    /// Makes a receive complete soon with an error, unless its message has begun to arrive.
    fn cancel(&mut self, token: u64);

    /// Moves transfers along, and appends those that have ended.
    fn progress(&mut self, completions: &mut Vec<Completion>) -> io::Result<()>;

    /// Whether completed transfers need no more `progress` to take effect at the other end.
    fn settled(&mut self) -> bool {
        true
    }

    /// Prepares for a sleep.
    fn arm(&mut self) -> Wake;

    /// Sets up the first `slots` barriers, a step at a time. All ranks call this with growing
    /// numbers until they close.
    fn prepare_barriers(&mut self, _seat: Seat, _slots: usize) -> io::Result<()> {
        Ok(())
    }

    /// Enters the next barrier of `slot`, or goes on with the one entered. True when it is over.
    fn pass_barrier(&mut self, seat: Seat, slot: usize) -> io::Result<bool>;
}

/// How many independent sequences of barriers a port with [`Abilities::barrier`] has.
pub(super) const BARRIER_SLOTS: usize = 32;

/// The most payload in a frame, where sockets carry it.
pub(super) const SOCKET_PAYLOAD: usize = 256 << 10;

/// The lengths of the messages that libfabric's `ofi_rxm` sends in segments, by default. Closing a
/// connection with some of them outstanding never ends, in `rxm_close_conn`.
pub(super) const SEGMENTED: RangeInclusive<usize> = (16 << 10) + 1..=128 << 10;

/// What a port can do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Abilities {
    /// The longest message.
    pub max_message: usize,
    /// The bits of a tag that count.
    pub tag_mask: u64,
    /// Whether it has barriers.
    pub barrier: bool,
    /// Whether the kernel's sockets carry the data, and not a network card or shared memory.
    pub on_sockets: bool,
    /// Whether a port survives being closed amid a transfer. If not, callers' memory is never lent to it.
    pub closes_safely: bool,
    /// Whether it hangs if a peer dies amid a message whose length is in [`SEGMENTED`].
    pub fears_segments: bool,
}

impl Abilities {
    /// What both can do.
    pub fn shared_with(self, other: Abilities) -> Abilities {
        Abilities {
            max_message: self.max_message.min(other.max_message),
            tag_mask: self.tag_mask & other.tag_mask,
            barrier: self.barrier && other.barrier,
            on_sockets: self.on_sockets && other.on_sockets,
            closes_safely: self.closes_safely && other.closes_safely,
            fears_segments: self.fears_segments || other.fears_segments,
        }
    }
}

/// This rank's place in the job.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub rank: Rank,
    pub size: usize,
}

/// A registration, in the port's own numbering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Region(pub u64);

/// Where a message goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    /// To this peer.
    To(Rank),
    /// Here, from whoever knows the tag.
    In,
}

/// One message to send or to receive.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    /// Names the transfer in its [`Completion`].
    pub token: u64,
    pub way: Way,
    pub tag: u64,
    pub bytes: *mut [u8],
    /// A registration that covers `bytes`.
    pub region: Region,
}

/// What a port did with a [`Transfer`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Posted {
    /// Nothing. It should be tried again after `progress`.
    Later,
    /// A [`Completion`] follows.
    Started,
    /// It was a send, and has ended.
    Sent,
}

/// The end of a [`Transfer`].
pub(super) struct Completion {
    pub token: u64,
    /// For a receive, the length of the message.
    pub outcome: io::Result<usize>,
}

/// How a sleeper learns that a port has news.
pub(super) enum Wake {
    /// It may have some already.
    Now,
    /// This descriptor becomes readable.
    On(Arc<OwnedFd>),
    /// Only by asking.
    Never,
}
