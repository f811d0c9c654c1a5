//! Waiting: one thread polls for all, and spins, yields, then sleeps.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::pace::Idle;
use super::{Access, Hook, Poller, State};
use crate::engine::Engine;
use crate::transport::Pause;

/// Passes between two looks at the clock while things keep moving.
const PASSES_PER_TICK: u32 = 256;

impl Access<'_> {
    /// Blocks until `done`, which must be true at the latest when no call is running.
    #[inline]
    pub fn wait_until(&mut self, done: impl Fn(&Engine) -> bool) {
        self.polled = true;
        while !done(self.engine()) {
            let state = self.state();
            if let Some(hook) = &state.yield_hook {
                let hook = hook.clone();
                return self.cooperate(&hook, &done);
            }
            if state.poller == Poller::Caller {
                self.follow();
                continue;
            }
            // The background thread sees that it has been relieved.
            state.poller = Poller::Caller;
            // Wakers and dropped buffers may themselves wait, so they run while this thread is not
            // the one that polls.
            self.poll_until(Poller::Caller, |state| done(&state.engine) || !state.due.is_empty());
            self.state().poller = Poller::Nobody;
            self.wake_followers();
            if !self.state().due.is_empty() {
                self.unlocked(|| ());
            }
        }
    }

    /// Polls until `done`.
    #[inline]
    pub(super) fn poll_until(&mut self, role: Poller, done: impl Fn(&State) -> bool) {
        let (mut idle, mut passes) = (std::mem::take(&mut self.state().idle), 0u32);
        while !done(self.state()) {
            let moved = self.engine().progress();
            if done(self.state()) {
                return;
            }
            if moved {
                (idle, passes) = (Idle::default(), passes.wrapping_add(1));
                if passes.is_multiple_of(PASSES_PER_TICK) {
                    self.engine().tick(Instant::now());
                }
            } else {
                self.pause(role, &mut idle);
            }
            self.read_mail();
            self.dispatch();
            let due = !self.state().due.is_empty();
            if (due || self.shared.contenders.load(Relaxed) > 0) && !done(self.state()) {
                self.let_others_in();
            }
        }
    }

    #[inline(always)]
    fn pause(&mut self, role: Poller, idle: &mut Idle) {
        let (pace, state) = (&self.shared.pace, self.state());
        let began = state.observation.as_ref().map(|_| Instant::now());
        match pace.next(idle, &mut state.engine, role == Poller::Background) {
            Pause::Spin => {}
            // The lock stays held: a thread that wants it says so, and is let in next.
            Pause::Yield if state.manners.give_way() => {}
            Pause::Yield | Pause::Sleep => self.sleep(Duration::MAX),
        }
        let state = self.state();
        if let (Some(observation), Some(began)) = (&mut state.observation, began) {
            observation.waited(state.engine.awaited(), began.elapsed());
        }
    }

    /// Sleeps for at most `limit`, unless a last look around finds something to do.
    pub(super) fn sleep(&mut self, limit: Duration) {
        let (bell, state) = (&self.shared.bell, self.state());
        if state.asleep {
            // The thread that polled before has not woken up yet.
            bell.ring();
            return self.unlocked(std::thread::yield_now);
        }
        let work = |engine: &Engine| (engine.running(), engine.is_busy());
        let (now, before) = (Instant::now(), work(&state.engine));
        state.engine.transport().arm();
        let moved = state.engine.sweep();
        let next_tick = state.engine.tick(now);
        if !moved && work(&state.engine) == before {
            state.asleep = true;
            self.unlocked(|| bell.sleep(limit.min(next_tick.saturating_duration_since(now))));
        }
        let state = self.state();
        (state.asleep, state.manners.resumed) = (false, None);
        state.engine.transport().disarm();
    }

    #[cold]
    fn let_others_in(&mut self) {
        let shared = self.shared;
        self.unlocked(|| {
            // The lock is not fair, so taking it straight back could starve them.
            while shared.contenders.load(Relaxed) > 0 {
                std::thread::yield_now();
            }
        });
    }

    /// Waits for news from the thread that polls.
    #[cold]
    fn follow(&mut self) {
        self.dispatch();
        if !self.state().due.is_empty() {
            // Waiting releases the lock, but wakes nobody.
            return self.unlocked(|| ());
        }
        let Some(mut state) = self.guard.take() else { return };
        if state.asleep {
            self.shared.bell.ring();
        }
        let round = state.round;
        state.followers += 1;
        state = self
            .shared
            .news
            .wait_while(state, |state| state.round == round)
            .unwrap_or_else(PoisonError::into_inner);
        self.shared.contenders.fetch_sub(1, Relaxed);
        self.guard = Some(state);
    }

    /// Waits as a user-level thread, which must never block the others on its OS thread.
    #[cold]
    fn cooperate(&mut self, hook: &Hook, done: &dyn Fn(&Engine) -> bool) {
        let mut idle = 0u32;
        while !done(self.engine()) {
            if self.advance() {
                continue;
            }
            idle = idle.wrapping_add(1);
            if idle.is_multiple_of(16) {
                self.engine().sweep();
            }
            if self.state().asleep {
                self.shared.bell.ring();
            }
            self.unlocked(&**hook);
            self.make_way();
            self.read_mail();
        }
    }
}
