//! The thread that advances calls while their caller does something else.
//!
//! Waking it for each nonblocking call would cost more than most of them take. So while such calls
//! are about, it looks every millisecond and steps in only if no caller has been by since its last
//! look. It is apart from the service thread, so that a slow operator never delays a heartbeat.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::{Access, Hook, Poller, Shared};
use crate::{Error, Result};

const LOOK: Duration = Duration::from_millis(1);
/// Looks that find nothing, after which it sleeps until it is needed.
const PATIENCE: u32 = 20;

pub(super) struct Background {
    shared: Weak<Shared>,
    on_start: Option<Hook>,
    handle: Mutex<Option<JoinHandle<()>>>,
    /// How often a caller has left calls running, and whether the last one did.
    departures: AtomicU32,
    unattended: AtomicBool,
    /// Set when it will not look unless it is woken.
    dormant: AtomicBool,
    hurried: AtomicBool,
    stopped: AtomicBool,
}

impl Background {
    pub fn new(shared: Weak<Shared>, on_start: Option<Hook>) -> Background {
        Background {
            shared,
            on_start,
            handle: Mutex::new(None),
            departures: AtomicU32::new(0),
            unattended: AtomicBool::new(false),
            dormant: AtomicBool::new(true),
            hurried: AtomicBool::new(false),
            stopped: AtomicBool::new(false),
        }
    }

    /// A caller releases the lock, and leaves nothing for this thread to do.
    #[inline]
    pub fn note_attended(&self) {
        self.unattended.store(false, Relaxed);
    }

    /// A caller releases the lock, and leaves calls running that nobody polls for.
    #[inline]
    pub fn note_unattended(&self, polled: bool) -> Result<()> {
        // A caller that keeps coming by without polling must not keep this thread away.
        if polled || !self.unattended.load(Relaxed) {
            self.departures.store(self.departures.load(Relaxed).wrapping_add(1), Relaxed);
        }
        // Either this sees `dormant`, or the thread sees `unattended` before it parks.
        self.unattended.store(true, SeqCst);
        if self.dormant.load(SeqCst) && self.dormant.swap(false, SeqCst) {
            self.wake()
        } else {
            Ok(())
        }
    }

    pub fn hurry(&self) -> Result<()> {
        if self.hurried.swap(true, SeqCst) { Ok(()) } else { self.wake() }
    }

    /// Ends the thread. The engine must have been shut down.
    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
        let handle = self.handle.lock().unwrap_or_else(PoisonError::into_inner).take();
        // The thread itself may drop the last communicator, along with an abandoned buffer.
        if let Some(handle) = handle.filter(|handle| handle.thread().id() != thread::current().id())
        {
            handle.thread().unpark();
            // A panic there has failed the engine already.
            let _ = handle.join();
        }
    }

    #[cold]
    fn wake(&self) -> Result<()> {
        let mut handle = self.handle.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(handle) = &*handle {
            handle.thread().unpark();
        } else if let Some(shared) = self.shared.upgrade().filter(|_| !self.stopped.load(SeqCst)) {
            let thread = thread::Builder::new().name("rcoll-progress".into());
            let failed = |error| {
                Error::Limit(format!("cannot start the thread that advances calls: {error}"))
            };
            *handle = Some(thread.spawn(move || shared.background.run(&shared)).map_err(failed)?);
        }
        Ok(())
    }

    fn run(&self, shared: &Shared) {
        self.on_start.iter().for_each(|hook| hook());
        let (mut seen, mut fruitless) = (None, 0);
        while !self.stopped.load(SeqCst) {
            let departures = Some(self.departures.load(Relaxed));
            let neglected = self.unattended.load(SeqCst) && departures == seen;
            if self.hurried.swap(false, SeqCst) || neglected {
                step_in(shared);
            }
            fruitless = if departures == seen { fruitless + 1 } else { 0 };
            seen = departures;
            if fruitless < PATIENCE {
                thread::park_timeout(LOOK);
                continue;
            }
            self.dormant.store(true, SeqCst);
            if !self.unattended.load(SeqCst) {
                thread::park();
            }
            self.dormant.store(false, SeqCst);
            (seen, fruitless) = (None, 0);
        }
    }
}

/// Polls until nothing is left to do, or a caller takes over.
fn step_in(shared: &Shared) {
    let mut access = Access::new(shared, shared.lock());
    let state = access.state();
    if state.poller == Poller::Nobody {
        state.poller = Poller::Background;
        access.poll_until(Poller::Background, |state| {
            state.poller != Poller::Background || !state.engine.is_busy() || state.closed
        });
        let state = access.state();
        if state.poller == Poller::Background {
            state.poller = Poller::Nobody;
        }
    }
}
