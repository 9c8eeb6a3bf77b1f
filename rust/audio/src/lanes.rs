//! Small pieces of SIMD that several kernels use.

use fearless_simd::{f32x4, f32x8, i32x8, prelude::*};

pub const LANES: usize = 8;
/// One value of each of eight frames.
pub type Lanes = [f32; LANES];

#[inline(always)]
pub fn transpose<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((low, high), (other_low, other_high)) = (a.interleave(c), b.interleave(d));
    let ((first, second), (third, fourth)) = (low.interleave(other_low), high.interleave(other_high));
    [first, second, third, fourth]
}

/// The natural logarithm of positive normal numbers, to 1e-7: that of the mantissa is an odd series in (m - 1) / (m + 1).
#[inline(always)]
pub fn ln<S: Simd>(value: f32x8<S>) -> f32x8<S> {
    let bits: i32x8<S> = value.bitcast();
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: f32x8<S> = (bits - (exponent << 23)).bitcast();
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = ((square * 0.298_72 + 0.399_775) * square + 0.666_667_8) * square + 2.0;
    exponent.to_float::<f32x8<S>>() * std::f32::consts::LN_2 + ratio * series
}
