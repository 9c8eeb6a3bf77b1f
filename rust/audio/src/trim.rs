//! Finding the silence at a clip's ends.

use std::ops::Range;

use fearless_simd::dispatch;
use stoker_runtime::simd;

const WINDOW: usize = 2048;
const BLOCK: usize = 64;
const BLOCKS_PER_WINDOW: usize = WINDOW / BLOCK;

/// From the first through the last window whose energy is within `decibels` of the loudest's.
///
/// The energies of blocks bound those of the windows that end in each, so few are slid through sample by sample.
pub fn loud_part(samples: &[f32], decibels: f64) -> Range<usize> {
    // Before each block, after a window of silence.
    let mut totals = vec![0.0; BLOCKS_PER_WINDOW + 1];
    dispatch!(simd::level(), _simd => for block in samples.chunks(BLOCK) {
        totals.push(totals[totals.len() - 1] + energy(block));
    });
    let blocks = 0..samples.len().div_ceil(BLOCK);
    let before = |block: usize| totals[block + BLOCKS_PER_WINDOW] - totals[block];
    let at_most = |block: usize| totals[block + BLOCKS_PER_WINDOW + 1] - totals[block];
    let windows = |block: usize| {
        (block * BLOCK..samples.len()).take(BLOCK).scan(before(block), |sum, end| {
            *sum +=
                square(samples[end]) - end.checked_sub(WINDOW).map_or(0.0, |start| square(samples[start]));
            Some((end, *sum))
        })
    };
    let mut loudest = blocks.clone().map(before).fold(0.0, f64::max);
    for block in blocks.clone() {
        if at_most(block) > loudest {
            loudest = windows(block).map(|(_, sum)| sum).fold(loudest, f64::max);
        }
    }
    let least = loudest * 10f64.powf(decibels / 10.0) * (1.0 - 1e-9);
    let ends = |block: usize| windows(block).filter(|&(_, sum)| sum >= least).map(|(end, _)| end);
    let mut candidates = blocks.filter(|&block| loudest > 0.0 && at_most(block) >= least);
    match (
        candidates.clone().find_map(|block| ends(block).next()),
        candidates.by_ref().rev().find_map(|block| ends(block).last()),
    ) {
        (Some(first), Some(last)) => first.saturating_sub(WINDOW - 1)..last + 1,
        _ => 0..samples.len(),
    }
}

#[inline(always)]
fn square(sample: f32) -> f64 {
    f64::from(sample) * f64::from(sample)
}

#[inline(always)]
fn energy(block: &[f32]) -> f64 {
    let ((groups, rest), mut sums) = (block.as_chunks::<8>(), [0.0; 8]);
    for group in groups {
        sums.iter_mut().zip(group).for_each(|(sum, &sample)| *sum += square(sample));
    }
    let [a, b, c, d, e, f, g, h] = sums;
    ((a + e) + (c + g)) + ((b + f) + (d + h)) + rest.iter().map(|&sample| square(sample)).sum::<f64>()
}
