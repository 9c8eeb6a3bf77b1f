//! A linear map of colours.

use fearless_simd::dispatch;
use stoker_runtime::{Result, simd};

use crate::arithmetic::rows::to_u8;
use crate::buffer::planes;

/// Each channel becomes a weighted sum of the three, by its row of `weights`.
pub fn mix(source: &[u8], weights: [[f32; 3]; 3], target: &mut [u8]) -> Result<()> {
    #[cfg(target_arch = "x86_64")]
    let (source, target) = {
        let done = simd::level().as_avx512().map_or(0, |token| mix_avx512(token, source, weights, target));
        (&source[done..], &mut target[done..])
    };
    planes::change(Some(source), target, |planes| {
        dispatch!(simd::level(), _simd => planes::each(planes, #[inline(always)] move |[r, g, b]| {
            let (r, g, b) = (f32::from(r), f32::from(g), f32::from(b));
            [weighed(weights[0], [r, g, b]), weighed(weights[1], [r, g, b]), weighed(weights[2], [r, g, b])]
        }));
    })
}

#[inline(always)]
fn weighed(weights: [f32; 3], [r, g, b]: [f32; 3]) -> u8 {
    to_u8(weights[0] * r + weights[1] * g + weights[2] * b)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// Gives the bytes that it has done.
    fn mix_avx512(avx512: Avx512, source: &[u8], weights: [[f32; 3]; 3], target: &mut [u8]) -> usize {
        use std::arch::x86_64::*;

        planes::avx512::each_widened(source, target, |channels| {
            let weighed = |row: usize| {
                let term = |channel: usize| {
                    _mm512_mul_ps(
                        _mm512_cvtepi32_ps(channels[channel]),
                        _mm512_set1_ps(weights[row][channel]),
                    )
                };
                let sum = _mm512_add_ps(_mm512_add_ps(term(0), term(1)), term(2));
                _mm512_cvtps_epi32(_mm512_min_ps(_mm512_set1_ps(255.0), sum))
            };
            [weighed(0), weighed(1), weighed(2)]
        })
    }
);
