//! The local work of a schedule, with types erased.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, Result};

/// Does the copies and reductions of one call.
///
/// Pointers may have any alignment, and lengths are in bytes and cover whole elements. A method
/// that panics fails the call.
pub trait Kernel: Sync {
    /// `into[i] = left[i] ∘ right[i]`, on elements in the form that they are reduced in.
    ///
    /// # Safety
    ///
    /// All three are valid for `len` bytes. `into` is either one of the others or overlaps neither.
    unsafe fn combine(&self, left: *const u8, right: *const u8, into: *mut u8, len: usize);

    /// Turns elements into the form that they are reduced in.
    ///
    /// # Safety
    ///
    /// Both are valid, and do not overlap.
    unsafe fn widen(&self, _from: *const [u8], _into: *mut [u8]) {}

    /// Turns reduced values, each made of `terms` inputs, back into elements.
    ///
    /// # Safety
    ///
    /// Both are valid, and are either the same or do not overlap.
    unsafe fn finish(&self, _from: *const [u8], _into: *mut [u8], _terms: usize) {}

    /// Widens, combines and finishes in one pass, as far as `fusion` says. A kernel that widens needs
    /// this too.
    ///
    /// # Safety
    ///
    /// All three are valid, and hold the same number of elements. `into` is either one of the others,
    /// in the same form, or overlaps neither.
    unsafe fn fuse(&self, _left: *const u8, _right: *const u8, _into: *mut [u8], _fusion: Fusion) {
        unimplemented!("the kernel widens, but has no `fuse`")
    }

    /// Copies bytes, which may end within an element. The longest outputs are copied without this.
    ///
    /// # Safety
    ///
    /// Both are valid for `len` bytes, and do not overlap.
    unsafe fn copy(&self, from: *const u8, into: *mut u8, len: usize) {
        // SAFETY: as the caller promises.
        unsafe { from.copy_to_nonoverlapping(into, len) }
    }
}

/// What [`Kernel::fuse`] does besides combining.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fusion {
    /// Whether the left operand has yet to be widened, and the right one.
    pub widens: [bool; 2],
    /// If the result is finished as well, the number of inputs that it is made of.
    pub terms: Option<u32>,
}

/// The kernel of a call that only moves data.
#[derive(Clone, Copy, Debug)]
pub struct MoveOnly;

impl Kernel for MoveOnly {
    unsafe fn combine(&self, _: *const u8, _: *const u8, _: *mut u8, _: usize) {
        unreachable!("the schedule reduces, but the call has no operator")
    }
}

/// Runs a user's operator. Its panic must not unwind into whichever thread is polling.
#[inline(always)]
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Box<Error>> {
    catch_unwind(AssertUnwindSafe(work)).map_err(panicked)
}

#[cold]
fn panicked(payload: Box<dyn Any + Send>) -> Box<Error> {
    let text = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(payload.downcast_ref::<&str>().copied());
    Box::new(Error::OperatorPanicked(text.unwrap_or("(no message)").into()))
}
