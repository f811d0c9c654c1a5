//! The locked runtime, and what must happen whenever the lock is released.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::time::Instant;

use super::{Counters, EndOfTurn, Hook, Poller, Shared, State, Watch};
use crate::engine::{CallId, Engine, Status};

use crate::{Error, Result};

/// The runtime, locked. Calls start through [`Access::start`] and end in one of the ways below.
pub struct Access<'a> {
    pub(super) shared: &'a Shared,
    /// `None` only while the lock is released for a moment.
    pub(super) guard: Option<MutexGuard<'a, State>>,
    was_panicking: bool,
    /// Whether this thread has moved calls on, and has not just come by.
    pub(super) polled: bool,
}

impl<'a> Access<'a> {
    #[inline]
    pub(super) fn new(shared: &'a Shared, guard: MutexGuard<'a, State>) -> Access<'a> {
        Access {
            shared,
            guard: Some(guard),
            was_panicking: std::thread::panicking(),
            polled: false,
        }
    }

    #[inline]
    pub(super) fn state(&mut self) -> &mut State {
        self.guard.as_mut().expect("the runtime is locked")
    }

    /// The engine.
    #[inline]
    pub fn engine(&mut self) -> &mut Engine {
        &mut self.state().engine
    }

    /// Starts a call, by way of one of the engine's methods.
    #[inline(always)]
    pub fn start(&mut self, start: impl FnOnce(&mut Engine) -> Result<CallId>) -> Result<CallId> {
        self.state().start(|state| start(&mut state.engine))
    }

    /// Blocks until the call has ended, and gives its result.
    #[inline(always)]
    pub fn wait(&mut self, id: CallId) -> Result<Status> {
        if !self.engine().has_ended(id) {
            self.wait_for(id);
        }
        self.dispatch();
        self.engine().vacate(id).map_err(|error| *error)
    }

    #[inline(never)]
    fn wait_for(&mut self, id: CallId) {
        self.wait_until(|engine| engine.has_ended(id));
    }

    /// Moves all calls on a little, without waiting. Returns whether anything happened.
    pub fn advance(&mut self) -> bool {
        self.polled = true;
        let moved = self.engine().progress();
        // A caller that only ever tests must free its peers' frames too, and notice failures.
        if !moved && self.engine().running() > 0 {
            self.engine().tick(Instant::now());
        }
        moved
    }

    /// The result of the call, if it has ended.
    #[inline(always)]
    pub fn take(&mut self, id: CallId) -> Option<Result<Status>> {
        self.dispatch();
        self.engine().take(id)
    }

    /// The result of the call, or else a promise to wake `waker` when there is one.
    pub fn poll(&mut self, id: CallId, waker: &Waker) -> Poll<Result<Status>> {
        if let Some(result) = self.take(id) {
            return Poll::Ready(result);
        }
        self.watch(id, Watch::Wake(waker.clone()));
        self.hurry();
        Poll::Pending
    }

    /// Lets the call end by itself, and keeps `buffers` until it has.
    pub fn abandon(&mut self, id: CallId, buffers: Box<dyn Send>) {
        match self.take(id) {
            Some(_) => self.state().due.push(Watch::Abandoned(buffers)),
            None => self.watch(id, Watch::Abandoned(buffers)),
        }
    }

    /// Has the background thread take up the running calls now, and not when it next looks.
    pub fn hurry(&mut self) {
        if self.state().poller == Poller::Nobody
            && let Err(error) = self.shared.background.hurry()
        {
            self.engine().abort_all(error);
        }
    }

    /// Lets other ranks have this core, if they may need it.
    pub fn make_way(&mut self) {
        if self.shared.pace.is_crowded() {
            self.unlocked(std::thread::yield_now);
        }
    }

    /// Replaces [`Options::yield_hook`](super::Options::yield_hook).
    pub fn set_yield_hook(&mut self, hook: Option<Hook>) {
        self.state().yield_hook = hook;
    }

    /// Has `advisor` see to the order in which the ranks of this CPU run.
    pub fn set_end_of_turn(&mut self, advisor: EndOfTurn) {
        self.state().manners.end_of_turn = Some(advisor);
    }

    /// The counters so far.
    pub fn counters(&mut self) -> Counters {
        self.dispatch();
        let state = self.state();
        Counters::read(&state.engine, state.observation.as_deref())
    }

    fn watch(&mut self, id: CallId, watch: Watch) {
        let state = self.state();
        if state.watches.len() <= id.index() {
            state.watches.resize_with(id.index() + 1, Watch::default);
        }
        // Dropping a waker may drop a task, and with it a request that takes the lock.
        if let Watch::Wake(old) = std::mem::replace(&mut state.watches[id.index()], watch) {
            state.due.push(Watch::Abandoned(Box::new(old)));
        }
    }

    #[inline]
    pub(super) fn read_mail(&mut self) {
        if self.shared.has_mail() {
            self.open_mail();
        }
    }

    #[cold]
    fn open_mail(&mut self) {
        let mail = self.shared.take_mail();
        let engine = self.engine();
        mail.into_iter().for_each(|event| engine.hear(event));
        engine.tick(Instant::now());
        self.dispatch();
    }

    /// Passes on the news of calls that have ended.
    #[inline(always)]
    pub(super) fn dispatch(&mut self) {
        while let Some(id) = self.engine().next_ended() {
            let state = self.state();
            let watched = !matches!(state.watches.get(id.index()), None | Some(Watch::Nothing));
            if watched || state.followers > 0 || state.observation.is_some() {
                self.announce(id);
            }
        }
    }

    #[inline(never)]
    fn announce(&mut self, id: CallId) {
        self.wake_followers();
        let state = self.state();
        if let Some(observation) = &mut state.observation {
            shielded("an observer", || observation.ended(id, &state.engine));
        }
        match state.watches.get_mut(id.index()).map(std::mem::take) {
            None | Some(Watch::Nothing) => {}
            Some(watch) => {
                if matches!(watch, Watch::Abandoned(_)) {
                    state.engine.take(id);
                }
                state.due.push(watch);
            }
        }
    }

    /// Has the threads that wait while another polls look again.
    #[inline]
    pub(super) fn wake_followers(&mut self) {
        let (shared, state) = (self.shared, self.state());
        if state.followers > 0 {
            // They need the lock, so the thread that polls must make way for them.
            shared.contenders.fetch_add(std::mem::take(&mut state.followers), Relaxed);
            state.round += 1;
            state.due.push(Watch::Followers);
        }
    }

    /// Runs `work` without the lock.
    pub(super) fn unlocked<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.unlock();
        let result = work();
        self.guard = Some(self.shared.lock());
        result
    }

    /// Wakers and buffers are users' code, which may itself want the lock.
    #[inline]
    fn unlock(&mut self) {
        self.dispatch();
        let state = self.state();
        if state.due.is_empty() {
            return self.guard = None;
        }
        self.unlock_and_wake();
    }

    #[inline(never)]
    fn unlock_and_wake(&mut self) {
        let due = std::mem::take(&mut self.state().due);
        self.guard = None;
        for watch in due {
            match watch {
                Watch::Wake(waker) => shielded("a waker", || waker.wake()),
                Watch::Followers => self.shared.news.notify_all(),
                watch => shielded("dropping a request's buffers", || drop(watch)),
            }
        }
    }

    /// A transport, a planner or a hook has panicked, and borrowed buffers are about to go away.
    #[cold]
    fn unwind(&mut self) {
        let shared = self.shared;
        let state = self.guard.get_or_insert_with(|| shared.lock());
        state.poller = Poller::Nobody;
        state.engine.abort_all(Error::Aborted("a panic unwound through a call".into()));
    }
}

impl State {
    /// Starts a call, and tells the observer when that was.
    #[inline(always)]
    pub(super) fn start(
        &mut self,
        start: impl FnOnce(&mut State) -> Result<CallId>,
    ) -> Result<CallId> {
        let began = self.observation.as_ref().map(|_| Instant::now());
        let id = start(self)?;
        if let (Some(observation), Some(began)) = (&mut self.observation, began) {
            observation.began(id, began);
        }
        Ok(id)
    }
}

/// Runs users' code on behalf of some other call. Were its panic to unwind through this thread's
/// call, that could free buffers which the engine still uses.
fn shielded(what: &str, work: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(work)).is_err() {
        crate::log::error!("{what} panicked");
    }
}

impl Drop for Access<'_> {
    #[inline]
    fn drop(&mut self) {
        if std::thread::panicking() && !self.was_panicking {
            self.unwind();
        }
        if self.guard.is_none() {
            return;
        }
        let (shared, polled, state) = (self.shared, self.polled, self.state());
        // This thread may have taken the frame that the sleeper waits for, or given it new work.
        if state.asleep {
            shared.bell.ring();
        }
        let unattended = state.poller == Poller::Nobody && state.engine.is_busy() && !state.closed;
        if !unattended {
            shared.background.note_attended();
        } else if let Err(error) = shared.background.note_unattended(polled) {
            state.engine.abort_all(error);
        }
        self.unlock();
    }
}
