//! Conversions of half precision without branches. Those of the `half` crate do not vectorise when
//! called one element at a time.

use half::{bf16, f16};

pub(super) trait Half: Copy {
    fn widen(self) -> f32;

    /// To the nearest, and ties to even.
    fn round(value: f32) -> Self;
}

impl Half for bf16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline(always)]
    fn round(value: f32) -> bf16 {
        let bits = value.to_bits();
        let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
        bf16::from_bits((if value.is_nan() { bits | 0x40_0000 } else { rounded } >> 16) as u16)
    }
}

/// The difference between the exponent biases of `f32` and `f16`, in place.
const REBIAS: u32 = (127 - 15) << 23;

impl Half for f16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        let bits = u32::from(self.to_bits());
        let (sign, magnitude) = ((bits & 0x8000) << 16, bits & 0x7fff);
        // A subnormal counts units of 2^-24.
        let subnormal = (magnitude as i32 as f32 / 16_777_216.0).to_bits();
        let normal = (magnitude << 13) + if magnitude >= 0x7c00 { 2 * REBIAS } else { REBIAS };
        f32::from_bits(sign | if magnitude < 0x400 { subnormal } else { normal })
    }

    #[inline(always)]
    fn round(value: f32) -> f16 {
        let (sign, bits) = (value.to_bits() >> 16 & 0x8000, value.abs().to_bits());
        // From 0.5 up to 1, the last place of an `f32` is worth 2^-24, so adding 0.5 does the rounding.
        let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
        let normal =
            (bits.wrapping_sub(REBIAS).wrapping_add(0xfff + (bits >> 13 & 1)) >> 13).min(0x7c00);
        let finite = if bits < REBIAS + (1 << 23) { subnormal } else { normal };
        f16::from_bits((sign | if value.is_nan() { 0x7e00 } else { finite }) as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(ours: f32, theirs: f32) -> bool {
        ours.to_bits() == theirs.to_bits() || (ours.is_nan() && theirs.is_nan())
    }

    #[test]
    fn every_half_widens_as_the_half_crate_says() {
        for bits in 0..=u16::MAX {
            assert!(
                same(f16::from_bits(bits).widen(), f16::from_bits(bits).to_f32()),
                "{bits:04x}"
            );
            assert!(
                same(bf16::from_bits(bits).widen(), bf16::from_bits(bits).to_f32()),
                "{bits:04x}"
            );
        }
    }

    #[test]
    fn rounding_agrees_with_the_half_crate_at_and_around_every_tie() {
        for tie in (0..=u32::MAX).step_by(1 << 12) {
            for value in [tie.wrapping_sub(1), tie, tie + 1].map(f32::from_bits) {
                assert!(
                    same(<f16 as Half>::round(value).to_f32(), f16::from_f32(value).to_f32()),
                    "{value:e}"
                );
                assert!(
                    same(<bf16 as Half>::round(value).to_f32(), bf16::from_f32(value).to_f32()),
                    "{value:e}"
                );
            }
        }
    }
}
