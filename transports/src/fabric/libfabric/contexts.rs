//! Keeps track of the operations that a provider is working on.

use std::ffi::{c_int, c_void};
use std::io;

use rcoll_libfabric_sys::fi_context2;
use rustc_hash::FxHashMap;

use super::error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Transfer(u64),
    Barrier(usize),
}

/// The scratch space that `FI_CONTEXT2` lends a provider for each operation. Its address names the
/// operation in the completion.
#[derive(Default)]
pub(super) struct Contexts {
    busy: FxHashMap<*mut fi_context2, Purpose>,
    free: Vec<*mut fi_context2>,
}

// SAFETY: these are allocations of its own.
unsafe impl Send for Contexts {}

impl Contexts {
    /// Runs `post` with a context. False if the provider says to try again.
    pub fn start(
        &mut self,
        purpose: Purpose,
        post: impl FnOnce(*mut c_void) -> isize,
    ) -> io::Result<bool> {
        let context = self.free.pop().unwrap_or_else(|| Box::into_raw(Box::default()));
        let result = post(context.cast()) as c_int;
        if result == 0 {
            self.busy.insert(context, purpose);
            return Ok(true);
        }
        self.free.push(context);
        if result == -libc::EAGAIN { Ok(false) } else { Err(error("libfabric", -result)) }
    }

    pub fn end(&mut self, context: *mut c_void) -> Option<Purpose> {
        let purpose = self.busy.remove(&context.cast())?;
        self.free.push(context.cast());
        Some(purpose)
    }

    pub fn find(&self, purpose: Purpose) -> Option<*mut c_void> {
        self.busy.iter().find(|(_, other)| **other == purpose).map(|(context, _)| context.cast())
    }
}

impl Drop for Contexts {
    fn drop(&mut self) {
        for &context in self.busy.keys().chain(&self.free) {
            // SAFETY: it came from a box, and the endpoint is closed.
            drop(unsafe { Box::from_raw(context) });
        }
    }
}
