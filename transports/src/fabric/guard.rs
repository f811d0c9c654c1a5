//! Keeps a fabric library from changing the process behind the program's back.
//!
//! Both libraries install signal handlers when they are loaded, and some providers when an endpoint
//! is opened. The variables that would stop them cannot safely be set once a program has threads.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::{Mutex, PoisonError};
use std::{io, mem, ptr};

use rustix::process::{Resource, getrlimit};
use rustix::thread::{sched_getaffinity, sched_setaffinity};

/// The shared objects that came into the process during guarded calls.
static BROUGHT_IN: Mutex<BTreeSet<CString>> = Mutex::new(BTreeSet::new());

/// Runs `call`, and undoes what the libraries did meanwhile to signal handlers, and to this thread's
/// signal stack and affinity. A handler that another thread of the program installed stays.
pub(super) fn guarded<T>(call: impl FnOnce() -> T) -> T {
    let mut brought_in = BROUGHT_IN.lock().unwrap_or_else(PoisonError::into_inner);
    let objects = loaded_objects();
    let actions: Vec<_> = (1..=libc::SIGRTMAX()).map(|signal| (signal, action(signal))).collect();
    let stack = signal_stack();
    let affinity = sched_getaffinity(None);

    let result = call();

    brought_in.extend(loaded_objects().difference(&objects).cloned());
    for (signal, before) in actions {
        let handler = action(signal).sa_sigaction;
        if handler != before.sa_sigaction
            && object_of(handler).is_some_and(|object| brought_in.contains(&object))
        {
            // SAFETY: this action was in force a moment ago.
            unsafe { libc::sigaction(signal, &before, ptr::null_mut()) };
        }
    }
    // SAFETY: so was this stack, on this thread.
    unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
    if let Ok(affinity) = affinity
        && sched_getaffinity(None) != Ok(affinity)
    {
        let _ = sched_setaffinity(None, &affinity);
    }
    result
}

fn action(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and the call only reads the current one.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

fn signal_stack() -> libc::stack_t {
    // SAFETY: as in `action`.
    unsafe {
        let mut stack = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack
    }
}

fn loaded_objects() -> BTreeSet<CString> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, names: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and the set that it was given.
        unsafe {
            (*names.cast::<BTreeSet<CString>>()).insert(CStr::from_ptr((*info).dlpi_name).into());
        }
        0
    }
    let mut names = BTreeSet::new();
    // SAFETY: `add` expects just this set.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut names).cast()) };
    names
}

/// The name of the shared object that holds the code at `address`.
fn object_of(address: usize) -> Option<CString> {
    // SAFETY: `dladdr` takes any address, and on success gives a valid name.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut info) != 0)
            .then(|| CStr::from_ptr(info.dli_fname).into())
    }
}

/// Adds the limit on locked memory, if there is one, to an error that it may have caused.
pub(super) fn name_lock_limit(error: io::Error) -> io::Error {
    let Some(limit) = getrlimit(Resource::Memlock).current else { return error };
    let advice = format!(
        "{error}. Fabrics pin the memory that they use, and `ulimit -l` allows only {} KiB: \
         raise it, to `unlimited` if you can",
        limit / 1024
    );
    io::Error::new(error.kind(), advice)
}
