//! Writing inputs, and reading and checking outputs.

use rcoll::{Pod, Rank, bytemuck};

use crate::Result;

/// Element `index` of a rank's input. Whole numbers, so that sums are exact in any order.
pub fn value(rank: Rank, round: usize, index: usize) -> f64 {
    (rank * 1_000_003 + round % 7 + index) as f64
}

/// Writes a rank's input.
pub fn write_values(input: &mut [f64], rank: Rank, round: usize) {
    let first = value(rank, round, 0);
    for (index, element) in input.iter_mut().enumerate() {
        *element = first + f64::from(index as i32);
    }
}

/// Reads from every cache line of `output`.
pub fn touch<T: Pod>(output: &[T]) {
    for byte in bytemuck::cast_slice::<T, u8>(output).iter().step_by(64) {
        // SAFETY: it is a reference.
        unsafe { std::ptr::read_volatile(byte) };
    }
}

/// An error unless element `index` of an output is right.
#[inline]
pub fn expect(index: usize, got: f64, want: f64) -> Result {
    if got == want { Ok(()) } else { Err(format!("element {index} is {got}, not {want}").into()) }
}
