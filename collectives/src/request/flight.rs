//! What requests of all kinds do with their call: start it, wait for it, or leave it.

use std::borrow::Cow;
use std::task::{Poll, Waker};
use std::time::Duration;

use rcoll_core::engine::{CallId, Engine};
use rcoll_core::runtime::Access;

use super::Failed;
use super::berth::{Berth, Course, Held};
use crate::call::Call;
use crate::communicator::Pinned;
use crate::{Communicator, Error, Result, Status};

/// Polls without progress in which a task asks to be polled again at once. Going through the
/// background thread costs two wake-ups, which is more than a short call takes.
const EAGER_POLLS: u32 = 200;
/// With more calls running than this, the background thread's work is shared by enough of them.
const EAGER_CALLS: usize = 16;
/// How long a wait on several groups pauses between rounds.
const ROUND: Duration = Duration::from_micros(50);

/// A call that is running, or else has a result. It must not be dropped while it is running.
pub(super) struct Flight<'a, B>(Berth<'a, B>);

impl Course<'_> {
    /// The call and its communicator, if it is running.
    #[inline]
    fn running(&self) -> Option<(CallId, &Communicator)> {
        self.id.zip(self.communicator.as_deref())
    }
}

impl<'a, B> Flight<'a, B> {
    /// A call that has not started.
    pub fn new<A: Send + 'a>(communicator: Communicator, call: Call<B, A>) -> Self
    where
        B: Send + 'a,
    {
        Flight(Berth::new(call, |course, _| course.communicator = Some(Cow::Owned(communicator))))
    }

    /// A call that has started. Unless it has also ended, it needs to `keep` its communicator.
    #[inline(always)]
    pub fn launch<'c, A: Send + 'a>(
        communicator: &'c Communicator,
        keep: impl FnOnce(&'c Communicator) -> Cow<'a, Communicator>,
        call: Call<B, A>,
    ) -> Result<Self, Failed<B>>
    where
        B: Send + 'a,
    {
        // Read first, while the compiler still knows them, so that most checks fold to nothing.
        let (describe, record) = (call.describer(), call.record);
        let mut berth = Berth::new(
            call,
            #[inline(always)]
            // SAFETY: the call is neither used nor freed while `id` is set.
            |course, call| match unsafe { communicator.begin(describe(call), None) } {
                Ok(None) => record(&mut call.buffers, Status::default()),
                Ok(id) => (course.communicator, course.id) = (Some(keep(communicator)), id),
                Err(error) => course.error = Some(error),
            },
        );
        match berth.course_mut().error.take() {
            None => Ok(Flight(berth)),
            Some(error) => Err(Failed { error: *error, buffers: berth.into_buffers() }),
        }
    }

    /// A call that is running as `id` already.
    pub fn adopt<A: Send + 'a>(communicator: Communicator, call: Call<B, A>, id: CallId) -> Self
    where
        B: Send + 'a,
    {
        let mut flight = Flight::new(communicator, call);
        flight.course().id = Some(id);
        flight
    }

    /// Starts a call that came from [`Flight::new`], once its last run has ended.
    #[inline]
    pub fn begin(&mut self, pinned: Option<&Pinned>) -> Result<(), Box<Error>> {
        self.wait();
        let (described, course) = self.0.describe();
        let communicator = course.communicator.as_ref().expect("it may start again");
        // SAFETY: the call is neither used nor freed while `id` is set.
        let begun = unsafe { communicator.begin(described, pinned) };
        (course.error, course.idle_polls) = (begun.as_ref().err().cloned(), 0);
        course.id = begun?;
        if course.id.is_none() {
            self.0.call().record(Status::default());
        }
        Ok(())
    }

    #[inline]
    pub fn course(&mut self) -> &mut Course<'a> {
        self.0.course_mut()
    }

    /// The call, once it has ended.
    #[inline]
    pub fn call(&mut self) -> &mut (dyn Held<B> + Send + 'a) {
        self.wait();
        self.0.call()
    }

    pub fn result(&self) -> Result<()> {
        self.0.course().error.as_deref().cloned().map_or(Ok(()), Err)
    }

    #[inline(always)]
    pub fn wait(&mut self) {
        if self.course().id.is_some() {
            self.block();
        }
    }

    #[inline(never)]
    fn block(&mut self) {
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
        let (mut idle_polls, mut eager) = (self.course().idle_polls, false);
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
        self.course().idle_polls = idle_polls;
        if eager && !ended {
            waker.wake_by_ref();
        }
        if ended { Poll::Ready(()) } else { Poll::Pending }
    }

    pub fn withdraw(&mut self) -> bool {
        self.course().running().is_some_and(|(id, communicator)| {
            communicator.access().is_ok_and(|mut access| access.engine().withdraw(id))
        })
    }

    /// The position of the first flight that has ended.
    pub fn wait_any(flights: &mut [&mut Self]) -> Option<usize> {
        // Only looks. Taking a result is up to the request, which has its scope to tell.
        let has_ended = |&(id, communicator): &(CallId, &Communicator)| {
            communicator.access().map_or(true, |mut access| {
                access.advance();
                access.engine().has_ended(id)
            })
        };
        let running =
            Vec::from_iter(flights.iter().map_while(|flight| flight.0.course().running()));
        if running.len() < flights.len() {
            // One that keeps ending at once must not hide those before it.
            return running.iter().position(has_ended).or(Some(running.len()));
        }
        let (_, first) = running.first()?;
        if running.iter().all(|(_, communicator)| communicator.shares_group_with(first)) {
            let Ok(mut access) = first.access() else { return Some(0) };
            let ended = |engine: &Engine| running.iter().position(|&(id, _)| engine.has_ended(id));
            access.wait_until(|engine| ended(engine).is_some());
            return ended(access.engine());
        }
        loop {
            if let Some(position) = running.iter().position(has_ended) {
                return Some(position);
            }
            std::thread::sleep(ROUND);
        }
    }

    #[inline(always)]
    pub fn into_result(mut self) -> Result<B, Failed<B>> {
        self.wait();
        match self.course().error.take() {
            None => Ok(self.0.into_buffers()),
            Some(error) => Err(Failed { error: *error, buffers: self.0.into_buffers() }),
        }
    }

    #[inline]
    pub fn into_buffers(mut self) -> B {
        self.wait();
        self.0.into_buffers()
    }

    /// The buffers, for someone else to keep until the call has ended.
    ///
    /// # Safety
    ///
    /// They are dropped within `'a`, and not before the call has ended.
    pub unsafe fn into_keepsake(self) -> Box<dyn Send> {
        // SAFETY: only the lifetime changes, and the caller answers for that.
        unsafe { std::mem::transmute::<Box<dyn Send + '_>, Box<dyn Send>>(Box::new(self.0)) }
    }

    /// Leaves the call to end by itself.
    ///
    /// # Safety
    ///
    /// If it is running, its buffers and arguments are `'static`.
    pub unsafe fn abandon(mut self) {
        // The runtime must not hold a communicator, which would keep it from ever closing.
        let course = self.course();
        let (Some(id), Some(communicator)) = (course.id, course.communicator.take()) else {
            return;
        };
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
        let Some((id, communicator)) = self.course().running() else { return true };
        let result = match communicator.access() {
            Ok(mut access) => look(&mut access, id)
                .map(|result| result.map_err(|error| communicator.blamed(error))),
            Err(error) => Some(Err(error.into())),
        };
        let Some(result) = result else { return false };
        self.course().id = None;
        match result {
            Ok(status) => self.0.call().record(status),
            Err(error) => self.course().error = Some(error),
        }
        true
    }
}
