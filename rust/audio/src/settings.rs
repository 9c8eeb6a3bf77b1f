//! What tells one front end from another: its window, where its frames lie, and what lies beyond a clip's ends.

use std::f64::consts::TAU;

use serde::Deserialize;

use crate::Filter;

/// Whisper's features always hold 30 seconds.
const WHISPER_FRAMES: usize = 3000;

/// As `stoker.audio` has checked them. Sizes are in samples.
#[derive(Debug, Clone, Deserialize)]
pub struct Settings {
    pub sample_rate: u32,
    pub(crate) window: usize,
    pub(crate) hop: usize,
    pub(crate) n_fft: usize,
    pub(crate) n_filt: usize,
    pub(crate) preemph: f32,
    pub(crate) dither: f32,
    pub(crate) silence_threshold: Option<f64>,
    pub(crate) frame_splicing: usize,
    pub style: Style,
    /// Whether a clip is normalised by its own moments, in the way of its style.
    pub(crate) normalize: bool,
    pub(crate) taper: Taper,
    #[serde(default)]
    pub(crate) kaldi: Option<Kaldi>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Jasper,
    Whisper,
    Nemo,
    Kaldi,
    /// The samples themselves, as one row.
    Waveform,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Taper {
    /// Hann's, sampled half a step late.
    Dali,
    PeriodicHann,
    // These are symmetric, and have Kaldi's names.
    Hanning,
    Hamming,
    Povey,
    Blackman,
    Rectangular,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Kaldi {
    pub snip_edges: bool,
    pub remove_dc_offset: bool,
    /// The lowest and the highest frequency of the filters.
    pub band: [f64; 2],
    /// What the samples count as multiplied by.
    pub scale: f64,
    /// For each row its global mean and deviation, or none.
    pub moments: Vec<[f32; 2]>,
}

impl Settings {
    pub fn window_weights(&self) -> Vec<f32> {
        let weight = |index: f64| {
            let (size, symmetric) = (self.window as f64, TAU * index / (self.window - 1).max(1) as f64);
            match self.taper {
                Taper::Dali => 0.5 - 0.5 * (TAU * (index + 0.5) / size).cos(),
                Taper::PeriodicHann => 0.5 - 0.5 * (TAU * index / size).cos(),
                Taper::Hanning => 0.5 - 0.5 * symmetric.cos(),
                Taper::Hamming => 0.54 - 0.46 * symmetric.cos(),
                Taper::Povey => (0.5 - 0.5 * symmetric.cos()).powf(0.85),
                Taper::Blackman => 0.42 - 0.5 * symmetric.cos() + 0.08 * (2.0 * symmetric).cos(),
                Taper::Rectangular => 1.0,
            }
        };
        (0..self.window).map(|index| weight(index as f64) as f32).collect()
    }

    fn snips_edges(&self) -> bool {
        self.kaldi.as_ref().is_some_and(|kaldi| kaldi.snip_edges)
    }

    /// The place of the first sample of the first frame.
    pub fn origin(&self) -> isize {
        let [window, hop, n_fft] = [self.window, self.hop, self.n_fft].map(|size| size as isize);
        match self.style {
            Style::Kaldi if self.snips_edges() => 0,
            Style::Kaldi => hop / 2 - window / 2,
            Style::Nemo => (n_fft - window) / 2 - n_fft / 2,
            _ => -(window / 2),
        }
    }

    /// The frames that are a clip's own.
    pub fn frames(&self, samples: usize) -> usize {
        match self.style {
            Style::Jasper => samples / self.hop + 1,
            Style::Whisper => samples.div_ceil(self.hop),
            Style::Kaldi if self.snips_edges() => (samples + self.hop).saturating_sub(self.window) / self.hop,
            Style::Kaldi => (samples + self.hop / 2) / self.hop,
            Style::Nemo | Style::Waveform => samples / self.hop,
        }
    }

    /// Those that are computed. Of Whisper's padding, that is the one or two whose windows reach into the clip.
    pub fn computed_frames(&self, samples: usize) -> usize {
        match self.style {
            Style::Whisper => (samples + self.window / 2).div_ceil(self.hop).min(WHISPER_FRAMES),
            _ => self.frames(samples),
        }
    }

    /// That through which files of a higher rate are read.
    pub fn filter(&self) -> Filter {
        if self.style == Style::Jasper { Filter::Widened } else { Filter::Clean }
    }

    pub fn most_samples(&self) -> Option<usize> {
        (self.style == Style::Whisper).then_some(WHISPER_FRAMES * self.hop)
    }

    /// Which of a clip's `count` samples stands at `place`, which may lie beyond its ends. `None` is silence.
    #[inline]
    pub(crate) fn sample_at(&self, place: isize, count: usize) -> Option<usize> {
        if (place as usize) < count {
            return Some(place as usize);
        }
        let folded = |period: usize, sum: usize| {
            let within = place.rem_euclid(period.max(1) as isize) as usize;
            within.min(sum - within)
        };
        let mirrored = |count: usize| folded(2 * count - 2, 2 * count - 2);
        match self.style {
            Style::Jasper => Some(mirrored(count)),
            Style::Whisper => self.most_samples().map(mirrored).filter(|&index| index < count),
            // Kaldi's mirror repeats the sample at the edge.
            Style::Kaldi => Some(folded(2 * count, 2 * count - 1)),
            Style::Nemo | Style::Waveform => None,
        }
    }
}
