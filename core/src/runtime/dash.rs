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

impl Access<'_> {
    /// Runs a collective to its end. `schedule` is told its number.
    ///
    /// # Safety
    ///
    /// As for [`Engine::start`].
    #[inline(always)]
    pub unsafe fn run(
        &mut self,
        launch: &Launch<'_>,
        schedule: impl FnOnce(&mut Cache, u32) -> &Arc<Schedule>,
    ) -> Result<()> {
        let (shared, state) = (self.shared, self.state());
        let call = state.engine.next_call(launch.context);
        let id = if state.may_dash() {
            let State { engine, cache, manners, .. } = state;
            let mut idle = Idle::default();
            // SAFETY: as the caller promises.
            let dashed = unsafe {
                engine.dash(launch, schedule(cache, call), pause(shared, manners, &mut idle))
            };
            let Some(id) = dashed? else { return Ok(()) };
            state.idle = idle;
            id
        } else {
            // SAFETY: likewise.
            self.start(|engine, cache| unsafe { engine.start(launch, schedule(cache, call)) })?
        };
        self.wait(id).map(drop)
    }

    /// Starts a collective, and gives `None` if it has ended already.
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
    ) -> Result<Option<CallId>> {
        let (mut passes, state) = (0..self.shared.pace.lingering, self.state());
        let call = state.engine.next_call(launch.context);
        if !state.may_dash() {
            // SAFETY: as the caller promises.
            return self
                .start(|engine, cache| unsafe {
                    engine.start(launch, pinned.unwrap_or_else(|| schedule(cache, call)))
                })
                .map(Some);
        }
        let schedule = pinned.unwrap_or_else(|| schedule(&mut state.cache, call));
        // SAFETY: likewise.
        unsafe { state.engine.dash(launch, schedule, |_, _| passes.next().is_some()) }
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
