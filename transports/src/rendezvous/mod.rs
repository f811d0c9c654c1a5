//! How ranks learn each other's addresses.
//!
//! A [`Rendezvous`] is a slow allgather that works before the group exists. Joining takes two
//! rounds of it: ranks first learn whether they are all on one machine, which decides where they
//! listen, and then swap their cards.

mod client;
mod connection;
mod folder;
mod lobby;
mod meeting;
mod roll_call;
mod server;
#[cfg(test)]
mod tests;
mod wire;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rcoll_core::{Error, Rank, Result};

pub use client::{Client, Target};
pub use folder::Folder;
pub use lobby::{Bulletin, Guest, Invitation, Lobbies, Lobby, Newcomer, Terms};
pub use roll_call::RollCall;
pub use server::Server;

/// The most that one rank may offer in a round.
pub const MAX_OFFER: usize = 64 << 10;

/// The most ranks in a group.
pub const MAX_RANKS: usize = 1 << 20;

/// One rank's way to meet the others.
pub trait Rendezvous: Send {
    /// Hands in `offer`, and returns every rank's in rank order. No round follows the `last`.
    fn exchange(&mut self, offer: &[u8], last: bool, deadline: Instant) -> Result<Vec<Vec<u8>>>;

    /// The address at which this rank reached the others in the first round, if it has one.
    fn address(&self) -> Option<SocketAddr> {
        None
    }
}

/// The part that this process plays in a rendezvous.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its rank.
    pub rank: Rank,
    /// How many ranks there are.
    pub size: usize,
    /// Another thread sets this to end the waiting early.
    pub cancelled: Arc<AtomicBool>,
}

impl Member {
    /// The longest wait between two looks at the store, the server or `cancelled`.
    const LONGEST_PAUSE: Duration = Duration::from_millis(200);

    fn check_cancelled(&self) -> Result<()> {
        match self.cancelled.load(Ordering::Relaxed) {
            true => Err(Error::Join("it was cancelled".into())),
            false => Ok(()),
        }
    }

    /// Sleeps before another try, unless `deadline` has passed. The pause grows with the wait so
    /// far, which adds a bounded share to it and keeps a long wait cheap.
    fn pause(&self, since: Instant, deadline: Instant) -> Result<bool> {
        self.check_cancelled()?;
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Ok(false) };
        let pause = (since.elapsed() / 8).clamp(Duration::from_micros(200), Self::LONGEST_PAUSE);
        thread::sleep(pause.min(left));
        Ok(true)
    }
}

fn timed_out(facts: impl std::fmt::Display) -> Error {
    Error::Join(format!("timed out (RCOLL_JOIN_TIMEOUT): {facts}"))
}

/// Names ranks in a sentence, with runs as ranges: `ranks 1, 4-9`.
fn name_ranks(ranks: impl IntoIterator<Item = Rank>) -> Option<String> {
    const SHOWN: usize = 16;
    let mut runs: Vec<(Rank, Rank)> = Vec::new();
    for rank in ranks {
        match runs.last_mut() {
            Some((_, last)) if *last + 1 == rank => *last = rank,
            _ => runs.push((rank, rank)),
        }
    }
    let shown = runs.iter().take(SHOWN).map(|&(first, last)| match last - first {
        0 => format!("{first}"),
        1 => format!("{first}, {last}"),
        _ => format!("{first}-{last}"),
    });
    let shown = shown.collect::<Vec<_>>().join(", ");
    match runs[..] {
        [] => None,
        [(first, last)] if first == last => Some(format!("rank {shown}")),
        _ if runs.len() > SHOWN => Some(format!("ranks {shown} and more")),
        _ => Some(format!("ranks {shown}")),
    }
}
