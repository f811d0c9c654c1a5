//! Nonblocking calls on borrowed buffers.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rcoll_core::engine::CallId;
use smallvec::SmallVec;

use super::Pending;
use super::flight::Flight;
use crate::call::Call;
use crate::{Communicator, Error, Result};

/// Starts calls whose buffers are borrowed for `'env`. See [`Communicator::scope`].
pub struct Scope<'env> {
    communicator: &'env Communicator,
    ledger: Ledger,
    /// Invariant, or a shorter borrow could pass for `'env`.
    env: PhantomData<fn(&'env ()) -> &'env ()>,
}

/// The calls of a scope whose result nobody has taken. It does not rely on requests being dropped.
#[derive(Default)]
pub(super) struct Ledger {
    entries: Mutex<Entries>,
    /// Whether any request was dropped with its result, even one that ended too soon to get an entry.
    neglected: AtomicBool,
}

type Entries = SmallVec<[Option<Entry>; 4]>;

struct Entry {
    id: CallId,
    /// The call's buffers and arguments, once its request has been dropped.
    keepsake: Option<Box<dyn Send>>,
}

impl Communicator {
    /// Runs `body`, which may start calls on borrowed buffers, and then waits for all of them.
    ///
    /// It gives the error of `body`, or else of the first call whose result nobody took. If `body`
    /// fails or panics while calls are running, or has dropped a request, the communicator fails, so
    /// that the calls end.
    ///
    /// ```
    /// # use rcoll::call;
    /// # let world = rcoll::init()?;
    /// let (right, left) = ((world.rank() + 1) % world.size(), (world.rank() + world.size() - 1) % world.size());
    /// let (edge, mut halo) = ([1.0; 64], [0.0; 64]);
    /// world.scope(|scope| {
    ///     scope.start(call::send(&edge, right, 0))?;
    ///     scope.start(call::receive(&mut halo, left, 0))?;
    ///     Ok(())
    /// })?;
    /// assert_eq!(halo, edge);
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    pub fn scope<'env, T>(&'env self, body: impl FnOnce(&Scope<'env>) -> Result<T>) -> Result<T> {
        let mut scope = Scope { communicator: self, ledger: Ledger::default(), env: PhantomData };
        let outcome = catch_unwind(AssertUnwindSafe(|| body(&scope)));
        // The last entry is never one that has been struck.
        let Ledger { entries, neglected } = &mut scope.ledger;
        let entries = entries.get_mut().unwrap_or_else(PoisonError::into_inner);
        let drained = match &outcome {
            _ if entries.is_empty() && !*neglected.get_mut() => Ok(()),
            Ok(outcome) => self.drain(take(entries), outcome.as_ref().err().cloned()),
            Err(_) => self.drain(take(entries), Some(Error::Aborted("a scope panicked".into()))),
        };
        outcome
            .unwrap_or_else(|panic| resume_unwind(panic))
            .and_then(|value| drained.map(|()| value))
    }

    /// Waits for the calls that a scope has left. After a `failure`, they may never end otherwise.
    fn drain(&self, entries: Entries, failure: Option<Error>) -> Result<()> {
        if let Some(error) = failure {
            self.fail(error);
        }
        // Should a wait unwind, this ends all calls, and `entries` is dropped only after it.
        let mut access = self.access()?;
        let results = entries.iter().flatten().map(|entry| access.wait(entry.id).map(drop));
        results.fold(Ok(()), Result::and).inspect_err(|error| self.blame(error))
    }
}

impl<'env> Scope<'env> {
    /// Starts a call. Wait for the request to use its buffers within the scope, or just drop it.
    #[inline(always)]
    pub fn start<B: Send + 'env, A: Send + 'env>(
        &self,
        call: Call<B, A>,
    ) -> Result<Pending<'_, B>> {
        let mut flight = Flight::launch(self.communicator, Cow::Borrowed, call)?;
        let course = flight.course();
        course.scope = Some((&self.ledger, course.id.map(|id| self.ledger.enter(id))));
        Ok(Pending { flight: Some(flight) })
    }
}

impl Ledger {
    #[inline]
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn enter(&self, id: CallId) -> usize {
        let mut entries = self.entries();
        entries.push(Some(Entry { id, keepsake: None }));
        entries.len() - 1
    }

    /// The request has taken the call's result.
    #[inline]
    pub(super) fn strike(&self, entry: usize) {
        let mut entries = self.entries();
        entries[entry] = None;
        while matches!(entries.last(), Some(None)) {
            entries.pop();
        }
    }

    /// The request was dropped before it took the call's result.
    pub(super) fn adopt<B>(&self, entry: Option<usize>, flight: Flight<'_, B>) {
        self.neglected.store(true, Relaxed);
        if let Some(entry) = entry
            && let Some(entry) = &mut self.entries()[entry]
        {
            // SAFETY: the buffers outlive the scope, and `drain` drops them after the call has ended.
            entry.keepsake = Some(unsafe { flight.into_keepsake() });
        }
    }
}
