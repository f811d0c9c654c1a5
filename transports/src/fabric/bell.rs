//! Sleeps on the descriptors of the ports.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rcoll_core::transport::Bell;
use rustix::event::{self, EventfdFlags, PollFd, PollFlags, Timespec};

/// What ends a sleep, besides a ring.
#[derive(Clone, Default)]
pub(super) struct Watch {
    pub descriptors: [Option<Arc<OwnedFd>>; 2],
    pub limit: Duration,
}

pub(super) struct PortBell {
    waker: OwnedFd,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    watch: Watch,
    rung: bool,
    sleeping: bool,
}

impl PortBell {
    pub fn new() -> io::Result<PortBell> {
        let waker = event::eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(PortBell { waker, state: Mutex::default() })
    }

    /// Sets what sleeps wait for. Wakes a sleeper that is waiting for something else.
    pub fn watch(&self, watch: Watch) {
        let numbers = |watch: &Watch| {
            watch.descriptors.each_ref().map(|fd| fd.as_ref().map(AsRawFd::as_raw_fd))
        };
        let mut state = self.state();
        let outdated = watch.limit < state.watch.limit || numbers(&watch) != numbers(&state.watch);
        state.watch = watch;
        if outdated && state.sleeping {
            drop(state);
            self.ring();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Bell for PortBell {
    fn sleep(&self, timeout: Duration) {
        let mut state = self.state();
        if std::mem::take(&mut state.rung) {
            return;
        }
        state.sleeping = true;
        let Watch { descriptors: [first, second], limit } = state.watch.clone();
        drop(state);

        let mut watched = [first.as_deref(), second.as_deref(), None]
            .map(|fd| PollFd::new(fd.unwrap_or(&self.waker), PollFlags::IN));
        let timeout = Timespec::try_from(timeout.min(limit)).expect("the limit is short");
        // A sleep may end early, so an interruption is no error.
        let _ = event::poll(&mut watched, Some(&timeout));

        let mut state = self.state();
        state.sleeping = false;
        if std::mem::take(&mut state.rung) {
            let _ = rustix::io::read(&self.waker, &mut [0; 8]);
        }
    }

    fn ring(&self) {
        let mut state = self.state();
        if !std::mem::replace(&mut state.rung, true) && state.sleeping {
            let _ = rustix::io::write(&self.waker, &1u64.to_ne_bytes());
        }
    }
}
