//! Contrast limited adaptive histogram equalisation (Zuiderveld, 1994), with OpenCV's tiles and rounding.

use fearless_simd::dispatch;
use serde::Serialize;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::Border;
use crate::arithmetic::rows::ROUNDER;

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Clahe {
    /// The most that a level may count, in multiples of the mean. Zero is no limit.
    pub limit: f64,
    /// Tiles down and across, 1 or more.
    pub grid: [usize; 2],
}

pub trait Level: Copy + Default + Into<usize> {
    const COUNT: usize;
    /// The entries of four tables, which one load fetches.
    type Four: Copy + Default;

    fn pack(four: [Self; 4]) -> Self::Four;
    fn part(four: Self::Four, index: u32) -> f32;
    fn nearest(value: f32) -> Self;
    fn count<'a>(runs: impl Iterator<Item = &'a [Self]>, counts: &mut [u32])
    where
        Self: 'a;
}

macro_rules! level {
    ($type:ty, $four:ty, |$runs:ident, $counts:ident| $count:block) => {
        impl Level for $type {
            const COUNT: usize = 1 << Self::BITS;
            type Four = $four;

            #[inline(always)]
            fn pack([a, b, c, d]: [Self; 4]) -> $four {
                <$four>::from(a) | <$four>::from(b) << Self::BITS | <$four>::from(c) << (2 * Self::BITS) | <$four>::from(d) << (3 * Self::BITS)
            }

            #[inline(always)]
            fn part(four: $four, index: u32) -> f32 {
                f32::from((four >> (index * Self::BITS)) as Self)
            }

            #[inline(always)]
            fn nearest(value: f32) -> Self {
                (value + ROUNDER).to_bits() as Self
            }

            fn count<'a>($runs: impl Iterator<Item = &'a [Self]>, $counts: &mut [u32]) $count
        }
    };
}
level!(u8, u32, |runs, counts| {
    let mut tallies = [[0; 256]; 4];
    runs.for_each(|run| super::tally(run, &mut tallies));
    let [a, b, c, d] = &tallies;
    counts[..256]
        .iter_mut()
        .enumerate()
        .for_each(|(level, sum)| *sum = a[level] + b[level] + c[level] + d[level]);
});
level!(u16, u64, |runs, counts| {
    counts.fill(0);
    runs.flatten().for_each(|&level| counts[usize::from(level)] += 1);
});

/// For each place on an axis, how many tile centres it has passed, and how far it is towards the next.
fn between_centres(len: usize, tile: usize) -> (Vec<usize>, Vec<f32>) {
    let places = (0..len).map(|place| place as f32 * (1.0 / tile as f32) - 0.5);
    places.map(|place| ((place.floor() + 1.0) as usize, place - place.floor())).unzip()
}

impl Clahe {
    pub(super) fn apply<T: Level>(self, plane: &mut [T], width: usize) -> Result<()> {
        let ([rows, columns], height) = (self.grid, plane.len() / width);
        // Where one side needs padding, OpenCV pads both.
        let padding = usize::from(!height.is_multiple_of(rows) || !width.is_multiple_of(columns));
        let tile = [height / rows + padding, width / columns + padding];
        let tables = self.tables(plane, width, tile)?;
        let table = |row: usize, column: usize| {
            &tables[(row.min(rows - 1) * columns + column.min(columns - 1)) * T::COUNT..][..T::COUNT]
        };
        let ((bands, downs), (cells, acrosses)) =
            (between_centres(height, tile[0]), between_centres(width, tile[1]));
        let runs: Vec<(usize, usize)> = cells.chunk_by(usize::eq).map(|run| (run[0], run.len())).collect();
        let (mut corners, mut found) =
            (vec![T::Four::default(); runs.len() * T::COUNT], vec![T::Four::default(); width]);
        for (y, row) in plane.chunks_exact_mut(width).enumerate() {
            checkpoint()?;
            let (band, down) = (bands[y], downs[y]);
            dispatch!(simd::level(), _simd => {
                let mut x = 0;
                for (&(cell, len), corners) in runs.iter().zip(corners.chunks_exact_mut(T::COUNT)) {
                    if y == 0 || band != bands[y - 1] {
                        let (above, left) = (band.saturating_sub(1), cell.saturating_sub(1));
                        let (a, b, c, d) = (table(above, left), table(above, cell), table(band, left), table(band, cell));
                        for level in 0..T::COUNT {
                            corners[level] = T::pack([a[level], b[level], c[level], d[level]]);
                        }
                    }
                    for (four, &level) in found[x..x + len].iter_mut().zip(&row[x..x + len]) {
                        *four = corners[level.into()];
                    }
                    x += len;
                }
                for ((level, &four), &across) in row.iter_mut().zip(&found).zip(&acrosses) {
                    let upper = T::part(four, 0) * (1.0 - across) + T::part(four, 1) * across;
                    let lower = T::part(four, 2) * (1.0 - across) + T::part(four, 3) * across;
                    *level = T::nearest(upper * (1.0 - down) + lower * down);
                }
            });
        }
        Ok(())
    }

    fn tables<T: Level>(self, plane: &[T], width: usize, [tall, wide]: [usize; 2]) -> Result<Vec<T>> {
        let ([rows, columns], height, area) = (self.grid, plane.len() / width, tall * wide);
        let most = if self.limit > 0.0 {
            ((self.limit * area as f64 / T::COUNT as f64) as u32).max(1)
        } else {
            u32::MAX
        };
        let mirrored = |index: usize, len| Border::Reflect.resolve(index as i64, len).unwrap_or(0);
        let (mut tables, mut counts) = (vec![T::default(); rows * columns * T::COUNT], vec![0; T::COUNT]);
        for (number, table) in tables.chunks_exact_mut(T::COUNT).enumerate() {
            checkpoint()?;
            let (top, left) = (number / columns * tall, number % columns * wide);
            let lines = (top..top + tall).map(|y| &plane[mirrored(y, height) * width..][..width]);
            T::count(lines.clone().map(|line| &line[left.min(width)..(left + wide).min(width)]), &mut counts);
            for x in (left.max(width)..left + wide).map(|x| mirrored(x, width)) {
                lines.clone().for_each(|line| counts[line[x].into()] += 1);
            }
            // What is over the limit is shared out, and the remainder of that at even distances.
            counts.iter_mut().for_each(|count| *count = most.min(*count));
            let excess = area - counts.iter().sum::<u32>() as usize;
            let (share, remainder) = ((excess / T::COUNT) as u32, excess % T::COUNT);
            counts
                .iter_mut()
                .step_by(T::COUNT / remainder.max(1))
                .take(remainder)
                .for_each(|count| *count += 1);
            let (mut sum, scale) = (0, (T::COUNT - 1) as f32 / area as f32);
            for (entry, count) in table.iter_mut().zip(&counts) {
                sum += count + share;
                *entry = T::nearest(sum as f32 * scale);
            }
        }
        Ok(tables)
    }
}
