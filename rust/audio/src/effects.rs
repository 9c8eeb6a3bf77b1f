//! Noise and reverberation, on a clip's samples.

use rustfft::FftPlannerScalar;
use rustfft::num_complex::Complex;
use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use crate::Samples;
use crate::lanes::LANES;

/// The mean of the squares.
pub fn power(samples: &[f32]) -> f64 {
    let mut sums = [0.0; LANES];
    for group in samples.chunks(LANES) {
        sums.iter_mut().zip(group).for_each(|(sum, &sample)| *sum += f64::from(sample).powi(2));
    }
    sums.iter().sum::<f64>() / samples.len().max(1) as f64
}

/// Adds `noise`, over and over if it is shorter, so many decibels below the clip. Silence adds nothing.
pub fn add_noise(samples: &mut [f32], noise: &[f32], snr: f64) {
    let noise = &noise[..noise.len().min(samples.len())];
    let (whole, rest) = (samples.len() / noise.len().max(1), &noise[..samples.len() % noise.len().max(1)]);
    let added = (power(noise) * (whole * noise.len()) as f64 + power(rest) * rest.len() as f64)
        / samples.len() as f64;
    let level = (power(samples) / added / 10f64.powf(snr / 10.0)).sqrt();
    if level.is_finite() {
        for part in samples.chunks_mut(noise.len()) {
            part.iter_mut()
                .zip(noise)
                .for_each(|(sample, &noise)| *sample += (level * f64::from(noise)) as f32);
        }
    }
}

/// The clip in the room of this impulse `response`. It keeps its length and its power, and the loudest path its time.
pub fn reverberate(samples: &[f32], response: &[f32]) -> Result<Samples> {
    let louder = |best: (usize, f32), (place, tap): (usize, &f32)| {
        if tap.abs() > best.1 { (place, tap.abs()) } else { best }
    };
    let (delay, peak) = response.iter().enumerate().fold((0, f32::MIN_POSITIVE), louder);
    // Each transform holds two blocks, of which one is imaginary.
    let size = (response.len() + (samples.len() / 2).min(2 * response.len()).max(256)).next_power_of_two();
    let (block, mut planner) = (size - response.len() + 1, FftPlannerScalar::new());
    let (forward, back) = (planner.plan_fft_forward(size), planner.plan_fft_inverse(size));
    let mut room = Vec::from_iter(response.iter().map(|tap| Complex::new(tap / peak / size as f32, 0.0)));
    room.resize(size, Complex::ZERO);
    forward.process(&mut room);
    let (mut waves, mut heard) = (room.clone(), vec![0.0; samples.len() + block + size]);
    for (number, pair) in samples.chunks(2 * block).enumerate() {
        checkpoint()?;
        waves.fill(Complex::ZERO);
        for (place, wave) in waves.iter_mut().enumerate().take(pair.len().min(block)) {
            *wave = Complex::new(pair[place], pair.get(block + place).copied().unwrap_or(0.0));
        }
        forward.process(&mut waves);
        waves.iter_mut().zip(&room).for_each(|(wave, gain)| *wave *= gain);
        back.process(&mut waves);
        let heard = &mut heard[2 * block * number..];
        heard.iter_mut().zip(&waves).for_each(|(sample, wave)| *sample += wave.re);
        heard[block..].iter_mut().zip(&waves).for_each(|(sample, wave)| *sample += wave.im);
    }
    let mut result = Samples::copy_of(&heard[delay..][..samples.len()])?;
    let level = (power(samples) / power(&result)).sqrt();
    if level.is_finite() {
        result.iter_mut().for_each(|sample| *sample = (level * f64::from(*sample)) as f32);
    }
    Ok(result)
}
