//! How each row of a clip's features is shifted and scaled.

use fearless_simd::{dispatch, f32x8, prelude::*};
use stoker_runtime::simd;

use crate::lanes::{LANES, Lanes};
use crate::{Settings, Style};

/// The mean is in two parts, since a row may vary by less than the last bit of one.
#[derive(Clone, Copy)]
pub struct Standard {
    pub mean: [f32; 2],
    pub scale: f32,
}

impl Standard {
    /// That of the row `number`, whose own frames are `row`.
    pub fn of(settings: &Settings, number: usize, row: &[f32]) -> Self {
        let fixed = |mean: f32, deviation: f32| Self { mean: [mean, 0.0], scale: deviation.recip() };
        if settings.style == Style::Whisper {
            // It adds 4 to the decimal logarithm, and divides by 4.
            return fixed(-4.0 * std::f32::consts::LN_10, 4.0 * std::f32::consts::LN_10);
        }
        if !settings.normalize {
            let global = settings.kaldi.as_ref().and_then(|kaldi| kaldi.moments.get(number));
            return global.map_or(fixed(0.0, 1.0), |&[mean, deviation]| fixed(mean, deviation));
        }
        let ((mean, variance), count) = (mean_and_variance(row), row.len() as f64);
        let scale = match settings.style {
            Style::Kaldi => 1.0,
            _ if variance <= 0.0 => 0.0,
            Style::Nemo => ((variance * count / (count - 1.0)).sqrt() + 1e-5).recip(),
            Style::Waveform => (variance + 1e-7).sqrt().recip(),
            Style::Jasper | Style::Whisper => variance.sqrt().recip(),
        };
        Self { mean, scale: scale as f32 }
    }

    #[inline(always)]
    pub fn apply(self, value: f32) -> f32 {
        (value - self.mean[0] - self.mean[1]) * self.scale
    }
}

pub fn mean_and_variance(row: &[f32]) -> ([f32; 2], f64) {
    dispatch!(simd::level(), simd => {
        let count = row.len() as f64;
        let coarse = row[0] + (moments(simd, row, row[0])[0] / count) as f32;
        let [fine, square] = moments(simd, row, coarse).map(|sum| sum / count);
        ([coarse, fine as f32], square - fine * fine)
    })
}

pub fn largest(row: &[f32]) -> f32 {
    let (groups, rest): (&[[f32; 32]], _) = row.as_chunks();
    let larger = |one: f32, other: f32| if other > one { other } else { one };
    let tops = dispatch!(simd::level(), _simd => {
        groups.iter().fold([f32::MIN; 32], |tops, group| std::array::from_fn(|lane| larger(tops[lane], group[lane])))
    });
    tops.iter().chain(rest).copied().fold(f32::MIN, larger)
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
