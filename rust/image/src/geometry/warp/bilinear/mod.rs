//! Bilinear samples of uint8 RGB along a row of positions. Every sum is an exact integer, so the kernels agree.
//! A kernel's planes start at the first block that it samples.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
pub mod avx512;
mod portable;

use std::ops::Range;

use fearless_simd::Simd;

use super::grid::Grid;
use super::{LANES, SUBPIXELS};
use crate::{Shape, View};

/// So many blocks are located before any is sampled, since one loop would wait on its own long chain from position to
/// address to pixel.
const RUN: usize = 16;

pub type Planes<'a> = [&'a mut [[f32; LANES]]; 3];

/// A source, and the range of subpixel positions in it that may be sampled.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    source: View<'a>,
    low: [f32; 2],
    high: [f32; 2],
    /// Whether the source is RGB of at least two rows and two columns, whose numbers fit 16 bits, and its offsets 32.
    suits_vectors: bool,
}

impl<'a> Window<'a> {
    pub fn new(source: View<'a>, [x1, y1, x2, y2]: [f64; 4]) -> Self {
        let limit = |coordinate: f64, side: usize| {
            ((coordinate - 0.5).clamp(0.0, (side - 1) as f64) * f64::from(SUBPIXELS)).round() as f32
        };
        let shape @ Shape { height, width, channels } = source.shape();
        Self {
            source,
            low: [limit(x1, width), limit(y1, height)],
            high: [limit(x2, width), limit(y2, height)],
            suits_vectors: channels == 3
                && shape.size().iter().all(|side| (2..1 << 15).contains(side))
                && shape.len() <= i32::MAX as usize,
        }
    }

    /// Writes those `blocks` of `planes`, in units of [`super::LEVEL`]. `origin` has the row terms of `grid`.
    #[inline(always)]
    pub fn sample<S: Simd>(
        &self,
        simd: S,
        grid: &Grid,
        blocks: Range<usize>,
        origin: [f32; 2],
        planes: &mut Planes<'_>,
    ) {
        if !self.suits_vectors {
            return self.sample_one_by_one(grid, blocks, origin, planes);
        }
        let planes = planes.each_mut().map(|plane| &mut plane[blocks.clone()]);
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = simd.level().as_avx2() {
            return avx2::sample(token, self, grid, blocks, origin, planes);
        }
        portable::sample(simd, self, grid, blocks, origin, planes);
    }

    fn sample_one_by_one(
        &self,
        grid: &Grid,
        blocks: Range<usize>,
        origin: [f32; 2],
        planes: &mut Planes<'_>,
    ) {
        let locate = |term: f32, axis: usize, side: usize| {
            let position = (term + origin[axis]).max(self.low[axis]).min(self.high[axis]) as i32;
            let (pixel, fraction) = ((position / SUBPIXELS) as usize, position % SUBPIXELS);
            [(pixel.min(side - 1), SUBPIXELS - fraction), ((pixel + 1).min(side - 1), fraction)]
        };
        let Shape { height, width, .. } = self.source.shape();
        for (block, lane) in blocks.flat_map(|block| (0..LANES).map(move |lane| (block, lane))) {
            let mut sums = [0; 3];
            for (y, down) in locate(grid.ys[block][lane], 1, height) {
                for (x, across) in locate(grid.xs[block][lane], 0, width) {
                    for (sum, &level) in sums.iter_mut().zip(self.source.pixel(y, x)) {
                        *sum += i32::from(level) * across * down;
                    }
                }
            }
            planes.iter_mut().zip(sums).for_each(|(plane, sum)| plane[block][lane] = sum as f32);
        }
    }
}
