//! Small pieces of SIMD that several kernels use.

use fearless_simd::{f32x4, prelude::*};

/// Sums are kept in so many lanes at every SIMD level, so that their bits are the same.
pub const LANES: usize = 8;
pub type Lanes = [f32; LANES];
/// The lanes of the widest vector. Rows of features hold a multiple of so many frames.
pub const WIDEST: usize = 16;

#[inline(always)]
pub fn transpose<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((low, high), (other_low, other_high)) = (a.interleave(c), b.interleave(d));
    let ((first, second), (third, fourth)) = (low.interleave(other_low), high.interleave(other_high));
    [first, second, third, fourth]
}

/// Transposes as many of the first `rows` as a vector has lanes.
#[inline(always)]
pub fn transpose_square<S: Simd>(mut rows: [S::f32s; WIDEST]) -> [S::f32s; WIDEST] {
    let half = S::f32s::LEN / 2;
    for _ in 0..S::f32s::LEN.ilog2() {
        let before = rows;
        for row in 0..half {
            (rows[2 * row], rows[2 * row + 1]) = before[row].interleave(before[half + row]);
        }
    }
    rows
}

/// The natural logarithm of positive normal numbers, to 1e-7: that of the mantissa is an odd series in (m - 1) / (m + 1).
#[inline(always)]
pub fn ln<S: Simd>(value: S::f32s) -> S::f32s {
    let bits: S::i32s = value.bitcast();
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: S::f32s = (bits - (exponent << 23)).bitcast();
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = ((square * 0.298_72 + 0.399_775) * square + 0.666_667_8) * square + 2.0;
    S::f32s::float_from(exponent) * std::f32::consts::LN_2 + ratio * series
}
