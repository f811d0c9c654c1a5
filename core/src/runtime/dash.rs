//! Calls that try the engine's dash first.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::pace::{Idle, Manners};
use super::{Access, Shared, State};
use crate::Result;
use crate::element::Element;
use crate::engine::{CallId, Context, Engine, Launch, Letter, Selector, Status};
use crate::schedule::{Cache, Schedule};
use crate::transport::Pause;

/// What the caller of a collective does next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// It waits for the end.
    Waits,
    /// It goes on with something else.
    Leaves,
}

impl Access<'_> {
    /// Starts a collective, and gives `None` if it has ended already. Unless there is a `pinned`
    /// schedule, `schedule` is told the call's number.
    ///
    /// # Safety
    ///
    /// As for [`Engine::start`].
    #[inline(always)]
    pub unsafe fn begin(
        &mut self,
        launch: &Launch<'_>,
        schedule: impl FnOnce(&mut Cache, u32) -> &Arc<Schedule>,
        pinned: Option<&Arc<Schedule>>,
        caller: Caller,
    ) -> Result<Option<CallId>> {
        let (shared, state) = (self.shared, self.state());
        let call = state.engine.next_call(launch.context);
        if !state.may_dash() {
            // SAFETY: as the caller promises.
            let started = state.start(|state| unsafe {
                state
                    .engine
                    .start(launch, pinned.unwrap_or_else(|| schedule(&mut state.cache, call)))
            });
            return started.map(Some);
        }
        let State { engine, cache, manners, .. } = state;
        let schedule = match pinned {
            Some(pinned) => pinned,
            None => schedule(cache, call),
        };
        if caller == Caller::Leaves {
            let mut passes = 0..shared.pace.lingering;
            // SAFETY: likewise.
            return unsafe { engine.dash(launch, schedule, |_, _| passes.next().is_some()) };
        }
        let mut idle = Idle::default();
        // SAFETY: likewise.
        let id = unsafe { engine.dash(launch, schedule, pause(shared, manners, &mut idle)) }?;
        if id.is_some() {
            state.idle = idle;
        }
        Ok(id)
    }

    /// Sends a letter, unless that takes a call of its own.
    ///
    /// # Safety
    ///
    /// The payload is valid.
    #[inline(always)]
    pub unsafe fn send_at_once(&mut self, context: Context, letter: &Letter) -> bool {
        // SAFETY: as the caller promises.
        self.state().may_dash() && unsafe { self.engine().dash_send(context, letter) }
    }

    /// Receives a letter, unless that takes a call of its own, which must then follow.
    ///
    /// # Safety
    ///
    /// The buffer is valid, and nothing else uses it.
    #[inline(always)]
    pub unsafe fn receive_soon(
        &mut self,
        context: Context,
        selector: Selector,
        into: (*mut [u8], Element),
    ) -> Option<Status> {
        let (shared, state) = (self.shared, self.state());
        if !state.may_dash() {
            return None;
        }
        let mut idle = Idle::default();
        let pause = pause(shared, &mut state.manners, &mut idle);
        // SAFETY: as the caller promises.
        let found = unsafe { state.engine.dash_receive(context, selector, into, pause) };
        if found.is_none() {
            state.idle = idle;
        }
        found
    }
}

impl State {
    /// Observers must hear of every call, a user-level thread must not spin, and wakers must not wait.
    #[inline(always)]
    fn may_dash(&self) -> bool {
        self.observation.is_none() && self.yield_hook.is_none() && self.due.is_empty()
    }
}

/// Spins and yields as any waiter does, and gives up when it is time to sleep, or when another
/// thread or the control plane needs the engine.
#[inline(always)]
fn pause(
    shared: &Shared,
    manners: &mut Manners,
    idle: &mut Idle,
) -> impl FnMut(&mut Engine, bool) -> bool {
    move |engine, moved| {
        if moved {
            *idle = Idle::default();
        }
        match shared.pace.next(idle, engine, false) {
            Pause::Spin => {}
            Pause::Yield if manners.give_way() => {}
            Pause::Yield | Pause::Sleep => idle.tire(),
        }
        !idle.is_tired() && !shared.has_mail() && shared.contenders.load(Relaxed) == 0
    }
}
