//! A clip's features, which are normalised, masked, spliced and padded as they are written out.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Buffer, Cancel, Result, simd};

use crate::lanes::{LANES, WIDEST, transpose_square};
use crate::log_mel::WHISPER_FLOOR;
use crate::samples::check_length;
use crate::standards::{Standard, largest, mean_and_variance};
use crate::{Draw, Padded, Settings, Style};

pub struct Features {
    /// Rows of `computed` frames, and on to a multiple of [`WIDEST`].
    values: Buffer,
    computed: usize,
    /// The clip's own.
    frames: usize,
    style: Style,
    splicing: usize,
    /// For each row.
    standards: Vec<Standard>,
    /// No value counts as less.
    floor: f32,
    /// Rows and frames, and what they are filled with.
    masked: Vec<[Range<usize>; 2]>,
    fill: f32,
}

impl Features {
    /// `values` are the rows of a clip of so many `samples`.
    pub(crate) fn new(mut values: Buffer, settings: &Settings, samples: usize, draw: &Draw) -> Result<Self> {
        let (frames, computed, style) =
            (settings.frames(samples), settings.computed_frames(samples), settings.style);
        let (all, stride) =
            (bytemuck::cast_slice_mut::<u8, f32>(&mut values), computed.next_multiple_of(WIDEST));
        if let Some(warp) =
            draw.warp.filter(|warp| warp.iter().all(|&frame| (1..frames - 1).contains(&frame)))
        {
            warp_rows(all.chunks_mut(stride).map(|row| &mut row[..frames]), frames, warp);
        }
        let rows = || all.chunks(stride).map(|row| &row[..computed]);
        let standard = |(number, row)| checkpoint().map(|()| Standard::of(settings, number, row));
        let standards: Vec<_> = rows().enumerate().map(standard).collect::<Result<_>>()?;
        let floor = match style {
            Style::Whisper => rows().map(largest).fold(f32::MIN, f32::max) - 8.0 * std::f32::consts::LN_10,
            _ => f32::MIN,
        };
        // Where 0 is no usual value, a mask holds the clip's mean.
        let is_centred =
            settings.normalize || settings.kaldi.as_ref().is_some_and(|kaldi| !kaldi.moments.is_empty());
        let mean = |row| f64::from(mean_and_variance(row).0[0]) / standards.len() as f64;
        let fill =
            if is_centred || draw.masks.is_empty() { 0.0 } else { rows().map(mean).sum::<f64>() as f32 };
        let masked = draw.masks.iter().map(|mask| mask.within([standards.len(), frames])).collect();
        let splicing = settings.frame_splicing;
        Ok(Self { values, computed, frames, style, splicing, standards, floor, masked, fill })
    }

    /// After splicing.
    pub fn rows(&self) -> usize {
        self.standards.len() * self.splicing
    }

    /// After splicing.
    pub fn columns(&self) -> usize {
        self.frames.div_ceil(self.splicing)
    }

    fn row(&self, number: usize) -> &[f32] {
        let stride = self.computed.next_multiple_of(WIDEST);
        &bytemuck::cast_slice(&self.values)[number * stride..][..stride]
    }

    /// `target` has [`Self::rows`] rows of at least [`Self::columns`], or for Kaldi the transpose of that.
    fn write(&self, target: &mut [f32]) -> Result<()> {
        if self.style == Style::Kaldi {
            return dispatch!(simd::level(), simd => self.write_frames_first(simd, target));
        }
        for (index, target) in target.chunks_mut(target.len() / self.rows()).enumerate() {
            checkpoint()?;
            let (first, row, step) =
                (index / self.standards.len(), index % self.standards.len(), self.splicing);
            let (source, standard, floor) =
                (&self.row(row)[..self.computed], self.standards[row], self.floor);
            let column = |frame: usize| frame.saturating_sub(first).div_ceil(step);
            let (filled, padding) = target.split_at_mut(column(self.computed));
            let normalised = |value: f32| standard.apply(if value < floor { floor } else { value });
            let normalise = |(to, &value): (&mut f32, &f32)| *to = normalised(value);
            let silence = if self.style == Style::Whisper { normalised(WHISPER_FLOOR.ln()) } else { 0.0 };
            dispatch!(simd::level(), _simd => {
                match step {
                    1 => filled.iter_mut().zip(source).for_each(normalise),
                    _ => filled.iter_mut().zip(source.iter().skip(first).step_by(step)).for_each(normalise),
                }
                padding.fill(silence);
            });
            for [_, frames] in self.masked.iter().filter(|[rows, _]| rows.contains(&row)) {
                filled[column(frames.start)..column(frames.end)].fill(self.fill);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn write_frames_first<S: Simd>(&self, simd: S, target: &mut [f32]) -> Result<()> {
        let (lanes, count) = (S::f32s::LEN, self.standards.len());
        let (filled, padding) = target.split_at_mut(self.frames * count);
        let (all, stride) = (bytemuck::cast_slice::<u8, f32>(&self.values), self.row(0).len());
        for (group, frames) in filled.chunks_mut(lanes * count).enumerate() {
            checkpoint()?;
            for top in (0..count - count % lanes).step_by(lanes) {
                let mut square = [S::f32s::splat(simd, 0.0); WIDEST];
                for (row, values) in (top..top + lanes).zip(&mut square) {
                    let Standard { mean: [coarse, fine], scale } = self.standards[row];
                    *values = (S::f32s::from_slice(simd, &all[row * stride + group * lanes..][..lanes])
                        - coarse
                        - fine)
                        * scale;
                }
                for (frame, values) in frames.chunks_exact_mut(count).zip(transpose_square::<S>(square)) {
                    values.store_slice(&mut frame[top..][..lanes]);
                }
            }
            for row in count - count % lanes..count {
                for (frame, &value) in
                    frames.chunks_exact_mut(count).zip(&all[row * stride + group * lanes..])
                {
                    frame[row] = self.standards[row].apply(value);
                }
            }
        }
        padding.fill(0.0);
        for [rows, frames] in &self.masked {
            for frame in filled[frames.start * count..frames.end * count].chunks_exact_mut(count) {
                frame[rows.clone()].fill(self.fill);
            }
        }
        Ok(())
    }
}

/// Moves the frame `centre` to `moved`. Both ends stay, and the frames between are interpolated.
fn warp_rows<'a>(rows: impl Iterator<Item = &'a mut [f32]>, frames: usize, warp: [usize; 2]) {
    let ([centre, moved], last) = (warp.map(|frame| frame as f64), (frames - 1) as f64);
    let source = |frame: f64| {
        let place = if frame < moved {
            frame * centre / moved
        } else {
            centre + (frame - moved) * (last - centre) / (last - moved)
        };
        let before = place.floor().min(last - 1.0);
        (before as usize, (place - before) as f32)
    };
    let (sources, mut copy) =
        (Vec::from_iter((0..frames).map(|frame| source(frame as f64))), vec![0.0; frames]);
    for row in rows {
        copy.copy_from_slice(row);
        for (to, &(before, share)) in row.iter_mut().zip(&sources) {
            *to = copy[before] + (copy[before + 1] - copy[before]) * share;
        }
    }
}

/// In columns, after splicing.
#[derive(Debug, Clone, Copy)]
pub struct Padding {
    pub least: usize,
    pub multiple: usize,
}

/// One or more clips' features as an array. With `cancel`, on the threads of the current pool.
pub fn stack(clips: &[&Features], padding: Padding, cancel: Option<&Cancel>) -> Result<Padded> {
    let longest =
        clips.iter().map(|clip| clip.computed.div_ceil(clip.splicing)).fold(padding.least, usize::max);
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
    let shape = match clips[0].style {
        Style::Waveform => vec![clips.len(), columns],
        Style::Kaldi => vec![clips.len(), columns, rows],
        _ => vec![clips.len(), rows, columns],
    };
    Ok((values, shape))
}
