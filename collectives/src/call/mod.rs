//! Calls as values, to be run in any form.
//!
//! Each function here describes one call and holds its buffers. The [`Communicator`] method of the
//! same name says what it does, and is its blocking form on slices. The other forms are:
//!
//! | Form | Buffers | Gives |
//! |---|---|---|
//! | [`Communicator::run`] | any | the buffers, when the call has ended |
//! | [`Communicator::start`] | owned | a [`Request`](crate::Request) to test, wait for or `.await` |
//! | [`Communicator::scope`] | borrowed | the same, within a closure |
//! | [`Communicator::plan`] | owned | a [`Persistent`](crate::Persistent) call, to start many times |
//!
//! ```
//! use rcoll::{call, op::Sum};
//!
//! # fn main() -> rcoll::Result<()> {
//! let world = rcoll::init()?;
//! let request = world.start(call::allreduce_in_place(vec![1.0; 1000], Sum))?;
//! // ... compute meanwhile ...
//! let totals: Vec<f64> = request.wait()?;
//!
//! let (mine, mut all) = ([world.rank()], vec![0; world.size()]);
//! world.scope(|scope| {
//!     scope.start(call::allgather(&mine, &mut all))?;
//!     // ... compute meanwhile ...
//!     Ok(())
//! })?;
//! # Ok(()) }
//! ```

mod collectives;
mod messages;

use std::time::Duration;

pub use self::collectives::*;
pub use self::messages::*;
#[cfg(doc)]
use crate::Communicator;
use crate::raw::Operation;
use crate::{Result, Status};

/// Says what a call does, given its buffers and its other arguments.
pub type Describe<B, A> = for<'a> fn(&'a mut B, &'a A) -> Result<Operation<'a>>;

/// A call that has not started, with its buffers `B` and other arguments `A`.
#[must_use = "a call does nothing until a communicator runs, starts or plans it"]
pub struct Call<B, A = ()> {
    pub(crate) buffers: B,
    arguments: A,
    describe: Describe<B, A>,
    pub(crate) record: fn(&mut B, Status),
    timeout: Option<Duration>,
}

impl<B, A> Call<B, A> {
    /// A call that `describe` spells out in the [`raw`](crate::raw) layer, each time that it starts.
    #[inline]
    pub fn new(buffers: B, arguments: A, describe: Describe<B, A>) -> Self {
        Call { buffers, arguments, describe, record: |_, _| (), timeout: None }
    }

    /// Has `record` look at the buffers when the call has ended well, with what a receive found.
    #[inline]
    pub fn recording(self, record: fn(&mut B, Status)) -> Self {
        Call { record, ..self }
    }

    /// Gives the call a deadline, counted from its start, in place of the communicator's.
    #[inline]
    pub fn timeout(self, timeout: Duration) -> Self {
        Call { timeout: Some(timeout), ..self }
    }

    #[inline(always)]
    pub(crate) fn describe(&mut self) -> Described<'_> {
        self.describer()(self)
    }

    /// What describes this call, wherever it has been moved to.
    #[inline(always)]
    pub(crate) fn describer(&self) -> impl FnOnce(&mut Self) -> Described<'_> + use<B, A> {
        let (describe, timeout) = (self.describe, self.timeout);
        #[inline(always)]
        move |call| (describe(&mut call.buffers, &call.arguments), timeout)
    }
}

/// What a call does, and its own deadline.
pub(crate) type Described<'a> = (Result<Operation<'a>>, Option<Duration>);
