//! Element-wise loops, compiled for several instruction sets and chosen at run time.
//!
//! Each step loads a whole block before it stores one. That lets the compiler use vectors although
//! the result may replace an operand, and one loop serves calls in place and not.

use std::sync::atomic::{Ordering, compiler_fence};

use bytemuck::Pod;

/// `into[i] = combine(left[i], right[i])`, at any alignment.
///
/// # Safety
///
/// All three are valid for `count` elements, and `into` is one of the others or apart from both.
#[inline]
pub(super) unsafe fn zip<A, B, T: Pod>(
    left: *const A,
    right: *const B,
    into: *mut T,
    count: usize,
    combine: impl Fn(A, B) -> T,
) {
    // SAFETY: as the caller promises.
    unsafe { each(Zip { left, right, combine }, into, count) }
}

/// `into[i] = convert(from[i])`, at any alignment, for as many elements as both hold.
///
/// # Safety
///
/// Both are valid, and are either apart or the same with elements of one size.
#[inline]
pub(super) unsafe fn map<A: Pod, B: Pod>(
    from: *const [u8],
    into: *mut [u8],
    convert: impl Fn(A) -> B,
) {
    let count = from.len().checked_div(size_of::<A>()).min(into.len().checked_div(size_of::<B>()));
    // SAFETY: as the caller promises.
    unsafe { each(Map { from: from.cast(), convert }, into.cast(), count.unwrap_or(0)) }
}

/// Computes the element at an index.
trait Source<T> {
    /// # Safety
    ///
    /// The inputs reach to `index`.
    unsafe fn at(&self, index: usize) -> T;
}

struct Zip<A, B, F> {
    left: *const A,
    right: *const B,
    combine: F,
}

impl<A, B, T, F: Fn(A, B) -> T> Source<T> for Zip<A, B, F> {
    #[inline(always)]
    unsafe fn at(&self, index: usize) -> T {
        // SAFETY: as the caller promises.
        unsafe {
            (self.combine)(
                self.left.add(index).read_unaligned(),
                self.right.add(index).read_unaligned(),
            )
        }
    }
}

struct Map<A, F> {
    from: *const A,
    convert: F,
}

impl<A, B, F: Fn(A) -> B> Source<B> for Map<A, F> {
    #[inline(always)]
    unsafe fn at(&self, index: usize) -> B {
        // SAFETY: as the caller promises.
        (self.convert)(unsafe { self.from.add(index).read_unaligned() })
    }
}

/// # Safety
///
/// For this and the functions below: `into` and the inputs of `source` hold `count` elements.
#[inline(always)]
unsafe fn each<T: Pod>(source: impl Source<T>, into: *mut T, count: usize) {
    // For less than a cache line, wide vectors gain less than choosing them costs.
    #[cfg(target_arch = "x86_64")]
    if count * size_of::<T>() >= 64 {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
            // SAFETY: the processor has the instructions.
            return unsafe { with_avx512(source, into, count) };
        }
        if has!("avx2") {
            // SAFETY: likewise.
            return unsafe { with_avx2(source, into, count) };
        }
    }
    // SAFETY: as the caller promises.
    unsafe { in_blocks(source, into, count) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
unsafe fn with_avx512<T: Pod>(source: impl Source<T>, into: *mut T, count: usize) {
    // SAFETY: as the caller promises.
    unsafe { in_blocks(source, into, count) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn with_avx2<T: Pod>(source: impl Source<T>, into: *mut T, count: usize) {
    // SAFETY: as the caller promises.
    unsafe { in_blocks(source, into, count) }
}

#[inline(always)]
unsafe fn in_blocks<T: Pod>(source: impl Source<T>, into: *mut T, count: usize) {
    // SAFETY: as the caller promises.
    unsafe {
        let done = match const { size_of::<T>() } {
            1 => blocks::<T, 64>(&source, into, 0, count),
            2 => blocks::<T, 32>(&source, into, 0, count),
            4 | 8 => blocks::<T, 16>(&source, into, 0, count),
            16 => blocks::<T, 4>(&source, into, 0, count),
            _ => 0,
        };
        blocks::<T, 1>(&source, into, done, count);
    }
}

/// Does whole blocks of `N` from `start` on, and returns where they end.
#[inline(always)]
unsafe fn blocks<T: Pod, const N: usize>(
    source: &impl Source<T>,
    into: *mut T,
    mut start: usize,
    count: usize,
) -> usize {
    while count - start >= N {
        let mut block = [T::zeroed(); N];
        for (lane, value) in block.iter_mut().enumerate() {
            // SAFETY: the block ends within `count`.
            *value = unsafe { source.at(start + lane) };
        }
        // SAFETY: likewise.
        unsafe { into.add(start).cast::<[T; N]>().write_unaligned(block) };
        start += N;
        // No instruction. It stops the compiler from vectorising across blocks as well, which it
        // would do with gathers and scatters, at a fifth of the speed.
        compiler_fence(Ordering::SeqCst);
    }
    start
}
