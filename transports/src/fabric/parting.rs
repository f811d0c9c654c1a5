//! How a rank learns that it may close its port.
//!
//! A completed send may still sit in a kernel or a network card, where closing would destroy it. So
//! a rank that leaves says so to each peer that it has dealt with, and waits until those that it
//! sent anything to have heard, or are leaving too.

use std::time::{Duration, Instant};

use rcoll_core::Rank;
use rustc_hash::FxHashSet;

use super::courier::Courier;
use super::packet::Note;

/// How long a last packet may take to a peer that is about to vanish.
const LINGER: Duration = Duration::from_secs(1);

/// How long to wait for answers. A live peer polls every second, but one that left before it saw
/// any packet of this rank's says nothing.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Parting {
    /// Once this rank is leaving: since when, and the peers that it waits for.
    awaited: Option<(Instant, Vec<Rank>)>,
    /// The peers that know that this rank is leaving.
    told: FxHashSet<Rank>,
    /// Peers that wait for this rank's answer.
    owed: Vec<Rank>,
    /// Peers that have their last packet on its way, and when to give up on it.
    lingering: Vec<(Rank, Instant)>,
}

impl Parting {
    /// Says goodbye, the first time. True once no peer is waited for.
    pub fn leave(&mut self, courier: &mut Courier) -> bool {
        let (since, awaited) = self.awaited.get_or_insert_with(|| {
            let contacts: Vec<_> = courier.contacts().collect();
            for &(peer, waits) in &contacts {
                courier.tell(peer, &Note::Leaving { waits });
                self.told.insert(peer);
            }
            let awaited = contacts.into_iter().filter_map(|(peer, waits)| waits.then_some(peer));
            (Instant::now(), awaited.collect())
        });
        if since.elapsed() > PATIENCE {
            awaited.iter().for_each(|&peer| courier.close(peer));
        }
        awaited.retain(|&peer| courier.is_open(peer));
        awaited.is_empty() && self.owed.is_empty()
    }

    /// `peer` is leaving, and perhaps `waits` for an answer.
    pub fn on_leaving(&mut self, courier: &mut Courier, peer: Rank, waits: bool) {
        courier.seal(peer);
        match waits {
            true => self.owed.push(peer),
            false => courier.close(peer),
        }
    }

    /// Answers the peers that wait, except those from which bulk data is still `expected`.
    #[inline]
    pub fn answer(&mut self, courier: &mut Courier, expected: impl Fn(Rank) -> bool) {
        if self.owed.is_empty() && self.lingering.is_empty() {
            return;
        }
        for peer in self.owed.extract_if(.., |peer| !expected(*peer)) {
            // Where the two goodbyes crossed, each is the answer to the other.
            if !self.told.contains(&peer) {
                courier.tell(peer, &Note::Heard);
            }
            self.lingering.push((peer, Instant::now() + LINGER));
        }
        for (peer, _) in self.lingering.extract_if(.., |(_, until)| *until < Instant::now()) {
            courier.close(peer);
        }
    }
}
