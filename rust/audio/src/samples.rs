//! A growing run of samples in a recycled buffer, and the check that a clip can be used.

use std::ops::{Deref, DerefMut};

use fearless_simd::dispatch;
use stoker_runtime::limits::MAX_AUDIO_SAMPLES;
use stoker_runtime::{Buffer, Error, Result, simd};

/// Far above any recording, also one on the scale of 32-bit integers, and low enough that no power overflows.
const LOUDEST: f32 = 1e12;

pub struct Samples {
    buffer: Buffer,
    len: usize,
}

impl Samples {
    pub fn with_capacity(count: usize) -> Result<Self> {
        check_length(count as u64)?;
        Ok(Self { buffer: Buffer::new(count * size_of::<f32>())?, len: 0 })
    }

    pub fn copy_of(samples: &[f32]) -> Result<Self> {
        let mut copy = Self::with_capacity(samples.len())?;
        copy.grow(samples.len())?.copy_from_slice(samples);
        Ok(copy)
    }

    /// Adds `count` samples of unspecified value, for the caller to write.
    pub fn grow(&mut self, count: usize) -> Result<&mut [f32]> {
        let (start, end) = (self.len, self.len.saturating_add(count));
        if end > self.buffer.len() / size_of::<f32>() {
            let mut larger = Self::with_capacity(end.max((2 * start).min(MAX_AUDIO_SAMPLES.get() as usize)))?;
            larger.grow(start)?.copy_from_slice(self);
            *self = larger;
        }
        self.len = end;
        Ok(&mut bytemuck::cast_slice_mut(&mut self.buffer)[start..end])
    }

    /// Its first `len` samples are these.
    pub fn into_buffer(self) -> Buffer {
        self.buffer
    }
}

impl Deref for Samples {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.buffer)[..self.len]
    }
}

impl DerefMut for Samples {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.buffer)[..self.len]
    }
}

pub fn check_length(count: u64) -> Result<()> {
    MAX_AUDIO_SAMPLES.check(count, format_args!("a clip of {count} samples"))
}

/// `first` is the number of the first sample, for the message.
pub fn check_values(samples: &[f32], first: u64) -> Result<()> {
    // Without their sign, the bits of floats sort as their sizes do, with NaN on top.
    let size = |sample: &f32| sample.to_bits() & 0x7FFF_FFFF;
    if dispatch!(simd::level(), _simd => samples.iter().map(size).fold(0, u32::max)) <= LOUDEST.to_bits() {
        return Ok(());
    }
    let place = samples.iter().position(|sample| size(sample) > LOUDEST.to_bits()).unwrap_or(0);
    let (number, value) = (first + place as u64, samples[place]);
    Err(Error::malformed(format!(
        "sample {number} is {value:e}; samples must be finite, and are meant to lie within -1 to 1"
    )))
}

pub fn check_clip(samples: &[f32]) -> Result<()> {
    if samples.is_empty() {
        return Err(Error::malformed("the clip has no samples"));
    }
    check_values(samples, 0)
}
