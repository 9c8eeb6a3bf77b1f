//! Antialiased resizing, as in Pillow and torchvision: the filter widens with the step between pixels.
//!
//! uint8 goes down first and then across, with weights in fixed point, and is rounded to whole levels after each.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

use fearless_simd::dispatch;
use serde::Serialize;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::{Taps, weighted};
use crate::arithmetic::fixed::quantised;
use crate::buffer::real::{Real, with_levels};
use crate::{Dtype, Image, View};

const BITS: u32 = 14;
/// Taps are taken this many at a time, and so many rows go across together.
const GROUP: usize = 4;
/// Past this many taps, fixed point is too coarse for their weights.
const MOST_FIXED_TAPS: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Shaping {
    Triangle,
    /// Keys' cubic with a = -0.5.
    Cubic,
}

impl Shaping {
    /// How far the filter reaches on either side, in steps.
    pub fn reach(self) -> f64 {
        if self == Self::Cubic { 2.0 } else { 1.0 }
    }

    #[inline(always)]
    fn at(self, distance: f64) -> f64 {
        match self {
            Self::Triangle => (1.0 - distance).max(0.0),
            Self::Cubic if distance < 1.0 => (1.5 * distance - 2.5) * distance * distance + 1.0,
            Self::Cubic if distance < 2.0 => ((distance - 5.0) * distance + 8.0) * distance * -0.5 + 2.0,
            Self::Cubic => 0.0,
        }
    }
}

/// For each position of the target on one axis, the first pixel that it reads and `count` weights.
struct Axis {
    firsts: Vec<usize>,
    weights: Vec<f64>,
    count: usize,
}

impl Axis {
    #[inline(always)]
    fn new(shaping: Shaping, [start, end]: [f64; 2], [low, high]: [usize; 2], to: usize) -> Self {
        let step = (end - start) / to as f64;
        let (radius, narrowing) = (shaping.reach() * step.max(1.0), 1.0 / step.max(1.0));
        let count = ((2.0 * radius).ceil() as usize).min(high - low);
        let (mut firsts, mut weights) = (Vec::with_capacity(to), vec![0.0; to * count]);
        for (position, weights) in weights.chunks_exact_mut(count).enumerate() {
            let centre = (start + (position as f64 + 0.5) * step).clamp(low as f64, high as f64);
            let first = ((centre - radius + 0.5) as usize).clamp(low, high - count);
            let (mut distance, mut total) = (first as f64 + 0.5 - centre, 0.0);
            for weight in weights.iter_mut() {
                *weight = shaping.at(distance.abs() * narrowing);
                (distance, total) = (distance + 1.0, total + *weight);
            }
            weights.iter_mut().for_each(|weight| *weight *= 1.0 / total);
            firsts.push(first);
        }
        Self { firsts, weights, count }
    }

    fn taps<R: Real>(&self) -> Taps<R> {
        let pixels = self.firsts.iter().flat_map(|&first| first as u32..(first + self.count) as u32);
        Taps {
            per_target: self.count,
            taps: pixels.zip(self.weights.iter().map(|&weight| R::of(weight))).collect(),
        }
    }

    /// The weights in fixed point, with zeros after each position's up to a multiple of `multiple`.
    fn fixed(&self, multiple: usize) -> (Vec<i16>, usize) {
        let padded = self.count.next_multiple_of(multiple);
        let mut fixed = vec![0; self.firsts.len() * padded];
        for (fixed, exact) in fixed.chunks_exact_mut(padded).zip(self.weights.chunks_exact(self.count)) {
            fixed
                .iter_mut()
                .zip(quantised(exact.iter().copied(), BITS))
                .for_each(|(place, weight)| *place = weight);
        }
        (fixed, padded)
    }
}

/// Stretches `part` of `source` over `target`. Its edges may lie between pixels. The pixels around it take part as far
/// as they lie in `window`, which is not empty. Both are left, top, right and bottom.
pub fn resize_part(
    source: View<'_>,
    shaping: Shaping,
    part: [f64; 4],
    window: [usize; 4],
    target: &mut Image,
) -> Result<()> {
    let (from, to) = (source.shape(), target.shape());
    let axis = |axis: usize, side| {
        let (edges, limits) = ([part[axis], part[axis + 2]], [window[axis], window[axis + 2]]);
        dispatch!(simd::level(), _simd => Axis::new(shaping, edges, limits, side))
    };
    let (across, down) = (axis(0, to.width), axis(1, to.height));
    if source.dtype() == Dtype::U8 && across.count.max(down.count) <= MOST_FIXED_TAPS {
        return in_bytes(source, &down, &across, target);
    }
    with_levels!(source, |levels| weighted(levels, from, &down.taps(), &across.taps(), target))
}

fn in_bytes(source: View<'_>, down: &Axis, across: &Axis, target: &mut Image) -> Result<()> {
    let (channels, row_len) = (source.shape().channels, target.shape().row_len());
    let ((down_weights, down_count), (weights, count)) = (down.fixed(2), across.fixed(GROUP));
    let (left, right) = (across.firsts[0], across.firsts[across.firsts.len() - 1] + across.count);
    let starts = Vec::from_iter(across.firsts.iter().map(|first| (first - left) * channels));
    let len = (right - left) * channels;
    // Taps without weight and whole vectors reach past the ends of both.
    let (stride, finished_stride) = ((len + GROUP * channels + 64).next_multiple_of(64), row_len + 16);
    let (mut between, mut finished, mut rows) =
        (vec![0; GROUP * stride], vec![0; GROUP * finished_stride], Vec::new());
    #[cfg(target_arch = "x86_64")]
    let (tuned, wide) = (simd::level().as_avx2(), simd::level().as_avx512());
    #[cfg(target_arch = "x86_64")]
    let blocks = wide.and_then(|_| avx512::Blocks::new(&starts, &weights, [across.count, count], channels));
    for (number, targets) in target.data_mut().chunks_mut(GROUP * row_len).enumerate() {
        checkpoint()?;
        for (y, line) in
            (number * GROUP..).zip(between.chunks_exact_mut(stride)).take(targets.len() / row_len)
        {
            let row =
                |tap: usize| &source.row(down.firsts[y] + tap.min(down.count - 1))[left * channels..][..len];
            rows.clear();
            rows.extend((0..down_count).map(row));
            let weights = &down_weights[y * down_count..][..down_count];
            #[cfg(target_arch = "x86_64")]
            if let Some(token) = wide.filter(|_| len >= 64) {
                avx512::down(token, &rows, weights, &mut line[..len]);
                continue;
            } else if let Some(token) = tuned.filter(|_| len >= 32) {
                avx2::down(token, &rows, weights, &mut line[..len]);
                continue;
            }
            for (x, level) in line[..len].iter_mut().enumerate() {
                *level = weighed(rows.iter().map(|row| row[x]), weights);
            }
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = tuned.filter(|_| channels == 3 || blocks.is_some()) {
            match wide.zip(blocks.as_ref()) {
                Some((token, blocks)) => avx512::across(token, &between, blocks, &mut finished),
                None => avx2::across(token, &between, &starts, &weights, &mut finished),
            }
            for (row, finished) in
                targets.chunks_exact_mut(row_len).zip(finished.chunks_exact(finished_stride))
            {
                row.copy_from_slice(&finished[..row_len]);
            }
            continue;
        }
        for (row, line) in targets.chunks_exact_mut(row_len).zip(between.chunks_exact(stride)) {
            for ((pixel, start), weights) in
                row.chunks_exact_mut(channels).zip(&starts).zip(weights.chunks_exact(count))
            {
                for (channel, level) in pixel.iter_mut().enumerate() {
                    *level = weighed(line[start + channel..].iter().step_by(channels).copied(), weights);
                }
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn weighed(levels: impl Iterator<Item = u8>, weights: &[i16]) -> u8 {
    let sum: i32 =
        weights.iter().zip(levels).map(|(&weight, level)| i32::from(weight) * i32::from(level)).sum();
    ((sum + (1 << (BITS - 1))) >> BITS).clamp(0, 255) as u8
}
