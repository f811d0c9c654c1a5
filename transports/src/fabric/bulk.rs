//! Large messages, from the caller's buffer to the caller's buffer.
//!
//! They have a port of their own, opened on first use, because closing a port is the only sure way
//! to take memory back from a fabric. When a transfer will not end, that port is closed and the
//! next transfer opens another, while frames keep flowing.

use std::collections::VecDeque;
use std::time::{Duration, Instant};
use std::{io, mem, ptr, thread};

use rcoll_core::{Rank, log};
use rustc_hash::{FxHashMap, FxHashSet};

use super::courier::Courier;
use super::packet::{Note, Passwords};
use super::pages::Pages;
use super::port::{Abilities, Completion, Port, Posted, Transfer, Wake, Way};

/// How long abandoned transfers get to end before their port is closed.
const GRACE: Duration = Duration::from_millis(50);

/// How long a cancelled receive is stood in for. Its sender hears of the failure long before.
const SINK_LIFE: Duration = Duration::from_secs(5);

/// One message to move.
pub(super) struct Message {
    pub ticket: u64,
    pub peer: Rank,
    pub way: Way,
    pub key: u64,
    pub bytes: *mut [u8],
}

pub(super) struct Bulk {
    /// First, so that it is dropped before the sinks.
    port: Option<Box<dyn Port>>,
    rank: Rank,
    abilities: Abilities,
    passwords: Vec<Passwords>,
    /// Where peers receive.
    addresses: FxHashMap<Rank, Vec<u8>>,
    /// The peers that `port` can send to.
    introduced: FxHashSet<Rank>,
    /// The peers that `port` has dealt with, and whether they know its address.
    contacts: FxHashMap<Rank, bool>,
    jobs: FxHashMap<u64, Job>,
    pieces: FxHashMap<u64, Piece>,
    /// The pieces that the port has yet to take.
    waiting: VecDeque<u64>,
    /// The sinks that are still in use, oldest first, and when each is given up.
    sinks: VecDeque<(u64, Instant)>,
    next_token: u64,
    completions: Vec<Completion>,
    /// Jobs with a piece that failed.
    failed: Vec<(u64, io::Error)>,
    finished: VecDeque<(u64, Rank, io::Result<()>)>,
}

// SAFETY: the pointers name memory that `Offload::post` lends to the transport, not to a thread.
unsafe impl Send for Bulk {}

struct Job {
    peer: Rank,
    pieces_left: usize,
}

/// As much of a message as the fabric moves at once.
struct Piece {
    transfer: Transfer,
    owner: Owner,
}

enum Owner {
    Job(u64),
    /// Takes the data that a cancelled receive was granted for. Unclaimed, it would hold up its
    /// sender, and on some fabrics all that follows it.
    Sink(#[allow(dead_code, reason = "the port uses it")] Pages),
}

impl Bulk {
    pub fn new(rank: Rank, abilities: Abilities, passwords: Vec<Passwords>) -> Bulk {
        Bulk {
            port: None,
            rank,
            abilities,
            passwords,
            addresses: FxHashMap::default(),
            introduced: FxHashSet::default(),
            contacts: FxHashMap::default(),
            jobs: FxHashMap::default(),
            pieces: FxHashMap::default(),
            waiting: VecDeque::new(),
            sinks: VecDeque::new(),
            next_token: 0,
            completions: Vec::new(),
            failed: Vec::new(),
            finished: VecDeque::new(),
        }
    }

    /// Starts moving a message.
    ///
    /// # Safety
    ///
    /// As for [`rcoll_core::transport::Offload::post`].
    pub unsafe fn post(&mut self, courier: &mut Courier, message: Message) -> io::Result<()> {
        let Message { ticket, peer, way, key, bytes } = message;
        self.reach(courier, peer, way)?;
        let receiver = if way == Way::In { self.rank } else { peer };
        // The multiplier spreads the keys, so that their pieces' tags do not meet.
        let first_tag = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.passwords[receiver].bulk;
        let count = bytes.len().div_ceil(self.abilities.max_message).max(1);
        // Even pieces, since some providers treat a short one worse.
        let step = bytes.len().div_ceil(count);
        for index in 0..count {
            let start = bytes.cast::<u8>().wrapping_add(index * step);
            let piece = ptr::slice_from_raw_parts_mut(start, step.min(bytes.len() - index * step));
            let tag = first_tag.wrapping_add(index as u64) & self.abilities.tag_mask;
            // SAFETY: the caller lends the memory until the job ends.
            if let Err(error) = unsafe { self.enqueue(Owner::Job(ticket), way, tag, piece) } {
                self.withdraw(ticket);
                return Err(error);
            }
        }
        self.jobs.insert(ticket, Job { peer, pieces_left: count });
        self.post_waiting();
        Ok(())
    }

    /// Opens the port if need be, and sees to it that the sender knows the receiver's address.
    fn reach(&mut self, courier: &mut Courier, peer: Rank, way: Way) -> io::Result<()> {
        let port = match &mut self.port {
            Some(port) => port,
            none => none.insert(courier.port().open_for_bulk()?),
        };
        let knows_address = self.contacts.entry(peer).or_default();
        if way == Way::In && !mem::replace(knows_address, true) {
            courier.tell(peer, &Note::BulkOpened(port.address()));
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `bytes` stays valid while the piece exists.
    unsafe fn enqueue(
        &mut self,
        owner: Owner,
        way: Way,
        tag: u64,
        bytes: *mut [u8],
    ) -> io::Result<u64> {
        let port = self.port.as_mut().expect("the port is open");
        // SAFETY: `remove` ends the registration together with the piece.
        let region = unsafe { port.register(bytes, Some(way))? };
        let token = self.next_token;
        self.next_token += 1;
        let transfer = Transfer { token, way, tag, bytes, region };
        self.pieces.insert(token, Piece { transfer, owner });
        self.waiting.push_back(token);
        Ok(token)
    }

    fn remove(&mut self, token: u64) -> Piece {
        let piece = self.pieces.remove(&token).expect("a piece ends once");
        self.port.as_mut().expect("the port is open").deregister(piece.transfer.region);
        piece
    }

    fn post_waiting(&mut self) {
        let Some(port) = &mut self.port else { return };
        // A peer that is not known or connected yet holds up only its own pieces.
        let mut refused = Vec::new();
        self.waiting.retain(|&token| {
            let transfer = self.pieces[&token].transfer;
            if refused.contains(&transfer.way) {
                return true;
            }
            // SAFETY: a piece is removed only when it completes, or after the port is dropped.
            let post = |port: &mut dyn Port| unsafe { port.post(transfer) };
            let posted = match transfer.way {
                Way::To(peer) if !self.introduced.contains(&peer) => {
                    self.addresses.get(&peer).map_or(Ok(Posted::Later), |address| {
                        port.introduce(peer, address)?;
                        self.introduced.insert(peer);
                        post(&mut **port)
                    })
                }
                _ => post(&mut **port),
            };
            match posted {
                Ok(Posted::Later) => {
                    refused.push(transfer.way);
                    return true;
                }
                Ok(Posted::Started) => {}
                ended => self.completions.push(Completion { token, outcome: ended.map(|_| 0) }),
            }
            false
        });
    }

    /// Whether the port needs `progress`.
    pub fn is_active(&mut self) -> bool {
        !self.jobs.is_empty() || !self.sinks.is_empty() || !self.is_settled()
    }

    /// Whether finished jobs need no more `progress`.
    pub fn is_settled(&mut self) -> bool {
        self.port.as_mut().is_none_or(|port| port.settled())
    }

    /// Whether some job with `peer` has not ended.
    pub fn involves(&self, peer: Rank) -> bool {
        self.jobs.values().any(|job| job.peer == peer)
    }

    /// Prepares for a sleep, if the port is in use.
    pub fn arm(&mut self) -> Option<Wake> {
        if !self.failed.is_empty() || !self.completions.is_empty() {
            return Some(Wake::Now);
        }
        let active = self.is_active();
        self.port.as_mut().filter(|_| active).map(|port| port.arm())
    }

    /// Moves the jobs along. True if anything came of it.
    pub fn progress(&mut self, courier: &mut Courier) -> bool {
        if !self.is_active() {
            return false;
        }
        let news = match self.advance(None) {
            Ok(news) => news,
            Err(error) => {
                self.close(courier, &error.to_string());
                true
            }
        };
        while let Some((ticket, error)) = self.failed.pop() {
            self.fail(courier, ticket, error);
        }
        while let Some(&(token, _)) = self.sinks.front().filter(|sink| sink.1 < Instant::now()) {
            self.sinks.pop_front();
            self.port.as_mut().expect("the port is open").cancel(token);
        }
        news
    }

    /// One round of the port. Receives of the `abandoned` job that did not happen get sinks.
    fn advance(&mut self, abandoned: Option<u64>) -> io::Result<bool> {
        self.post_waiting();
        let Some(port) = &mut self.port else { return Ok(false) };
        port.progress(&mut self.completions)?;
        let mut completions = mem::take(&mut self.completions);
        let news = !completions.is_empty();
        for Completion { token, outcome } in completions.drain(..) {
            let Piece { transfer, owner } = self.remove(token);
            match owner {
                Owner::Sink(_) => self.sinks.retain(|sink| sink.0 != token),
                Owner::Job(ticket) if Some(ticket) != abandoned => {
                    self.piece_ended(ticket, check_length(&transfer, outcome));
                }
                Owner::Job(_) if outcome.is_err() => self.sink(&transfer),
                Owner::Job(_) => {}
            }
        }
        self.completions = completions;
        Ok(news)
    }

    fn piece_ended(&mut self, ticket: u64, outcome: io::Result<()>) {
        let job = self.jobs.get_mut(&ticket).expect("a piece belongs to a job");
        if let Err(error) = outcome {
            return self.failed.push((ticket, error));
        }
        job.pieces_left -= 1;
        if job.pieces_left == 0 {
            self.finished.push_back((ticket, job.peer, Ok(())));
            self.jobs.remove(&ticket);
        }
    }

    /// Stands in for a receive, if there is memory for it. If not, its sender has to give up.
    fn sink(&mut self, transfer: &Transfer) {
        if transfer.way == Way::In
            && let Ok(pages) = Pages::new(transfer.bytes.len())
        {
            let bytes = pages.bytes();
            // SAFETY: the piece owns the pages.
            let sink = unsafe { self.enqueue(Owner::Sink(pages), Way::In, transfer.tag, bytes) };
            self.sinks.extend(sink.map(|token| (token, Instant::now() + SINK_LIFE)));
        }
    }

    pub fn finished(&mut self) -> Option<(u64, io::Result<()>)> {
        self.finished.pop_front().map(|(ticket, _, outcome)| (ticket, outcome))
    }

    fn pieces_of(&self, ticket: u64) -> impl Iterator<Item = &Transfer> {
        (self.pieces.values())
            .filter(move |piece| matches!(piece.owner, Owner::Job(owner) if owner == ticket))
            .map(|piece| &piece.transfer)
    }

    /// Removes the pieces of a job that the port has not taken, and returns them.
    fn withdraw(&mut self, ticket: u64) -> Vec<Transfer> {
        let tokens: FxHashSet<u64> = self.pieces_of(ticket).map(|piece| piece.token).collect();
        let (withdrawn, others): (VecDeque<_>, _) =
            self.waiting.iter().partition(|token| tokens.contains(token));
        self.waiting = others;
        withdrawn.into_iter().map(|token| self.remove(token).transfer).collect()
    }

    /// Takes a job's memory back from the fabric, and forgets the job.
    pub fn cancel(&mut self, courier: &mut Courier, ticket: u64) {
        self.finished.retain(|finished| finished.0 != ticket);
        self.failed.retain(|failed| failed.0 != ticket);
        if self.jobs.remove(&ticket).is_none() {
            return;
        }
        for transfer in self.withdraw(ticket) {
            self.sink(&transfer);
        }
        let posted: Vec<Transfer> = self.pieces_of(ticket).copied().collect();
        for receive in posted.iter().filter(|transfer| transfer.way == Way::In) {
            self.port.as_mut().expect("the port is open").cancel(receive.token);
        }
        let deadline = Instant::now() + GRACE;
        while self.pieces_of(ticket).next().is_some() {
            let late = Instant::now() > deadline;
            if self.advance(Some(ticket)).is_err() || late && self.pieces_of(ticket).count() > 0 {
                return self.close(courier, "another call's transfer had to be cut off");
            }
            thread::yield_now();
        }
        self.post_waiting();
    }

    fn fail(&mut self, courier: &mut Courier, ticket: u64, error: io::Error) {
        if let Some(&Job { peer, .. }) = self.jobs.get(&ticket) {
            self.cancel(courier, ticket);
            self.finished.push_back((ticket, peer, Err(error)));
        }
    }

    /// Drops the port, and with it every job.
    fn close(&mut self, courier: &mut Courier, why: &str) {
        log::info!(why, "closing the port for large messages");
        self.port = None;
        for (peer, _) in self.contacts.drain() {
            courier.tell(peer, &Note::BulkClosed);
        }
        for (ticket, job) in self.jobs.drain() {
            self.finished.push_back((ticket, job.peer, Err(io::Error::other(why))));
        }
        self.introduced.clear();
        self.pieces.clear();
        self.waiting.clear();
        self.sinks.clear();
        self.completions.clear();
        self.failed.clear();
    }

    /// `peer` receives at `address` from now on.
    pub fn on_opened(&mut self, peer: Rank, address: Vec<u8>) {
        self.introduced.remove(&peer);
        self.addresses.insert(peer, address);
    }

    /// `peer` has closed its port, so the jobs with it will not end by themselves.
    pub fn on_closed(&mut self, courier: &mut Courier, peer: Rank) {
        self.forget(peer);
        let tickets: Vec<u64> = self
            .jobs
            .iter()
            .filter(|(_, job)| job.peer == peer)
            .map(|(&ticket, _)| ticket)
            .collect();
        for ticket in tickets {
            self.fail(courier, ticket, closed_by(peer));
        }
        // Some providers read the sender's memory directly, even after it was taken back.
        for (_, _, outcome) in self.finished.iter_mut().filter(|finished| finished.1 == peer) {
            *outcome = Err(closed_by(peer));
        }
    }

    pub fn forget(&mut self, peer: Rank) {
        self.addresses.remove(&peer);
        if self.introduced.remove(&peer) {
            self.port.as_mut().expect("the port is open").forget(peer);
        }
    }
}

fn check_length(transfer: &Transfer, outcome: io::Result<usize>) -> io::Result<()> {
    match (outcome?, transfer.bytes.len()) {
        (got, wanted) if transfer.way == Way::In && got != wanted => {
            Err(io::Error::other(format!("{got} bytes arrived in place of {wanted}")))
        }
        _ => Ok(()),
    }
}

fn closed_by(peer: Rank) -> io::Error {
    io::Error::other(format!("rank {peer} cut off its large messages when a call failed"))
}
