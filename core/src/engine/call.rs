//! What goes into a call, what comes out, and what the engine keeps in between.

use std::ptr;

use std::time::{Duration, Instant};

use super::Context;
use super::run::Run;
use super::watchdog::Stall;
use crate::frame::Header;
use crate::kernel::{Kernel, MoveOnly};

use crate::signature::Signature;
use crate::{Error, Rank};

/// A call that has started, until its result is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallId(pub(super) u32);

impl CallId {
    /// A small number that no other current call has.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The caller's side of a collective.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// What [`Buffer::Input`](crate::schedule::Buffer::Input) means.
    pub input: *const [u8],
    /// What [`Buffer::Output`](crate::schedule::Buffer::Output) means.
    pub output: *mut [u8],
    /// Does the copies and reductions.
    pub kernel: *const dyn Kernel,
    /// Bytes in an element while it is being reduced, or 1. From 1 to
    /// [`MIN_PAYLOAD`](crate::transport::MIN_PAYLOAD).
    pub grain: usize,
}

impl Default for Memory {
    /// No buffers and no operator.
    #[inline]
    fn default() -> Memory {
        let nothing = ptr::slice_from_raw_parts_mut(ptr::dangling_mut(), 0);
        Memory { input: nothing, output: nothing, kernel: &MoveOnly, grain: 1 }
    }
}

/// A collective to start.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// Where it takes its place in the order of calls.
    pub context: Context,
    /// What all ranks must agree on.
    pub signature: &'a Signature,
    /// What its schedule works on.
    pub memory: &'a Memory,
    /// When it times out.
    pub deadline: Option<Deadline>,
}

/// Which point-to-point messages a receive takes. `None` stands for any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selector {
    /// The sender.
    pub source: Option<Rank>,
    /// The tag.
    pub tag: Option<u32>,
}

/// The envelope of a point-to-point message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// The sender, as a rank of the communicator.
    pub source: Rank,
    /// The tag that it was sent with.
    pub tag: u32,
    /// Its length in elements.
    pub count: usize,
    /// Its length in bytes.
    pub bytes: usize,
}

impl Status {
    /// The sender puts its rank in the communicator where a collective has its root.
    #[inline]
    pub(super) fn of(header: &Header) -> Status {
        let Signature { count, root, element, .. } = header.signature;
        let count = count as usize;
        Status {
            source: root as Rank,
            tag: header.tag,
            count,
            bytes: count.saturating_mul(element.size()),
        }
    }
}

/// When a call times out.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    /// The moment.
    pub at: Instant,
    /// How long after the start that is.
    pub after: Duration,
}

impl Deadline {
    /// The deadline `after` this much time. One beyond the end of time is none.
    pub fn from_now(after: Duration) -> Option<Deadline> {
        Some(Deadline { at: Instant::now().checked_add(after)?, after })
    }
}

#[derive(Default)]
pub(super) enum State {
    #[default]
    Vacant,
    Running,
    /// Over, but the wire may still point into its memory.
    Failing(Box<Error>),
    Over,
}

#[derive(Default)]
pub(super) struct Call {
    pub state: State,
    /// How it has failed, once it is over.
    pub error: Option<Box<Error>>,
    pub context: Context,
    /// Its number in the context, if it is a collective.
    pub number: Option<u32>,
    pub signature: Signature,
    /// Set once a receive has found its message.
    pub matched: Option<Status>,
    pub deadline: Option<Deadline>,
    /// Set by the watchdog when it first sees the call, so that quick calls never read a clock.
    pub stall: Option<Box<Stall>>,
    pub run: Run,
}

impl Call {
    #[inline]
    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running)
    }
}
