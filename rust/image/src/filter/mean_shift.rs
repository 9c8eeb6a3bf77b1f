//! Mean shift filtering as in OpenCV: at half the size first, then again where that left edges.

use fearless_simd::{Simd, dispatch, prelude::*, u16x16, u32x8};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::{Border, Image, View};

const LANES: usize = 16;
const MAX_MOVES: usize = 5;

type Spans = [Vec<[usize; 2]>; 2];

#[derive(Clone)]
struct Planes {
    height: usize,
    width: usize,
    /// A plane for each channel, with slack for the last lanes.
    levels: [Vec<u16>; 3],
}

/// Each pixel moves to the mean of those within `radius` whose colour is within `colour_radius`, and takes the colour
/// where it settles. With `feedback`, the second round reads what was written before it, and not the source.
/// The image has one channel or three.
pub fn mean_shift(
    source: View<'_>,
    radius: f64,
    colour_radius: f64,
    feedback: bool,
    target: &mut Image,
) -> Result<()> {
    let (shape, reach) = (source.shape(), (colour_radius * colour_radius).round_ties_even() as u16);
    let full = Planes::new(source);
    let half = full.halved()?;
    let (mut coarse, half_spans, spans) = (half.clone(), half.spans(radius / 2.0), full.spans(radius));
    for (y, x) in places(half.height, half.width) {
        coarse.set(y, x, half.settle(y, x, &half_spans, reach)?);
    }
    let (mut fine, mut again) =
        (coarse.doubled(shape.height, shape.width)?, vec![false; shape.height * shape.width]);
    for (y, x) in places(half.height.saturating_sub(2), half.width.saturating_sub(2)) {
        let middle = coarse.get(y + 1, x + 1);
        if places(3, 3).any(|(dy, dx)| apart(middle, coarse.get(y + dy, x + dx)) >= reach.max(16).into()) {
            for (dy, dx) in places(3.min(shape.height - 2 * y - 2), 3) {
                again[(2 * y + 2 + dy) * shape.width + 2 * x + dx] = true;
            }
        }
    }
    for (y, x) in places(shape.height, shape.width).filter(|(y, x)| again[y * shape.width + x]) {
        let colour = if feedback { &fine } else { &full }.settle(y, x, &spans, reach)?;
        fine.set(y, x, colour);
    }
    for (at, pixel) in target.data_mut().chunks_exact_mut(shape.channels).enumerate() {
        pixel.iter_mut().zip(&fine.levels).for_each(|(level, plane)| *level = plane[at] as u8);
    }
    Ok(())
}

fn places(height: usize, width: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..height).flat_map(move |y| (0..width).map(move |x| (y, x)))
}

#[inline(always)]
fn apart(a: [u16; 3], b: [u16; 3]) -> usize {
    a.iter().zip(b).map(|(a, b)| usize::from(a.abs_diff(b)).pow(2)).sum()
}

impl Planes {
    fn blank(height: usize, width: usize) -> Self {
        Self { height, width, levels: [(); 3].map(|()| vec![0; height * width + LANES]) }
    }

    fn new(source: View<'_>) -> Self {
        let shape = source.shape();
        let mut planes = Self::blank(shape.height, shape.width);
        for (channel, plane) in planes.levels.iter_mut().enumerate() {
            let levels = source.data()[channel % shape.channels..].iter().step_by(shape.channels);
            plane.iter_mut().zip(levels).for_each(|(to, &level)| *to = level.into());
        }
        planes
    }

    /// For each row and each column, the range of those within `radius`.
    fn spans(&self, radius: f64) -> Spans {
        [self.height, self.width]
            .map(|len| (0..len).map(|at| span(at, radius.max(1.0) as f32, len)).collect())
    }

    #[inline(always)]
    fn get(&self, y: usize, x: usize) -> [u16; 3] {
        self.levels.each_ref().map(|plane| plane[y * self.width + x])
    }

    fn set(&mut self, y: usize, x: usize, colour: [u16; 3]) {
        self.levels.iter_mut().zip(colour).for_each(|(plane, level)| plane[y * self.width + x] = level);
    }

    /// `taps` gives the places and weights for a position on an axis of some length. The weights add up to 16.
    fn resampled<const TAPS: usize>(
        &self,
        height: usize,
        width: usize,
        taps: impl Fn(usize, usize) -> [(usize, u16); TAPS],
    ) -> Result<Self> {
        let across: Vec<_> = (0..width).map(|x| taps(x, self.width)).collect();
        let (mut result, mut line) = (Self::blank(height, width), vec![0; self.width]);
        for (from, to) in self.levels.iter().zip(&mut result.levels) {
            for (y, row) in to.chunks_exact_mut(width).take(height).enumerate() {
                checkpoint()?;
                line.fill(0);
                for (y, weight) in taps(y, self.height) {
                    line.iter_mut()
                        .zip(&from[y * self.width..])
                        .for_each(|(sum, level)| *sum += weight * level);
                }
                for (level, taps) in row.iter_mut().zip(&across) {
                    *level = (taps.iter().map(|&(x, weight)| weight * line[x]).sum::<u16>() + 128) >> 8;
                }
            }
        }
        Ok(result)
    }

    fn halved(&self) -> Result<Self> {
        self.resampled(self.height.div_ceil(2), self.width.div_ceil(2), |at, len| {
            [(-2, 1), (-1, 4), (0, 6), (1, 4), (2, 1)].map(|(offset, weight)| {
                (Border::Reflect.resolve(2 * at as i64 + offset, len).unwrap_or(0), weight)
            })
        })
    }

    fn doubled(&self, height: usize, width: usize) -> Result<Self> {
        self.resampled(height, width, |at, len| {
            let weights = if at % 2 == 0 { [2, 12, 2] } else { [0, 8, 8] };
            [0, 1, 2].map(|tap| ((at / 2 + tap).abs_diff(1).min(len - 1), weights[tap]))
        })
    }

    fn settle(&self, mut y: usize, mut x: usize, [down, across]: &Spans, reach: u16) -> Result<[u16; 3]> {
        checkpoint()?;
        let mut colour = self.get(y, x);
        dispatch!(simd::level(), simd => for _ in 0..MAX_MOVES {
                    let [count, sums @ ..] = self.sums(simd, down[y], across[x], colour, reach);
                    if count == 0 {
                        break;
                    }
                    let (share, mut means) = (1.0 / count as i64 as f64, [0; 5]);
                    for (mean, sum) in means.iter_mut().zip(sums) {
                        // Adding 2^52 rounds, and leaves the integer in the low bits.
        *mean = (sum as i64 as f64 * share + 2f64.powi(52)).to_bits() as u32 as usize;
                    }
                    let found = [means[2] as u16, means[3] as u16, means[4] as u16];
                    let moved = means[0].abs_diff(y) + means[1].abs_diff(x);
                    let settled = moved == 0 || moved + apart(found, colour) <= 1;
                    (y, x, colour) = (means[0], means[1], found);
                    if settled {
                        break;
                    }
                });
        Ok(colour)
    }

    /// Of the pixels whose squared distance from `colour` is within `reach`: the count, and the sums of y, x and the levels.
    #[inline(always)]
    fn sums<S: Simd>(
        &self,
        simd: S,
        [top, bottom]: [usize; 2],
        [left, right]: [usize; 2],
        colour: [u16; 3],
        reach: u16,
    ) -> [usize; 6] {
        let lanes = u16x16::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
        let len = self.levels[0].len();
        let planes = [&self.levels[0][..], &self.levels[1][..len], &self.levels[2][..len]];
        let (zero, mut totals) = (u16x16::splat(simd, 0), [0; 6]);
        for x in (left..right).step_by(LANES) {
            let inside = lanes
                .simd_lt(u16x16::splat(simd, (right - x).min(LANES) as u16))
                .select(u16x16::splat(simd, !0), zero);
            // Few enough rows for the sums to fit their lanes.
            for first in (top..bottom).step_by(256) {
                let (end, mut counts, mut rises, mut sums) = (bottom.min(first + 256), zero, zero, [zero; 3]);
                for y in first..end {
                    let (at, mut levels, mut distance) = (y * self.width + x, [zero; 3], zero);
                    for channel in 0..3 {
                        levels[channel] = u16x16::from_slice(simd, &planes[channel][at..at + LANES]);
                        let difference = levels[channel] - colour[channel];
                        distance = distance.saturating_add(difference * difference);
                    }
                    let near = distance.simd_le(u16x16::splat(simd, reach)).select(inside, zero);
                    counts -= near;
                    rises += counts;
                    sums = [
                        sums[0] + (levels[0] & near),
                        sums[1] + (levels[1] & near),
                        sums[2] + (levels[2] & near),
                    ];
                }
                let count = total(counts);
                let parts = [
                    count,
                    count * end - total(rises),
                    count * x + total(counts * lanes),
                    total(sums[0]),
                    total(sums[1]),
                    total(sums[2]),
                ];
                totals.iter_mut().zip(parts).for_each(|(total, part)| *total += part);
            }
        }
        totals
    }
}

fn span(centre: usize, radius: f32, len: usize) -> [usize; 2] {
    let end = (centre as f32 + radius).round_ties_even() as usize;
    [(centre as f32 - radius).round_ties_even() as usize, end.min(len - 1) + 1]
}

#[inline(always)]
fn total<S: Simd>(lanes: u16x16<S>) -> usize {
    let pairs = lanes.bitcast::<u32x8<S>>();
    ((pairs & 0xFFFF) + (pairs >> 16)).reduce_sum() as usize
}
