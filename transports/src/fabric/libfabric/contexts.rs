//! Keeps track of the operations that a provider is working on.

use std::ffi::{c_int, c_void};
use std::io;

use rcoll_libfabric_sys::fi_context2;

use super::error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Transfer(u64),
    Barrier(usize),
}

/// Its address names an operation in the completion.
#[derive(Default)]
#[repr(C)]
struct Context {
    /// What `FI_CONTEXT2` lends the provider.
    scratch: fi_context2,
    /// `None` while it is free.
    purpose: Option<Purpose>,
}

#[derive(Default)]
pub(super) struct Contexts {
    all: Vec<*mut Context>,
    free: Vec<*mut Context>,
}

// SAFETY: these are allocations of its own.
unsafe impl Send for Contexts {}

impl Contexts {
    /// Runs `post` with a context. False if the provider says to try again.
    #[inline]
    pub fn start(
        &mut self,
        purpose: Purpose,
        post: impl FnOnce(*mut c_void) -> isize,
    ) -> io::Result<bool> {
        let context = self.free.pop().unwrap_or_else(|| self.grow());
        let result = post(context.cast()) as c_int;
        if result == 0 {
            // SAFETY: the provider uses only the scratch space.
            unsafe { (*context).purpose = Some(purpose) };
            return Ok(true);
        }
        self.free.push(context);
        if result == -libc::EAGAIN { Ok(false) } else { Err(error("libfabric", -result)) }
    }

    #[cold]
    fn grow(&mut self) -> *mut Context {
        let context = Box::into_raw(Box::default());
        self.all.push(context);
        context
    }

    pub fn owns(&self, context: *mut c_void) -> bool {
        self.all.contains(&context.cast())
    }

    /// # Safety
    ///
    /// The context is null, or one that this [owns](Self::owns).
    #[inline]
    pub unsafe fn end(&mut self, context: *mut c_void) -> Option<Purpose> {
        // SAFETY: as the caller promises, and the provider is done with it.
        let purpose = unsafe { context.cast::<Context>().as_mut() }?.purpose.take()?;
        self.free.push(context.cast());
        Some(purpose)
    }

    pub fn find(&self, purpose: Purpose) -> Option<*mut c_void> {
        // SAFETY: as in `start`.
        let serves = |context: &&*mut Context| unsafe { (***context).purpose } == Some(purpose);
        self.all.iter().find(serves).map(|context| context.cast())
    }
}

impl Drop for Contexts {
    fn drop(&mut self) {
        for &context in &self.all {
            // SAFETY: it came from a box, and the endpoint is closed.
            drop(unsafe { Box::from_raw(context) });
        }
    }
}
