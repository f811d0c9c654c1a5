//! Finds out who has not arrived at a call.
//!
//! A rank only knows whom it waits for directly, and that peer is mostly waiting too. So it calls
//! the roll, and each member that is absent or waiting says so to all. One round of answers serves
//! every rank whose deadline is near.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Waiter;
use crate::Rank;
use crate::engine::Engine;
use crate::engine::notice::{Name, Notice, Series};
use crate::signature::Collective;

/// How long members get to answer, at most. For as long, an answer need not be repeated.
pub(super) const ANSWER_TIME: Duration = Duration::from_millis(500);
/// The most ranks that one answer lists.
const LISTED: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::engine) struct RollCall {
    name: Name,
    collective: Collective,
    /// `None` for the whole job.
    members: Option<Vec<Rank>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::engine) enum Answer {
    Absent,
    WaitingFor(Vec<Rank>),
}

#[derive(Default)]
pub(in crate::engine) struct Rolls {
    unanswered: Vec<RollCall>,
    /// Recent answers, this rank's too, and when a tick first saw each.
    answers: FxHashMap<Name, BTreeMap<Rank, (Answer, Option<Instant>)>>,
}

impl Rolls {
    pub fn asked(&mut self, roll_call: RollCall) {
        self.unanswered.push(roll_call);
    }

    pub fn answered(&mut self, name: Name, rank: Rank, answer: Answer) {
        self.answers.entry(name).or_default().insert(rank, (answer, None));
    }

    /// The ranks that keep `waiter` from ending, as far as is known.
    pub(super) fn missing(&self, waiter: &Waiter) -> Vec<Rank> {
        let Some(answers) = waiter.name.and_then(|name| self.answers.get(&name)) else {
            return waiter.waits_for.clone();
        };
        let (mut absent, mut mute) = (Vec::new(), BTreeSet::new());
        for (&rank, (answer, _)) in answers {
            match answer {
                Answer::Absent => absent.push(rank),
                // A rank that is stopped or cut off cannot even say that it is absent.
                Answer::WaitingFor(ranks) => {
                    mute.extend(ranks.iter().filter(|rank| !answers.contains_key(rank)))
                }
            }
        }
        let best_first = [absent, mute.into_iter().collect(), waiter.waits_for.clone()];
        best_first.into_iter().find(|ranks| !ranks.is_empty()).unwrap_or_default()
    }

    fn has_fresh_answer(&self, name: Name, rank: Rank, now: Instant) -> bool {
        let answer = self.answers.get(&name).and_then(|answers| answers.get(&rank));
        answer.is_some_and(|&(_, at)| at.is_none_or(|at| now < at + ANSWER_TIME))
    }

    fn forget_old(&mut self, now: Instant) {
        self.answers.retain(|_, answers| {
            answers.retain(|_, (_, at)| now < *at.get_or_insert(now) + ANSWER_TIME * 3);
            !answers.is_empty()
        });
    }
}

impl Engine {
    pub(super) fn call_roll(&mut self, waiter: &Waiter, now: Instant) {
        let Some(name) = waiter.name else { return };
        // If this rank has just answered, so have the others.
        if !self.watchdog.rolls.has_fresh_answer(name, self.rank, now) {
            let call = &self.calls[waiter.id.index()];
            let members = &self.contexts[call.context].membership.members;
            let members = (members.len() < self.size).then(|| members.to_vec());
            let collective = call.signature.collective;
            self.tell_all(&Notice::RollCall(RollCall { name, collective, members }));
            self.answer(name, Answer::of(waiter));
        }
    }

    pub(super) fn answer_roll_calls(&mut self, running: &FxHashMap<Name, &Waiter>, now: Instant) {
        self.watchdog.rolls.forget_old(now);
        for roll_call in std::mem::take(&mut self.watchdog.rolls.unanswered) {
            let name = roll_call.name;
            match running.get(&name) {
                _ if self.watchdog.rolls.has_fresh_answer(name, self.rank, now) => {}
                Some(waiter) => self.answer(name, Answer::of(waiter)),
                None if self.is_absent_from(&roll_call) => self.answer(name, Answer::Absent),
                None => {}
            }
        }
    }

    fn is_absent_from(&self, RollCall { name, collective, members }: &RollCall) -> bool {
        match (self.contexts.find(name.context), name.series) {
            (Some(context), Series::Collectives) => {
                !self.contexts[context].has_started(name.number)
            }
            (Some(context), Series::Agreements) => self.agreements_of(context) <= name.number,
            // This rank may have done its part and closed the context, if that part needs nobody.
            (None, _) => {
                !collective.may_end_unheard()
                    && members.as_ref().is_none_or(|members| members.contains(&self.rank))
            }
        }
    }

    fn answer(&mut self, name: Name, answer: Answer) {
        self.tell_all(&Notice::Answer(name, answer.clone()));
        self.watchdog.rolls.answered(name, self.rank, answer);
    }
}

impl Answer {
    fn of(waiter: &Waiter) -> Answer {
        Answer::WaitingFor(waiter.waits_for.iter().copied().take(LISTED).collect())
    }
}
