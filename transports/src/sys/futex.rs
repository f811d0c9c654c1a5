//! Sleeping on a word of shared memory.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use rustix::thread::futex::{self, Flags, Timespec};

/// Sleeps while `word` is `expected`, for at most `timeout`. May return early.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Duration) {
    // A timeout, a signal and a changed word all mean the same to the caller: look again.
    let _ = futex::wait(word, Flags::empty(), expected, Timespec::try_from(timeout).ok().as_ref());
}

/// Wakes whoever sleeps on `word`, in any process.
pub fn wake(word: &AtomicU32) {
    // This fails only for an address that is not mapped.
    let _ = futex::wake(word, Flags::empty(), i32::MAX as u32);
}
