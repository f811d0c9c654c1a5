//! Element types, each with an operator whose result is exact in any allowed order.

use std::fmt::Debug;

use bytemuck::{Pod, Zeroable};
use rcoll::bf16;
use rcoll::op::{self, Op};

/// Names a [`Sample`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `u64`, summed.
    Words,
    /// [`Matrix`], multiplied in rank order.
    Matrices,
    /// `bf16`, averaged: it is widened on the way, and finished at the end.
    Halves,
    /// `[u8; 3]` under a commutative closure: its size divides no chunk.
    Triples,
    /// `f32`, with the greatest winning.
    Floats,
}

impl Kind {
    /// All of them.
    pub const ALL: [Kind; 5] =
        [Kind::Words, Kind::Matrices, Kind::Halves, Kind::Triples, Kind::Floats];
}

/// An element type with its operator.
pub trait Sample: Pod + Debug + Send + Sync {
    /// An element that follows from random bits.
    fn from_bits(bits: u64) -> Self;

    /// The operator, for the library.
    fn op() -> impl Op<Self> + 'static;

    /// The result, for the model. There is at least one term.
    fn fold(terms: impl ExactSizeIterator<Item = Self>) -> Self;
}

impl Sample for u64 {
    fn from_bits(bits: u64) -> u64 {
        bits
    }

    fn op() -> impl Op<u64> {
        op::Sum
    }

    fn fold(terms: impl ExactSizeIterator<Item = u64>) -> u64 {
        terms.fold(0, u64::wrapping_add)
    }
}

/// A 2x2 matrix of integers that wrap, by rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Matrix([[u16; 2]; 2]);

impl Matrix {
    fn times(self, Matrix(right): Matrix) -> Matrix {
        Matrix(self.0.map(|[a, b]| {
            [0, 1].map(|at| a.wrapping_mul(right[0][at]).wrapping_add(b.wrapping_mul(right[1][at])))
        }))
    }
}

impl Sample for Matrix {
    /// Its determinant is odd, so that a long product does not decay to zero.
    fn from_bits(bits: u64) -> Matrix {
        let [a, b, c, d]: [u16; 4] = bytemuck::cast(bits);
        Matrix([[a | 1, b], [c & !1, d | 1]])
    }

    fn op() -> impl Op<Matrix> {
        op::ordered(Matrix::times)
    }

    fn fold(terms: impl ExactSizeIterator<Item = Matrix>) -> Matrix {
        terms.fold(Matrix([[1, 0], [0, 1]]), Matrix::times)
    }
}

impl Sample for bf16 {
    /// Whole numbers whose sum is exact in `f32`, but not in `bf16`.
    fn from_bits(bits: u64) -> bf16 {
        bf16::from_f32(f32::from(bits as u8))
    }

    fn op() -> impl Op<bf16> {
        op::Average
    }

    fn fold(terms: impl ExactSizeIterator<Item = bf16>) -> bf16 {
        let count = terms.len() as f32;
        bf16::from_f32(terms.map(bf16::to_f32).sum::<f32>() / count)
    }
}

fn blend(a: [u8; 3], b: [u8; 3]) -> [u8; 3] {
    [a[0].wrapping_add(b[0]), a[1] ^ b[1], a[2].min(b[2])]
}

impl Sample for [u8; 3] {
    fn from_bits(bits: u64) -> [u8; 3] {
        [bits as u8, (bits >> 8) as u8, (bits >> 16) as u8]
    }

    fn op() -> impl Op<[u8; 3]> {
        op::commutative(blend)
    }

    fn fold(terms: impl ExactSizeIterator<Item = [u8; 3]>) -> [u8; 3] {
        terms.fold([0, 0, u8::MAX], blend)
    }
}

impl Sample for f32 {
    fn from_bits(bits: u64) -> f32 {
        bits as i32 as f32 / 7.0
    }

    fn op() -> impl Op<f32> {
        op::Max
    }

    fn fold(terms: impl ExactSizeIterator<Item = f32>) -> f32 {
        terms.fold(f32::MIN, f32::max)
    }
}
