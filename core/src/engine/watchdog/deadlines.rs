//! What happens when a call has waited too long: an error at its deadline, and a line in the log
//! after a minute. Both say who is missing, so a roll call goes before each.

use std::time::{Duration, Instant};

use super::Waiter;
use super::roll_call::ANSWER_TIME;
use crate::Error;
use crate::engine::{Deadline, Engine};
use crate::error::Ranks;

/// When a call says in the log whom it waits for.
const COMPLAINT: Duration = Duration::from_secs(60);

#[inline]
pub(super) fn roll_call_time(deadline: Deadline) -> Instant {
    deadline.at - ANSWER_TIME.min(deadline.after / 2)
}

impl Engine {
    pub(super) fn check_deadline(&mut self, waiter: &Waiter, now: Instant) {
        let deadline = self.calls[waiter.id.index()].deadline;
        let Some(stall) = self.stall(waiter.id) else { return };
        let complaint = Deadline { at: stall.since + COMPLAINT, after: COMPLAINT };
        let complaint = (!stall.logged).then_some(complaint);
        let Some(next) = deadline.into_iter().chain(complaint).min_by_key(|limit| limit.at) else {
            return;
        };
        if let Some(passed) = deadline.filter(|deadline| now >= deadline.at) {
            self.time_out(waiter, passed.after);
        } else if now >= next.at {
            (stall.logged, stall.roll_called) = (true, false);
            self.complain(waiter);
        } else if now < roll_call_time(next) {
            self.watchdog.tick_by(roll_call_time(next));
        } else {
            if !stall.roll_called && self.watchdog.may_send() {
                self.stall(waiter.id).into_iter().for_each(|stall| stall.roll_called = true);
                self.call_roll(waiter, now);
            }
            self.watchdog.tick_by(next.at);
        }
    }

    fn time_out(&mut self, waiter: &Waiter, after: Duration) {
        let call = &self.calls[waiter.id.index()];
        let (context, collective) = (call.context, call.signature.collective);
        let error = Error::Timeout {
            collective,
            call: waiter.name.map_or(0, |name| name.number),
            after,
            waiting_for: self.watchdog.rolls.missing(waiter),
        };
        if collective.is_agreement() {
            self.stop_awaiting_agreement(waiter.id, error.clone());
        }
        if !self.fail_unmatched(waiter.id, error.clone()) {
            self.fail(context, error);
        }
    }

    fn complain(&self, waiter: &Waiter) {
        let collective = self.calls[waiter.id.index()].signature.collective;
        let call = waiter.name.map(|name| format!(" (call {})", name.number)).unwrap_or_default();
        let missing = Ranks(&self.watchdog.rolls.missing(waiter)).to_string();
        crate::log::warn!(
            rank = self.rank,
            "{collective}{call} has waited {COMPLAINT:?} for {missing}"
        );
    }
}
