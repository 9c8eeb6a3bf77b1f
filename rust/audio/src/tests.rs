//! Each kernel beside its definition, written as plainly as possible.

use std::f64::consts::TAU;
use std::path::Path;

use fearless_simd::{dispatch, prelude::*};
use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::simd::{self, at_every_level};

use crate::fft::Fft;
use crate::lanes::ln;
use crate::{AudioFile, Draw, FrontEnd, Padding, Segment, check_clip, load, mel, resample, stack, trim};

fn noise(count: usize) -> Vec<f32> {
    let mut stream = Key::new(1, 0, Purpose::Augment).stream(count as u64, 0);
    (0..count).map(|_| stream.unit() as f32 - 0.5).collect()
}

fn tone(hertz: f64, rate: f64, count: usize) -> Vec<f32> {
    (0..count).map(|index| (TAU * hertz * index as f64 / rate).sin() as f32).collect()
}

fn check_fft<S: Simd>(simd: S, size: usize) {
    let (lanes, samples) = (S::f32s::LEN, noise(size * S::f32s::LEN));
    let mut frames = Vec::from_iter(samples.chunks(lanes).map(|values| S::f32s::from_slice(simd, values)));
    let mut powers = vec![frames[0]; size / 2 + 1];
    Fft::new(size).power::<S>(&mut frames, &mut powers);
    for (bin, found) in powers.iter().enumerate() {
        for lane in [0, lanes - 1] {
            let part = |wave: fn(f64) -> f64| -> f64 {
                let angle = |time: usize| TAU * (bin * time) as f64 / size as f64;
                (0..size).map(|time| f64::from(samples[time * lanes + lane]) * wave(angle(time))).sum()
            };
            let expected = 4.0 * (part(f64::cos).powi(2) + part(f64::sin).powi(2));
            assert!((f64::from(found[lane]) - expected).abs() < 1e-5 * size as f64, "{size}, {bin}");
        }
    }
}

#[test]
fn the_fft_gives_the_powers_of_the_plain_transform() {
    at_every_level(|| {
        for size in [2, 7, 8, 10, 12, 16, 20, 32, 50, 400, 512] {
            dispatch!(simd::level(), simd => check_fft(simd, size));
        }
    });
}

fn ln_of<S: Simd>(simd: S, value: f32) -> f32 {
    ln::<S>(S::f32s::splat(simd, value))[0]
}

#[test]
fn the_logarithm_is_close_from_the_floor_to_the_loudest_power() {
    at_every_level(|| {
        for step in -200..300 {
            let value = 1.259f32.powi(step);
            let found = dispatch!(simd::level(), simd => ln_of(simd, value));
            assert!((f64::from(found) - f64::from(value).ln()).abs() < 1e-5, "{value}");
        }
    });
}

#[test]
fn each_mel_filter_has_an_area_of_one() {
    let hertz_per_bin = 16_000.0 / 4096.0;
    for filter in mel::slaney(16_000.0, 4096, 40, 1.0) {
        assert!((filter.weights.iter().sum::<f32>() * hertz_per_bin - 1.0).abs() < 0.01);
    }
}

#[test]
fn trimming_keeps_the_windows_that_touch_the_sound() {
    let mut samples = vec![0.0; 20_000];
    samples[7000..9000].fill(0.5);
    at_every_level(|| assert_eq!(trim::loud_part(&samples, -60.0), 7000 - 2047..9000 + 2047));
    assert_eq!(trim::loud_part(&[0.0; 100], -60.0), 0..100);
}

#[test]
fn resampling_keeps_a_low_tone_and_removes_one_that_would_alias() {
    at_every_level(|| {
        for (from, to) in [(44_100.0, 16_000.0), (8_000.0, 16_000.0), (16_000.0, 17_123.0)] {
            let found = resample(&tone(440.0, from, 4000), from, to, true).unwrap();
            assert_eq!(found.len(), (4000.0 * to / from).ceil() as usize);
            let pairs = found.iter().zip(tone(440.0, to, found.len())).skip(100).take(1000);
            assert!(
                pairs.fold(0.0, |most, (found, expected)| f32::max(most, (found - expected).abs())) < 2e-3
            );
        }
        let high = resample(&tone(12_000.0, 48_000.0, 4000), 48_000.0, 16_000.0, true).unwrap();
        assert!(high[100..1100].iter().all(|sample| sample.abs() < 0.01));
    });
}

#[test]
fn features_are_normalised_and_have_the_same_bits_at_every_level() {
    let settings = r#"{"sample_rate": 16000, "window": 320, "hop": 160, "n_fft": 512, "n_filt": 8, "preemph": 0.97,
        "dither": 0.001, "silence_threshold": null, "frame_splicing": 1, "style": "jasper", "normalize": true,
        "taper": "dali"}"#;
    let (log_mel, mut results) = (FrontEnd::from_json(settings).unwrap(), Vec::new());
    at_every_level(|| {
        let features = log_mel.compute(&noise(4000), Draw::default()).unwrap();
        let (values, shape) = stack(&[&features], Padding { least: 1, multiple: 1 }, None).unwrap();
        assert_eq!(shape, [1, 8, 26]);
        results.push(bytemuck::cast_slice::<u8, f32>(&values)[..8 * 26].to_vec());
    });
    assert!(results.iter().all(|result| *result == results[0]));
    for row in results[0].chunks(26) {
        assert!(row.iter().sum::<f32>().abs() < 1e-4);
        assert!((row.iter().map(|value| value * value).sum::<f32>() - 26.0).abs() < 1e-3);
    }
}

#[test]
fn a_stereo_wav_is_mixed_down_and_a_cut_one_is_refused() {
    let samples: [i16; 4] = [16_384, 0, -32_768, -16_384];
    let format = [1, 0, 2, 0, 0x40, 0x1F, 0, 0, 0, 0x7D, 0, 0, 4, 0, 16, 0];
    let file =
        [b"RIFF\x2c\0\0\0WAVEfmt \x10\0\0\0", &format[..], b"data\x08\0\0\0", bytemuck::cast_slice(&samples)]
            .concat();
    let read = |bytes: &[u8]| {
        load(&AudioFile { path: Path::new("a.wav"), content: Some(bytes.into()) }, None, Segment::default())
    };
    let audio = read(&file).unwrap();
    assert_eq!((&audio.samples[..], audio.rate), (&[0.25, -0.75][..], 8000));
    assert!(read(&file[..file.len() - 4]).is_err_and(|error| error.to_string().contains("truncated")));
}

#[test]
fn a_sample_that_is_not_finite_is_named() {
    let mut samples = noise(100);
    samples[77] = f32::NAN;
    at_every_level(|| {
        assert!(check_clip(&samples).is_err_and(|error| error.message().contains("sample 77")))
    });
}
