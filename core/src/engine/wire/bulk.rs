//! Work that is offloaded to the fabric: transfers from buffer to buffer, and its barrier.

use std::io;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::{Fold, Incoming, Outgoing, Report, Token, Wire};
use crate::frame::{Header, Kind};
use crate::kernel::guarded;
use crate::transport::Work;
use crate::{Error, Rank, Result};

/// The most staging memory that is kept for the next transfer.
const SPARE_STAGING: usize = 4;

#[derive(Default)]
pub(super) struct Bulk {
    posted: FxHashMap<u64, Posted>,
    tickets: u64,
    spare: Vec<Vec<u8>>,
    failed: Vec<Failed>,
}

struct Posted {
    token: Token,
    peer: Option<Rank>,
    /// For a receive that reduces: with what, and into where.
    fold: Option<(Fold, *mut [u8])>,
    /// Where the message lands if its destination still holds the other operand.
    staging: Option<Vec<u8>>,
}

struct Failed {
    token: Token,
    peer: Option<Rank>,
    error: io::Error,
    /// When the watchdog first saw it.
    since: Option<Instant>,
}

impl Bulk {
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.posted.is_empty()
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = (Token, Option<Rank>)> {
        let failed = self.failed.iter().map(|failed| (failed.token, failed.peer));
        self.posted.values().map(|posted| (posted.token, posted.peer)).chain(failed)
    }

    fn ticket(&mut self) -> u64 {
        self.tickets += 1;
        self.tickets
    }
}

impl Posted {
    fn plain(token: Token, peer: Option<Rank>) -> Posted {
        Posted { token, peer, fold: None, staging: None }
    }

    fn reduce(&self) -> Result<(), Box<Error>> {
        let Some((fold, into)) = self.fold else { return Ok(()) };
        let message = self.staging.as_ref().map_or(into.cast_const().cast(), Vec::as_ptr);
        // SAFETY: the receive is still posted, and the message lies in its destination or in
        // staging memory of that length.
        guarded(|| unsafe { fold.apply(message, into.cast(), into.len()) })
    }
}

impl Wire {
    /// Whether a transfer may be waiting for this rank to read its `ASK` or its `GRANT`.
    pub fn is_haggling(&self) -> bool {
        self.watched
            .iter()
            .map(|&rank| &self.peers[rank])
            .any(|peer| peer.interest > 0 && peer.bulk_from != usize::MAX)
    }

    /// Enters the fabric's barrier. A report follows.
    pub fn barrier(&mut self, token: Token, context: u64, call: u32) {
        let ticket = self.bulk.ticket();
        self.post(ticket, Work::Barrier { context, call }, Posted::plain(token, None));
    }

    pub(super) fn receive_bulk(&mut self, message: &Incoming, ask: &Header) {
        let (peer, key, mut bytes) = (message.key.peer, self.bulk.ticket(), message.bytes);
        let mut posted = Posted::plain(message.token, Some(peer));
        posted.fold = message.fold.map(|fold| (fold, bytes));
        if message.fold.is_some_and(|fold| std::ptr::addr_eq(fold.operand, bytes)) {
            let staging = posted.staging.insert(self.bulk.spare.pop().unwrap_or_default());
            staging.resize(bytes.len(), 0);
            bytes = staging.as_mut_slice();
        }
        if self.post(key, Work::Receive { peer, key, bytes }, posted) {
            let mut grant = Header { kind: Kind::GRANT_BULK, ..*ask };
            grant.signature.count = key;
            self.signal(peer, grant);
        }
    }

    pub(super) fn send_bulk(&mut self, peer: Rank, key: u64, message: Outgoing) {
        let Some(token) = message.token else { return };
        // A fabric may take long over the call, and the peer may be waiting for a grant of its own.
        self.flush();
        let ticket = self.bulk.ticket();
        self.post(
            ticket,
            Work::Send { peer, key, bytes: message.bytes },
            Posted::plain(token, Some(peer)),
        );
    }

    pub(super) fn collect_bulk(&mut self) {
        while let Some((ticket, outcome)) =
            self.links.transport.offload().and_then(|offload| offload.finished())
        {
            let Some(posted) = self.bulk.posted.remove(&ticket) else { continue };
            self.moved = true;
            self.copied = None;
            if let Err(error) = outcome {
                self.bulk_failed(&posted, error);
                continue;
            }
            let token = posted.token;
            self.reports.push_back(
                posted
                    .reduce()
                    .map_or_else(|error| Report::Failed(token, error), |()| Report::Done(token)),
            );
            self.bulk
                .spare
                .extend(posted.staging.filter(|_| self.bulk.spare.len() < SPARE_STAGING));
        }
    }

    pub(super) fn cancel_bulk(&mut self, over: impl Fn(Token) -> bool) {
        self.bulk.failed.retain(|failed| !over(failed.token));
        for (ticket, _staging) in self.bulk.posted.extract_if(|_, posted| over(posted.token)) {
            if let Some(offload) = self.links.transport.offload() {
                offload.cancel(ticket);
            }
        }
    }

    fn post(&mut self, ticket: u64, work: Work, posted: Posted) -> bool {
        let started = match self.links.transport.offload() {
            // A lost peer is not named to the transport again. The call fails when that is noticed.
            _ if posted.peer.is_some_and(|peer| self.peers[peer].cut) => Ok(()),
            // SAFETY: the memory is a message's, or staging that `posted` keeps, and either stays
            // until the ticket comes back or `cancel_bulk` has cancelled it.
            Some(offload) => unsafe { offload.post(ticket, work) },
            None => Err(io::ErrorKind::Unsupported.into()),
        };
        self.unflushed = true;
        match started {
            Ok(()) => self.bulk.posted.insert(ticket, posted).is_none(),
            Err(error) => {
                self.bulk_failed(&posted, error);
                false
            }
        }
    }

    #[cold]
    fn bulk_failed(&mut self, &Posted { token, peer, .. }: &Posted, error: io::Error) {
        self.bulk.failed.push(Failed { token, peer, error, since: None });
    }

    /// Work mostly fails because a rank has died, or the call has failed elsewhere. So it is
    /// reported only after `patience`, and the call's error names the cause and not the symptom.
    pub fn judge_bulk(&mut self, now: Instant, patience: Duration) {
        let overdue = |failed: &mut Failed| now >= *failed.since.get_or_insert(now) + patience;
        for Failed { token, error, .. } in self.bulk.failed.extract_if(.., overdue) {
            self.reports
                .push_back(Report::Failed(token, Error::Transport(error.to_string()).into()));
        }
    }
}
