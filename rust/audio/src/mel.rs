//! Triangles on Slaney's mel scale, from 0 to the Nyquist frequency, each of area 1 in hertz.

/// The scale is straight up to here, at 200/3 Hz a mel.
const KNEE_HERTZ: f64 = 1000.0;
const KNEE_MELS: f64 = 15.0;

pub struct Filter {
    pub first_bin: usize,
    pub weights: Vec<f32>,
}

/// `gain` multiplies every weight.
pub fn filters(sample_rate: f64, n_fft: usize, count: usize, gain: f64) -> Vec<Filter> {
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
