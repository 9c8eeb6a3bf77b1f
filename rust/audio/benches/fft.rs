//! Prints three times in milliseconds for a minute of speech: all of the features, our FFT within them, and realfft's
//! FFT of the same frames at its best SIMD level. A script in `benches/` makes a row of them.

#[path = "../src/fft.rs"]
mod fft;

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::{dispatch, prelude::*};
use realfft::RealFftPlanner;
use stoker_audio::{Draw, FrontEnd};
use stoker_runtime::simd;

const SIZE: usize = 512;
const FRAMES: usize = 6000;
const SETTINGS: &str = r#"{"sample_rate": 16000, "window": 320, "hop": 160, "n_fft": 512, "n_filt": 64,
    "preemph": 0.97, "dither": 0, "silence_threshold": null, "frame_splicing": 1, "style": "jasper", "normalize": true,
    "taper": "dali"}"#;

fn best_milliseconds(mut work: impl FnMut()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..50).map(once).fold(f64::INFINITY, f64::min)
}

#[inline(always)]
fn in_lanes<S: Simd>(simd: S, fft: &fft::Fft, samples: &[f32]) {
    let lanes = samples.chunks(S::f32s::LEN).take(SIZE);
    let group = Vec::from_iter(lanes.map(|values| S::f32s::from_slice(simd, values)));
    let (mut frames, mut powers) = (group.clone(), group.clone());
    for _ in 0..FRAMES / S::f32s::LEN {
        frames.copy_from_slice(&group);
        fft.power::<S>(&mut frames, black_box(&mut powers));
    }
}

fn main() {
    let samples = Vec::from_iter((0..FRAMES * 160).map(|index| (index as f32 * 0.37).sin()));
    let log_mel = FrontEnd::from_json(SETTINGS).unwrap();
    let features = best_milliseconds(|| drop(black_box(log_mel.compute(&samples, Draw::default()))));

    // Both transforms spoil their input, so both copy it anew for each frame.
    let ours = fft::Fft::new(SIZE);
    let our_fft = best_milliseconds(|| dispatch!(simd::level(), simd => in_lanes(simd, &ours, &samples)));

    let theirs = RealFftPlanner::<f32>::new().plan_fft_forward(SIZE);
    let (mut frame, mut bins, mut scratch) =
        (theirs.make_input_vec(), theirs.make_output_vec(), theirs.make_scratch_vec());
    let mut powers = vec![0.0; bins.len()];
    let their_fft = best_milliseconds(|| {
        for _ in 0..FRAMES {
            frame.copy_from_slice(&samples[..SIZE]);
            theirs.process_with_scratch(&mut frame, &mut bins, &mut scratch).unwrap();
            black_box(&mut powers).iter_mut().zip(&bins).for_each(|(power, bin)| *power = bin.norm_sqr());
        }
    });
    println!("{features} {our_fft} {their_fft}");
}
