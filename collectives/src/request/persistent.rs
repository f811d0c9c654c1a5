//! Calls that are described once and started many times.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::Awaited;
use super::flight::Flight;
use crate::call::Call;
use crate::communicator::Pinned;
use crate::{Communicator, Error, Result};

/// A call that can be started again and again on the buffers `B` that it owns. See
/// [`Communicator::plan`].
///
/// Once started, it is waited for with [`wait`](Self::wait) or by awaiting `&mut` it.
pub struct Persistent<B> {
    /// `None` only while it is being dropped.
    flight: Option<Flight<'static, B>>,
    pinned: Option<Pinned>,
    /// From its start until its caller has been told of its end.
    active: bool,
}

impl Communicator {
    /// Checks a call and plans it, without starting it. Nothing is sent: it is the starts
    /// that must be in the same order on every rank.
    ///
    /// ```
    /// # use rcoll::{call, op::Sum};
    /// # let world = rcoll::init()?;
    /// let mut sum = world.plan(call::allreduce_in_place(vec![0.0; 8], Sum))?;
    /// for step in 0..100 {
    ///     sum.buffers().fill(step as f64);
    ///     sum.start()?;
    ///     // ... compute meanwhile ...
    ///     let totals = sum.wait()?;
    /// }
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    pub fn plan<B: Send + 'static, A: Send + 'static>(
        &self,
        call: Call<B, A>,
    ) -> Result<Persistent<B>> {
        let mut flight = Flight::new(self.clone(), call);
        let pinned = self.pin(flight.call().describe().0)?;
        Ok(Persistent { flight: Some(flight), pinned, active: false })
    }
}

impl<B> Persistent<B> {
    /// Starts the call. It must not be running.
    pub fn start(&mut self) -> Result<()> {
        let flight = self.flight.as_mut().expect("it is not being dropped");
        if self.active {
            return Err(Error::Argument(
                "the persistent call was started again before it was waited for".into(),
            ));
        }
        flight.begin(self.pinned.as_ref()).map_err(|error| *error)?;
        self.active = true;
        Ok(())
    }

    /// Whether the call is not running.
    pub fn test(&mut self) -> bool {
        self.active = !self.flight().test();
        !self.active
    }

    /// Blocks until the call has ended, and lends its buffers.
    pub fn wait(&mut self) -> Result<&mut B> {
        self.flight().wait();
        self.active = false;
        self.flight().result().map(|()| self.buffers())
    }

    /// Starts the call and waits for it.
    pub fn run(&mut self) -> Result<&mut B> {
        self.start()?;
        self.wait()
    }

    /// As [`Pending::cancel`](crate::Pending::cancel).
    pub fn cancel(&mut self) -> bool {
        self.flight().withdraw()
    }

    /// The buffers, to fill or read between runs. If the call is running, this waits for it.
    pub fn buffers(&mut self) -> &mut B {
        self.active = false;
        self.flight().call().buffers()
    }

    /// Gives the buffers back. If the call is running, this waits for it.
    pub fn into_buffers(mut self) -> B {
        self.flight.take().expect("it is not being dropped").into_buffers()
    }

    fn flight(&mut self) -> &mut Flight<'static, B> {
        self.flight.as_mut().expect("it is not being dropped")
    }
}

impl<'r, B> From<&'r mut Persistent<B>> for Awaited<'r, 'static, B> {
    fn from(call: &'r mut Persistent<B>) -> Self {
        Awaited(call.flight())
    }
}

impl<B> Future for Persistent<B> {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.flight().poll(context.waker()).map(|()| self.wait().map(drop))
    }
}

impl<B> Drop for Persistent<B> {
    fn drop(&mut self) {
        if let Some(flight) = self.flight.take() {
            // SAFETY: `plan` takes only `'static` calls.
            unsafe { flight.abandon() }
        }
    }
}
