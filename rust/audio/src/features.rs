//! A clip's features, which are normalised, masked, spliced and padded as they are written out.

use std::ops::Range;

use fearless_simd::{dispatch, f32x8, prelude::*};
use rayon::prelude::*;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Buffer, Cancel, Result, simd};

use crate::Mask;
use crate::lanes::{LANES, Lanes};
use crate::samples::check_length;

pub struct Features {
    /// Log-mels, in rows of whole groups of frames.
    values: Buffer,
    frames: usize,
    splicing: usize,
    /// For each row.
    standards: Vec<Standard>,
    /// Rows and frames.
    masked: Vec<[Range<usize>; 2]>,
}

/// The mean is in two parts, since a row may vary by less than the last bit of one.
#[derive(Clone, Copy)]
struct Standard {
    mean: [f32; 2],
    scale: f32,
}

impl Features {
    pub(crate) fn new(
        values: Buffer,
        rows: usize,
        frames: usize,
        splicing: usize,
        masks: &[Mask],
    ) -> Result<Self> {
        let standard = |row: &[f32]| {
            checkpoint().map(|()| dispatch!(simd::level(), simd => Standard::of(simd, &row[..frames])))
        };
        let standards = bytemuck::cast_slice(&values)
            .chunks(frames.next_multiple_of(LANES))
            .map(standard)
            .collect::<Result<_>>()?;
        let masked = masks.iter().map(|mask| mask.within([rows, frames])).collect();
        Ok(Self { values, frames, splicing, standards, masked })
    }

    /// After splicing.
    pub fn rows(&self) -> usize {
        self.standards.len() * self.splicing
    }

    /// After splicing.
    pub fn columns(&self) -> usize {
        self.frames.div_ceil(self.splicing)
    }

    /// `target` has [`Self::rows`] rows, of at least [`Self::columns`].
    fn write(&self, target: &mut [f32]) -> Result<()> {
        let (values, width) = (bytemuck::cast_slice::<u8, f32>(&self.values), target.len() / self.rows());
        for (index, target) in target.chunks_mut(width).enumerate() {
            checkpoint()?;
            let (first, row, step) =
                (index / self.standards.len(), index % self.standards.len(), self.splicing);
            let source = &values[row * self.frames.next_multiple_of(LANES)..][..self.frames];
            let column = |frame: usize| frame.saturating_sub(first).div_ceil(step);
            let (filled, padding) = target.split_at_mut(column(self.frames));
            let Standard { mean: [coarse, fine], scale } = self.standards[row];
            let normalise = |(to, value): (&mut f32, &f32)| *to = (value - coarse - fine) * scale;
            match step {
                1 => dispatch!(simd::level(), _simd => filled.iter_mut().zip(source).for_each(normalise)),
                _ => filled.iter_mut().zip(source.iter().skip(first).step_by(step)).for_each(normalise),
            }
            padding.fill(0.0);
            for [_, frames] in self.masked.iter().filter(|[rows, _]| rows.contains(&row)) {
                filled[column(frames.start)..column(frames.end)].fill(0.0);
            }
        }
        Ok(())
    }
}

impl Standard {
    #[inline(always)]
    fn of<S: Simd>(simd: S, row: &[f32]) -> Self {
        let count = row.len() as f64;
        let coarse = row[0] + (moments(simd, row, row[0])[0] / count) as f32;
        let [fine, square] = moments(simd, row, coarse).map(|sum| sum / count);
        let variance = square - fine * fine;
        Self {
            mean: [coarse, fine as f32],
            scale: if variance > 0.0 { variance.sqrt().recip() as f32 } else { 0.0 },
        }
    }
}

/// The sums of the distances from `centre`, and of their squares. Short stretches are added in single precision.
#[inline(always)]
fn moments<S: Simd>(simd: S, row: &[f32], centre: f32) -> [f64; 2] {
    let (groups, rest): (&[Lanes], _) = row.as_chunks();
    let mut totals = [[0.0; LANES]; 2];
    for stretch in groups.chunks(16) {
        let mut sums = [f32x8::splat(simd, 0.0); 2];
        for group in stretch {
            let distance = f32x8::load_array_ref(simd, group) - centre;
            sums = [sums[0] + distance, sums[1] + distance * distance];
        }
        for (total, sum) in totals.iter_mut().zip(sums) {
            total.iter_mut().zip(sum.to_array()).for_each(|(total, sum)| *total += f64::from(sum));
        }
    }
    let distances = rest.iter().map(|value| f64::from(value - centre));
    distances.fold(totals.map(|lanes| lanes.iter().sum()), |[sum, square], distance| {
        [sum + distance, square + distance * distance]
    })
}

/// In columns, after splicing.
#[derive(Debug, Clone, Copy)]
pub struct Padding {
    pub least: usize,
    pub multiple: usize,
}

/// One or more clips' features as an array, and its shape. With `cancel`, on the threads of the current pool.
pub fn stack(clips: &[&Features], padding: Padding, cancel: Option<&Cancel>) -> Result<(Buffer, [usize; 3])> {
    let longest = clips.iter().map(|clip| clip.columns()).fold(padding.least, usize::max);
    let (rows, columns) = (clips[0].rows(), longest.next_multiple_of(padding.multiple));
    check_length(rows.saturating_mul(columns) as u64 / LANES as u64)
        .map_err(|error| error.about("padded features"))?;
    let mut values = Buffer::new((rows * columns * size_of::<f32>()).saturating_mul(clips.len()))?;
    let all: &mut [f32] = bytemuck::cast_slice_mut(&mut values);
    match cancel {
        None => {
            all.chunks_mut(rows * columns).zip(clips).try_for_each(|(target, clip)| clip.write(target))?
        }
        Some(cancel) => all
            .par_chunks_mut(rows * columns)
            .zip(clips)
            .try_for_each(|(target, clip)| cancel.scope(|| clip.write(target)))?,
    }
    Ok((values, [clips.len(), rows, columns]))
}
