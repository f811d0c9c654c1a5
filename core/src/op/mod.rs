//! Reduction operators.
//!
//! | Operator | Elements |
//! |---|---|
//! | [`Sum`], [`Product`] | integers, which wrap; floats; complex numbers |
//! | [`Min`], [`Max`] | integers; floats, where a NaN wins |
//! | [`Average`] | floats, complex numbers |
//! | [`And`], [`Or`], [`Xor`] | integers, where all but 0 is true; the result is 0 or 1 |
//! | [`BitAnd`], [`BitOr`], [`BitXor`] | integers |
//! | [`MinLoc`], [`MaxLoc`] | [`Located`] integers and floats |
//! | [`commutative`], [`ordered`] | any [`Pod`] type, with a closure |
//!
//! Sums, products and averages of `f16` and `bf16` are carried in `f32` and rounded once.
//!
//! An operator that makes no sense for a type does not compile:
//!
//! ```compile_fail
//! fn reduce(op: impl rcoll_core::op::Op<f32>) {}
//! reduce(rcoll_core::op::BitXor);
//! ```

mod builtin;
mod half;
mod simd;

use std::marker::PhantomData;

pub use builtin::*;
use bytemuck::Pod;

use crate::kernel::{Fusion, Kernel};
use crate::signature::Operator;

/// An associative way to combine two `T`.
///
/// Any thread that waits in the group may run it, so it must not itself call rcoll.
pub trait Op<T: Pod>: Send + Sync {
    /// The form in which elements are combined. Mostly `T` itself.
    type Wide: Pod;

    /// What ranks compare. An operator of a user's is [`Operator::COMMUTATIVE`] or
    /// [`Operator::ORDERED`].
    const CODE: Operator;

    /// Whether results need [`Op::finish`] even though `Wide` is `T`.
    const FINISHES: bool = false;

    /// `left ∘ right`, where `left` stands for lower ranks unless the operator is commutative.
    fn combine(&self, left: Self::Wide, right: Self::Wide) -> Self::Wide;

    /// An input, made ready to be combined. Used only if `Wide` has another size than `T`.
    #[inline(always)]
    fn widen(element: T) -> Self::Wide {
        bytemuck::cast(element)
    }

    /// The result for a `value` that is made of `terms` inputs.
    #[inline(always)]
    fn finish(value: Self::Wide, _terms: usize) -> T {
        bytemuck::cast(value)
    }
}

/// An operator from a closure whose operands may be swapped.
///
/// ```
/// let farthest = rcoll_core::op::commutative(|a: f32, b: f32| a.abs().max(b.abs()));
/// ```
pub fn commutative<T: Pod, F: Fn(T, T) -> T + Send + Sync>(combine: F) -> Closure<F, true> {
    Closure(combine)
}

/// An operator from a closure that is applied in rank order, such as a product of matrices.
pub fn ordered<T: Pod, F: Fn(T, T) -> T + Send + Sync>(combine: F) -> Closure<F, false> {
    Closure(combine)
}

/// The operator that [`commutative`] and [`ordered`] make.
#[derive(Clone, Copy, Debug)]
pub struct Closure<F, const COMMUTATIVE: bool>(F);

impl<T: Pod, F: Fn(T, T) -> T + Send + Sync, const COMMUTATIVE: bool> Op<T>
    for Closure<F, COMMUTATIVE>
{
    type Wide = T;
    const CODE: Operator = if COMMUTATIVE { Operator::COMMUTATIVE } else { Operator::ORDERED };

    #[inline(always)]
    fn combine(&self, left: T, right: T) -> T {
        self.0(left, right)
    }
}

/// The vectorised [`Kernel`] of an operator on elements of `T`.
#[derive(Debug)]
pub struct Vectorised<T, O>(O, PhantomData<fn(T)>);

impl<T: Pod, O: Op<T>> Vectorised<T, O> {
    /// The kernel of `op`.
    pub const fn new(op: O) -> Self {
        Vectorised(op, PhantomData)
    }

    /// [`Kernel::fuse`], for operands that `widen` makes ready.
    #[inline(always)]
    unsafe fn fuse_from<A, B>(
        &self,
        (left, right): (*const u8, *const u8),
        widen: (impl Fn(A) -> O::Wide, impl Fn(B) -> O::Wide),
        into: *mut [u8],
        terms: Option<u32>,
    ) {
        let (left, right, len) = (left.cast(), right.cast(), into.len());
        let combine = |a, b| self.0.combine(widen.0(a), widen.1(b));
        // SAFETY: the caller promises what `zip` needs.
        unsafe {
            match terms {
                None => simd::zip(left, right, into.cast(), len / size_of::<O::Wide>(), combine),
                Some(terms) => simd::zip(left, right, into.cast(), len / size_of::<T>(), |a, b| {
                    O::finish(combine(a, b), terms as usize)
                }),
            }
        }
    }
}

impl<T: Pod, O: Op<T>> Kernel for Vectorised<T, O> {
    unsafe fn combine(&self, left: *const u8, right: *const u8, into: *mut u8, len: usize) {
        let count = len.checked_div(size_of::<O::Wide>()).unwrap_or(0);
        // SAFETY: the caller promises what `zip` needs.
        unsafe {
            simd::zip(left.cast(), right.cast(), into.cast(), count, |a, b| self.0.combine(a, b))
        }
    }

    unsafe fn widen(&self, from: *const [u8], into: *mut [u8]) {
        if const { size_of::<T>() != size_of::<O::Wide>() } {
            // SAFETY: the caller promises what `map` needs.
            unsafe { simd::map(from, into, O::widen) }
        }
    }

    unsafe fn fuse(
        &self,
        left: *const u8,
        right: *const u8,
        into: *mut [u8],
        Fusion { widens, terms }: Fusion,
    ) {
        if const { size_of::<T>() != size_of::<O::Wide>() } {
            let (both, wide) = ((left, right), std::convert::identity);
            // SAFETY: as the caller promises.
            unsafe {
                match widens {
                    [true, true] => self.fuse_from(both, (O::widen, O::widen), into, terms),
                    [true, false] => self.fuse_from(both, (O::widen, wide), into, terms),
                    [false, true] => self.fuse_from(both, (wide, O::widen), into, terms),
                    [false, false] => self.fuse_from(both, (wide, wide), into, terms),
                }
            }
        }
    }

    unsafe fn finish(&self, from: *const [u8], into: *mut [u8], terms: usize) {
        if const { O::FINISHES || size_of::<T>() != size_of::<O::Wide>() } {
            // SAFETY: likewise.
            unsafe { simd::map(from, into, |value| O::finish(value, terms)) }
        }
    }
}
