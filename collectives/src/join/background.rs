//! Joining without blocking an executor.

use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::{fmt, thread};

use rcoll_core::{Error, Result};
use rcoll_transports::sys;

use crate::Communicator;

/// A join that is under way on a thread of its own. Any executor can await it.
///
/// Dropping it withdraws this rank. If the group has formed by then, the rank leaves it.
#[must_use = "dropping this cancels the join"]
pub struct Joining {
    shared: Arc<Mutex<Shared>>,
    cancelled: Arc<AtomicBool>,
}

#[derive(Default)]
struct Shared {
    outcome: Option<thread::Result<Result<Communicator>>>,
    waker: Option<Waker>,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Joining {
    /// `join` is given the flag that tells it to stop waiting.
    pub(super) fn spawn(
        join: impl FnOnce(Arc<AtomicBool>) -> Result<Communicator> + Send + 'static,
    ) -> Joining {
        let joining = Joining { shared: Arc::default(), cancelled: Arc::default() };
        let (shared, cancelled) = (Arc::clone(&joining.shared), Arc::clone(&joining.cancelled));
        let spawned = sys::thread::spawn("rcoll-join", move || {
            // A user's store or backend may panic, and the task that awaits must hear of it.
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| join(cancelled)));
            let waker = {
                let mut shared = lock(&shared);
                shared.outcome = Some(outcome);
                shared.waker.take()
            };
            waker.into_iter().for_each(Waker::wake);
        });
        if let Err(error) = spawned {
            let error = Error::Join(format!("cannot start a thread: {error}"));
            lock(&joining.shared).outcome = Some(Ok(Err(error)));
        }
        joining
    }
}

impl Future for Joining {
    type Output = Result<Communicator>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut shared = lock(&self.shared);
        match shared.outcome.take() {
            Some(outcome) => {
                Poll::Ready(outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)))
            }
            None => {
                shared.waker = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}

impl Drop for Joining {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}

impl fmt::Debug for Joining {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Joining").finish_non_exhaustive()
    }
}
