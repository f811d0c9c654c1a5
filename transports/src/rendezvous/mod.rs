//! How ranks learn each other's addresses.
//!
//! A [`Rendezvous`] is a slow allgather that works before the group exists. Joining takes two
//! rounds of it: ranks first learn whether they are all on one machine, which decides where they
//! listen, and then swap their cards.

mod meeting;
mod server;
mod wire;

use std::net::IpAddr;
use std::time::Instant;

use rcoll_core::{Rank, Result};

pub use server::Server;

/// The most that one rank may offer in a round.
pub const MAX_OFFER: usize = 64 << 10;

/// The most ranks in a group.
pub const MAX_RANKS: usize = 1 << 20;

/// One rank's way to meet the others.
pub trait Rendezvous: Send {
    /// Hands in `offer`, and returns every rank's in rank order. No round follows the `last`.
    fn exchange(&mut self, offer: &[u8], last: bool, deadline: Instant) -> Result<Vec<Vec<u8>>>;

    /// Whether only the job's members can see the offers, so that these may carry its secret.
    fn is_private(&self) -> bool;

    /// This host's address on the way to the rendezvous, if the first round has shown one.
    fn route(&self) -> Option<IpAddr> {
        None
    }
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
