//! Samples that are stored one by one.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use fearless_simd::dispatch;
use stoker_runtime::{Error, Result, simd};

use super::{Decoder, Info, Input, Sink, cut_short, unsupported};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    /// With the bits in use at the top.
    Signed,
    Unsigned,
    Float,
    ALaw,
    MuLaw,
}

/// What a header says.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    pub coding: Coding,
    /// Bytes in a sample.
    pub width: usize,
    pub big_endian: bool,
    pub channels: usize,
    pub rate: u32,
    pub start: u64,
    /// Bytes of samples; none if they run to the end of the file.
    pub length: Option<u64>,
    /// Where the header says that the file ends, with whatever follows the samples.
    pub form_end: u64,
}

pub struct Pcm {
    file: Input,
    layout: Layout,
    frames: u64,
}

impl Pcm {
    pub fn new(layout: Layout, file: Input, bytes: u64) -> Result<Self> {
        let Layout { coding, width, channels, start, length, .. } = layout;
        if !(1..=1024).contains(&channels) {
            return Err(Error::malformed(format!("its header gives {channels} channels")));
        }
        if !matches!(
            (coding, width),
            (Coding::Signed, 1..=8)
                | (Coding::Float, 4 | 8)
                | (Coding::Unsigned | Coding::ALaw | Coding::MuLaw, 1)
        ) {
            return Err(unsupported(&format!("{coding:?} audio of {} bits", width.saturating_mul(8))));
        }
        let (there, frame) = (bytes.saturating_sub(start), (width * channels) as u64);
        let pcm = Self { file, layout, frames: length.unwrap_or(there) / frame };
        cut_short(pcm.info(), there / frame).map(|()| pcm)
    }
}

impl Decoder for Pcm {
    fn info(&self) -> Info {
        Info { rate: self.layout.rate, channels: self.layout.channels, frames: Some(self.frames) }
    }

    fn end(&self) -> Option<u64> {
        self.layout.length.map(|length| self.layout.form_end.max(self.layout.start + length))
    }

    fn read(&mut self, frames: Range<u64>, channel: Option<u32>, sink: Sink<'_>) -> Result<u64> {
        let Layout { width, channels, start, big_endian, .. } = self.layout;
        let (end, most) = (frames.end.min(self.frames), 16384 / channels);
        self.file.seek(SeekFrom::Start(start + frames.start.min(end) * (width * channels) as u64))?;
        let (mut bytes, mut values) = (Vec::new(), Vec::new());
        for first in (frames.start..end).step_by(most) {
            values.resize(((end - first) as usize).min(most) * channels, 0.0);
            bytes.resize(values.len() * width, 0);
            self.file.read_exact(&mut bytes)?;
            if big_endian {
                bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
            }
            dispatch!(simd::level(), _simd => convert(self.layout, &bytes, &mut values));
            sink(mix_down(&mut values, channels, channel)?)?;
        }
        Ok(end)
    }
}

/// One channel of each frame, or else their mean, written over the start of `values`.
pub fn mix_down(values: &mut [f32], channels: usize, channel: Option<u32>) -> Result<&[f32]> {
    let frames = values.len() / channels;
    match (channels, channel.map(|channel| channel as usize)) {
        (_, Some(channel)) if channel >= channels => {
            return Err(Error::malformed(format!(
                "it has no channel {channel}, but {channels}, which count from 0"
            )));
        }
        (1, _) => {}
        (_, Some(channel)) => {
            (0..frames).for_each(|frame| values[frame] = values[frame * channels + channel])
        }
        (2, _) => {
            (0..frames).for_each(|frame| values[frame] = (values[2 * frame] + values[2 * frame + 1]) * 0.5)
        }
        _ => (0..frames).for_each(|frame| {
            values[frame] = values[frame * channels..][..channels].iter().sum::<f32>() / channels as f32
        }),
    }
    Ok(&values[..frames])
}

#[inline(always)]
fn convert(Layout { coding, width, .. }: Layout, bytes: &[u8], values: &mut [f32]) {
    #[inline(always)]
    fn each<const WIDTH: usize>(bytes: &[u8], values: &mut [f32], value: impl Fn([u8; WIDTH]) -> f32) {
        values.iter_mut().zip(bytes.as_chunks().0).for_each(|(to, &sample)| *to = value(sample));
    }
    let from_top = |bytes: [u8; 4]| i32::from_le_bytes(bytes) as f32 / 2_147_483_648.0;
    match (coding, width) {
        (Coding::Float, 4) => each(bytes, values, f32::from_le_bytes),
        (Coding::Float, _) => each(bytes, values, |sample| f64::from_le_bytes(sample) as f32),
        (Coding::Unsigned, _) => each(bytes, values, |[byte]| (f32::from(byte) - 128.0) / 128.0),
        (Coding::ALaw, _) => each(bytes, values, |[byte]| a_law(byte) as f32 / 32768.0),
        (Coding::MuLaw, _) => each(bytes, values, |[byte]| mu_law(byte) as f32 / 32768.0),
        (Coding::Signed, 1) => each(bytes, values, |[byte]| from_top([0, 0, 0, byte])),
        (Coding::Signed, 2) => each(bytes, values, |sample| f32::from(i16::from_le_bytes(sample)) / 32768.0),
        (Coding::Signed, 3) => each(bytes, values, |[a, b, c]| from_top([0, a, b, c])),
        (Coding::Signed, _) => {
            let tops = bytes.chunks_exact(width).filter_map(<[u8]>::last_chunk);
            values.iter_mut().zip(tops).for_each(|(to, &top)| *to = from_top(top));
        }
    }
}

/// ITU-T G.711, on the scale of 16 bits.
fn a_law(byte: u8) -> i32 {
    let code = i32::from(byte ^ 0x55);
    let (step, segment) = ((code & 15) * 16 + 8, code >> 4 & 7);
    let size = if segment == 0 { step } else { (step + 256) << (segment - 1) };
    if code < 128 { -size } else { size }
}

fn mu_law(byte: u8) -> i32 {
    let code = i32::from(!byte);
    let size = (((code & 15) * 8 + 132) << (code >> 4 & 7)) - 132;
    if code < 128 { size } else { -size }
}
