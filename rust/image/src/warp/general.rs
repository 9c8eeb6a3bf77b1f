//! The warp for every interpolation, border and number of channels, a pixel at a time.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::grid::Grid;
use super::{Interpolation, SUBPIXELS};
use crate::rows::{cubic_weights, to_u8};
use crate::{Border, Image, Matrix, View};

const STEPS: usize = SUBPIXELS as usize;

struct Sampler<'a> {
    source: View<'a>,
    to_source: Matrix,
    border: Border,
    fill: &'a [u8],
}

pub fn warp(
    source: View<'_>,
    to_source: Matrix,
    interpolation: Interpolation,
    border: Border,
    fill: &[u8],
    target: &mut Image,
) -> Result<()> {
    let sampler = Sampler { source, to_source, border, fill };
    let fraction = |step: usize| step as f64 / STEPS as f64;
    match interpolation {
        Interpolation::Nearest => sampler.run(SUBPIXELS / 2, |_| [1.0], target),
        Interpolation::Linear => {
            sampler.run(0, |step| [1.0 - fraction(step) as f32, fraction(step) as f32], target)
        }
        Interpolation::Cubic => sampler.run(-SUBPIXELS, |step| cubic_weights(fraction(step)), target),
    }
}

impl Sampler<'_> {
    /// The first of the `TAPS` pixels on each axis lies `lead` subpixels on from the position.
    fn run<const TAPS: usize>(
        &self,
        lead: i32,
        weights: impl Fn(usize) -> [f32; TAPS],
        target: &mut Image,
    ) -> Result<()> {
        let weights: [[f32; TAPS]; STEPS] = std::array::from_fn(weights);
        let shape = target.shape();
        let grid = Grid::new(self.to_source, shape.width, |x| x as f64 + 0.5);
        for (y, row) in target.rows_mut().enumerate() {
            checkpoint()?;
            let origin = grid.row(y as f64 + 0.5);
            dispatch!(simd::level(), _simd => match shape.channels {
                1 => self.row(&grid, origin, lead, &weights, 1, row),
                3 => self.row(&grid, origin, lead, &weights, 3, row),
                channels => self.row(&grid, origin, lead, &weights, channels, row),
            });
        }
        Ok(())
    }

    #[inline(always)]
    fn row<const TAPS: usize>(
        &self,
        grid: &Grid,
        [x0, y0]: [f32; 2],
        lead: i32,
        weights: &[[f32; TAPS]; STEPS],
        channels: usize,
        row: &mut [u8],
    ) {
        let (shape, data) = (self.source.shape(), self.source.data());
        let terms = grid.xs.as_flattened().iter().zip(grid.ys.as_flattened());
        for (pixel, (x, y)) in row.chunks_exact_mut(channels).zip(terms) {
            let [x, y] =
                [x + x0, y + y0].map(|position| i64::from(position.floor() as i32) + i64::from(lead));
            let (across, down) = (&weights[x as usize % STEPS], &weights[y as usize % STEPS]);
            let [x, y] = [x, y].map(|position| position.div_euclid(STEPS as i64));
            let mut taps = [[self.fill; TAPS]; TAPS];
            for (y, taps) in (y..).zip(&mut taps) {
                let Some(y) = self.border.resolve(y, shape.height) else { continue };
                for (x, tap) in (x..).zip(taps) {
                    if let Some(x) = self.border.resolve(x, shape.width) {
                        *tap = &data[(y * shape.width + x) * channels..][..channels];
                    }
                }
            }
            for (channel, value) in pixel.iter_mut().enumerate() {
                let mut sum = 0.0;
                for (taps, weight) in taps.iter().zip(down) {
                    let terms = taps.iter().zip(across).map(|(tap, weight)| weight * f32::from(tap[channel]));
                    sum += weight * terms.fold(0.0, |sum, term| sum + term);
                }
                *value = to_u8(sum);
            }
        }
    }
}
