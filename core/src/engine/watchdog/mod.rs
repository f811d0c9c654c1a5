//! The slow path: finds out why calls take long, so that none hangs in silence.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::call::{Call, Stall};
use super::failure::{Claim, Notice};
use super::{CallId, Deadline, Engine};
use crate::signature::Signature;
use crate::{Error, Loss, Mismatch, Rank};

/// How often running calls are looked at.
const PERIOD: Duration = Duration::from_millis(50);
/// How long a call that does not need a dead member may still wait. A rank that exits without
/// closing the group counts as dead, and the calls that it finished should still finish elsewhere.
const GRACE: Duration = Duration::from_millis(40);
/// How long the control plane gets to explain a broken link.
const VERDICT: Duration = Duration::from_secs(1);
/// When a waiting call first asks a peer whether it is there and in the same call, and then how often.
const PROBES: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(1));
/// When a call without a deadline says in the log whom it waits for.
const COMPLAINT: Duration = Duration::from_secs(60);
/// How long before a deadline or complaint the roll is called, at most.
const ROLL_CALL: Duration = Duration::from_millis(500);
/// The most probes and roll calls in one tick, however many calls wait.
const NOTICES: usize = 16;

pub(super) fn roll_call_time(deadline: Deadline) -> Instant {
    deadline.at - ROLL_CALL.min(deadline.after / 2)
}

/// For each waiting call, the ranks that it has messages with.
type Waits = FxHashMap<u32, Vec<Rank>>;

impl Engine {
    /// Enforces deadlines, fails calls that need a lost rank, and looks for mismatched calls.
    /// Returns when to call it again, if any call is still running then. Calling early costs little.
    pub fn tick(&mut self, now: Instant) -> Instant {
        if let Some(next) =
            self.failures.next_tick.filter(|&next| now < next && self.wire.broken.is_empty())
        {
            return next;
        }
        self.failures.next_tick = Some(now + PERIOD);
        self.sweep();
        self.judge_links(now);
        self.audit(now);

        let (waits, mut notices) = (self.waits(), NOTICES);
        let mut absent: FxHashMap<(u64, u32), Vec<Rank>> = FxHashMap::default();
        for (context, call, rank) in self.failures.absent.drain(..) {
            absent.entry((context, call)).or_default().push(rank);
        }
        for index in 0..self.calls.len() as u32 {
            let call = &mut self.calls[index as usize];
            if call.is_running() {
                let fresh = || Stall {
                    since: now,
                    next_probe: now + PROBES.0,
                    probes: 0,
                    absent: None,
                    logged: false,
                };
                let stall = call.stall.get_or_insert_with(|| Box::new(fresh()));
                let name =
                    call.number.map(|number| (self.contexts[call.context].membership.id.0, number));
                if let Some(known) = &mut stall.absent {
                    known.extend(name.and_then(|name| absent.get(&name)).into_iter().flatten());
                }
                self.examine(
                    CallId(index),
                    waits.get(&index).map_or(&[], Vec::as_slice),
                    now,
                    &mut notices,
                );
            }
        }
        self.settle();
        // A tick visits every call, so many calls with close deadlines share one.
        let soonest = now + Duration::from_micros(2 * self.running as u64);
        *self.failures.next_tick.insert(self.failures.next_tick.unwrap_or(now).max(soonest))
    }

    /// Which calls are running and whom they wait for, in one line.
    pub fn status(&self) -> String {
        const SHOWN: usize = 4;
        let waits = self.waits();
        let running = self.calls.iter().zip(0..).filter(|(call, _)| call.is_running());
        let describe = |(call, index): (&Call, u32)| {
            let ranks = crate::error::Ranks(waits.get(&index).map_or(&[], Vec::as_slice));
            match call.number {
                Some(number) => {
                    format!("in {} (call {number}), waiting for {ranks}", call.signature)
                }
                None => format!("in {}, waiting for {ranks}", call.signature.collective),
            }
        };
        let mut parts: Vec<String> = running.take(SHOWN).map(describe).collect();
        match self.running {
            0 => parts.push("not in a call".into()),
            1..=SHOWN => {}
            all => parts.push(format!("and in {} more", all - SHOWN)),
        }
        parts.join("; ")
    }

    fn waits(&self) -> Waits {
        let mut waits = Waits::default();
        if self.running > 0 {
            for (token, rank) in self.wire.pending() {
                waits.entry(token.call).or_default().extend(rank);
            }
        }
        for ranks in waits.values_mut() {
            ranks.sort_unstable();
            ranks.dedup();
        }
        waits
    }

    fn tick_by(&mut self, time: Instant) {
        self.failures.next_tick = self.failures.next_tick.min(Some(time));
    }

    /// A link mostly breaks because its peer has died or left, which the control plane can tell.
    fn judge_links(&mut self, now: Instant) {
        for (rank, why) in std::mem::take(&mut self.wire.broken) {
            if !self.failures.lost.contains_key(&rank)
                && !self.failures.suspects.contains_key(&rank)
            {
                self.failures.suspects.insert(rank, (why, now));
                self.tell(Some(rank), &Notice::Ping);
            }
        }
        let overdue = |(_, (_, since)): &(Rank, (String, Instant))| now >= *since + VERDICT;
        let (overdue, open): (BTreeMap<_, _>, _) =
            std::mem::take(&mut self.failures.suspects).into_iter().partition(overdue);
        self.failures.suspects = open;
        for (rank, (why, _)) in overdue {
            self.lose(rank, Loss::Unreachable(why));
        }
        self.failures.lost.values_mut().for_each(|(_, since)| *since = since.or(Some(now)));
        self.wire.judge_bulk(now, VERDICT);
        self.settle();
    }

    /// Compares this rank's calls with what peers have sent for them or say that they wait in.
    fn audit(&mut self, now: Instant) {
        let closing = std::mem::take(&mut self.failures.closing);
        let said = std::mem::take(&mut self.failures.claims)
            .into_iter()
            .chain(closing.clone())
            .map(|claim| (claim, false));
        let sent = self.wire.unclaimed().map(|(rank, header)| {
            (
                Claim {
                    rank,
                    context: header.context,
                    call: header.call,
                    signature: header.signature,
                },
                true,
            )
        });
        let mut claims = said.chain(sent).peekable();
        if claims.peek().is_none() {
            return;
        }
        let running = self.calls.iter().filter(|call| call.is_running());
        let running: FxHashMap<(u64, u32), &Call> = running
            .filter_map(|call| {
                Some(((self.contexts[call.context].membership.id.0, call.number?), call))
            })
            .collect();

        let mut found = Vec::new();
        for (claim, is_data) in claims {
            let Some(context) = self.contexts.find(claim.context) else { continue };
            let (record, call) =
                (&self.contexts[context], running.get(&(claim.context, claim.call)));
            // A peer may be a whole use of a lane's key ahead. Only a stuck call is evidence there.
            let stuck = call
                .and_then(|call| call.stall.as_ref())
                .is_some_and(|stall| now >= stall.since + PROBES.1);
            if record.membership.reusable && !stuck {
                continue;
            }
            let error = match call.map(|call| call.signature).or(record.recall(claim.call)) {
                Some(ours) if !agree(ours, claim.signature) => {
                    Mismatch::new(claim.call, (self.rank, ours), (claim.rank, claim.signature))
                        .into()
                }
                _ if is_data && call.is_none() && record.has_started(claim.call) => {
                    Error::Argument(format!(
                        "call {} differs: rank {} sent data for {}, which rank {} did not expect",
                        claim.call, claim.rank, claim.signature, self.rank
                    ))
                }
                _ => continue,
            };
            found.push((claim.call, context, error));
        }
        // Later mismatches mostly follow from the first.
        found.sort_by_key(|&(call, ..)| call);
        found.into_iter().for_each(|(_, context, error)| self.fail(context, error));
        // A failure was announced just now, so the peer hears of it before this answer.
        for Claim { rank, context, call, .. } in closing {
            if self.contexts.find(context).is_none_or(|open| self.contexts[open].has_started(call))
            {
                self.tell(Some(rank), &Notice::Taken);
            }
        }
    }

    /// Looks at one running call, which `waits` for some ranks.
    fn examine(&mut self, id: CallId, waits: &[Rank], now: Instant, notices: &mut usize) {
        let context = self.calls[id.index()].context;
        if let Some(error) = self.fatal_loss(id, waits, now) {
            // Nobody else depends on a receive from a rank that left in good order.
            let alone = matches!(error, Error::PeerLost { loss: Loss::Left, .. })
                && self.fail_unmatched(id, error.clone());
            return if alone {
            } else {
                self.fail(context, error)
            };
        }

        let Call { stall: Some(stall), deadline, number, signature, .. } =
            &mut self.calls[id.index()]
        else {
            return;
        };
        let (deadline, number, signature) = (*deadline, *number, *signature);
        let limit = deadline.unwrap_or(Deadline { at: stall.since + COMPLAINT, after: COMPLAINT });
        let membership = self.contexts[context].membership.clone();
        let mut tell = Vec::new();

        if now >= limit.at && !stall.logged {
            stall.logged = true;
            let mut waiting_for =
                stall.absent.take().filter(|absent| !absent.is_empty()).unwrap_or(waits.to_vec());
            waiting_for.sort_unstable();
            waiting_for.dedup();
            let (collective, after) = (signature.collective, limit.after);
            if deadline.is_some() {
                let error =
                    Error::Timeout { collective, call: number.unwrap_or(0), after, waiting_for };
                return if self.fail_unmatched(id, error.clone()) {
                } else {
                    self.fail(context, error)
                };
            }
            let call = number.map(|number| format!(" (call {number})")).unwrap_or_default();
            let ranks = crate::error::Ranks(&waiting_for);
            crate::log::warn!(
                rank = self.rank,
                "{collective}{call} has waited {after:?} for {ranks}"
            );
        }
        if let Some(call) = number.filter(|_| {
            now >= roll_call_time(limit) && stall.absent.is_none() && !stall.logged && *notices > 0
        }) {
            stall.absent = Some(Vec::new());
            let members =
                (membership.members.len() < self.size).then(|| membership.members.to_vec());
            tell.push((None, Notice::RollCall { context: membership.id.0, call, members }));
        }
        if now >= stall.next_probe && *notices > 0 {
            // A call that waits for nobody in particular is fine as long as one member is left.
            let present =
                |rank: &&Rank| **rank != self.rank && !self.failures.lost.contains_key(rank);
            let mut ranks =
                if waits.is_empty() { &membership.members } else { waits }.iter().filter(present);
            let turn = if waits.is_empty() && number.is_none() { 0 } else { stall.probes as usize };
            let notice = number.map_or(Notice::Ping, |call| Notice::Waiting {
                context: membership.id.0,
                call,
                signature,
            });
            let rank = ranks.clone().nth(turn % ranks.clone().count().max(1)).or(ranks.next());
            tell.extend(rank.map(|&rank| (Some(rank), notice)));
            (stall.probes, stall.next_probe) =
                (stall.probes + 1, now + PROBES.1.min(PROBES.0 * (stall.probes + 1)));
        }

        let next = if now < roll_call_time(limit) { roll_call_time(limit) } else { limit.at };
        if !stall.logged {
            self.tick_by(next);
        }
        *notices = notices.saturating_sub(tell.len());
        tell.iter().for_each(|(to, notice)| self.tell(*to, notice));
    }

    /// The lost rank that keeps a call from ending, if there is one.
    fn fatal_loss(&mut self, id: CallId, waits: &[Rank], now: Instant) -> Option<Error> {
        let (call, lost) = (&self.calls[id.index()], &self.failures.lost);
        if lost.is_empty() {
            return None;
        }
        let others = self.contexts[call.context]
            .membership
            .members
            .iter()
            .filter(|&&rank| rank != self.rank);
        let known = |rank: &Rank| lost.get(rank).map(|(loss, since)| (*rank, loss, *since));
        let error =
            |(rank, loss, _): (Rank, &Loss, _)| Error::PeerLost { rank, loss: loss.clone() };
        // Ranks may leave because of a death, which is then the cause to name.
        let dead = others.clone().filter_map(known).find(|(_, loss, _)| **loss != Loss::Left);

        let needed = match (waits, call.number) {
            ([], None) => others
                .clone()
                .find_map(known)
                .filter(|_| others.clone().all(|rank| lost.contains_key(rank))),
            // A fabric's barrier needs every member, and only a rank that has passed it may leave.
            ([], Some(_)) => others
                .clone()
                .filter_map(known)
                .find(|(.., since)| since.is_some_and(|since| now >= since + PROBES.1)),
            _ => waits.iter().find_map(known),
        };
        if let Some(needed) = needed {
            return Some(error(dead.unwrap_or(needed)));
        }
        let dead = dead?;
        let limit = dead.2.max(call.stall.as_ref().map(|stall| stall.since))? + GRACE;
        let error = (now >= limit).then(|| error(dead));
        self.tick_by(limit);
        error
    }
}

/// Whether two ranks mean the same call. Pairwise counts are compared message by message.
fn agree(ours: Signature, theirs: Signature) -> bool {
    ours == theirs
        || (ours.collective.has_pairwise_counts()
            && ours == Signature { count: ours.count, ..theirs })
}
