//! Finds the mismatched calls that never meet on the wire.
//!
//! A frame that finds its receive is checked there. But ranks in different calls may send frames
//! that nobody expects, or none at all. So the audit looks at frames that are lying around, and a
//! call that has waited a while tells its peers what it is.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::Waiter;
use crate::engine::notice::{Name, Notice, Series};
use crate::engine::{Context, Engine};
use crate::frame::Header;
use crate::signature::Signature;
use crate::{Error, Mismatch, Rank};

/// When a waiting call first asks a peer whether it is there and in the same call.
pub(super) const FIRST_PROBE: Duration = Duration::from_millis(200);
/// The longest pause between its probes.
const PROBE_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(in crate::engine) struct Audit {
    /// What peers have said since the last tick.
    claims: Vec<Claim>,
    /// The first message for each collective that has not started here, by context and number.
    early: FxHashMap<(u64, u32), (Rank, Header)>,
}

/// A peer's view of one collective.
#[derive(Clone, Copy)]
struct Claim {
    rank: Rank,
    name: Name,
    signature: Signature,
    evidence: Evidence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    /// It says that it waits in the call.
    Waiting,
    /// It says that it has made the call, and wants to close.
    Closing,
    /// It has sent data that no receive has taken.
    Data,
}

impl Audit {
    pub fn waits(&mut self, rank: Rank, name: Name, signature: Signature) {
        self.claims.push(Claim { rank, name, signature, evidence: Evidence::Waiting });
    }

    pub fn closes(&mut self, rank: Rank, name: Name, signature: Signature) {
        self.claims.push(Claim { rank, name, signature, evidence: Evidence::Closing });
    }
}

impl Engine {
    /// Asks the peers that may yet object to this rank's last collective, which it could finish
    /// without hearing from them. Returns whether there are none.
    pub fn seek_confirmation(&mut self, ask: bool) -> bool {
        let losses = &self.watchdog.losses;
        let doubtful = || self.wire.unconfirmed().filter(|&(rank, _)| !losses.contains(rank));
        for (rank, &Header { context, call, signature, .. }) in doubtful().filter(|_| ask) {
            self.tell(rank, &Notice::Closing(Name::of_collective(context, call), signature));
        }
        doubtful().next().is_none()
    }

    /// Compares a message that has no receive with this rank's call, as soon as both are known.
    /// Where ranks only send, as two roots do, no call waits, and a tick would come too late.
    pub(in crate::engine) fn compare(&mut self, rank: Rank, header: &Header) {
        let &Header { context: id, call: number, signature, .. } = header;
        let open = self.contexts.find(id);
        let Some(context) = open.filter(|&open| self.contexts[open].has_started(number)) else {
            self.watchdog.audit.early.entry((id, number)).or_insert((rank, *header));
            return;
        };
        let record = &self.contexts[context];
        if let Some(ours) = record.recall(number)
            && !same_call(ours, signature)
            && !record.membership.reusable
        {
            self.fail(context, Mismatch::new(number, (self.rank, ours), (rank, signature)).into());
        }
    }

    /// Compares a collective that has just started with a message that came before it.
    #[inline]
    pub(in crate::engine) fn compare_with_early(&mut self, context: u64, number: u32) {
        let early = &mut self.watchdog.audit.early;
        if !early.is_empty()
            && let Some((rank, header)) = early.remove(&(context, number))
        {
            self.compare(rank, &header);
            self.settle();
        }
    }

    /// Forgets the messages of contexts that have failed.
    pub(in crate::engine) fn forget_early(&mut self) {
        self.watchdog.audit.early.retain(|(context, _), _| !self.wire.refused.contains(context));
    }

    /// Compares this rank's calls with what peers have sent for them or said about them.
    pub(super) fn audit(&mut self, running: &FxHashMap<Name, &Waiter>, now: Instant) {
        let said = std::mem::take(&mut self.watchdog.audit.claims);
        let sent = self.wire.unclaimed().map(|(rank, &Header { context, call, signature, .. })| {
            let name = Name::of_collective(context, call);
            Claim { rank, name, signature, evidence: Evidence::Data }
        });
        let mut faults: Vec<_> = (said.iter().copied().chain(sent))
            .filter_map(|claim| {
                let context = self.contexts.find(claim.name.context)?;
                let fault = self.fault(context, claim, running.get(&claim.name).copied(), now)?;
                Some((claim.name.number, context, fault))
            })
            .collect();
        // Later mismatches mostly follow from the first.
        faults.sort_by_key(|&(number, ..)| number);
        faults.into_iter().for_each(|(_, context, fault)| self.fail(context, fault));

        // Any failure was announced just now, so the peer hears of it before this answer.
        for Claim { rank, name, evidence, .. } in said {
            let open = self.contexts.find(name.context).map(|context| &self.contexts[context]);
            if evidence == Evidence::Closing
                && open.is_none_or(|open| open.has_started(name.number))
            {
                self.tell(rank, &Notice::Taken);
            }
        }
    }

    /// What `claim` shows to be wrong. `waiter` is the call of the same name, if it is running.
    fn fault(
        &self,
        context: Context,
        claim: Claim,
        waiter: Option<&Waiter>,
        now: Instant,
    ) -> Option<Error> {
        let Claim { rank, name: Name { number, .. }, signature, evidence } = claim;
        let (record, call) =
            (&self.contexts[context], waiter.map(|one| &self.calls[one.id.index()]));
        // A peer may be a whole use of a lane's key ahead. Only a stuck call is evidence there.
        if record.membership.reusable && now < call?.stall.as_ref()?.since + PROBE_PAUSE {
            return None;
        }
        match call.map(|call| call.signature).or(record.recall(number)) {
            Some(ours) if !same_call(ours, signature) => {
                Some(Mismatch::new(number, (self.rank, ours), (rank, signature)).into())
            }
            _ if evidence == Evidence::Data && call.is_none() && record.has_started(number) => {
                Some(Error::Argument(format!(
                    "call {number} differs: rank {rank} sent data for {signature}, which rank {} \
                     did not expect",
                    self.rank
                )))
            }
            _ => None,
        }
    }

    /// Now and then, tells one of the ranks that a call waits for about it. That also opens a
    /// control link, without which a departure would go unnoticed.
    pub(super) fn probe_peer(&mut self, waiter: &Waiter, now: Instant) {
        if self.stall(waiter.id).is_none_or(|stall| now < stall.next_probe)
            || !self.watchdog.may_send()
        {
            return;
        }
        let Some(stall) = self.stall(waiter.id) else { return };
        let turn = stall.probes as usize;
        stall.probes += 1;
        stall.next_probe = now + PROBE_PAUSE.min(FIRST_PROBE * stall.probes);

        let call = &self.calls[waiter.id.index()];
        let members = &self.contexts[call.context].membership.members;
        let candidates = if waiter.waits_for.is_empty() { members } else { &waiter.waits_for[..] };
        let is_there = |rank: &Rank| *rank != self.rank && !self.watchdog.losses.contains(*rank);
        let candidates: Vec<Rank> = candidates.iter().copied().filter(is_there).collect();
        let (notice, turn) = match waiter.name {
            Some(name) if name.series == Series::Collectives => {
                (Notice::Waiting(name, call.signature), turn)
            }
            // Even a receive from anyone is fine as long as one member is left.
            _ => (Notice::Ping, 0),
        };
        if let Some(index) = turn.checked_rem(candidates.len()) {
            self.tell(candidates[index], &notice);
        }
    }
}

/// Whether two ranks mean the same call. Pairwise counts are compared message by message.
fn same_call(ours: Signature, theirs: Signature) -> bool {
    ours == theirs
        || (ours.collective.has_pairwise_counts()
            && ours == Signature { count: ours.count, ..theirs })
}
