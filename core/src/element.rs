//! Element types, as far as ranks can compare them.

use std::any::TypeId;
use std::fmt;

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};

/// An element type in 32 bits: a number by its name, and anything else by its size.
///
/// Names of structs are left out because they differ between builds that work together.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize,
)]
#[repr(transparent)]
pub struct Element(u32);

macro_rules! numbers {
    ($($number:ident)*) => {
        /// The position in this table is the code on the wire, so new types go last.
        const NUMBERS: &[(&str, usize)] = &[$((stringify!($number), size_of::<$number>())),*];

        /// Folds to a constant for each `T`.
        #[inline(always)]
        fn position<T: 'static>() -> Option<u32> {
            let mut position = 0..;
            $(
                let here = position.next();
                if TypeId::of::<T>() == TypeId::of::<$number>() {
                    return here;
                }
            )*
            None
        }
    };
}
numbers!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize f32 f64 f16 bf16 Complex32 Complex64);

impl Element {
    /// Plain bytes.
    pub const BYTE: Element = Element(0);
    /// The size of the largest element, in bytes.
    pub const MAX_SIZE: usize = (Self::OPAQUE - 1) as usize;
    const OPAQUE: u32 = 1 << 31;

    /// The description of `T`.
    #[inline(always)]
    pub fn of<T: Pod>() -> Element {
        const { assert!(size_of::<T>() <= Element::MAX_SIZE, "an element must be smaller than 2 GiB") };
        Element(position::<T>().unwrap_or(Self::OPAQUE | size_of::<T>() as u32))
    }

    /// A type known only by its size, if that is at most [`Element::MAX_SIZE`].
    pub fn opaque(size: usize) -> Option<Element> {
        (size <= Self::MAX_SIZE).then_some(Element(Self::OPAQUE | size as u32))
    }

    /// Bytes in one element.
    #[inline]
    pub fn size(self) -> usize {
        NUMBERS.get(self.0 as usize).map_or((self.0 & !Self::OPAQUE) as usize, |number| number.1)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NUMBERS.get(self.0 as usize) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "{}-byte struct", self.size()),
        }
    }
}
