//! Keeps sockets out of forked children.
//!
//! Peers learn of a death when the rank's sockets close. A child that was forked and never called
//! `exec`, such as a data loader's worker, would hold them open. Linux has no close-on-fork flag,
//! so a fork handler swaps each socket for a dead one, which the child is free to use or drop.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Deref;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

type Sockets = MutexGuard<'static, BTreeSet<RawFd>>;

static SOCKETS: Mutex<BTreeSet<RawFd>> = Mutex::new(BTreeSet::new());

thread_local! {
    /// The lock, while this thread forks.
    static HELD: Cell<Option<Sockets>> = const { Cell::new(None) };
}

/// A socket that stays behind when the process forks.
#[derive(Debug)]
pub struct Uninherited<T: AsRawFd>(T);

impl<T: AsRawFd> Uninherited<T> {
    /// Takes over `socket`.
    pub fn new(socket: T) -> Self {
        static HANDLERS: Once = Once::new();
        // SAFETY: the handlers do not unwind, and the child's one makes only system calls.
        HANDLERS.call_once(|| unsafe {
            libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
        });
        sockets().insert(socket.as_raw_fd());
        Uninherited(socket)
    }
}

impl<T: AsRawFd> Deref for Uninherited<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: AsRawFd> Drop for Uninherited<T> {
    fn drop(&mut self) {
        sockets().remove(&self.0.as_raw_fd());
    }
}

fn sockets() -> Sockets {
    SOCKETS.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn before_fork() {
    let _ = HELD.try_with(|held| held.set(Some(sockets())));
}

extern "C" fn in_parent() {
    let _ = HELD.try_with(Cell::take);
}

extern "C" fn in_child() {
    let Ok(Some(sockets)) = HELD.try_with(Cell::take) else { return };
    // SAFETY: every listed descriptor is open and belongs to an `Uninherited`, and stays so.
    unsafe {
        let dead = libc::socket(libc::AF_UNIX, libc::SOCK_STREAM, 0);
        for &socket in sockets.iter() {
            libc::dup3(dead, socket, libc::O_CLOEXEC);
        }
        libc::close(dead);
    }
}
