//! From samples to log-mel features in one pass, eight frames at a time.

use std::f64::consts::TAU;

use fearless_simd::{dispatch, f32x4, f32x8, prelude::*};
use rayon::prelude::*;
use serde::Deserialize;
use stoker_runtime::cancel::{Interrupt, checkpoint};
use stoker_runtime::random::Words;
use stoker_runtime::{Buffer, Cancel, Error, Pool, Result, quantiles, simd};

use crate::fft::Fft;
use crate::lanes::{LANES, Lanes, ln, transpose};
use crate::samples::{check_clip, check_length};
use crate::{Draw, Features, Padding, RowMoments, Samples, mel, resample, stack, trim};

/// Values and their shape.
type Padded = (Buffer, [usize; 3]);

const FLOOR: f32 = 1e-20;
/// In values that pass through the FFT: from here on threads pay, and a call is long enough to need Ctrl-C.
const SHARED_FROM: usize = 1 << 18;
const INTERRUPTIBLE_FROM: usize = 1 << 24;

/// As `stoker.audio` has checked them. Sizes are in samples.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Settings {
    pub sample_rate: u32,
    window: usize,
    hop: usize,
    n_fft: usize,
    n_filt: usize,
    preemph: f32,
    dither: f32,
    silence_threshold: Option<f64>,
    frame_splicing: usize,
}

pub struct LogMel {
    pub settings: Settings,
    /// With zeros up to a multiple of four.
    window: Vec<f32>,
    fft: Fft,
    filters: Vec<mel::Filter>,
}

#[derive(Default)]
struct Noise {
    words: Vec<u32>,
    values: Vec<[f32; 2]>,
}

impl LogMel {
    pub fn from_json(text: &str) -> Result<Self> {
        let settings: Settings =
            serde_json::from_str(text).map_err(|cause| Error::argument(cause.to_string()))?;
        let hann =
            |index: usize| (0.5 - 0.5 * (TAU * (index as f64 + 0.5) / settings.window as f64).cos()) as f32;
        let mut window: Vec<f32> = (0..settings.window).map(hann).collect();
        window.resize(settings.window.next_multiple_of(4), 0.0);
        let filters = mel::filters(settings.sample_rate.into(), settings.n_fft, settings.n_filt, 0.25);
        Ok(Self { settings, window, fft: Fft::new(settings.n_fft), filters })
    }

    /// Every step, from speed perturbation on.
    pub fn compute(&self, samples: &[f32], draw: Draw) -> Result<Features> {
        self.with_loud_part(samples, draw.stretch, |samples| {
            let frames = samples.len() / self.settings.hop + 1;
            let values = self.log_mels(samples, frames, Words(draw.dither_seed))?;
            Features::new(values, self.filters.len(), frames, self.settings.frame_splicing, &draw.masks)
        })
    }

    /// The moments of the clip's log-mels, before they are normalised.
    pub fn moments(&self, samples: &[f32]) -> Result<RowMoments> {
        self.with_loud_part(samples, 1.0, |samples| {
            let frames = samples.len() / self.settings.hop + 1;
            RowMoments::of(bytemuck::cast_slice(&self.log_mels(samples, frames, Words(0))?), frames)
        })
    }

    /// Only speed perturbation and trimming, which decide a clip's length; a GPU does the rest.
    pub fn prepare(&self, samples: &[f32], stretch: f64) -> Result<Samples> {
        self.with_loud_part(samples, stretch, |samples| {
            let mut copy = Samples::with_capacity(samples.len())?;
            copy.grow(samples.len())?.copy_from_slice(samples);
            Ok(copy)
        })
    }

    fn with_loud_part<T>(
        &self,
        samples: &[f32],
        stretch: f64,
        next: impl FnOnce(&[f32]) -> Result<T>,
    ) -> Result<T> {
        check_clip(samples)?;
        let rate = f64::from(self.settings.sample_rate);
        let stretched =
            (stretch != 1.0).then(|| resample(samples, rate, rate * stretch, false)).transpose()?;
        let samples = stretched.as_deref().unwrap_or(samples);
        next(
            self.settings
                .silence_threshold
                .map_or(samples, |decibels| &samples[trim::loud_part(samples, decibels)]),
        )
    }

    /// The padded array, and each clip's features. An error names the clip's place.
    pub fn batch(
        &self,
        clips: &[&[f32]],
        dither_seeds: &[u64],
        padding: Padding,
        threads: usize,
        interrupt: Interrupt<'_>,
    ) -> Result<(Padded, Vec<Features>)> {
        let one = |index: usize| {
            let features =
                self.compute(clips[index], Draw { dither_seed: dither_seeds[index], ..Draw::default() });
            features
                .map_err(|error| if clips.len() > 1 { error.about(&format!("clip {index}")) } else { error })
        };
        let stacked = |results: Vec<Result<Features>>, cancel: Option<&Cancel>| {
            let features = results.into_iter().collect::<Result<Vec<_>>>()?;
            Ok((stack(&features.iter().collect::<Vec<_>>(), padding, cancel)?, features))
        };
        let work =
            clips.iter().map(|clip| clip.len() / self.settings.hop * self.settings.n_fft).sum::<usize>();
        if work < if threads > 1 && clips.len() > 1 { SHARED_FROM } else { INTERRUPTIBLE_FROM } {
            return stacked((0..clips.len()).map(one).collect(), None);
        }
        Pool::resident(threads)?.run(interrupt, |cancel| {
            stacked(
                (0..clips.len())
                    .into_par_iter()
                    .with_max_len(1)
                    .map(|index| cancel.scope(|| one(index)))
                    .collect(),
                Some(cancel),
            )
        })
    }

    /// A row for each filter, of whole groups of frames.
    fn log_mels(&self, samples: &[f32], frames: usize, noise: Words) -> Result<Buffer> {
        let Settings { hop, n_fft, window, .. } = self.settings;
        let groups = frames.div_ceil(LANES);
        check_length((groups * self.filters.len()) as u64).map_err(|error| error.about("its features"))?;
        let mut values = Buffer::new(groups * self.filters.len() * size_of::<Lanes>())?;
        let rows: &mut [Lanes] = bytemuck::cast_slice_mut(&mut values);
        // Frames that do not overlap are made one by one.
        let pitch = hop.min(self.window.len());
        let (mut signal, mut noisy) = (vec![0.0; (LANES - 1) * pitch + self.window.len()], Noise::default());
        let mut scratch = vec![0.0f32; LANES * (2 * n_fft + 8)];
        // From the start of a cache line, so that no load straddles two.
        let aligned = scratch.as_ptr().align_offset(64).min(16);
        let (spread, powers) =
            scratch[aligned..].as_chunks_mut::<LANES>().0.split_at_mut(n_fft.next_multiple_of(4));
        for group in 0..groups {
            checkpoint()?;
            let start = |lane: usize| ((group * LANES + lane) * hop) as isize - (window / 2) as isize;
            dispatch!(simd::level(), simd => {
                if pitch == hop {
                    self.emphasise(samples, start(0), noise, &mut noisy, &mut signal);
                } else {
                    for (lane, frame) in signal.chunks_mut(pitch).enumerate() {
                        self.emphasise(samples, start(lane), noise, &mut noisy, frame);
                    }
                }
                spread_over_lanes(simd, &signal, pitch, &self.window, spread);
                self.fft.power(simd, &mut spread[..n_fft], powers);
                for (row, filter) in self.filters.iter().enumerate() {
                    let mut sum = f32x8::splat(simd, 0.0);
                    for (power, &weight) in powers[filter.first_bin..].iter().zip(&filter.weights) {
                        sum += f32x8::load_array_ref(simd, power) * weight;
                    }
                    ln(sum.max(FLOOR)).store_array(&mut rows[row * groups + group]);
                }
            });
        }
        Ok(values)
    }

    /// Writes the dithered and pre-emphasised clip from `start` on, mirrored beyond its ends. Each half of a word of
    /// `noise` picks the normal quantile for a sample.
    #[inline(always)]
    fn emphasise(
        &self,
        samples: &[f32],
        start: isize,
        noise: Words,
        scratch: &mut Noise,
        signal: &mut [f32],
    ) {
        let Settings { preemph, dither, .. } = self.settings;
        if start < 1 || start as usize + signal.len() > samples.len() {
            return self.emphasise_end(samples, start, noise, signal);
        }
        let (first, mut run) = (start as usize - 1, &samples[start as usize - 1..][..signal.len() + 1]);
        if dither != 0.0 {
            // In three loops, so that only the look-ups are not SIMD.
            let (Noise { words, values }, normals) = (scratch, quantiles::normal_table());
            words.resize(run.len() / 2 + 1, 0);
            values.resize(words.len(), [0.0; 2]);
            words.iter_mut().zip((first / 2) as u32..).for_each(|(word, index)| *word = noise.at(index));
            for (pair, &word) in values.iter_mut().zip(words.iter()) {
                *pair = [normals[word as usize & 0xFFFF], normals[word as usize >> 16]];
            }
            let noisy = &mut values.as_flattened_mut()[first % 2..][..run.len()];
            noisy.iter_mut().zip(run).for_each(|(value, sample)| *value = sample + dither * *value);
            run = noisy;
        }
        signal
            .iter_mut()
            .zip(run)
            .zip(&run[1..])
            .for_each(|((to, &previous), &sample)| *to = sample - preemph * previous);
    }

    fn emphasise_end(&self, samples: &[f32], start: isize, noise: Words, signal: &mut [f32]) {
        let (Settings { preemph, dither, .. }, period) = (self.settings, (2 * samples.len() - 2).max(1));
        let at = |index: usize| match dither {
            0.0 => samples[index],
            _ => samples[index] + dither * dither_noise(noise, index),
        };
        for (to, place) in
            signal.iter_mut().zip((0..period).cycle().skip(start.rem_euclid(period as isize) as usize))
        {
            let index = place.min(period - place);
            *to = at(index) - preemph * at(index.saturating_sub(1));
        }
    }
}

/// The standard normal noise for the sample `index`. Each half of a word picks the quantile for one sample.
#[inline]
pub fn dither_noise(words: Words, index: usize) -> f32 {
    quantiles::normal_table()[usize::from((words.at((index / 2) as u32) >> (index % 2 * 16)) as u16)]
}

/// Puts eight windowed frames, which start `pitch` apart, each in a lane, and zeros after them.
#[inline(always)]
fn spread_over_lanes<S: Simd>(simd: S, signal: &[f32], pitch: usize, window: &[f32], spread: &mut [Lanes]) {
    for half in 0..2 {
        let frame = |lane: usize| signal[(4 * half + lane) * pitch..][..window.len()].as_chunks::<4>().0;
        let frames = frame(0).iter().zip(frame(1)).zip(frame(2)).zip(frame(3));
        for (((((a, b), c), d), weights), target) in
            frames.zip(window.as_chunks().0).zip(spread.as_chunks_mut::<4>().0)
        {
            let weights = f32x4::load_array_ref(simd, weights);
            let columns = transpose([
                f32x4::load_array_ref(simd, a) * weights,
                f32x4::load_array_ref(simd, b) * weights,
                f32x4::load_array_ref(simd, c) * weights,
                f32x4::load_array_ref(simd, d) * weights,
            ]);
            for (column, lanes) in columns.into_iter().zip(target) {
                column.store_slice(&mut lanes[4 * half..][..4]);
            }
        }
    }
    spread[window.len()..].fill([0.0; LANES]);
}
