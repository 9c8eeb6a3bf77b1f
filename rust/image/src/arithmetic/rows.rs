//! Arithmetic on rows that several kernels share. Inlined, so it takes on its caller's SIMD level.

use crate::buffer::real::Real;

/// Adding 1.5 * 2^23 leaves no room for a fraction, so it rounds (ties to even) and leaves the integer
/// in the low bits. Unlike `round` and `as`, this vectorises at every level.
pub const ROUNDER: f32 = 12_582_912.0;

/// Rounds a value that lies within 2^22 of zero.
#[inline(always)]
pub fn round(value: f32) -> f32 {
    (value + ROUNDER) - ROUNDER
}

/// Unlike `f32::min`, this does not pay for NaN.
#[inline(always)]
pub fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn to_u8(value: f32) -> u8 {
    (lesser(greater(value, 0.0), 255.0) + ROUNDER).to_bits() as u8
}

/// `sums = weight * row + weight * row + ...`, added in that order.
#[inline(always)]
pub fn weighted_sum<'a, R: Real, T: Copy + Into<R> + 'a>(
    terms: impl Iterator<Item = (R, &'a [T])>,
    sums: &mut [R],
) {
    let mut terms = terms.fuse();
    if let Some((weight, row)) = terms.next() {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum = weight * value.into());
    }
    // Four at a time, since loading and storing the sums takes longer than the arithmetic.
    loop {
        match [terms.next(), terms.next(), terms.next(), terms.next()] {
            [Some(a), Some(b), Some(c), Some(d)] => add_rows([a, b, c, d], sums),
            [Some(a), Some(b), Some(c), _] => return add_rows([a, b, c], sums),
            [Some(a), Some(b), ..] => return add_rows([a, b], sums),
            [Some(a), ..] => return add_rows([a], sums),
            _ => return,
        }
    }
}

#[inline(always)]
fn add_rows<R: Real, T: Copy + Into<R>, const COUNT: usize>(terms: [(R, &[T]); COUNT], sums: &mut [R]) {
    let len = terms.iter().fold(sums.len(), |len, term| len.min(term.1.len()));
    for x in 0..len {
        let mut sum = sums[x];
        for (weight, row) in terms {
            sum += weight * row[..len][x].into();
        }
        sums[x] = sum;
    }
}

/// Keys' cubic weights with a = -0.75, as in OpenCV, for the pixels at -1, 0, 1 and 2.
pub fn cubic_weights(fraction: f64) -> [f64; 4] {
    let near = |d: f64| (1.25 * d - 2.25) * d * d + 1.0;
    let far = |d: f64| ((-0.75 * d + 3.75) * d - 6.0) * d + 3.0;
    [far(1.0 + fraction), near(fraction), near(1.0 - fraction), far(2.0 - fraction)]
}
