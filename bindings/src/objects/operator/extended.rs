//! The floating-point types that C and Fortran have, and Rust has not.

use std::arch::asm;
use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg};

use bytemuck::{Pod, Zeroable};
use rcoll::op::{Max, Min, Op, Product, Sum};
use rcoll::raw::Operator;

/// A float in 16 bytes, whose sign is bit `SIGN` and is followed by 15 bits of exponent.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Float<const SIGN: u32>(u128);

/// IEEE binary128: Fortran's `real(16)`.
pub type Quad = Float<127>;

#[cfg(target_arch = "x86_64")]
pub type LongDouble = Float<79>;
#[cfg(not(target_arch = "x86_64"))]
pub type LongDouble = Quad;

// The compiler's own routines. They take their operands in vector registers, which no stable Rust
// signature can say.
unsafe extern "C" {
    fn __addtf3();
    fn __multf3();
}

macro_rules! operation {
    ($trait:ident $method:ident $routine:ident $x87:literal) => {
        impl $trait for Quad {
            type Output = Quad;

            fn $method(mut self, other: Quad) -> Quad {
                // SAFETY: this calls the routine as the platform's convention says, and the pointers
                // are in registers that a call preserves.
                unsafe {
                    #[cfg(target_arch = "x86_64")]
                    asm!("movups xmm0, [r12]", "movups xmm1, [r13]", "call r14", "movups [r12], xmm0",
                        in("r12") &mut self, in("r13") &other, in("r14") $routine, clobber_abi("C"));
                    #[cfg(not(target_arch = "x86_64"))]
                    asm!("ldr q0, [x20]", "ldr q1, [x21]", "blr x22", "str q0, [x20]",
                        in("x20") &mut self, in("x21") &other, in("x22") $routine, clobber_abi("C"));
                }
                self
            }
        }

        #[cfg(target_arch = "x86_64")]
        impl $trait for LongDouble {
            type Output = LongDouble;

            #[inline(always)]
            fn $method(self, other: LongDouble) -> LongDouble {
                let mut result = Float(0);
                // SAFETY: all three have the ten bytes, and the x87 stack is left empty.
                unsafe {
                    asm!("fld tbyte ptr [{}]", "fld tbyte ptr [{}]", $x87, "fstp tbyte ptr [{}]",
                        in(reg) &self, in(reg) &other, in(reg) &mut result,
                        out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                        out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _, options(nostack));
                }
                result
            }
        }
    };
}
operation!(Add add __addtf3 "faddp st(1), st");
operation!(Mul mul __multf3 "fmulp st(1), st");

impl<const SIGN: u32> Neg for Float<SIGN> {
    type Output = Self;

    fn neg(self) -> Self {
        Float(self.0 ^ 1 << SIGN)
    }
}

impl<const SIGN: u32> Float<SIGN> {
    /// x87 stores the leading bit of the significand.
    const INFINITY: u128 = 0x7fff << (SIGN - 15) | if SIGN == 79 { 1 << 63 } else { 0 };

    /// An integer that sorts as the number does, unless that is a NaN.
    #[inline(always)]
    fn key(self) -> Option<i128> {
        let magnitude = self.0 & ((1 << SIGN) - 1);
        let sign = if self.0 >> SIGN & 1 == 1 { -1 } else { 1 };
        (magnitude <= Self::INFINITY).then_some(sign * magnitude as i128)
    }
}

impl<const SIGN: u32> PartialEq for Float<SIGN> {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl<const SIGN: u32> PartialOrd for Float<SIGN> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.key()?.cmp(&other.key()?))
    }
}

/// A complex number, for parts that rcoll has none of.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct ComplexOf<T>([T; 2]);

pub trait Real: Pod + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self> {}
impl<T: Pod + Add<Output = T> + Mul<Output = T> + Neg<Output = T>> Real for T {}

/// `[generics] Operator CODE for Type, its real type: |a, b| result;`
macro_rules! operators {
    ($([$($generic:tt)*] $op:ident $code:ident for $t:ty, $real:ty: |$a:pat_param, $b:pat_param| $result:expr;)*) => {$(
        impl<$($generic)*> Op<$t> for $op where $real: Real {
            type Wide = $t;
            const CODE: Operator = Operator::$code;

            #[inline(always)]
            fn combine(&self, $a: $t, $b: $t) -> $t {
                $result
            }
        }
    )*};
}

operators! {
    [const S: u32] Sum SUM for Float<S>, Float<S>: |a, b| a + b;
    [const S: u32] Product PRODUCT for Float<S>, Float<S>: |a, b| a * b;
    [const S: u32] Min MIN for Float<S>, Float<S>: |a, b| if a <= b || a.key().is_none() { a } else { b };
    [const S: u32] Max MAX for Float<S>, Float<S>: |a, b| if a >= b || a.key().is_none() { a } else { b };
    [T] Sum SUM for ComplexOf<T>, T: |ComplexOf([a, b]), ComplexOf([c, d])| ComplexOf([a + c, b + d]);
    [T] Product PRODUCT for ComplexOf<T>, T: |ComplexOf([a, b]), ComplexOf([c, d])| ComplexOf([a * c + -(b * d), a * d + b * c]);
}
