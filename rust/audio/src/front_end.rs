//! A clip's way from its samples to its features, and that of a list of clips to a padded array.

use rayon::prelude::*;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::random::Words;
use stoker_runtime::{Buffer, Cancel, Error, ErrorKind, Pool, Result};

use crate::lanes::WIDEST;
use crate::log_mel::LogMels;
use crate::samples::check_clip;
use crate::{Draw, Features, Padding, RowMoments, Samples, Settings, Style, resample, stack, trim};

/// Values and their shape.
pub type Padded = (Buffer, Vec<usize>);

/// In values that pass through the FFT: from here on threads pay, and a call is long enough to need Ctrl-C.
const SHARED_FROM: usize = 1 << 18;
const INTERRUPTIBLE_FROM: usize = 1 << 24;

pub struct FrontEnd {
    pub settings: Settings,
    /// A waveform has none.
    log_mels: Option<LogMels>,
}

impl FrontEnd {
    pub fn from_json(text: &str) -> Result<Self> {
        let settings: Settings =
            serde_json::from_str(text).map_err(|cause| Error::argument(cause.to_string()))?;
        Ok(Self {
            log_mels: (settings.style != Style::Waveform).then(|| LogMels::new(settings.clone())),
            settings,
        })
    }

    /// Every step, from speed perturbation on.
    pub fn compute(&self, samples: &[f32], draw: Draw) -> Result<Features> {
        self.with_loud_part(samples, draw.stretch, |samples| {
            Features::new(self.rows(samples, Words(draw.dither_seed))?, &self.settings, samples.len(), &draw)
        })
    }

    /// The moments of the clip's rows, before they are normalised.
    pub fn moments(&self, samples: &[f32]) -> Result<RowMoments> {
        self.with_loud_part(samples, 1.0, |samples| {
            let frames = self.settings.computed_frames(samples.len());
            RowMoments::of(bytemuck::cast_slice(&self.rows(samples, Words(0))?), frames)
        })
    }

    /// Only speed perturbation and trimming, which decide a clip's length; a GPU does the rest.
    pub fn prepare(&self, samples: &[f32], stretch: f64) -> Result<Samples> {
        self.with_loud_part(samples, stretch, Samples::copy_of)
    }

    /// Makes a clip `stretch` times as long. Jasper's front end keeps DALI's filter for that.
    pub fn stretched(&self, samples: &[f32], stretch: f64) -> Result<Samples> {
        let rate = f64::from(self.settings.sample_rate);
        resample(samples, rate, rate * stretch, self.settings.style != Style::Jasper)
    }

    /// Fails unless a clip of `count` samples has a frame, and fits in the features.
    pub fn check_count(&self, count: usize) -> Result<()> {
        let seconds = |count: usize| count as f64 / f64::from(self.settings.sample_rate);
        if let Some(most) = self.settings.most_samples().filter(|&most| count > most) {
            let (found, most) = (seconds(count), seconds(most));
            let message = format!("it lasts {found:.3} s, and Whisper's features hold {most} s; split it");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        match self.settings.frames(count) {
            0 => Err(Error::malformed(format!("its {count} samples are too few for one frame"))),
            _ => Ok(()),
        }
    }

    fn rows(&self, samples: &[f32], noise: Words) -> Result<Buffer> {
        let Some(log_mels) = &self.log_mels else {
            let mut row = Buffer::new(samples.len().next_multiple_of(WIDEST) * size_of::<f32>())?;
            bytemuck::cast_slice_mut(&mut row)[..samples.len()].copy_from_slice(samples);
            return Ok(row);
        };
        log_mels.of(samples, self.settings.computed_frames(samples.len()), noise)
    }

    fn with_loud_part<T>(
        &self,
        samples: &[f32],
        stretch: f64,
        next: impl FnOnce(&[f32]) -> Result<T>,
    ) -> Result<T> {
        check_clip(samples)?;
        let stretched = (stretch != 1.0).then(|| self.stretched(samples, stretch)).transpose()?;
        let samples = stretched.as_deref().unwrap_or(samples);
        let threshold = self.settings.silence_threshold;
        let loud = threshold.map_or(samples, |decibels| &samples[trim::loud_part(samples, decibels)]);
        self.check_count(loud.len())?;
        next(loud)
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
}
