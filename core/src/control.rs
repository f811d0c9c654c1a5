//! The control plane: a slow path beside the transport, which works while callers compute.
//!
//! No fabric reports deaths reliably, and a frame cannot reach a rank that is not polling. So each
//! group has a service thread with links of its own, through which engines watch and tell each
//! other. This module is the boundary between that thread and the engine.

use std::sync::Arc;
use std::time::Instant;

use crate::{Loss, Rank};

/// The longest message that the control plane carries.
pub const MAX_MESSAGE: usize = 1 << 20;

/// What the engine asks of the control plane. Only `leave` blocks.
pub trait Control: Send + Sync {
    /// Starts reporting to `listener`, beginning with all that has happened so far.
    fn listen(&self, listener: Arc<dyn Listener>);

    /// Sends `message` to one rank, in order, over a link that is opened if need be. If that rank
    /// turns out to be gone, the listener hears [`Event::Lost`].
    fn send(&self, to: Rank, message: Vec<u8>);

    /// Sends `message` to every other rank that is still there. If one gets it, all do.
    fn broadcast(&self, message: Vec<u8>);

    /// Delivers what was sent, by `deadline`, and stops. Peers see [`Loss::Left`] if the departure
    /// is `clean`, and [`Loss::Died`] otherwise.
    fn leave(&self, clean: bool, deadline: Instant);
}

/// What the control plane tells the engine, from the service thread.
pub trait Listener: Send + Sync {
    /// Takes note of `event`, without waiting for other threads.
    fn hear(&self, event: Event);

    /// Which calls this rank is in and whom they wait for, in one line for a person to read.
    fn status(&self) -> String {
        String::new()
    }
}

/// One piece of news.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Event {
    /// Rank `from` sent or broadcast `message`.
    Message { from: Rank, message: Vec<u8> },
    /// `rank` is gone. Every rank hears of a death or a silence. A clean departure is heard only by
    /// ranks that had a link to it or try to open one, since telling all costs p^2 messages at the
    /// end of every job. Messages that the rank sent before it left are heard first.
    Lost { rank: Rank, loss: Loss },
    /// About a second has passed.
    Tick,
}
