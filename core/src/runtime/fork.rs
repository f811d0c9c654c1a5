//! Tells the child of a `fork` from its parent, without a system call on every call.

use std::sync::Once;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::Error;

static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between the first process and this one.
pub(super) struct Generation(u32);

impl Generation {
    pub fn current() -> Generation {
        extern "C" fn forked() {
            FORKS.fetch_add(1, Relaxed);
        }
        static COUNTING: Once = Once::new();
        // SAFETY: the handler only touches an atomic, which is allowed right after a fork.
        COUNTING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forked)) });
        Generation(FORKS.load(Relaxed))
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        self.0 == FORKS.load(Relaxed)
    }
}

/// Stands for [`Error::Forked`], which would make the result of every access large and slow to move.
#[derive(Debug)]
pub struct Forked;

impl From<Forked> for Error {
    fn from(_: Forked) -> Error {
        Error::Forked
    }
}

impl From<Forked> for Box<Error> {
    #[cold]
    fn from(_: Forked) -> Box<Error> {
        Box::new(Error::Forked)
    }
}
