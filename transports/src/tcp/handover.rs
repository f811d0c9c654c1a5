//! Carries new connections from the service thread to the transport.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{io, mem};

use rcoll_core::Rank;
use rcoll_core::transport::Bell;

use crate::net::Stream;

type Arrivals = Vec<(Rank, io::Result<Stream>)>;

#[derive(Default)]
pub(crate) struct Handover {
    arrivals: Mutex<Arrivals>,
    /// Spares the transport the lock, since it looks on every call.
    waiting: AtomicBool,
    bell: OnceLock<Arc<dyn Bell>>,
}

impl Handover {
    /// Passes on the connection to `peer`, or the reason why there will be none.
    pub fn give(&self, peer: Rank, stream: io::Result<Stream>) {
        let mut arrivals = self.arrivals();
        arrivals.push((peer, stream));
        self.waiting.store(true, Ordering::Release);
        if let Some(bell) = self.bell.get() {
            bell.ring();
        }
    }

    pub(super) fn announce_with(&self, bell: Arc<dyn Bell>) {
        let _arrivals = self.arrivals();
        self.bell.get_or_init(|| bell);
    }

    #[inline]
    pub(super) fn take(&self) -> Arrivals {
        if !self.waiting.load(Ordering::Acquire) {
            return Vec::new();
        }
        let mut arrivals = self.arrivals();
        self.waiting.store(false, Ordering::Relaxed);
        mem::take(&mut arrivals)
    }

    fn arrivals(&self) -> MutexGuard<'_, Arrivals> {
        self.arrivals.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
