//! How contexts fail: on every rank alike, and only after the wire has let go of callers' memory.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::call::State;
use super::{CallId, Context, Deadline, Engine};
use crate::control::Event;
use crate::frame::Header;
use crate::signature::{Collective, Signature};
use crate::{Error, Loss, Rank, Result};

/// Failed contexts that are remembered, in case they are opened late or frames of theirs arrive.
const TOMBSTONES: usize = 16384;

/// What engines tell each other over the control plane.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Notice {
    /// Nothing. Sending it finds out whether the receiver is still there.
    Ping,
    /// A context has failed on the sender.
    Failed { context: u64, error: Error },
    /// The sender has waited for the receiver in this collective for a while.
    Waiting { context: u64, call: u32, signature: Signature },
    /// Asks who has not started this collective. Without `members`, everyone is meant.
    RollCall { context: u64, call: u32, members: Option<Vec<Rank>> },
    /// The answer to a roll call.
    Absent { context: u64, call: u32 },
    /// The sender is closing, and asks whether the receiver has taken what it sent in this collective.
    Closing { context: u64, call: u32, signature: Signature },
    /// It has.
    Taken,
}

#[derive(Default)]
pub(super) struct Failures {
    /// Ranks that are gone, how, and since when the watchdog has known.
    pub lost: BTreeMap<Rank, (Loss, Option<Instant>)>,
    /// Ranks whose link broke, why and when. They are lost unless the control plane knows better.
    pub suspects: BTreeMap<Rank, (String, Instant)>,
    /// What peers say that they are waiting in, until the next audit.
    pub claims: Vec<Claim>,
    /// Peers that ask about their last collective before they close, until the next audit.
    pub closing: Vec<Claim>,
    /// Answers to roll calls, until the next tick.
    pub absent: Vec<(u64, u32, Rank)>,
    /// When the watchdog next has something to do. `None` for at once.
    pub next_tick: Option<Instant>,
    /// Whether a call or context has failed since the last purge.
    pub unsettled: bool,
    /// The first failure of an open context, until a call returns it.
    unreported: Option<(u64, Error)>,
    /// What has ended the whole engine.
    fatal: Option<Error>,
    tombstones: FxHashMap<u64, Error>,
    burials: VecDeque<u64>,
}

/// A peer's view of one collective.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub rank: Rank,
    pub context: u64,
    pub call: u32,
    pub signature: Signature,
}

impl Failures {
    pub fn of_context(&self, id: u64) -> Option<Error> {
        self.fatal.as_ref().or(self.tombstones.get(&id)).cloned()
    }

    /// Brings the next tick forward if a new call may need it.
    #[inline]
    pub fn expect_call(&mut self, deadline: Option<Deadline>) {
        if let Some(deadline) = deadline {
            self.next_tick = self.next_tick.min(Some(super::watchdog::roll_call_time(deadline)));
        }
    }
}

impl Engine {
    /// The error with which `context` has failed, if it has.
    #[inline]
    pub fn health(&mut self, context: Context) -> Result<()> {
        let record = &self.contexts[context];
        let Some(error) = &record.failure else { return Ok(()) };
        self.failures.unreported.take_if(|(id, _)| *id == record.membership.id.0);
        Err(error.clone())
    }

    /// Fails `context` on all of its ranks, unless it has failed already.
    #[cold]
    pub fn abort(&mut self, context: Context, error: Error) {
        self.fail(context, error);
        // The caller knows.
        let _ = self.health(context);
        self.settle();
    }

    /// Fails every context of this rank, now and to come, on all of their ranks.
    #[cold]
    pub fn abort_all(&mut self, error: Error) {
        for context in self.contexts.iter().map(|(context, _)| context).collect::<Vec<_>>() {
            self.fail(context, error.clone());
        }
        self.failures.fatal.get_or_insert(error);
        self.settle_failures();
    }

    /// Fails every context of this rank, now and to come, and tells nobody.
    #[cold]
    pub fn shut_down(&mut self, error: Error) {
        self.failures.fatal = Some(error.clone());
        for id in self.contexts.iter().map(|(_, record)| record.membership.id.0).collect::<Vec<_>>()
        {
            self.bury(id, error.clone());
        }
        self.settle_failures();
    }

    /// Asks the peers that may yet object to this rank's last collective, which it could finish
    /// without hearing from them. Returns whether there are none.
    pub fn seek_confirmation(&mut self, ask: bool) -> bool {
        let mut doubtful = self
            .wire
            .unconfirmed()
            .filter(|(rank, _)| !self.failures.lost.contains_key(rank))
            .peekable();
        let none = doubtful.peek().is_none();
        for (rank, &Header { context, call, signature, .. }) in doubtful.filter(|_| ask) {
            self.tell(Some(rank), &Notice::Closing { context, call, signature });
        }
        none
    }

    /// The first error that has failed a context here, unless a call has already returned it.
    pub fn late_error(&self) -> Option<Error> {
        self.failures.unreported.as_ref().map(|(_, error)| error.clone())
    }

    /// The ranks that are known to be gone, and how each went.
    pub fn lost(&self) -> impl Iterator<Item = (Rank, &Loss)> {
        self.failures.lost.iter().map(|(&rank, (loss, _))| (rank, loss))
    }

    /// Takes in news from the control plane. Follow a batch of it with [`Engine::tick`].
    pub fn hear(&mut self, event: Event) {
        self.failures.next_tick = None;
        match event {
            Event::Tick => {}
            Event::Lost { rank, loss } => self.lose(rank, loss),
            Event::Message { from, message } => match postcard::from_bytes(&message) {
                Ok(notice) => self.take_notice(from, notice),
                Err(error) => {
                    self.lose(from, Loss::Unreachable(format!("it sent a bad notice: {error}")))
                }
            },
        }
    }

    fn take_notice(&mut self, rank: Rank, notice: Notice) {
        match notice {
            Notice::Ping => {}
            Notice::Failed { context, error } if error.is_local() => {
                self.bury(context, Error::Remote { rank, error: Box::new(error) })
            }
            Notice::Failed { context, error } => self.bury(context, error),
            Notice::Waiting { context, call, signature } => {
                self.failures.claims.push(Claim { rank, context, call, signature })
            }
            Notice::RollCall { context, call, members } => {
                let started = self
                    .contexts
                    .find(context)
                    .is_some_and(|open| self.contexts[open].has_started(call));
                if !started && members.is_none_or(|members| members.contains(&self.rank)) {
                    self.tell(Some(rank), &Notice::Absent { context, call });
                }
            }
            Notice::Absent { context, call } => self.failures.absent.push((context, call, rank)),
            Notice::Closing { context, call, signature } => {
                self.failures.closing.push(Claim { rank, context, call, signature })
            }
            Notice::Taken => self.wire.confirm(rank),
        }
    }

    /// Sends a notice to one rank, or to all.
    pub(super) fn tell(&self, to: Option<Rank>, notice: &Notice) {
        let Some(control) = &self.control else { return };
        let message = postcard::to_stdvec(notice).expect("a notice is plain data");
        match to {
            Some(rank) => control.send(rank, message),
            None => control.broadcast(message),
        }
    }

    pub(super) fn lose(&mut self, rank: Rank, loss: Loss) {
        if rank == self.rank {
            return self.shut_down(Error::PeerLost { rank, loss });
        }
        self.failures.suspects.remove(&rank);
        // A rank that is found gone before its death is reported counts as having left until then.
        if !matches!(self.failures.lost.get(&rank), Some((Loss::Died, _))) {
            crate::log::debug!(rank, "rank {rank} {loss}");
            self.failures.lost.insert(rank, (loss, None));
        }
        self.wire.lose(rank);
    }

    /// Fails a context here and tells its other ranks. `settle` must follow.
    #[cold]
    pub(super) fn fail(&mut self, context: Context, error: Error) {
        let record = &self.contexts[context];
        if record.failure.is_some() {
            return;
        }
        let id = record.membership.id.0;
        // Everyone hears of a death from the control plane.
        if !matches!(error, Error::PeerLost { loss: Loss::Died, .. })
            && record.membership.members.len() > 1
        {
            self.tell(None, &Notice::Failed { context: id, error: error.clone() });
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
            if self.calls[index].is_running()
                && let Err(error) = self.health(self.calls[index].context)
            {
                self.calls[index].state = State::Failing(error.into());
            }
        }
        self.wire.purge(|token| !self.calls[token.call as usize].is_running());
        for index in 0..self.calls.len() {
            if let State::Failing(error) = &self.calls[index].state {
                self.end(CallId(index as u32), Some(error.clone()));
            }
        }
    }

    /// Marks the context `id` as failed, whether or not it is open here.
    fn bury(&mut self, id: u64, error: Error) {
        if let Some(context) =
            self.contexts.find(id).filter(|&context| self.contexts[context].failure.is_none())
        {
            crate::log::debug!(rank = self.rank, context = id, "failed: {error}");
            self.contexts[context].failure = Some(error.clone());
            self.failures.unreported.get_or_insert_with(|| (id, error.clone()));
        }
        let failures = &mut self.failures;
        failures.unsettled = true;
        if !self.wire.refused.insert(id) {
            return;
        }
        failures.tombstones.insert(id, error);
        failures.burials.push_back(id);
        if failures.burials.len() > TOMBSTONES
            && let Some(oldest) = failures.burials.pop_front()
        {
            failures.tombstones.remove(&oldest);
            self.wire.refused.remove(&oldest);
        }
    }
}
