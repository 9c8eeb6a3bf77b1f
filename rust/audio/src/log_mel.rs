//! From samples to log-mels in one pass, with a frame in each SIMD lane. It is the one kernel of all front ends.

use fearless_simd::{dispatch, prelude::*};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::random::Words;
use stoker_runtime::{Buffer, Result, quantiles, simd};

use crate::fft::Fft;
use crate::lanes::{LANES, WIDEST, ln, transpose_square};
use crate::samples::check_length;
use crate::{Settings, Style, mel};

/// The least energy of Whisper's features, which is that of their padding.
pub(crate) const WHISPER_FLOOR: f32 = 1e-10;

pub(crate) struct LogMels {
    settings: Settings,
    window: Vec<f32>,
    fft: Fft,
    filters: Vec<mel::Filter>,
}

#[derive(Default)]
struct Noise {
    words: Vec<u32>,
    values: Vec<[f32; 2]>,
}

/// What a front end adds to each energy before the logarithm, and the least that it lets that be.
pub fn guard_and_floor(style: Style) -> [f32; 2] {
    match style {
        Style::Whisper => [0.0, WHISPER_FLOOR],
        Style::Nemo => [2f32.powi(-24), 1e-20],
        Style::Kaldi => [0.0, f32::EPSILON],
        Style::Jasper | Style::Waveform => [0.0, 1e-20],
    }
}

impl LogMels {
    pub fn new(settings: Settings) -> Self {
        // The transform gives four times the powers.
        let (window, filters) = (settings.window_weights(), mel::filters(&settings, 0.25));
        Self { window, fft: Fft::new(settings.n_fft), filters, settings }
    }

    /// A row for each filter, of `frames` and on to a multiple of [`WIDEST`].
    pub fn of(&self, samples: &[f32], frames: usize, noise: Words) -> Result<Buffer> {
        let count = frames.next_multiple_of(WIDEST) * self.filters.len();
        check_length((count / LANES) as u64).map_err(|error| error.about("its features"))?;
        let mut values = Buffer::new(count * size_of::<f32>())?;
        let rows = bytemuck::cast_slice_mut(&mut values);
        dispatch!(simd::level(), simd => self.write(simd, samples, frames, noise, rows))?;
        Ok(values)
    }

    #[inline(always)]
    fn write<S: Simd>(
        &self,
        simd: S,
        samples: &[f32],
        frames: usize,
        noise: Words,
        rows: &mut [f32],
    ) -> Result<()> {
        let Settings { hop, n_fft, window, style, .. } = self.settings;
        let (lanes, zero, [guard, floor]) = (S::f32s::LEN, S::f32s::splat(simd, 0.0), guard_and_floor(style));
        // Frames are read in whole vectors, and one by one if they do not overlap.
        let reach = window.next_multiple_of(lanes);
        let (pitch, stride) = (hop.min(reach), rows.len() / self.filters.len());
        let (mut signal, mut noisy) = (vec![0.0; (lanes - 1) * pitch + reach], Noise::default());
        let (mut spread, mut powers) = (vec![zero; n_fft.next_multiple_of(lanes)], vec![zero; n_fft / 2 + 1]);
        for first in (0..frames).step_by(lanes) {
            checkpoint()?;
            let start = self.settings.origin() + (first * hop) as isize;
            let plain = samples.get(start as usize..).and_then(|rest| rest.get(..signal.len()));
            let signal = match plain.filter(|_| self.emphasis() == 0.0 && self.settings.dither == 0.0) {
                _ if pitch < hop => {
                    for (lane, frame) in signal.chunks_mut(pitch).enumerate() {
                        self.emphasise(samples, start + (lane * hop) as isize, noise, &mut noisy, frame);
                    }
                    &signal[..]
                }
                Some(plain) => plain,
                None => {
                    self.emphasise(samples, start, noise, &mut noisy, &mut signal);
                    &signal[..]
                }
            };
            spread_over_lanes(simd, signal, pitch, &mut spread[..reach]);
            self.taper(simd, &mut spread[..window]);
            spread[window..].fill(zero);
            self.fft.power::<S>(&mut spread[..n_fft], &mut powers);
            for (filter, row) in self.filters.iter().zip(rows.chunks_exact_mut(stride)) {
                let mut sum = zero;
                for (&power, &weight) in powers[filter.first_bin..].iter().zip(&filter.weights) {
                    sum += power * weight;
                }
                ln::<S>((sum + guard).max(floor)).store_slice(&mut row[first..][..lanes]);
            }
        }
        Ok(())
    }

    /// That of the whole clip. Kaldi emphasises each frame instead.
    fn emphasis(&self) -> f32 {
        if self.settings.style == Style::Kaldi { 0.0 } else { self.settings.preemph }
    }

    /// Applies the window, after Kaldi's steps on each frame.
    #[inline(always)]
    fn taper<S: Simd>(&self, simd: S, frames: &mut [S::f32s]) {
        let Some(kaldi) = &self.settings.kaldi else {
            frames.iter_mut().zip(&self.window).for_each(|(value, &weight)| *value *= weight);
            return;
        };
        let mut sums = [S::f32s::splat(simd, 0.0); 4];
        if kaldi.remove_dc_offset {
            let (quads, rest) = frames.as_chunks::<4>();
            for quad in quads {
                sums = [sums[0] + quad[0], sums[1] + quad[1], sums[2] + quad[2], sums[3] + quad[3]];
            }
            for &value in rest {
                sums[0] += value;
            }
        }
        let mean = (sums[0] + sums[1] + (sums[2] + sums[3])) * (frames.len() as f32).recip();
        let mut previous = frames[0] - mean;
        for (value, &weight) in frames.iter_mut().zip(&self.window) {
            let centred = *value - mean;
            (*value, previous) = ((centred - previous * self.settings.preemph) * weight, centred);
        }
    }

    /// Writes the dithered and pre-emphasised clip from `start` on, also beyond its ends.
    #[inline(always)]
    fn emphasise(
        &self,
        samples: &[f32],
        start: isize,
        noise: Words,
        scratch: &mut Noise,
        signal: &mut [f32],
    ) {
        let (preemph, dither) = (self.emphasis(), self.settings.dither);
        let inside = |place: isize| (place - start).clamp(0, signal.len() as isize) as usize;
        let (from, to) = (inside(1), inside(samples.len() as isize));
        self.emphasise_end(samples, start, noise, &mut signal[..from]);
        self.emphasise_end(samples, start + to as isize, noise, &mut signal[to..]);
        if from == to {
            return;
        }
        let first = (start + from as isize - 1) as usize;
        let mut run = &samples[first..][..to - from + 1];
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
        let pairs = signal[from..to].iter_mut().zip(run).zip(&run[1..]);
        pairs.for_each(|((to, &previous), &sample)| *to = sample - preemph * previous);
    }

    fn emphasise_end(&self, samples: &[f32], start: isize, noise: Words, signal: &mut [f32]) {
        let at = |index: usize| match self.settings.dither {
            0.0 => samples[index],
            dither => samples[index] + dither * dither_noise(noise, index),
        };
        let emphasised = |index: usize| match index {
            0 if self.settings.style == Style::Nemo => at(0),
            _ => at(index) - self.emphasis() * at(index.saturating_sub(1)),
        };
        // No frame of the clip reaches further, though the lanes beside its last one do.
        let needed = (samples.len() + self.settings.window) as isize;
        for (to, place) in signal.iter_mut().zip(start..needed) {
            *to = self.settings.sample_at(place, samples.len()).map_or(0.0, emphasised);
        }
    }
}

/// The standard normal noise for the sample `index`. Each half of a word picks the quantile for one sample.
#[inline]
pub fn dither_noise(words: Words, index: usize) -> f32 {
    quantiles::normal_table()[usize::from((words.at((index / 2) as u32) >> (index % 2 * 16)) as u16)]
}

/// Puts frames that start `pitch` apart each in a lane.
#[inline(always)]
fn spread_over_lanes<S: Simd>(simd: S, signal: &[f32], pitch: usize, spread: &mut [S::f32s]) {
    let lanes = S::f32s::LEN;
    for (square, target) in spread.chunks_exact_mut(lanes).enumerate() {
        let mut rows = [target[0]; WIDEST];
        for (lane, row) in rows.iter_mut().enumerate().take(lanes) {
            *row = S::f32s::from_slice(simd, &signal[lane * pitch + square * lanes..][..lanes]);
        }
        target.copy_from_slice(&transpose_square::<S>(rows)[..lanes]);
    }
}
