//! Gaussian blur, as two passes of one dimension. The image is mirrored at its edges.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::rows::{store_u8, weighted_sum};
use crate::{Border, Image, Shape, View};

pub fn gaussian(source: View<'_>, sigma: f64, radius: usize, target: &mut Image) -> Result<()> {
    let shape @ Shape { height, width, channels } = source.shape();
    let bell: Vec<f64> = (0..=2 * radius)
        .map(|tap| (tap as f64 - radius as f64) / sigma)
        .map(|z| (-0.5 * z * z).exp())
        .collect();
    let total: f64 = bell.iter().sum();
    let weights: Vec<f32> = bell.iter().map(|value| (value / total) as f32).collect();

    let mirrored =
        |padded: usize, len| Border::Reflect.resolve(padded as i64 - radius as i64, len).unwrap_or(0);
    let mut padded = vec![0.0; (width + 2 * radius) * channels];
    let mut blurred = vec![0.0; shape.row_len()];
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
            let rows = (y..).map(|y| source.row(mirrored(y, height)));
            weighted_sum(weights.iter().copied().zip(rows), &mut padded[radius * channels..]);
            for x in (0..radius).chain(radius + width..2 * radius + width) {
                let from = (radius + mirrored(x, width)) * channels;
                padded.copy_within(from..from + channels, x * channels);
            }
            let shifts = (0..).map(|tap| &padded[tap * channels..]);
            weighted_sum(weights.iter().copied().zip(shifts), &mut blurred);
            store_u8(&blurred, row);
        });
    }
    Ok(())
}
