//! Buffers that start on a page, as those of `collbench.c` do.

use std::ops::{Deref, DerefMut};

use rcoll::buffer::{Input, Output};
use rcoll::{Pod, Zeroable, bytemuck};

#[derive(Clone, Copy)]
#[repr(C, align(4096))]
struct Page([u8; 4096]);

// SAFETY: it is only bytes, and they fill it.
unsafe impl Zeroable for Page {}
// SAFETY: likewise.
unsafe impl Pod for Page {}

/// A zeroed slice of `T` that starts on a page.
pub struct Pages<T> {
    pages: Vec<Page>,
    len: usize,
    element: std::marker::PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    /// `len` elements.
    pub fn new(len: usize) -> Pages<T> {
        let pages = vec![Page::zeroed(); (len * size_of::<T>()).div_ceil(size_of::<Page>())];
        Pages { pages, len, element: std::marker::PhantomData }
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(
            &bytemuck::cast_slice::<_, u8>(&self.pages)[..self.len * size_of::<T>()],
        )
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes = bytemuck::cast_slice_mut::<_, u8>(&mut self.pages);
        bytemuck::cast_slice_mut(&mut bytes[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> Input for Pages<T> {
    type Element = T;

    #[inline]
    fn elements(&self) -> rcoll::Result<&[T]> {
        Ok(self)
    }
}

impl<T: Pod> Output for Pages<T> {
    #[inline]
    fn elements_mut(&mut self) -> rcoll::Result<&mut [T]> {
        Ok(self)
    }
}
