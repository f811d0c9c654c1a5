//! Calls that run while their caller does something else.

mod berth;
mod flight;
mod persistent;
mod scope;

use std::borrow::Cow;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use rcoll_core::engine::CallId;

use self::flight::Flight;
pub use self::persistent::Persistent;

pub use self::scope::Scope;
use crate::call::Call;
use crate::raw::Operation;
use crate::{Communicator, Error};

/// A call that has started and owns its buffers `B`.
pub type Request<B> = Pending<'static, B>;

/// A call that has started. It gives its buffers `B` back when it has ended, also on an error.
///
/// Its place in the communicator's order was fixed when it started. It advances whether or not
/// anyone waits, and can be awaited on any executor. Awaiting `&mut request` is cancel-safe.
/// Dropping it lets the call finish in the background, since peers depend on it.
pub struct Pending<'a, B> {
    /// `None` once a poll has given the result.
    flight: Option<Flight<'a, B>>,
}

/// The error of a call, with the call's buffers. `?` turns it into a plain [`Error`].
pub struct Failed<B> {
    /// What went wrong.
    pub error: Error,
    /// The buffers. What an output holds is unspecified.
    pub buffers: B,
}

/// An operation from [`Communicator::start_raw`] that is still running.
#[must_use = "nothing else can wait for the operation"]
pub struct Running<'a>(&'a Communicator, CallId);

impl Running<'_> {
    /// The request for it, which keeps `call` until it has ended. Of `call`, only its buffers
    /// and its [`recording`](Call::recording) count: it has started, with the communicator's deadline.
    pub fn holding<B: Send + 'static, A: Send + 'static>(self, call: Call<B, A>) -> Request<B> {
        Pending { flight: Some(Flight::adopt(self.0.clone(), call, self.1)) }
    }
}

/// # Nonblocking calls
impl Communicator {
    /// Starts a call that owns its buffers. At most [`MAX_IN_FLIGHT`](crate::MAX_IN_FLIGHT) may be
    /// in flight in a group, and they may be completed in any order.
    ///
    /// ```
    /// use rcoll::{call, op::Sum};
    ///
    /// async fn total(world: &rcoll::Communicator, mine: Vec<f32>) -> rcoll::Result<Vec<f32>> {
    ///     Ok(world.start(call::allreduce_in_place(mine, Sum))?.await?)
    /// }
    /// ```
    #[inline(always)]
    pub fn start<B: Send + 'static, A: Send + 'static>(
        &self,
        call: Call<B, A>,
    ) -> Result<Request<B>, Failed<B>> {
        Ok(Pending { flight: Some(Flight::launch(self, |kept| Cow::Owned(kept.clone()), call)?) })
    }

    /// Starts an operation of the [`raw`](crate::raw) layer, and gives `None` if it has ended
    /// already. Many short ones do, and then need no request. A receive never does.
    ///
    /// ```
    /// # use rcoll::raw::{Element, Exchange};
    /// # let world = rcoll::init()?;
    /// let barrier = Exchange::new(rcoll::Collective::BARRIER, Element::BYTE);
    /// // SAFETY: a barrier has no buffers.
    /// if let Some(running) = unsafe { world.start_raw(barrier.into()) }? {
    ///     running.holding(rcoll::call::barrier()).wait()?;
    /// }
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// Its buffers and its kernel are not moved, freed or otherwise used until the request from
    /// [`Running::holding`] has seen it end, or has dropped the call that it holds.
    #[inline(always)]
    pub unsafe fn start_raw(&self, operation: Operation<'_>) -> Result<Option<Running<'_>>, Error> {
        // SAFETY: as the caller promises.
        let id = unsafe { self.begin((Ok(operation), None), None) }.map_err(|error| *error)?;
        Ok(id.map(|id| Running(self, id)))
    }
}

impl<'a, B> Pending<'a, B> {
    /// Whether the call has ended, well or not, so that [`wait`](Self::wait) returns at once.
    pub fn test(&mut self) -> bool {
        let ended = self.flight().test();
        self.settle_entry();
        ended
    }

    /// Blocks until the call has ended.
    #[inline(always)]
    pub fn wait(mut self) -> Result<B, Failed<B>> {
        self.flight().wait();
        self.land()
    }

    /// Withdraws a receive that has not found its message, which then ends with
    /// [`Error::Aborted`]. Returns `false`, and does nothing, for any other call.
    pub fn cancel(&mut self) -> bool {
        self.flight().withdraw()
    }

    #[inline]
    fn flight(&mut self) -> &mut Flight<'a, B> {
        self.flight.as_mut().expect("the request has given its result already")
    }

    /// Tells the scope once the call is no concern of its any more.
    #[inline]
    fn settle_entry(&mut self) {
        let course = self.flight().course();
        if course.id.is_none()
            && let Some((ledger, Some(entry))) = course.scope.take()
        {
            ledger.strike(entry);
        }
    }

    #[inline(always)]
    fn land(&mut self) -> Result<B, Failed<B>> {
        self.settle_entry();
        self.flight.take().expect("the request has given its result already").into_result()
    }
}

impl<B> Future for Pending<'_, B> {
    type Output = Result<B, Failed<B>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.flight().poll(context.waker()).map(|()| self.land())
    }
}

impl<B> Drop for Pending<'_, B> {
    #[inline]
    fn drop(&mut self) {
        if let Some(flight) = self.flight.take() {
            leave(flight);
        }
    }
}

/// Sees to a call whose request was dropped before it took the result.
fn leave<B>(mut flight: Flight<'_, B>) {
    match flight.course().scope {
        Some((ledger, entry)) => ledger.adopt(entry, flight),
        // SAFETY: outside a scope, a call that has not ended has `'static` buffers.
        None => unsafe { flight.abandon() },
    }
}

/// Waits for all `requests`, and gives their buffers in order, or the first error.
pub fn wait_all<'a, B>(
    requests: impl IntoIterator<Item = Pending<'a, B>>,
) -> Result<Vec<B>, Failed<Vec<B>>> {
    let (mut buffers, mut first_error) = (Vec::new(), None);
    // An iterator may start its calls as it goes, and the first may need the last.
    for request in Vec::from_iter(requests) {
        buffers.push(request.wait().unwrap_or_else(|failed| {
            first_error.get_or_insert(failed.error);
            failed.buffers
        }));
    }
    match first_error {
        None => Ok(buffers),
        Some(error) => Err(Failed { error, buffers }),
    }
}

/// What [`wait_any`] waits for: a `&mut` [`Pending`] or [`Persistent`] call.
pub struct Awaited<'r, 'a, B>(&'r mut Flight<'a, B>);

impl<'r, 'a, B> From<&'r mut Pending<'a, B>> for Awaited<'r, 'a, B> {
    fn from(request: &'r mut Pending<'a, B>) -> Self {
        Awaited(request.flight())
    }
}

/// Waits until one of `requests` has ended, and gives its position, or `None` if there are none.
/// A persistent call that is not running counts as ended.
///
/// ```
/// # let world = rcoll::init()?;
/// # let mut requests = vec![world.start(rcoll::call::barrier())?];
/// while let Some(ended) = rcoll::wait_any(&mut requests) {
///     let buffers = requests.swap_remove(ended).wait()?;
/// }
/// # Ok::<(), rcoll::Error>(())
/// ```
pub fn wait_any<'r, 'a: 'r, B: 'r>(
    requests: impl IntoIterator<Item = impl Into<Awaited<'r, 'a, B>>>,
) -> Option<usize> {
    Flight::wait_any(&mut Vec::from_iter(requests.into_iter().map(|request| request.into().0)))
}

impl<B> fmt::Debug for Pending<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}

impl<B> From<Failed<B>> for Error {
    fn from(failed: Failed<B>) -> Error {
        failed.error
    }
}

impl<B> fmt::Display for Failed<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<B> fmt::Debug for Failed<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<B> std::error::Error for Failed<B> {}
