//! Memory that a fabric may use while Rust holds no reference to it.

use std::io;
use std::ptr;

use rustix::mm::{self, MapFlags, ProtFlags};

/// Zeroed pages, which cost nothing until they are touched or pinned.
pub(super) struct Pages(*mut [u8]);

// SAFETY: the mapping belongs to this value alone, and to no thread.
unsafe impl Send for Pages {}

impl Pages {
    pub fn new(len: usize) -> io::Result<Pages> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the place, so nothing is overwritten.
        let start = unsafe { mm::mmap_anonymous(ptr::null_mut(), len, access, MapFlags::PRIVATE)? };
        Ok(Pages(ptr::slice_from_raw_parts_mut(start.cast(), len)))
    }

    pub fn bytes(&self) -> *mut [u8] {
        self.0
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made.
        let _ = unsafe { mm::munmap(self.0.cast(), self.0.len()) };
    }
}
