//! A linear map of colours.

use fearless_simd::dispatch;
use stoker_runtime::{Result, simd};

use crate::arithmetic::rows::to_u8;
use crate::buffer::planes;

/// Each channel becomes a weighted sum of the three, by its row of `weights`.
pub fn mix(source: &[u8], weights: [[f32; 3]; 3], target: &mut [u8]) -> Result<()> {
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
