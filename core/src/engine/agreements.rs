//! Runs the [agreement protocol](crate::agreement) over the control plane, for `agree` and `shrink`.
//!
//! An agreement is a call like any other to the driver and the watchdog. But it sends no frames,
//! and neither a failed context nor a lost rank ends it.

use rustc_hash::FxHashMap;

use super::notice::{Name, Notice, Series};
use super::recent::Recent;
use super::{CallId, Context, ContextId, Deadline, Engine, Membership};
use crate::agreement::{Decision, Member, Message, Outcome, Purpose, Standing, Vote};
use crate::signature::{Collective, Signature};
use crate::{Error, Mismatch, Rank, Result};

/// Outcomes that are kept for members whose coordinator died before it could tell them.
const OUTCOMES: usize = 1024;

/// What the members of a context have settled. Ranks are those of the context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The AND of the bits of all members that are not `out`. All ones after a shrink.
    pub bits: u64,
    /// The members that are lost or, after a shrink, do not go on. In order.
    pub out: Vec<Rank>,
    /// A name for the context of those that go on.
    pub successor: ContextId,
}

#[derive(Default)]
pub(super) struct Agreements {
    sessions: FxHashMap<Name, Session>,
    /// Messages of agreements that this rank has not started.
    early: FxHashMap<Name, Vec<(Rank, Message)>>,
    outcomes: Recent<Name, Outcome, OUTCOMES>,
    /// By call index, until they are taken.
    verdicts: FxHashMap<usize, Verdict>,
    /// How many agreements each lane has had. The count outlives the lane, whose key may be used
    /// again while an old outcome is still on offer.
    lanes: FxHashMap<ContextId, u32>,
}

struct Session {
    member: Member,
    membership: Membership,
    vote: Vote,
    /// `None` once the caller's deadline has passed. The others still get this member's help.
    call: Option<CallId>,
}

impl Agreements {
    /// The agreement that a call waits in, and the ranks of the job that this waits for.
    pub fn awaited_by(&self, id: CallId) -> Option<(Name, Vec<Rank>)> {
        let (&name, session) =
            self.sessions.iter().find(|(_, session)| session.call == Some(id))?;
        Some((name, session.in_job(session.member.awaited())))
    }
}

impl Session {
    fn place_of(&self, rank: Rank) -> Option<Rank> {
        self.membership.members.iter().position(|&member| member == rank)
    }

    fn in_job(&self, ranks: impl IntoIterator<Item = Rank>) -> Vec<Rank> {
        ranks.into_iter().map(|rank| self.membership.members[rank]).collect()
    }
}

impl Engine {
    /// Starts combining `bits` with those of the other members that are left.
    pub fn agree(
        &mut self,
        context: Context,
        bits: u64,
        deadline: Option<Deadline>,
    ) -> Result<CallId> {
        let id = self.admit_agreement(context, Collective::AGREE, deadline)?;
        self.convene(id, Vote::Bits(bits));
        Ok(id)
    }

    /// Starts settling which members go on, of which this rank wants to be one if it `stays`. If
    /// the last such call timed out, this one waits for the same result.
    pub fn shrink(
        &mut self,
        context: Context,
        stays: bool,
        deadline: Option<Deadline>,
    ) -> Result<CallId> {
        let id = self.admit_agreement(context, Collective::SHRINK, deadline)?;
        self.excuse(context);
        let members = self.contexts[context].membership.members.iter().enumerate();
        let cut_off = members.filter(|&(_, &rank)| self.watchdog.losses.is_cut_off(rank));
        let vote =
            if stays { Vote::Stay(cut_off.map(|(rank, _)| rank).collect()) } else { Vote::Leave };

        let Some(name) = self.contexts[context].overdue_shrink.take() else {
            self.convene(id, vote);
            return Ok(id);
        };
        match (self.agreements.sessions.get_mut(&name), self.agreements.outcomes.get(name)) {
            (Some(session), _) => session.call = Some(id),
            (_, Some(Outcome::Decided(decision))) => {
                self.conclude(id, name, vote, decision.clone())
            }
            _ => self.cast_out(context, Some(id), Error::Excluded),
        }
        Ok(id)
    }

    /// What was settled in a call of [`Engine::agree`] or [`Engine::shrink`] that has ended well.
    pub fn take_verdict(&mut self, id: CallId) -> Option<Verdict> {
        self.agreements.verdicts.remove(&id.index())
    }

    /// How many agreements this rank has started in `context`.
    pub(super) fn agreements_of(&self, context: Context) -> u32 {
        let record = &self.contexts[context];
        self.agreements.lanes.get(&record.membership.id).copied().unwrap_or(record.agreements)
    }

    pub(super) fn hear_in_agreement(&mut self, name: Name, from: Rank, message: Message) {
        if let Some(session) = self.agreements.sessions.get_mut(&name) {
            if let Some(from) = session.place_of(from) {
                session.member.hear(from, message);
            }
            return self.attend(name);
        }
        let open = self.contexts.find(name.context);
        let is_forgotten = open.is_some_and(|open| self.agreements_of(open) > name.number);
        let outcome = match self.agreements.outcomes.get(name) {
            Some(outcome) => outcome,
            None if is_forgotten || self.failures.exclusion(name.context).is_some() => {
                &Outcome::Resigned
            }
            None => return self.agreements.early.entry(name).or_default().push((from, message)),
        };
        if let Some(answer) = outcome.answer(&message) {
            self.say(from, name, answer);
        }
    }

    pub(super) fn lose_in_agreements(&mut self, rank: Rank) {
        for name in self.agreements.sessions.keys().copied().collect::<Vec<_>>() {
            if let Some(session) = self.agreements.sessions.get_mut(&name)
                && let Some(place) = session.place_of(rank)
            {
                let standings = self.watchdog.losses.standings(&session.membership.members);
                session.member.lose(place, standings[place]);
                self.attend(name);
            }
        }
    }

    /// For an engine that has been shut down.
    pub(super) fn resign_from_all(&mut self) {
        self.agreements.sessions.values_mut().for_each(|session| session.member.resign());
        for name in self.agreements.sessions.keys().copied().collect::<Vec<_>>() {
            self.attend(name);
        }
        self.answer_early_callers();
    }

    /// Ends the call, and lets its agreement go on. `settle` must follow.
    pub(super) fn stop_awaiting_agreement(&mut self, id: CallId, error: Error) {
        for (&name, session) in &mut self.agreements.sessions {
            if session.call.take_if(|call| *call == id).is_some()
                && session.vote.purpose() == Purpose::Shrink
            {
                self.contexts[self.calls[id.index()].context].overdue_shrink = Some(name);
            }
        }
        self.excuse(self.calls[id.index()].context);
        self.fail_call(id, error);
    }

    fn admit_agreement(
        &mut self,
        context: Context,
        collective: Collective,
        deadline: Option<Deadline>,
    ) -> Result<CallId> {
        if let Some(error) = self.failures.exclusion(self.contexts[context].membership.id.0) {
            return Err(error);
        }
        let signature = Signature::of(collective);
        let failure = self.contexts[context].failure.take();
        let id = self.admit(context, signature, deadline);
        self.contexts[context].failure = failure;
        // It takes the place of a collective too, so that a peer which calls one instead is told.
        self.contexts[context].number(signature);
        id.ok_or_else(|| self.refusal(context))
    }

    /// Starts the next agreement of the call's context.
    fn convene(&mut self, id: CallId, vote: Vote) {
        let context = self.calls[id.index()].context;
        let (number, membership) =
            (self.agreements_of(context), self.contexts[context].membership.clone());
        match membership.reusable {
            true => _ = self.agreements.lanes.insert(membership.id, number + 1),
            false => self.contexts[context].agreements = number + 1,
        }
        let name = Name { context: membership.id.0, series: Series::Agreements, number };
        let standings = self.watchdog.losses.standings(&membership.members);
        let member = Member::new(membership.rank, standings, vote.clone());
        self.agreements.sessions.insert(name, Session { member, membership, vote, call: Some(id) });
        self.attend(name);
        for (from, message) in self.agreements.early.remove(&name).unwrap_or_default() {
            self.hear_in_agreement(name, from, message);
        }
    }

    /// Sends what a session has to say, and winds it up if it is over.
    fn attend(&mut self, name: Name) {
        let Some(mut session) = self.agreements.sessions.remove(&name) else { return };
        while let Some((to, message)) = session.member.next_message() {
            self.say(session.membership.members[to], name, message);
        }
        let Some(outcome) = session.member.outcome().cloned() else {
            self.agreements.sessions.insert(name, session);
            return;
        };
        self.agreements.outcomes.insert(name, outcome.clone());
        match (outcome, session.call, self.contexts.find(name.context)) {
            (Outcome::Decided(decision), Some(id), _) => {
                self.conclude(id, name, session.vote, decision)
            }
            (Outcome::Resigned, call, Some(context)) => {
                let present = session.member.ranks(Standing::Present).count();
                let silent = session.in_job(session.member.ranks(Standing::Silent));
                self.cast_out(context, call, Error::NoMajority { present, silent });
            }
            _ => {}
        }
    }

    fn say(&self, to: Rank, name: Name, message: Message) {
        // A rank that resigns keeps its vote. One that is closing is about to lose it, as it should.
        let is_closing = self.failures.exclusion(name.context) == Some(Error::Closed);
        if !(is_closing && message == Message::Resigned) {
            self.tell(to, &Notice::Agreement(name, message));
        }
    }

    /// Ends a call with what was decided, or takes it to the next agreement.
    fn conclude(&mut self, id: CallId, name: Name, vote: Vote, decision: Decision) {
        let context = self.calls[id.index()].context;
        let membership = self.contexts[context].membership.clone();
        let (bits, out) = match (decision, vote.purpose()) {
            (Decision::Bits { bits, lost }, Purpose::Agree) => (bits, lost),
            (Decision::Shrunk { out }, Purpose::Shrink) => (!0, out),
            // After a failure, some ranks get as far as `agree` while others turn to `shrink`. The
            // former get an error, and the latter wait for them to follow.
            (Decision::CrossPurposes { .. }, Purpose::Shrink) => return self.convene(id, vote),
            (Decision::CrossPurposes { agrees, shrinks }, Purpose::Agree) => {
                let in_job = |rank| membership.members.get(rank).copied().unwrap_or(rank);
                let one = (in_job(agrees), Signature::of(Collective::AGREE));
                let other = (in_job(shrinks), Signature::of(Collective::SHRINK));
                self.fail(context, Mismatch::new(name.number, one, other).into());
                let failure = self.health(context).err().map(Box::new);
                self.end(id, failure);
                return self.settle();
            }
            // It was decided without this rank's vote.
            _ => return self.cast_out(context, Some(id), Error::Excluded),
        };
        if out.contains(&membership.rank) && vote != Vote::Leave {
            return self.cast_out(context, Some(id), Error::Excluded);
        }
        if !out.is_empty() {
            self.excuse(context);
        }
        let successor = membership.id.child(&[b"shrink", &name.number.to_le_bytes()]);
        self.agreements.verdicts.insert(id.index(), Verdict { bits, out, successor });
        self.end(id, None);
    }

    /// The others may go on without this rank, so it must never again gather a majority here.
    fn cast_out(&mut self, context: Context, call: Option<CallId>, error: Error) {
        let error =
            self.failures.exclusion(self.contexts[context].membership.id.0).unwrap_or(error);
        call.into_iter().for_each(|id| self.fail_call(id, error.clone()));
        if error.is_final() {
            self.retire(context, error);
        }
        self.answer_early_callers();
    }

    /// Tells the members that wait for this rank in an agreement if it will never come.
    fn answer_early_callers(&mut self) {
        for (name, messages) in std::mem::take(&mut self.agreements.early) {
            messages
                .into_iter()
                .for_each(|(from, message)| self.hear_in_agreement(name, from, message));
        }
    }
}
