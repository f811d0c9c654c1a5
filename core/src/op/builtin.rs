//! The operators that rcoll brings, and the types that each makes sense for.

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::Op;
use super::half::Half;
use crate::signature::Operator;

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident)*) => {
        $($(#[$doc])* #[derive(Clone, Copy, Debug, Default)] pub struct $name;)*
    };
}

operators! {
    /// The sum. Integers wrap.
    Sum
    /// The product. Integers wrap.
    Product
    /// The least value, or NaN if there is one.
    Min
    /// The greatest value, or NaN if there is one.
    Max
    /// The sum, divided by the number of ranks in it.
    Average
    /// 1 if no value is 0, else 0.
    And
    /// 0 if all values are 0, else 1.
    Or
    /// 1 if an odd number of values is not 0, else 0.
    Xor
    /// Bitwise and.
    BitAnd
    /// Bitwise or.
    BitOr
    /// Bitwise exclusive or.
    BitXor
    /// The least value, or a NaN, at the lowest index that has it.
    MinLoc
    /// The greatest value, or a NaN, at the lowest index that has it.
    MaxLoc
}

/// `op!(Operator CODE for Type: |a, b| result)`, with more items of [`Op`] after a semicolon.
macro_rules! op {
    ($op:ident $code:ident for $t:ty: |$a:ident, $b:ident| $result:expr $(; $($more:item)*)?) => {
        impl Op<$t> for $op {
            type Wide = $t;
            const CODE: Operator = Operator::$code;

            #[inline(always)]
            fn combine(&self, $a: $t, $b: $t) -> $t {
                $result
            }
            $($($more)*)?
        }
    };
}

/// A logical operator, whose result is 0 or 1 even on one rank.
macro_rules! logical {
    ($op:ident $code:ident for $t:ty: $sign:tt) => {
        op!($op $code for $t: |a, b| ((a != 0) $sign (b != 0)).into();
            const FINISHES: bool = true;

            #[inline(always)]
            fn finish(value: $t, _: usize) -> $t {
                (value != 0).into()
            }
        );
    };
}

macro_rules! integers {
    ($($t:ty)*) => {$(
        op!(Sum SUM for $t: |a, b| a.wrapping_add(b));
        op!(Product PRODUCT for $t: |a, b| a.wrapping_mul(b));
        op!(Min MIN for $t: |a, b| a.min(b));
        op!(Max MAX for $t: |a, b| a.max(b));
        op!(BitAnd BIT_AND for $t: |a, b| a & b);
        op!(BitOr BIT_OR for $t: |a, b| a | b);
        op!(BitXor BIT_XOR for $t: |a, b| a ^ b);
        logical!(And AND for $t: &);
        logical!(Or OR for $t: |);
        logical!(Xor XOR for $t: ^);
    )*};
}
integers!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize);

macro_rules! fields {
    ($($t:ty: $real:ty),*) => {$(
        op!(Sum SUM for $t: |a, b| a + b);
        op!(Product PRODUCT for $t: |a, b| a * b);
        op!(Average AVERAGE for $t: |a, b| a + b;
            const FINISHES: bool = true;

            #[inline(always)]
            fn finish(sum: $t, terms: usize) -> $t {
                sum / terms as $real
            }
        );
    )*};
}
fields!(f32: f32, f64: f64, Complex32: f32, Complex64: f64);

/// Floats are compared as `$value` makes them.
macro_rules! extremes {
    ($($t:ty: $value:path),*) => {$(
        op!(Min MIN for $t: |a, b| if ($value(a) <= $value(b)) | a.is_nan() { a } else { b });
        op!(Max MAX for $t: |a, b| if ($value(a) >= $value(b)) | a.is_nan() { a } else { b });
    )*};
}
extremes!(f32: f32::from, f64: f64::from, f16: Half::widen, bf16: Half::widen);

/// Half precision is combined in `f32`. In 16 bits, a large partial sum would swallow small terms.
macro_rules! widened {
    ($t:ty: $($op:ident)*) => {$(
        impl Op<$t> for $op {
            type Wide = f32;
            const CODE: Operator = <$op as Op<f32>>::CODE;

            #[inline(always)]
            fn combine(&self, a: f32, b: f32) -> f32 {
                Op::<f32>::combine(self, a, b)
            }

            #[inline(always)]
            fn widen(element: $t) -> f32 {
                element.widen()
            }

            #[inline(always)]
            fn finish(value: f32, terms: usize) -> $t {
                Half::round(<$op as Op<f32>>::finish(value, terms))
            }
        }
    )*};
}
widened!(f16: Sum Product Average);
widened!(bf16: Sum Product Average);

/// A value and where it was found, for [`MinLoc`] and [`MaxLoc`].
///
/// It is packed, so that it has no padding: read its fields by value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Located<T> {
    /// What is compared.
    pub value: T,
    /// Where it is: a rank, or an index into the user's data.
    pub index: u64,
}

macro_rules! located {
    ($($op:ident $code:ident $wins:tt),*) => {$(
        impl<T: Pod + PartialOrd> Op<Located<T>> for $op {
            type Wide = Located<T>;
            const CODE: Operator = Operator::$code;

            #[inline(always)]
            fn combine(&self, a: Located<T>, b: Located<T>) -> Located<T> {
                let is_nan = |value: T| value.partial_cmp(&value).is_none();
                let beats = |a: T, b: T| (a $wins b) | (is_nan(a) & !is_nan(b));
                if beats(a.value, b.value) | (!beats(b.value, a.value) & (a.index <= b.index)) { a } else { b }
            }
        }
    )*};
}
located!(MinLoc MIN_LOC <, MaxLoc MAX_LOC >);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_prefer_nan_then_the_value_then_the_lower_index() {
        let at = |value, index| Located { value, index };
        for (a, b, least) in [
            (at(1.0, 5), at(2.0, 0), 5),
            (at(1.0, 5), at(1.0, 3), 3),
            (at(f64::NAN, 9), at(0.0, 1), 9),
        ] {
            assert_eq!({ MinLoc.combine(a, b).index }, least);
            assert_eq!({ MinLoc.combine(b, a).index }, least);
        }
    }
}
