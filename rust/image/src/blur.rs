//! Gaussian blur, as two passes of one dimension. The image is mirrored at its edges.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::real::{Level, Real, with_levels};
use crate::rows::weighted_sum;
use crate::{Border, Image, Shape, View};

pub fn gaussian(source: View<'_>, sigma: f64, radius: usize, target: &mut Image) -> Result<()> {
    let bell: Vec<f64> = (0..=2 * radius)
        .map(|tap| (tap as f64 - radius as f64) / sigma)
        .map(|z| (-0.5 * z * z).exp())
        .collect();
    let total: f64 = bell.iter().sum();
    let weights: Vec<f64> = bell.iter().map(|value| value / total).collect();
    with_levels!(source, |levels| separable(levels, source.shape(), &weights, target))
}

fn separable<T: Level>(levels: &[T], shape: Shape, weights: &[f64], target: &mut Image) -> Result<()> {
    let (Shape { height, width, channels }, radius, dtype) = (shape, weights.len() / 2, target.dtype());
    let weights: Vec<T::Real> = weights.iter().map(|&weight| Real::of(weight)).collect();
    let mirrored =
        |padded: usize, len| Border::Reflect.resolve(padded as i64 - radius as i64, len).unwrap_or(0);
    let mut padded = vec![Real::of(0.0); (width + 2 * radius) * channels];
    let mut blurred = vec![Real::of(0.0); shape.row_len()];
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
            let rows = (y..).map(|y| &levels[mirrored(y, height) * shape.row_len()..][..shape.row_len()]);
            weighted_sum(weights.iter().copied().zip(rows), &mut padded[radius * channels..]);
            for x in (0..radius).chain(radius + width..2 * radius + width) {
                let from = (radius + mirrored(x, width)) * channels;
                padded.copy_within(from..from + channels, x * channels);
            }
            let shifts = (0..).map(|tap| &padded[tap * channels..]);
            weighted_sum::<T::Real, T::Real>(weights.iter().copied().zip(shifts), &mut blurred);
            T::store(&blurred, dtype, row);
        });
    }
    Ok(())
}
