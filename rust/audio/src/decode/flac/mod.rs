//! The quick path for FLAC (RFC 9639): up to 24 bits, read from the start.
//!
//! Besides being faster, it reads what Symphonia stumbles over: tags at the end, tiny frames, and joined files.

mod bits;
mod subframe;

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::LazyLock;

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result, simd};

use super::tags::{ID3V1_BYTES, starts_tag};
use super::{Decoder, Info, Input, Sink, cut_short};
use bits::Bits;

const READ_BYTES: u64 = 1 << 18;
/// The most that the format can state.
const MAX_FRAME_BYTES: usize = 1 << 24;

/// Why a frame cannot be read, unless that is for want of bytes.
type Fault = &'static str;

pub struct Flac {
    file: Input,
    info: Info,
    pub channels: usize,
    depth: u32,
    /// Samples in a frame, where all but the last have as many.
    block_size: u64,
    /// Bytes in the largest frame, or 0 if that is not stated.
    largest_frame: u64,
    /// From the first frame to the end of the file.
    frame_bytes: Range<u64>,
    /// Where the frames were found to end.
    end: Option<u64>,
}

impl Flac {
    /// Gives the file back if it is not for this path.
    pub fn new(mut file: Input, bytes: u64) -> Result<std::result::Result<Self, Input>> {
        let (start, mut head) = (file.stream_position()?, [0; 26]);
        file.read_exact(&mut head)?;
        let mut fields = Bits::new(&head[18..]);
        let [rate, channels, depth, high, low] = [20, 3, 5, 4, 32].map(|count| fields.take(count));
        if head[4] & 0x7F != 0 || !(4..=24).contains(&(depth + 1)) {
            return Ok(Err(file));
        }
        let mut block = [head[4], head[5], head[6], head[7]];
        let mut place = start + 8;
        loop {
            place = file.seek(SeekFrom::Start(place + u64::from(u32::from_be_bytes(block) & 0xFF_FFFF)))? + 4;
            if block[0] & 0x80 != 0 {
                break;
            }
            checkpoint()?;
            file.read_exact(&mut block)?;
        }
        let frames = Some(u64::from(high) << 32 | u64::from(low)).filter(|&frames| frames > 0);
        Ok(Ok(Self {
            file,
            info: Info { rate, channels: channels as usize + 1, frames },
            channels: channels as usize + 1,
            depth: depth + 1,
            block_size: u16::from_be_bytes([head[10], head[11]]).into(),
            largest_frame: u32::from_be_bytes([0, head[15], head[16], head[17]]).into(),
            frame_bytes: place - 4..bytes,
            end: None,
        }))
    }

    pub fn into_file(self) -> Input {
        self.file
    }

    /// Whether the frames are numbered from 0 up to the stated length, so that one can trust that and seek by them.
    /// A piece of a longer file keeps that one's header and numbers.
    pub fn is_numbered_as_stated(&mut self) -> Result<bool> {
        let Range { start, end } = self.frame_bytes;
        let first = self.bytes_at(start, 5)?;
        if first.get(4) != Some(&0) {
            return Ok(false);
        }
        let Some(stated) = self.info.frames else { return Ok(true) };
        let reach = if self.largest_frame > 0 { self.largest_frame } else { READ_BYTES } + ID3V1_BYTES;
        let tail = self.bytes_at(end.saturating_sub(reach).max(start), reach)?;
        let (mut planes, mut mono) = (Vec::new(), Vec::new());
        for at in (0..tail.len()).rev().filter(|&at| matches!(tail[at..], [0xFF, 0xF8 | 0xF9, ..])) {
            checkpoint()?;
            let mut bits = Bits::new(&tail[at..]);
            if let Ok(first_sample) = self.frame(&mut bits, &mut planes, &mut mono) {
                return Ok(first_sample + mono.len() as u64 == stated);
            }
        }
        Ok(false)
    }

    fn bytes_at(&mut self, place: u64, count: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count.min(READ_BYTES) as usize);
        self.file.seek(SeekFrom::Start(place))?;
        self.file.by_ref().take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Leaves the mean of the channels in `mono`, and gives the number of its first sample. `planes` is scratch.
    #[inline(always)]
    fn frame(
        &self,
        bits: &mut Bits<'_>,
        planes: &mut Vec<i32>,
        mono: &mut Vec<f32>,
    ) -> std::result::Result<u64, Fault> {
        if bits.take(15) != 0x7FFC {
            return Err("a frame does not start where it should");
        }
        let [is_variable, size, rate, layout, depth, _] = [1, 4, 4, 4, 3, 1].map(|count| bits.take(count));
        // The number of the frame, or of its first sample, coded as UTF-8 is.
        let lead = bits.take(8) as u8;
        let number = (1..lead.leading_ones())
            .fold(u64::from(lead) & 0x7F >> lead.leading_ones(), |number, _| {
                number << 6 | u64::from(bits.take(8) & 0x3F)
            });
        let length = match size {
            0 => return Err("a frame has no length"),
            1 => 192,
            2..=5 => 144 << size,
            6 | 7 => bits.take(8 * (size - 5)) as usize + 1,
            _ => 1 << size,
        };
        // The rate again, and the header's own checksum, which that of the frame covers.
        bits.take(match rate {
            12 => 16,
            13 | 14 => 24,
            _ => 8,
        });
        if [self.depth, 8, 12, 0, 16, 20, 24, 32][depth as usize] != self.depth
            || self.channels != if (8..=10).contains(&layout) { 2 } else { layout as usize + 1 }
        {
            return Err("a frame has other channels or another depth than the header says");
        }
        planes.resize(length * self.channels, 0);
        for (channel, plane) in planes.chunks_mut(length).enumerate() {
            let is_side = matches!((layout, channel), (8 | 10, 1) | (9, 0));
            subframe::read(bits, self.depth + u32::from(is_side), plane)?;
        }
        bits.align();
        bits.take(16);
        if bits.so_far().is_none_or(|frame| checksum(frame) != 0) {
            return Err("a frame's checksum is wrong");
        }
        let (sums, others) = planes.split_at_mut(length);
        for other in others.chunks(length) {
            let pairs = sums.iter_mut().zip(other);
            match layout {
                8 => pairs.for_each(|(left, side)| *left = (*left << 1).wrapping_sub(*side)),
                9 => pairs.for_each(|(side, right)| *side = (right << 1).wrapping_add(*side)),
                10 => pairs.for_each(|(middle, side)| *middle = *middle << 1 | side & 1),
                _ => pairs.for_each(|(sum, level)| *sum = sum.wrapping_add(*level)),
            }
        }
        let scale = 1.0 / (self.channels << (self.depth - 1)) as f32;
        mono.clear();
        mono.extend(sums.iter().map(|&sum| sum as f32 * scale));
        Ok(if is_variable == 1 { number } else { number * self.block_size })
    }
}

impl Decoder for Flac {
    fn info(&self) -> Info {
        self.info
    }

    fn end(&self) -> Option<u64> {
        self.end
    }

    fn read(&mut self, frames: Range<u64>, _: Option<u32>, sink: Sink<'_>) -> Result<u64> {
        // Only the length is asked for.
        if let Some(stated) = self.info.frames.filter(|_| frames.start == u64::MAX)
            && self.is_numbered_as_stated()?
        {
            return Ok(stated);
        }
        self.file.seek(SeekFrom::Start(self.frame_bytes.start))?;
        let (mut bytes, mut planes, mut mono) =
            (Vec::with_capacity(READ_BYTES as usize), Vec::new(), Vec::new());
        // `bytes` start `passed` into the frames.
        let (mut passed, mut used, mut place) = (0, 0, 0);
        while place < frames.end {
            checkpoint()?;
            let rest = &bytes[used..];
            let mut bits = Bits::new(rest);
            let outcome = dispatch!(simd::level(), _simd => self.frame(&mut bits, &mut planes, &mut mono));
            let position = self.frame_bytes.start + passed + used as u64;
            let is_all_read = position + rest.len() as u64 >= self.frame_bytes.end;
            match (bits.so_far(), outcome) {
                (Some(frame), Ok(_)) => used += frame.len(),
                // What follows the last frame is told by its first bytes, so those must be at hand.
                (taken, _)
                    if (taken.is_none() || rest.len() < 8)
                        && !is_all_read
                        && rest.len() < MAX_FRAME_BYTES =>
                {
                    passed += used as u64;
                    bytes.drain(..std::mem::take(&mut used));
                    let more = READ_BYTES.max(bytes.len() as u64) - bytes.len() as u64 / 2;
                    if self.file.by_ref().take(more).read_to_end(&mut bytes)? == 0 {
                        return Err(Error::malformed(format!("it is truncated at sample {place}")));
                    }
                    continue;
                }
                _ if rest.is_empty()
                    || starts_tag(rest)
                    || rest.starts_with(b"fLaC")
                    || self.info.frames == Some(place) =>
                {
                    self.end = Some(position);
                    return Ok(place);
                }
                (Some(_), Err(fault)) => {
                    return Err(Error::malformed(format!("it is damaged at sample {place}: {fault}")));
                }
                (None, _) => {
                    cut_short(self.info, place)?;
                    return Err(Error::malformed(format!("it is truncated at sample {place}")));
                }
            }
            let [from, to] = [frames.start, frames.end]
                .map(|frame| frame.saturating_sub(place).min(mono.len() as u64) as usize);
            sink(&mono[from..to])?;
            place += mono.len() as u64;
        }
        Ok(frames.end)
    }
}

/// CRC-16 with the polynomial 0x8005, sixteen bytes at a time.
fn checksum(bytes: &[u8]) -> u16 {
    static TABLES: LazyLock<[[u16; 256]; 16]> = LazyLock::new(|| {
        let shift = |sum: u16, _| sum << 1 ^ if sum >> 15 == 0 { 0 } else { 0x8005 };
        std::array::from_fn(|later| {
            std::array::from_fn(|byte| (0..8 * (later + 1)).fold((byte as u16) << 8, shift))
        })
    });
    let (tables, (blocks, rest)) = (&*TABLES, bytes.as_chunks::<16>());
    let sum = blocks.iter().fold(0, |sum: u16, block| {
        let others = block[2..]
            .iter()
            .zip(tables[..14].iter().rev())
            .fold(0, |sum, (&byte, table)| sum ^ table[usize::from(byte)]);
        others
            ^ tables[15][usize::from(block[0] ^ (sum >> 8) as u8)]
            ^ tables[14][usize::from(block[1] ^ sum as u8)]
    });
    rest.iter().fold(sum, |sum, &byte| sum << 8 ^ tables[0][usize::from((sum >> 8) as u8 ^ byte)])
}
