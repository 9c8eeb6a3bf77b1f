//! Resizing with OpenCV's four rules for placing and weighing pixels.

use fearless_simd::{dispatch, f32x4, prelude::*};
use serde::{Deserialize, Serialize};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::rows::{cubic_weights, store_u8, weighted_sum};
use crate::{Image, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    Nearest,
    Linear,
    Area,
    Cubic,
}

/// For each target position on one axis, `per_target` source positions with their weights.
struct Taps {
    per_target: usize,
    taps: Vec<(u32, f32)>,
}

impl Taps {
    /// `Area` averages only when neither axis grows; otherwise it is a sharper kind of `Linear`.
    fn new(filter: Filter, from: usize, to: usize, shrinking: bool) -> Self {
        let growth = to as f64 / from as f64;
        // OpenCV's own expression: `from / to` would round some positions the other way.
        let step = 1.0 / growth;
        let per_target = match filter {
            Filter::Nearest => 1,
            Filter::Area if shrinking => step.ceil() as usize + 1,
            Filter::Linear | Filter::Area => 2,
            Filter::Cubic => 4,
        };
        let mut taps = Vec::with_capacity(to * per_target);
        for position in (0..to).map(|position| position as f64) {
            let (start, end, centre) =
                (position * step, (position + 1.0) * step, (position + 0.5) * step - 0.5);
            let clamped = |pixel: f64| pixel.clamp(0.0, (from - 1) as f64) as u32;
            let pair = |pixel: f64, fraction: f64| {
                [(clamped(pixel), (1.0 - fraction) as f32), (clamped(pixel + 1.0), fraction as f32)]
            };
            match filter {
                Filter::Nearest => taps.push((clamped(start.floor()), 1.0)),
                Filter::Linear => taps.extend(pair(centre.floor(), centre - centre.floor())),
                Filter::Cubic => {
                    let pixels = [-1.0, 0.0, 1.0, 2.0].map(|offset| clamped(centre.floor() + offset));
                    taps.extend(pixels.into_iter().zip(cubic_weights(centre - centre.floor())));
                }
                Filter::Area if shrinking => taps.extend((0..per_target).map(|offset| {
                    let pixel = start.floor() + offset as f64;
                    (clamped(pixel), ((end.min(pixel + 1.0) - start.max(pixel)).max(0.0) / step) as f32)
                })),
                Filter::Area => {
                    let overhang = f64::from((position + 1.0 - (start.floor() + 1.0) * growth) as f32);
                    taps.extend(pair(start.floor(), overhang.max(0.0).fract()));
                }
            }
        }
        Self { per_target, taps }
    }

    fn groups(&self) -> std::slice::ChunksExact<'_, (u32, f32)> {
        self.taps.chunks_exact(self.per_target)
    }
}

/// `source` must have pixels if `target` has.
pub fn resize(source: View<'_>, filter: Filter, target: &mut Image) -> Result<()> {
    let (from, to) = (source.shape(), target.shape());
    if to.is_empty() {
        return Ok(());
    }
    let shrinking = to.height <= from.height && to.width <= from.width;
    let down = Taps::new(filter, from.height, to.height, shrinking);
    let across = Taps::new(filter, from.width, to.width, shrinking);
    // Channels move four at a time, so both rows have slack at their end.
    let mut blended = vec![0.0; from.row_len() + 4];
    let mut resized = vec![0.0; to.row_len() + 4];
    for (row, taps) in target.rows_mut().zip(down.groups()) {
        checkpoint()?;
        dispatch!(simd::level(), simd => {
            weighted_sum(taps.iter().map(|&(y, weight)| (weight, source.row(y as usize))), &mut blended);
            // Constant tap counts let the compiler unroll the common cases.
            match (across.per_target, from.channels) {
                (2, 3) => resize_row(simd, &blended, &across.taps, 2, 3, &mut resized),
                (4, 3) => resize_row(simd, &blended, &across.taps, 4, 3, &mut resized),
                (count, channels) => resize_row(simd, &blended, &across.taps, count, channels, &mut resized),
            }
            store_u8(&resized, row);
        });
    }
    Ok(())
}

#[inline(always)]
fn resize_row<S: Simd>(
    simd: S,
    from: &[f32],
    taps: &[(u32, f32)],
    count: usize,
    channels: usize,
    to: &mut [f32],
) {
    for (x, taps) in taps.chunks_exact(count).enumerate() {
        for channel in (0..channels).step_by(4) {
            let mut sum = f32x4::splat(simd, 0.0);
            for &(pixel, weight) in taps {
                sum += f32x4::from_slice(simd, &from[pixel as usize * channels + channel..][..4]) * weight;
            }
            sum.store_slice(&mut to[x * channels + channel..][..4]);
        }
    }
}
