//! A call on the heap, where its buffers stay put while the engine points into them.

use std::borrow::Cow;
use std::ptr::NonNull;
use std::task::{Poll, Waker};
use std::time::Duration;

use rcoll_core::engine::{CallId, Engine};
use rcoll_core::runtime::Access;

use super::Failed;
use crate::call::{Call, Held};
use crate::communicator::Pinned;
use crate::{Communicator, Error, Result, Status};

/// Polls without progress in which a task asks to be polled again at once. Going through the
/// background thread costs two wake-ups, which is more than a short call takes.
const EAGER_POLLS: u32 = 200;
/// With more calls running than this, the background thread's work is shared by enough of them.
const EAGER_CALLS: usize = 16;
/// How long a wait on several groups pauses between rounds.
const ROUND: Duration = Duration::from_micros(50);

/// Like a `Box`, but moving it does not claim that nothing else points inside.
pub(super) struct Anchored<'a, B>(NonNull<dyn Held<B> + Send + 'a>);

// SAFETY: it owns what it points to, which is `Send`.
unsafe impl<B> Send for Anchored<'_, B> {}
// SAFETY: a shared reference gives no access.
unsafe impl<B> Sync for Anchored<'_, B> {}

impl<B> Drop for Anchored<'_, B> {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and whoever drops it has seen the call end.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// A call that is running, or else has a result. It must not be dropped while it is running.
pub(super) struct Flight<'a, B> {
    communicator: Cow<'a, Communicator>,
    call: Anchored<'a, B>,
    id: Option<CallId>,
    error: Option<Box<Error>>,
    idle_polls: u32,
}

impl<'a, B> Flight<'a, B> {
    /// A call that has not started.
    #[inline(always)]
    pub fn new<A: Send + 'a>(communicator: Cow<'a, Communicator>, call: Call<B, A>) -> Self
    where
        B: Send + 'a,
    {
        let call: Box<dyn Held<B> + Send + 'a> = Box::new(call);
        let call = Anchored(NonNull::from(Box::leak(call)));
        Flight { communicator, call, id: None, error: None, idle_polls: 0 }
    }

    /// A call that has started. Its type is still known here, so that most checks fold to nothing.
    #[inline(always)]
    pub fn launch<A: Send + 'a>(
        communicator: Cow<'a, Communicator>,
        call: Call<B, A>,
    ) -> Result<Self, Failed<B>>
    where
        B: Send + 'a,
    {
        let mut flight = Flight::new(communicator, call);
        // SAFETY: the call has this type, and is neither used nor freed while `id` is set.
        match unsafe {
            flight.communicator.begin(flight.call.0.cast::<Call<B, A>>().as_mut().describe(), None)
        } {
            Ok(id) => {
                flight.set_off(id);
                Ok(flight)
            }
            Err(error) => Err(Failed { error: *error, buffers: flight.into_buffers() }),
        }
    }

    /// Starts the call, once its last run has ended.
    #[inline]
    pub fn begin(&mut self, pinned: Option<&Pinned>) -> Result<(), Box<Error>> {
        self.wait();
        // SAFETY: the call is not running. From now on it is neither used nor freed while `id` is set.
        let begun = unsafe { self.communicator.begin(self.call.0.as_mut().describe(), pinned) };
        (self.error, self.idle_polls) = (begun.as_ref().err().cloned(), 0);
        begun.map(|id| self.set_off(id))
    }

    /// Notes that the call has started. Without an `id`, it has also ended.
    #[inline(always)]
    fn set_off(&mut self, id: Option<CallId>) {
        self.id = id;
        if id.is_none() {
            self.call().record(Status::default());
        }
    }

    pub fn id(&self) -> Option<CallId> {
        self.id
    }

    /// The call, once it has ended.
    pub fn call(&mut self) -> &mut (dyn Held<B> + Send + 'a) {
        self.wait();
        // SAFETY: the engine has let go of it.
        unsafe { self.call.0.as_mut() }
    }

    pub fn result(&self) -> Result<()> {
        self.error.as_deref().cloned().map_or(Ok(()), Err)
    }

    #[inline(always)]
    pub fn wait(&mut self) {
        self.check(|access, id| Some(access.wait(id)));
    }

    pub fn test(&mut self) -> bool {
        self.check(|access, id| {
            if !access.engine().has_ended(id) && !access.advance() {
                access.make_way();
            }
            access.take(id)
        })
    }

    pub fn poll(&mut self, waker: &Waker) -> Poll<()> {
        let (mut idle_polls, mut eager) = (self.idle_polls, false);
        let ended = self.check(|access, id| {
            if !access.engine().has_ended(id)
                && access.engine().running() <= EAGER_CALLS
                && idle_polls < EAGER_POLLS
            {
                idle_polls = if access.advance() { 0 } else { idle_polls + 1 };
                if idle_polls > 0 {
                    access.make_way();
                }
                eager = true;
                return access.take(id);
            }
            match access.poll(id, waker) {
                Poll::Ready(result) => Some(result),
                Poll::Pending => None,
            }
        });
        self.idle_polls = idle_polls;
        if eager && !ended {
            waker.wake_by_ref();
        }
        if ended { Poll::Ready(()) } else { Poll::Pending }
    }

    pub fn withdraw(&mut self) -> bool {
        self.id.is_some_and(|id| {
            self.communicator.access().is_ok_and(|mut access| access.engine().withdraw(id))
        })
    }

    /// The position of a flight that has ended.
    pub fn wait_any(flights: &mut [&mut Self]) -> Option<usize> {
        let communicator = flights.first()?.communicator.clone();
        if flights.iter().all(|flight| flight.communicator.shares_group_with(&communicator)) {
            let Ok(mut access) = communicator.access() else { return Some(0) };
            let ended = |engine: &Engine| {
                flights.iter().position(|flight| flight.id.is_none_or(|id| engine.has_ended(id)))
            };
            access.wait_until(|engine| ended(engine).is_some());
            return ended(access.engine());
        }
        // Only looks. Taking a result is up to the request, which has its scope to tell.
        let has_ended = |flight: &&mut Self| match (flight.id, flight.communicator.access()) {
            (Some(id), Ok(mut access)) => {
                access.advance();
                access.engine().has_ended(id)
            }
            _ => true,
        };
        loop {
            if let Some(position) = flights.iter().position(has_ended) {
                return Some(position);
            }
            std::thread::sleep(ROUND);
        }
    }

    #[inline]
    pub fn into_result(mut self) -> Result<B, Failed<B>> {
        self.wait();
        match self.error.take() {
            None => Ok(self.into_buffers()),
            Some(error) => Err(Failed { error: *error, buffers: self.into_buffers() }),
        }
    }

    #[inline]
    pub fn into_buffers(mut self) -> B {
        self.wait();
        let call = std::mem::ManuallyDrop::new(self.call);
        // SAFETY: it came from a box, the call has ended, and `call` is not dropped.
        unsafe { Box::from_raw(call.0.as_ptr()) }.into_buffers()
    }

    /// The buffers, for someone else to keep until the call has ended.
    ///
    /// # Safety
    ///
    /// They are dropped within `'a`, and not before the call has ended.
    pub unsafe fn into_keepsake(self) -> Box<dyn Send> {
        // SAFETY: only the lifetime changes, and the caller answers for that.
        unsafe { std::mem::transmute::<Box<dyn Send + '_>, Box<dyn Send>>(Box::new(self.call)) }
    }

    /// Leaves the call to end by itself.
    ///
    /// # Safety
    ///
    /// If it is running, its buffers and arguments are `'static`.
    pub unsafe fn abandon(self) {
        let (Some(id), communicator) = (self.id, self.communicator.clone()) else { return };
        // In a forked child nothing runs, so the buffers can simply go.
        if let Ok(mut access) = communicator.access() {
            // SAFETY: the runtime keeps them until the call has ended, and they last for ever.
            access.abandon(id, unsafe { self.into_keepsake() });
        }
    }

    /// Has `look` try for the result, if the call is running. Returns whether it has ended.
    #[inline(always)]
    fn check(
        &mut self,
        look: impl FnOnce(&mut Access<'_>, CallId) -> Option<Result<Status>>,
    ) -> bool {
        let Some(id) = self.id else { return true };
        let result = match self.communicator.access() {
            Ok(mut access) => look(&mut access, id)
                .map(|result| result.map_err(|error| self.communicator.blamed(error))),
            Err(error) => Some(Err(error.into())),
        };
        let Some(result) = result else { return false };
        self.id = None;
        match result {
            // SAFETY: the call has ended, so the engine has let go of it.
            Ok(status) => unsafe { self.call.0.as_mut() }.record(status),
            Err(error) => self.error = Some(error),
        }
        true
    }
}
