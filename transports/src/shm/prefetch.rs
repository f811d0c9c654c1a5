//! Hints that bring a cache line here before it is needed. They never fault, and change no memory.

use super::segment::LINE;

/// The lines of some bytes that start one.
#[inline]
pub(super) fn lines(bytes: *const [u8]) -> impl Iterator<Item = *const u8> {
    (0..bytes.len()).step_by(LINE).map(move |at| bytes.cast::<u8>().wrapping_add(at))
}

/// Asks for a line in order to write it, which takes it away from other cores.
#[inline]
pub(super) fn to_write<T>(_line: *const T) {
    // SAFETY: a prefetch has no effect that a program can see.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _line, options(nostack, readonly, preserves_flags));
    }
}

/// Asks for a copy of a line.
#[inline]
pub(super) fn to_read<T>(_line: *const T) {
    // SAFETY: likewise.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetcht0 [{}]", in(reg) _line, options(nostack, readonly, preserves_flags));
    }
}
