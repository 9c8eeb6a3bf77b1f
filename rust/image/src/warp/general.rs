//! The warp for every interpolation, border and number of channels, a pixel at a time.

use fearless_simd::{dispatch, f32x4, i32x4, prelude::*, u8x16};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::grid::Grid;
use super::{Interpolation, SUBPIXELS};
use crate::rows::{cubic_weights, store_u8};
use crate::{Border, Image, Matrix, View};

const STEPS: usize = SUBPIXELS as usize;

struct Sampler<'a> {
    source: View<'a>,
    to_source: Matrix,
    border: Border,
    fill: &'a [u8],
}

struct Kernel<const TAPS: usize> {
    /// The first of the pixels on each axis lies this many subpixels on from the position.
    lead: i32,
    weights: [[f32; TAPS]; STEPS],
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
    fn run<const TAPS: usize>(
        &self,
        lead: i32,
        weights: impl Fn(usize) -> [f32; TAPS],
        target: &mut Image,
    ) -> Result<()> {
        let kernel = Kernel { lead, weights: std::array::from_fn(weights) };
        let shape = target.shape();
        let grid = Grid::new(self.to_source, shape.width, |x| x as f64 + 0.5);
        for (y, row) in target.rows_mut().enumerate() {
            checkpoint()?;
            let origin = grid.row(y as f64 + 0.5);
            dispatch!(simd::level(), simd => match shape.channels {
                1 => self.row(simd, &grid, origin, &kernel, 1, row),
                3 => self.row(simd, &grid, origin, &kernel, 3, row),
                channels => self.row(simd, &grid, origin, &kernel, channels, row),
            });
        }
        Ok(())
    }

    #[inline(always)]
    fn row<S: Simd, const TAPS: usize>(
        &self,
        simd: S,
        grid: &Grid,
        [x0, y0]: [f32; 2],
        kernel: &Kernel<TAPS>,
        channels: usize,
        row: &mut [u8],
    ) {
        let (shape, data) = (self.source.shape(), self.source.data());
        let locate = |position: f32| {
            let position = i64::from(position.floor() as i32) + i64::from(kernel.lead);
            (position >> SUBPIXELS.ilog2(), &kernel.weights[position as usize % STEPS])
        };
        let terms = grid.xs.as_flattened().iter().zip(grid.ys.as_flattened());
        for (pixel, (x, y)) in row.chunks_exact_mut(channels).zip(terms) {
            let ((x, across), (y, down)) = (locate(x + x0), locate(y + y0));
            let inside = x >= 0
                && y >= 0
                && x + TAPS as i64 <= shape.width as i64
                && y + TAPS as i64 <= shape.height as i64;
            for (first, values) in (0..).step_by(4).zip(pixel.chunks_mut(4)) {
                let mut sum = f32x4::splat(simd, 0.0);
                for (y, &weight) in (y..).zip(down) {
                    let mut line = f32x4::splat(simd, 0.0);
                    for (x, &weight) in (x..).zip(across) {
                        let bytes = match inside {
                            true => four(&data[(y as usize * shape.width + x as usize) * channels + first..]),
                            false => four(&self.beyond(y, x)[first..]),
                        };
                        line += widen(simd, bytes) * weight;
                    }
                    sum += line * weight;
                }
                store_u8(sum.as_slice(), values);
            }
        }
    }

    /// The pixel for a position that may lie outside, with whatever follows it.
    #[inline(always)]
    fn beyond(&self, y: i64, x: i64) -> &[u8] {
        let shape = self.source.shape();
        match (self.border.resolve(y, shape.height), self.border.resolve(x, shape.width)) {
            (Some(y), Some(x)) => &self.source.data()[(y * shape.width + x) * shape.channels..],
            _ => self.fill,
        }
    }
}

#[inline(always)]
fn four(bytes: &[u8]) -> i32 {
    match bytes.first_chunk() {
        Some(four) => i32::from_le_bytes(*four),
        None => bytes.iter().rfold(0, |word, &byte| word << 8 | i32::from(byte)),
    }
}

#[inline(always)]
fn widen<S: Simd>(simd: S, four: i32) -> f32x4<S> {
    i32x4::splat(simd, four).bitcast::<u8x16<S>>().widen().0.widen().0.cast_signed().to_float()
}
