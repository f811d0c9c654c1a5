//! How a transport comes to life, in the two steps that joining has.

use std::time::Instant;

use rcoll_core::place::Place;
use rcoll_core::transport::Transport;
use rcoll_core::{Rank, Result};

use crate::handshake::Secret;

/// A transport that is open on this rank, and does not know its peers yet.
pub trait Backend: Send {
    /// What peers need in order to reach this rank. It may be seen outside the job.
    fn address(&self) -> Vec<u8>;

    /// Finishes the transport, once every rank's address is known. All ranks call this at about
    /// the same time, and it may wait for them until the roster's deadline.
    fn connect(self: Box<Self>, roster: &Roster<'_>) -> Result<Box<dyn Transport>>;
}

/// Who is in the group.
#[derive(Clone, Copy)]
pub struct Roster<'a> {
    /// This rank.
    pub rank: Rank,
    /// Each rank's [`Backend::address`].
    pub addresses: &'a [Vec<u8>],
    /// Where each rank runs.
    pub places: &'a [Place],
    /// Known to the members of this group and epoch, and to nobody else.
    pub secret: &'a Secret,
    /// When to give up on connecting.
    pub deadline: Instant,
}
