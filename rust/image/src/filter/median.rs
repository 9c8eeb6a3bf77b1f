//! The median of a square window. The image's edge pixels are repeated.

use fearless_simd::{Simd, dispatch, prelude::*, u8x32};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::buffer::band::{Aligned, Band, Margins};
use crate::{Border, Dtype, Image, View};

/// The median of each window of `side` by `side` pixels, where `side` is odd.
pub fn median(source: View<'_>, side: usize, target: &mut Image) -> Result<()> {
    match (source.dtype(), side) {
        (Dtype::U8, 3) => dispatch!(simd::level(), simd => by_network::<_, 3, 6>(simd, source, target)),
        (Dtype::U8, 5) => dispatch!(simd::level(), simd => by_network::<_, 5, 10>(simd, source, target)),
        (Dtype::U8, 7) => dispatch!(simd::level(), simd => by_network::<_, 7, 14>(simd, source, target)),
        (Dtype::U8, ..=15) => dispatch!(simd::level(), simd => by_counting(simd, source, side, target)),
        (Dtype::U8, _) => by_histogram(source, side, target),
        _ => by_selection(source, side, target),
    }
}

/// Batcher's odd-even merge sort, as a list of places to put in order.
struct Network {
    swaps: [(usize, usize); 128],
    len: usize,
}

impl Network {
    /// For the places `first..end`, which are already in order within each aligned run of `run` places.
    /// Places outside stand for infinities, which never move.
    const fn new(first: usize, end: usize, mut run: usize) -> Self {
        let mut network = Self { swaps: [(0, 0); 128], len: 0 };
        while run < end {
            let mut gap = run;
            while gap > 0 {
                let mut low = first;
                while low + gap < end {
                    if (low / gap % 2 == 1) == (gap < run) && low / (2 * run) == (low + gap) / (2 * run) {
                        network.swaps[network.len] = (low - first, low + gap - first);
                        network.len += 1;
                    }
                    low += 1;
                }
                gap /= 2;
            }
            run *= 2;
        }
        network
    }

    /// For a sorted list of `first` values followed by one of `second`, which is no longer.
    const fn merging(first: usize, second: usize) -> Self {
        let run = first.next_power_of_two();
        Self::new(run - first, run + second, run)
    }
}

/// Unrolled by hand, so that values stay in registers and the compiler drops the swaps whose results go unused.
macro_rules! put_in_order {
    ($values:ident, $network:expr) => {{
        let network = const { &$network };
        put_in_order!($values, network, 0, [64 32 16 8 4 2 1]);
    }};
    ($values:ident, $network:ident, $at:expr, [$half:literal $($rest:literal)*]) => {
        put_in_order!($values, $network, $at, [$($rest)*]);
        put_in_order!($values, $network, $at + $half, [$($rest)*]);
    };
    ($values:ident, $network:ident, $at:expr, []) => {
        if $at < $network.len {
            let (low, high) = $network.swaps[$at];
            ($values[low], $values[high]) = ($values[low].min($values[high]), $values[low].max($values[high]));
        }
    };
}

const LANES: usize = 32;
type Lanes = [u8; LANES];

#[inline(always)]
fn load<S: Simd>(simd: S, from: &[Lanes], to: &mut [u8x32<S>]) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = from.simd_into(simd);
    }
}

#[inline(always)]
fn store<S: Simd>(from: &[u8x32<S>], to: &mut [Lanes]) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = from.into();
    }
}

#[inline(always)]
fn sorted_row<S: Simd, const SIDE: usize>(simd: S, row: &[u8], channels: usize) -> [u8x32<S>; SIDE] {
    let mut values = [u8x32::splat(simd, 0); SIDE];
    for (x, value) in values.iter_mut().enumerate() {
        *value = u8x32::from_slice(simd, &row[x * channels..][..LANES]);
    }
    put_in_order!(values, Network::new(0, SIDE, 1));
    values
}

/// The median of two sorted lists: all of a window's rows but one, and that one.
#[inline(always)]
fn middle<S: Simd, const SIDE: usize>(shared: &[u8x32<S>], column: &[u8x32<S>; SIDE]) -> Lanes {
    let rank = SIDE * SIDE / 2;
    let mut least = shared[rank];
    for (index, &value) in column.iter().enumerate() {
        least = least.min(value.max(shared[rank - 1 - index]));
    }
    least.into()
}

/// Each row of a window is sorted once, and each pair of rows merged once, for all the windows that hold them.
/// Two windows above one another then share all but their last merge. `PAIR` is twice `SIDE`.
#[inline(always)]
fn by_network<S: Simd, const SIDE: usize, const PAIR: usize>(
    simd: S,
    source: View<'_>,
    target: &mut Image,
) -> Result<()> {
    let (shape, radius) = (source.shape(), SIDE / 2);
    let (margins, len, blocks) =
        (Margins::new(shape, SIDE, Border::Edge), shape.row_len(), shape.row_len().div_ceil(LANES));
    // For each block of columns: the newest row, the rows that will be topmost, and the pairs still in the window.
    let (tops, pairs) = (SIDE, SIDE + radius * SIDE);
    let kept_len = pairs + (radius - 1) * PAIR;
    let mut kept = Aligned::<Lanes>::new(blocks * kept_len)?;
    let (mut lines, mut results) = (Aligned::<u8>::new(2 * margins.len)?, Aligned::<Lanes>::new(2 * blocks)?);
    let (lines, kept, (upper, lower)) = (&mut *lines, &mut *kept, results.split_at_mut(blocks));
    let mut rows = target.rows_mut();
    for step in 0..shape.height.div_ceil(2) + radius {
        checkpoint()?;
        for (index, line) in lines.chunks_exact_mut(margins.len).enumerate() {
            let y = (2 * step + index).saturating_sub(radius).min(shape.height - 1);
            line[margins.first..][..len].copy_from_slice(source.row(y));
            margins.fill(line);
        }
        let (top_at, pair_at) = (tops + step % radius * SIDE, pairs + step % (radius - 1).max(1) * PAIR);
        for (block, ((kept, upper), lower)) in
            kept.chunks_exact_mut(kept_len).zip(&mut *upper).zip(&mut *lower).enumerate()
        {
            let line = &lines[margins.window + block * LANES..];
            let mut shared = [u8x32::splat(simd, 0); 42];
            let mut top = [u8x32::splat(simd, 0); SIDE];
            let second = sorted_row::<S, SIDE>(simd, line, shape.channels);
            load(simd, &kept[..SIDE], &mut shared);
            load(simd, &kept[top_at..][..SIDE], &mut top);
            store(&second, &mut kept[top_at..][..SIDE]);
            shared[SIDE..PAIR].copy_from_slice(&second);
            put_in_order!(shared, Network::merging(SIDE, SIDE));
            if SIDE > 3 {
                load(simd, &kept[pairs..kept_len], &mut shared[PAIR..]);
                store(&shared[..PAIR], &mut kept[pair_at..][..PAIR]);
                put_in_order!(shared, Network::merging(PAIR, PAIR));
            }
            if SIDE > 5 {
                put_in_order!(shared, Network::merging(2 * PAIR, PAIR));
            }
            *upper = middle(&shared, &top);
            let bottom = sorted_row::<S, SIDE>(simd, &line[margins.len..], shape.channels);
            store(&bottom, &mut kept[..SIDE]);
            *lower = middle(&shared, &bottom);
        }
        if step >= radius {
            for (result, row) in [&*upper, &*lower].into_iter().zip(&mut rows) {
                row.copy_from_slice(&result.as_flattened()[..len]);
            }
        }
    }
    Ok(())
}

/// Finds the median bit by bit, by counting the values below each guess. A count must fit a byte.
#[inline(always)]
fn by_counting<S: Simd>(simd: S, source: View<'_>, side: usize, target: &mut Image) -> Result<()> {
    let shape = source.shape();
    let (mut band, mut window) =
        (Band::<u8>::new(shape, [side, side], Border::Edge)?, vec![u8x32::splat(simd, 0); side * side]);
    let (zero, enough) = (u8x32::splat(simd, 0), u8x32::splat(simd, (side * side / 2) as u8));
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        band.advance(y, |y, values| values.copy_from_slice(source.row(y)));
        for (block, levels) in row.chunks_mut(LANES).enumerate() {
            for (y, values) in window.chunks_exact_mut(side).enumerate() {
                let line = &band.row(y)[block * LANES..];
                for (x, value) in values.iter_mut().enumerate() {
                    *value = u8x32::from_slice(simd, &line[x * shape.channels..][..LANES]);
                }
            }
            let mut median = zero;
            for bit in (0..8).rev() {
                let (guess, (first, rest)) = (median | (1 << bit), window.as_rchunks::<8>());
                // An odd square is one more than a multiple of eight.
                let mut counts = [zero - guess.simd_le(first[0]).select(!zero, zero), zero];
                for values in rest {
                    for (index, &value) in values.iter().enumerate() {
                        counts[index % 2] -= guess.simd_le(value).select(!zero, zero);
                    }
                }
                median = (counts[0] + counts[1]).simd_gt(enough).select(guess, median);
            }
            levels.copy_from_slice(&Lanes::from(median)[..levels.len()]);
        }
    }
    Ok(())
}

/// Huang's method: a histogram slides along the row, and the median moves from where it was.
fn by_histogram(source: View<'_>, side: usize, target: &mut Image) -> Result<()> {
    let (shape, rank) = (source.shape(), side * side / 2);
    let mut band = Band::new(shape, [side, side], Border::Edge)?;
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        band.advance(y, |y, values| values.copy_from_slice(source.row(y)));
        let lines: Vec<&[u8]> = (0..side).map(|y| band.row(y)).collect();
        for channel in 0..shape.channels {
            let (mut counts, mut level, mut below) = ([0; 256], 0u8, 0);
            for x in 0..shape.width + side - 1 {
                for line in &lines {
                    let value = line[x * shape.channels + channel];
                    counts[usize::from(value)] += 1;
                    below += usize::from(value < level);
                }
                let Some(first) = (x + 1).checked_sub(side).map(|x| x * shape.channels + channel) else {
                    continue;
                };
                while below > rank {
                    level -= 1;
                    below -= counts[usize::from(level)];
                }
                while below + counts[usize::from(level)] <= rank {
                    below += counts[usize::from(level)];
                    level += 1;
                }
                row[first] = level;
                for line in &lines {
                    counts[usize::from(line[first])] -= 1;
                    below -= usize::from(line[first] < level);
                }
            }
        }
    }
    Ok(())
}

fn by_selection(source: View<'_>, side: usize, target: &mut Image) -> Result<()> {
    let (shape, dtype) = (source.shape(), source.dtype());
    let mut band = Band::<f64>::new(shape, [side, side], Border::Edge)?;
    let (mut window, mut medians) = (Vec::new(), vec![0.0; shape.row_len()]);
    for (y, row) in target.rows_mut().enumerate() {
        band.advance(y, |y, values| dtype.load(source.row(y), values));
        for (at, median) in medians.iter_mut().enumerate() {
            checkpoint()?;
            window.clear();
            (0..side)
                .for_each(|y| window.extend(band.row(y)[at..].iter().step_by(shape.channels).take(side)));
            *median = *window.select_nth_unstable_by(side * side / 2, f64::total_cmp).1;
        }
        dtype.store(&medians, row);
    }
    Ok(())
}
