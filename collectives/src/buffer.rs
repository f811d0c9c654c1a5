//! What a [`Call`](crate::call::Call) can read from and write to, all without a copy.
//!
//! | Buffer | Input | Output |
//! |---|---|---|
//! | `&[T]`, `Arc<[T]>`, `Arc<Vec<T>>` | yes | |
//! | `&mut [T]`, `Vec<T>`, `Box<[T]>`, `[T; N]` | yes | yes |
//! | a [`Part`] of any of these | yes | as the whole |
//! | `Bytes`; `BytesMut` (feature `bytes`) | yes | `BytesMut` |
//! | ndarray's arrays and views in standard layout (feature `ndarray`) | yes | if mutable |

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use crate::{Error, Result};

/// Elements that a call reads.
pub trait Input {
    /// Their type.
    type Element: Pod;

    /// The elements, or why they are not one slice.
    fn elements(&self) -> Result<&[Self::Element]>;
}

/// Elements that a call writes.
pub trait Output: Input {
    /// The elements, or why they are not one slice.
    fn elements_mut(&mut self) -> Result<&mut [Self::Element]>;
}

impl<T: Pod> Input for [T] {
    type Element = T;

    #[inline]
    fn elements(&self) -> Result<&[T]> {
        Ok(self)
    }
}

impl<T: Pod> Output for [T] {
    #[inline]
    fn elements_mut(&mut self) -> Result<&mut [T]> {
        Ok(self)
    }
}

/// `Wrapper` is an input, and perhaps an output, because the `Inner` that it coerces to is.
macro_rules! through {
    ($([$($generics:tt)*] $wrapper:ty => $inner:ty $(, and output if [$($bound:tt)*])?;)*) => {$(
        impl<$($generics)*> Input for $wrapper {
            type Element = <$inner as Input>::Element;

            #[inline]
            fn elements(&self) -> Result<&[Self::Element]> {
                <$inner as Input>::elements(self)
            }
        }
        through!(@output [$($generics)*] $wrapper => $inner $(, [$($bound)*])?);
    )*};
    (@output $generics:tt $wrapper:ty => $inner:ty) => {};
    (@output [$($generics:tt)*] $wrapper:ty => $inner:ty, [$($bound:tt)*]) => {
        impl<$($generics)*> Output for $wrapper where $($bound)* {
            #[inline]
            fn elements_mut(&mut self) -> Result<&mut [Self::Element]> {
                <$inner as Output>::elements_mut(self)
            }
        }
    };
}

through! {
    [T: Pod] Vec<T> => [T], and output if [];
    [T: Pod, const N: usize] [T; N] => [T], and output if [];
    [B: Input + ?Sized] &B => B;
    [B: Input + ?Sized] Arc<B> => B;
    [B: Input + ?Sized] &mut B => B, and output if [B: Output];
    [B: Input + ?Sized] Box<B> => B, and output if [B: Output];
}

#[cfg(feature = "bytes")]
through! {
    [] bytes::Bytes => [u8];
    [] bytes::BytesMut => [u8], and output if [];
}

/// A range of another buffer's elements. The call gives the whole back.
#[derive(Clone, Debug)]
pub struct Part<B> {
    /// The buffer.
    pub whole: B,
    /// The elements that the call uses.
    pub range: Range<usize>,
}

impl<B: Input> Part<B> {
    /// The elements `range` of `whole`.
    pub fn new(whole: B, range: Range<usize>) -> Part<B> {
        Part { whole, range }
    }
}

fn outside(range: &Range<usize>, len: usize) -> Error {
    Error::Argument(format!("the range {range:?} is not within a buffer of {len} elements"))
}

impl<B: Input> Input for Part<B> {
    type Element = B::Element;

    fn elements(&self) -> Result<&[B::Element]> {
        let whole = self.whole.elements()?;
        whole.get(self.range.clone()).ok_or_else(|| outside(&self.range, whole.len()))
    }
}

impl<B: Output> Output for Part<B> {
    fn elements_mut(&mut self) -> Result<&mut [B::Element]> {
        let whole = self.whole.elements_mut()?;
        let len = whole.len();
        whole.get_mut(self.range.clone()).ok_or_else(|| outside(&self.range, len))
    }
}

#[cfg(feature = "ndarray")]
mod arrays {
    use ndarray::{ArrayBase, Data, DataMut, Dimension};

    use super::*;

    /// Any other order could differ between ranks, and pair the wrong elements.
    fn scattered() -> Error {
        Error::Argument(
            "the array is not contiguous in row-major order: use `as_standard_layout`".into(),
        )
    }

    impl<T: Pod, S: Data<Elem = T>, D: Dimension> Input for ArrayBase<S, D> {
        type Element = T;

        fn elements(&self) -> Result<&[T]> {
            self.as_slice().ok_or_else(scattered)
        }
    }

    impl<T: Pod, S: DataMut<Elem = T>, D: Dimension> Output for ArrayBase<S, D> {
        fn elements_mut(&mut self) -> Result<&mut [T]> {
            self.as_slice_mut().ok_or_else(scattered)
        }
    }
}

/// The blocks of a buffer in a v form, in elements.
///
/// A plain list of counts, such as `&[2, 0, 5]` or a `Vec<usize>`, means blocks end to end that
/// fill the buffer. [`Displaced`] puts them anywhere.
pub trait Counts {
    /// The counts, and the displacements if there are any.
    fn layout(&self) -> Layout<'_>;
}

/// Blocks with gaps between them, or in another order.
#[derive(Clone, Copy, Debug)]
pub struct Displaced<C, D> {
    /// The elements in each block.
    pub counts: C,
    /// The index of each block's first element.
    pub displacements: D,
}

/// What any [`Counts`] come down to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout<'a> {
    /// The elements in each block.
    pub counts: &'a [usize],
    /// The index of each block's first element, unless the blocks lie end to end.
    pub displacements: Option<&'a [usize]>,
}

impl<C: AsRef<[usize]>> Counts for C {
    #[inline]
    fn layout(&self) -> Layout<'_> {
        Layout { counts: self.as_ref(), displacements: None }
    }
}

impl<C: AsRef<[usize]>, D: AsRef<[usize]>> Counts for Displaced<C, D> {
    #[inline]
    fn layout(&self) -> Layout<'_> {
        Layout { counts: self.counts.as_ref(), displacements: Some(self.displacements.as_ref()) }
    }
}

impl Layout<'_> {
    /// The elements of each block.
    pub(crate) fn blocks(self) -> impl Iterator<Item = Range<usize>> {
        self.counts.iter().enumerate().scan(0usize, move |end, (index, &count)| {
            let start = self.displacements.map_or(*end, |displacements| displacements[index]);
            *end = start.saturating_add(count);
            // An empty block may be anywhere.
            Some(if count == 0 && self.displacements.is_some() { 0..0 } else { start..*end })
        })
    }
}
