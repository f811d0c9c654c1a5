//! What a backend must do, and what it may do besides.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crate::Rank;
use crate::frame::Header;

/// Every link carries frames with at least this much payload.
pub const MIN_PAYLOAD: usize = 8192;

/// Moves frames between the ranks of a group.
///
/// The duties of a backend:
///
/// - Frames from one rank to another arrive once, whole and in order. A rank never sends to itself.
/// - No method blocks. Only [`Bell::sleep`] does.
/// - A frame stays at the head of its queue until it is received. The engine may leave it there
///   for long, and frames from other peers must still arrive.
/// - `header.len` is checked against the link's limit before it is used.
/// - An error from a method that takes a peer means that the link to that peer is broken for good.
///   [`peek`](Transport::peek) reports it only after all frames that did arrive.
///
/// Matching, flow control, deadlines and the detection of dead ranks are the engine's work.
/// `rcoll::transport::conformance` tests a backend against these duties.
pub trait Transport: Send {
    /// What the link to `peer` is like. The answer never changes, and is the same at both ends.
    /// Asked about this rank itself, it describes the links within a host, alike on all ranks.
    fn link(&self, peer: Rank) -> Link;

    /// Takes a copy of one frame for `peer`, or returns `false` if there is no room for it now.
    /// `payload` has `header.len` bytes. The frame may wait for the next [`flush`](Self::flush).
    fn send(&mut self, peer: Rank, header: &Header, payload: &[u8]) -> io::Result<bool>;

    /// Pushes out the frames taken so far. Returns `false` while some of them need further calls to
    /// `flush` in order to arrive.
    fn flush(&mut self) -> bool;

    /// Looks for arrivals, and appends to `ready` each peer for which `peek` may have something to
    /// say. `wanted` lists the only peers that the engine will ask about, unless it is `None`.
    fn poll(&mut self, wanted: Option<&[Rank]>, ready: &mut Vec<Rank>) -> io::Result<()>;

    /// The header of the oldest frame from `peer`.
    fn peek(&mut self, peer: Rank) -> io::Result<Option<Header>>;

    /// Lends the payload of the frame that `peek` showed to `read`, at any alignment, and drops the
    /// frame. Does neither, and returns `false`, if the payload has not all arrived yet.
    fn receive(&mut self, peer: Rank, read: &mut dyn FnMut(&[u8])) -> io::Result<bool>;

    /// Like [`receive`](Self::receive), but into a buffer of the payload's length.
    ///
    /// A backend may fill a part and return `false`. The engine then calls again with the same
    /// buffer or, if the call was abandoned, discards the frame through `receive`.
    fn receive_into(&mut self, peer: Rank, buffer: &mut [u8]) -> io::Result<bool> {
        self.receive(peer, &mut |payload| buffer.copy_from_slice(payload))
    }

    /// What the engine sleeps on. It asks once.
    fn bell(&self) -> Arc<dyn Bell>;

    /// The engine is about to sleep: from now on, ring the bell when a frame arrives, when a refused
    /// `send` or unfinished `flush` could get further, or when offloaded work ends. The engine tries
    /// everything once more between this call and its sleep.
    fn arm(&mut self) {}

    /// The engine is awake again, and the bell need not ring.
    fn disarm(&mut self) {}

    /// `peer` is gone. Frees what is held for it; it is not named in any later call.
    fn forget(&mut self, peer: Rank);

    /// Whether dropping the transport now would lose none of the frames that were sent. The engine
    /// calls this again and again when it closes, between rounds of polling.
    fn delivered(&mut self) -> bool {
        self.flush()
    }

    /// Optional: sends the payload of the latest successful `send` or `relay` to another peer
    /// without copying it again. On `false` the engine uses `send`.
    fn resend(&mut self, _peer: Rank, _header: &Header) -> bool {
        false
    }

    /// Optional: lets `amend` change the payload of the frame that `peek` showed for `from`, and
    /// sends it on to `to` under a new header without a copy. On `false` nothing has happened, and
    /// the engine uses `receive` and `send`. If `amend` unwinds, nothing may be sent.
    fn relay(
        &mut self,
        _from: Rank,
        _to: Rank,
        _header: &Header,
        _amend: &mut dyn FnMut(&mut [u8]),
    ) -> bool {
        false
    }

    /// Optional, and asked only where ranks share a CPU: what this rank should do with it, given
    /// that it cannot go on until a frame comes from one of `awaited`, unless that is empty. Bad
    /// advice costs only time.
    fn advise(&mut self, _awaited: &[Rank]) -> Option<Pause> {
        None
    }

    /// Optional: the work that the fabric can do by itself.
    fn offload(&mut self) -> Option<&mut dyn Offload> {
        None
    }
}

/// What a waiting thread does between two looks at the transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It keeps the CPU.
    Spin,
    /// It lets others have the CPU.
    Yield,
    /// It sleeps on the [`Bell`].
    Sleep,
}

/// What the link to one peer is like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// Which costs the choice of algorithms should assume.
    pub kind: LinkKind,
    /// The most payload in one frame. At least [`MIN_PAYLOAD`].
    pub max_payload: usize,
    /// Messages of at least this many bytes go from buffer to buffer, as [`Work`].
    pub bulk_from: Option<usize>,
}

/// The cost class of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LinkKind {
    /// A frame costs a few cache lines, and sending one payload to many costs little more.
    Memory,
    /// A frame costs a system call or a trip through a network card.
    Network,
}

/// Lets one thread sleep until the transport, or any other thread, has news.
pub trait Bell: Send + Sync {
    /// Returns once the bell has rung since the last return, or after `timeout`. May return early.
    fn sleep(&self, timeout: Duration);

    /// Ends the current sleep, or else the next one.
    fn ring(&self);
}

/// Work that a fabric does by itself, on the caller's memory.
pub trait Offload {
    /// Whether [`Work::Barrier`] is on offer. The answer is the same on every rank.
    fn has_barrier(&self) -> bool {
        false
    }

    /// Starts `work`, or queues it. An error concerns this work alone.
    ///
    /// # Safety
    ///
    /// The memory that `work` names stays valid, and is not otherwise written (or, for a receive,
    /// read), until `ticket` comes back from `finished` or has been cancelled.
    unsafe fn post(&mut self, ticket: u64, work: Work) -> io::Result<()>;

    /// The ticket of some work that has ended, as found by [`Transport::poll`].
    fn finished(&mut self) -> Option<(u64, io::Result<()>)>;

    /// Gives up on some work. On return its memory is out of the fabric's reach, even if that took
    /// closing the link, and its ticket will not come back.
    fn cancel(&mut self, ticket: u64);
}

/// One piece of offloaded work.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Work {
    /// Sends `bytes` to the receive that `peer` has already posted under `key`.
    Send { peer: Rank, key: u64, bytes: *const [u8] },
    /// Receives exactly `bytes` from `peer`. The key is below 2^48, and this rank never reuses it.
    Receive { peer: Rank, key: u64, bytes: *mut [u8] },
    /// Ends once every rank of the job has posted the barrier of this context and call. Within a
    /// context all ranks post barriers in the same order; across contexts they need not.
    Barrier { context: u64, call: u32 },
}
