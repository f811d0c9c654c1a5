//! How contexts fail: on every rank alike, and only after the wire has let go of callers' memory.

use super::call::State;
use super::notice::Notice;
use super::recent::Recent;
use super::{CallId, Context, Engine};
use crate::signature::Collective;
use crate::{Error, Loss, Result};

/// Failed contexts that are remembered, in case they are opened late or frames of theirs arrive.
const TOMBSTONES: usize = 16384;
/// Errors that are kept for `close`, which reports the first that no call has returned.
const UNREPORTED: usize = 16;
/// In a larger job, too many ranks might announce that one death has failed a context. There each
/// rank comes to that conclusion by itself, a little later.
const SMALL_JOB: usize = 64;

#[derive(Default)]
pub(super) struct Failures {
    /// Whether a call or context has failed since the last purge.
    pub unsettled: bool,
    /// Failures of open contexts that no call has returned, oldest first.
    unreported: Vec<(u64, Error)>,
    /// What has ended the whole engine.
    fatal: Option<Error>,
    tombstones: Recent<u64, Error, TOMBSTONES>,
}

impl Failures {
    pub fn of_context(&self, id: u64) -> Option<Error> {
        self.fatal.as_ref().or(self.tombstones.get(id)).cloned()
    }

    /// Why this rank can no longer even take part in the agreements of a context.
    pub fn exclusion(&self, id: u64) -> Option<Error> {
        self.fatal.as_ref().or(self.tombstones.get(id).filter(|error| error.is_final())).cloned()
    }

    #[cold]
    fn report(&mut self, id: u64) {
        self.unreported.retain(|&(context, _)| context != id);
    }
}

impl Engine {
    /// The error with which `context` has failed, if it has.
    #[inline]
    pub fn health(&mut self, context: Context) -> Result<()> {
        let record = &self.contexts[context];
        let Some(error) = &record.failure else { return Ok(()) };
        self.failures.report(record.membership.id.0);
        Err(error.clone())
    }

    /// Fails `context` on all of its ranks, unless it has failed already.
    #[cold]
    pub fn abort(&mut self, context: Context, error: Error) {
        self.fail(context, error);
        self.excuse(context);
        self.settle();
    }

    /// Fails every context of this rank, now and to come, on all of their ranks.
    #[cold]
    pub fn abort_all(&mut self, error: Error) {
        for context in self.contexts.all() {
            self.fail(context, error.clone());
        }
        let first = self.failures.fatal.clone();
        self.shut_down(first.unwrap_or(error));
    }

    /// Fails every context of this rank, now and to come, and tells nobody.
    #[cold]
    pub fn shut_down(&mut self, error: Error) {
        self.failures.fatal = Some(error.clone());
        for context in self.contexts.all() {
            self.bury(self.contexts[context].membership.id.0, error.clone());
        }
        self.resign_from_all();
        self.settle_failures();
    }

    /// Ends this rank's part in `context`, agreements included, and tells nobody.
    #[cold]
    pub fn retire(&mut self, context: Context, error: Error) {
        debug_assert!(error.is_final());
        let id = self.contexts[context].membership.id.0;
        self.excuse(context);
        self.contexts[context].failure = Some(error.clone());
        self.bury(id, error.clone());
        self.failures.tombstones.insert(id, error);
        self.settle();
    }

    /// The first error that has failed a context here, unless a call has already returned it.
    pub fn late_error(&self) -> Option<Error> {
        self.failures.unreported.first().map(|(_, error)| error.clone())
    }

    /// The caller knows that `context` is over, so `close` need not report its failure.
    pub(super) fn excuse(&mut self, context: Context) {
        self.contexts[context].excused = true;
        self.failures.report(self.contexts[context].membership.id.0);
    }

    /// Fails a context here and tells its other ranks. `settle` must follow.
    #[cold]
    pub(super) fn fail(&mut self, context: Context, error: Error) {
        let record = &self.contexts[context];
        if record.failure.is_some() {
            return;
        }
        let id = record.membership.id.0;
        let is_death = matches!(error, Error::PeerLost { loss: Loss::Died, .. });
        if record.membership.members.len() > 1 && (!is_death || self.size <= SMALL_JOB) {
            self.tell_all(&Notice::Failed { context: id, error: error.clone() });
        }
        self.bury(id, error);
    }

    /// Fails one call, and leaves its context working. `settle` must follow.
    #[cold]
    pub(super) fn fail_call(&mut self, id: CallId, error: Error) {
        if self.calls[id.index()].is_running() {
            self.calls[id.index()].state = State::Failing(error.into());
            self.failures.unsettled = true;
        }
    }

    /// Fails a receive that has not found its message, which no peer can notice. Returns whether the
    /// call is one.
    pub(super) fn fail_unmatched(&mut self, id: CallId, error: Error) -> bool {
        let call = &self.calls[id.index()];
        let unmatched = call.is_running()
            && call.signature.collective == Collective::RECEIVE
            && call.matched.is_none();
        if unmatched {
            self.fail_call(id, error);
        }
        unmatched
    }

    /// Ends the calls that have failed. One purge serves them all, since it visits every message.
    #[cold]
    pub(super) fn settle_failures(&mut self) {
        self.failures.unsettled = false;
        for index in 0..self.calls.len() {
            let call = &self.calls[index];
            if call.is_running()
                && !call.signature.collective.is_agreement()
                && let Err(error) = self.health(call.context)
            {
                self.calls[index].state = State::Failing(error.into());
            }
        }
        self.forget_early();
        self.wire.purge(|token| !self.calls[token.call as usize].is_running());
        for index in 0..self.calls.len() {
            if let State::Failing(error) = &self.calls[index].state {
                self.end(CallId(index as u32), Some(error.clone()));
            }
        }
    }

    /// Marks the context `id` as failed, whether or not it is open here. The first error stands.
    pub(super) fn bury(&mut self, id: u64, error: Error) {
        let failures = &mut self.failures;
        failures.unsettled = true;
        if let Some(context) = self.contexts.find(id)
            && let record = &mut self.contexts[context]
            && record.failure.is_none()
        {
            crate::log::debug!(rank = self.rank, context = id, "failed: {error}");
            record.failure = Some(error.clone());
            if !record.excused && failures.unreported.len() < UNREPORTED {
                failures.unreported.push((id, error.clone()));
            }
        }
        if self.wire.refused.insert(id)
            && let Some(forgotten) = failures.tombstones.insert(id, error)
        {
            self.wire.refused.remove(&forgotten);
        }
    }
}
