//! The warp for every map, interpolation, border, dtype and number of channels, a pixel at a time.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::grid::{Grid, Positions};
use super::{Interpolation, SUBPIXELS};
use crate::real::{Level, Real, with_levels};
use crate::rearrange::gather;
use crate::rows::cubic_weights;
use crate::{Border, Image, Shape, View};

const STEPS: usize = SUBPIXELS as usize;

pub fn warp(
    source: View<'_>,
    positions: Positions<'_>,
    interpolation: Interpolation,
    border: Border,
    fill: &[f64],
    target: &mut Image,
) -> Result<()> {
    if interpolation == Interpolation::Nearest {
        return nearest(source, positions, border, fill, target);
    }
    with_levels!(source, |levels| {
        let sampler = Sampler::new(levels, source.shape(), border, fill);
        match interpolation {
            Interpolation::Cubic => sampler.run(positions, cubic_weights, target),
            _ => sampler.run(positions, |fraction| [1.0 - fraction, fraction], target),
        }
    })
}

#[inline(always)]
fn subpixel(position: f32) -> i64 {
    i64::from(position.floor() as i32)
}

fn nearest(
    source: View<'_>,
    mut positions: Positions<'_>,
    border: Border,
    fill: &[f64],
    target: &mut Image,
) -> Result<()> {
    let (Shape { height, width, .. }, size) = (source.shape(), source.pixel_size());
    let fill = source.dtype().encode(fill);
    let locate = |position: f32, side| {
        border.resolve((subpixel(position) + i64::from(SUBPIXELS / 2)) >> SUBPIXELS.ilog2(), side)
    };
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
            let [x0, y0] = positions.row(y);
            let (xs, ys) = (positions.grid.xs.as_flattened(), positions.grid.ys.as_flattened());
            gather(size, row, #[inline(always)] |x| match (locate(ys[x] + y0, height), locate(xs[x] + x0, width)) {
                (Some(y), Some(x)) => &source.data()[(y * width + x) * size..],
                _ => &fill,
            });
        });
    }
    Ok(())
}

struct Sampler<'a, T> {
    levels: &'a [T],
    shape: Shape,
    border: Border,
    fill: Vec<T>,
}

impl<'a, T: Level> Sampler<'a, T> {
    fn new(levels: &'a [T], shape: Shape, border: Border, fill: &[f64]) -> Self {
        Self { levels, shape, border, fill: fill.iter().map(|&level| T::from_fill(level)).collect() }
    }

    fn run<const TAPS: usize>(
        &self,
        mut positions: Positions<'_>,
        weights: impl Fn(f64) -> [f64; TAPS],
        target: &mut Image,
    ) -> Result<()> {
        let kernel = std::array::from_fn(|step| weights(step as f64 / STEPS as f64).map(Real::of));
        let (shape, dtype) = (target.shape(), target.dtype());
        // Channels move four at a time, so the row has slack at its end.
        let mut values = vec![Real::of(0.0); shape.row_len() + 4];
        for (y, row) in target.rows_mut().enumerate() {
            checkpoint()?;
            dispatch!(simd::level(), _simd => {
                let origin = positions.row(y);
                let grid = &positions.grid;
                match shape.channels {
                    1 => self.row::<TAPS, 1>(grid, origin, &kernel, shape.with_channels(1), &mut values),
                    3 => self.row::<TAPS, 4>(grid, origin, &kernel, shape.with_channels(3), &mut values),
                    _ => self.row::<TAPS, 4>(grid, origin, &kernel, shape, &mut values),
                }
                T::store(&values, dtype, row);
            });
        }
        Ok(())
    }

    #[inline(always)]
    fn row<const TAPS: usize, const GROUP: usize>(
        &self,
        grid: &Grid,
        [x0, y0]: [f32; 2],
        kernel: &[[T::Real; TAPS]; STEPS],
        Shape { width: columns, channels, .. }: Shape,
        values: &mut [T::Real],
    ) {
        let Shape { height, width, .. } = self.shape;
        let locate = |position: f32| {
            let position = subpixel(position);
            ((position >> SUBPIXELS.ilog2()) + 1 - TAPS as i64 / 2, &kernel[position as usize % STEPS])
        };
        let terms = grid.xs.as_flattened().iter().zip(grid.ys.as_flattened());
        for (column, (x, y)) in terms.take(columns).enumerate() {
            let ((x, across), (y, down)) = (locate(x + x0), locate(y + y0));
            let inside =
                x >= 0 && y >= 0 && x + TAPS as i64 <= width as i64 && y + TAPS as i64 <= height as i64;
            for first in (0..channels).step_by(GROUP) {
                let mut sums = [T::Real::of(0.0); GROUP];
                for (y, &weight) in (y..).zip(down) {
                    let mut line = [T::Real::of(0.0); GROUP];
                    for (x, &weight) in (x..).zip(across) {
                        let levels: [T; GROUP] = leading(match inside {
                            true => &self.levels[(y as usize * width + x as usize) * channels + first..],
                            false => &self.beyond(y, x)[first..],
                        });
                        line.iter_mut().zip(levels).for_each(|(sum, level)| *sum += level.into() * weight);
                    }
                    sums.iter_mut().zip(line).for_each(|(sum, line)| *sum += line * weight);
                }
                values[column * channels + first..][..GROUP].copy_from_slice(&sums);
            }
        }
    }

    /// The pixel for a position that may lie outside, with whatever follows it.
    #[inline(always)]
    fn beyond(&self, y: i64, x: i64) -> &[T] {
        let Shape { height, width, channels } = self.shape;
        match (self.border.resolve(y, height), self.border.resolve(x, width)) {
            (Some(y), Some(x)) => &self.levels[(y * width + x) * channels..],
            _ => &self.fill,
        }
    }
}

/// The first few of `levels`, with zeros for those that are missing.
#[inline(always)]
fn leading<T: Level, const COUNT: usize>(levels: &[T]) -> [T; COUNT] {
    levels.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [T::zeroed(); COUNT];
        padded[..levels.len()].copy_from_slice(levels);
        padded
    })
}
