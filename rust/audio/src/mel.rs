//! The triangles that sum the powers of a spectrum into mel bands.

use crate::Settings;

/// Slaney's scale is straight up to here, at 200/3 Hz a mel.
const KNEE_HERTZ: f64 = 1000.0;
const KNEE_MELS: f64 = 15.0;

pub struct Filter {
    pub first_bin: usize,
    pub weights: Vec<f32>,
}

/// `gain` multiplies every weight.
pub fn filters(settings: &Settings, gain: f64) -> Vec<Filter> {
    let (rate, n_fft, count) = (settings.sample_rate.into(), settings.n_fft, settings.n_filt);
    match &settings.kaldi {
        Some(options) => kaldi(rate, n_fft, count, options.band, gain * options.scale.powi(2)),
        None => slaney(rate, n_fft, count, gain),
    }
}

/// Each has the height 1, and straight sides on the mel scale. None takes the bin at the Nyquist frequency.
fn kaldi(sample_rate: f64, n_fft: usize, count: usize, band: [f64; 2], gain: f64) -> Vec<Filter> {
    // Kaldi works these out in single precision, which shows in the small weights of narrow filters.
    let mels = |hertz: f32| 1127.0 * (f64::from(1.0 + hertz / 700.0).ln() as f32);
    let ([low, high], spacing) = (band.map(|hertz| mels(hertz as f32)), sample_rate as f32 / n_fft as f32);
    let bins = Vec::from_iter((0..n_fft / 2).map(|bin| mels(spacing * bin as f32)));
    let filter = |index: usize| {
        let [left, peak, right] =
            [0, 1, 2].map(|offset| low + (index + offset) as f32 * ((high - low) / (count + 1) as f32));
        let first_bin = bins.partition_point(|&mel| mel <= left);
        let height = |&mel: &f32| ((mel - left) / (peak - left)).min((right - mel) / (right - peak));
        let within = bins[first_bin..].iter().take_while(|&&mel| mel < right);
        Filter { first_bin, weights: within.map(|mel| (f64::from(height(mel)) * gain) as f32).collect() }
    };
    (0..count).map(filter).collect()
}

/// From 0 to the Nyquist frequency, each of area 1 in hertz.
pub(crate) fn slaney(sample_rate: f64, n_fft: usize, count: usize, gain: f64) -> Vec<Filter> {
    let (step, nyquist) = (6.4f64.ln() / 27.0, sample_rate / 2.0);
    let top = if nyquist < KNEE_HERTZ {
        nyquist / KNEE_HERTZ * KNEE_MELS
    } else {
        KNEE_MELS + (nyquist / KNEE_HERTZ).ln() / step
    };
    let corner = |index: usize| match top * index as f64 / (count + 1) as f64 {
        mels @ ..KNEE_MELS => mels / KNEE_MELS * KNEE_HERTZ,
        mels => KNEE_HERTZ * ((mels - KNEE_MELS) * step).exp(),
    };
    // DALI takes the last bin for the Nyquist frequency, also when `n_fft` is odd.
    let spacing = nyquist / (n_fft / 2) as f64;
    let filter = |index: usize| {
        let [low, peak, high] = [0, 1, 2].map(|offset| corner(index + offset));
        let bins = (low / spacing) as usize..((high / spacing) as usize).min(n_fft / 2) + 1;
        let height = |hertz: f64| ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak)).max(0.0);
        Filter {
            first_bin: bins.start,
            weights: bins
                .map(|bin| (height(bin as f64 * spacing) * 2.0 / (high - low) * gain) as f32)
                .collect(),
        }
    };
    (0..count).map(filter).collect()
}
