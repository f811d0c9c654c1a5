//! Ownership of libfabric's objects, and calls through their tables of operations.

use std::ffi::{c_int, c_void};
use std::{io, ptr};

use rcoll_libfabric_sys::fid;

use super::check;

/// Calls an operation of an object, as libfabric's inline functions do: the object comes first.
macro_rules! call {
    ($object:expr, $table:ident.$operation:ident($($argument:expr),* $(,)?)) => {{
        let object = $object.get();
        let operation = (*(*object).$table).$operation.expect("providers fill their tables");
        operation(object.cast(), $($argument),*)
    }};
}
pub(super) use call;

/// An open object. `T` starts with a [`fid`].
pub(super) struct Object<T>(*mut T);

// SAFETY: under `FI_THREAD_DOMAIN` any thread may use a domain's objects, one thread at a time, and
// all the objects of a domain belong to one `Endpoint`.
unsafe impl<T> Send for Object<T> {}

impl<T> Object<T> {
    /// Runs `open`, which is the libfabric function called `name`.
    ///
    /// # Safety
    ///
    /// On success, `open` has stored a new object, or nothing, where its argument points.
    pub unsafe fn open(name: &str, open: impl FnOnce(*mut *mut T) -> c_int) -> io::Result<Self> {
        let mut object = ptr::null_mut();
        check(name, open(&mut object))?;
        match object.is_null() {
            true => Err(io::Error::other(format!("{name} reported success, but opened nothing"))),
            false => Ok(Object(object)),
        }
    }

    pub fn get(&self) -> *mut T {
        self.0
    }

    pub fn fid(&self) -> *mut fid {
        self.0.cast()
    }

    /// Ties `other` to this object.
    pub fn bind<U>(&self, other: &Object<U>, flags: u64) -> c_int {
        // SAFETY: both objects are open.
        unsafe {
            (*(*self.fid()).ops).bind.map_or(-libc::ENOSYS, |f| f(self.fid(), other.fid(), flags))
        }
    }

    /// # Safety
    ///
    /// `argument` is what `command` expects.
    pub unsafe fn control(&self, command: u32, argument: *mut c_void) -> c_int {
        // SAFETY: the object is open.
        unsafe {
            let control = (*(*self.fid()).ops).control;
            control.map_or(-libc::ENOSYS, |control| control(self.fid(), command as c_int, argument))
        }
    }

    /// Closes the object now, unless others depend on it. It must not be used after that.
    pub fn close(&mut self) {
        // SAFETY: the object is open unless the pointer is null.
        let closed = self.0.is_null()
            || unsafe { (*(*self.fid()).ops).close.is_some_and(|close| close(self.fid()) == 0) };
        if closed {
            self.0 = ptr::null_mut();
        }
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        self.close();
    }
}
