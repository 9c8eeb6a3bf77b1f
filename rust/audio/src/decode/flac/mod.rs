//! The quick path for FLAC (RFC 9639): up to 24 bits, read from the start. It takes under half of Symphonia's time.

mod bits;
mod subframe;

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::LazyLock;

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result, simd};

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
    channels: usize,
    depth: u32,
}

impl Flac {
    /// Gives the file back, in its place, if it is not for this path.
    pub fn new(mut file: Input) -> Result<std::result::Result<Self, Input>> {
        let (start, mut head) = (file.stream_position()?, [0; 26]);
        file.read_exact(&mut head)?;
        let mut fields = Bits::new(&head[18..]);
        let [rate, channels, depth, high, low] = [20, 3, 5, 4, 32].map(|count| fields.take(count));
        if head[4] & 0x7F != 0 || !(4..=24).contains(&(depth + 1)) {
            file.seek(SeekFrom::Start(start))?;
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
        Ok(Ok(Self { file, info: Info { rate, frames }, channels: channels as usize + 1, depth: depth + 1 }))
    }

    /// Leaves the mean of the channels in `mono`. `planes` is scratch.
    #[inline(always)]
    fn frame(
        &self,
        bits: &mut Bits<'_>,
        planes: &mut Vec<i32>,
        mono: &mut Vec<f32>,
    ) -> std::result::Result<(), Fault> {
        if bits.take(15) != 0x7FFC {
            return Err("a frame does not start where it should");
        }
        let [_, size, rate, layout, depth, _] = [1, 4, 4, 4, 3, 1].map(|count| bits.take(count));
        // The frame's number, coded as UTF-8 is.
        for _ in 1..(bits.take(8) as u8).leading_ones() {
            bits.take(8);
        }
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
        Ok(())
    }
}

impl Decoder for Flac {
    fn info(&self) -> Info {
        self.info
    }

    fn read(&mut self, frames: Range<u64>, sink: Sink<'_>) -> Result<()> {
        let (mut bytes, mut planes, mut mono) =
            (Vec::with_capacity(READ_BYTES as usize), Vec::new(), Vec::new());
        let (mut used, mut place, end) = (0, 0, frames.end.min(self.info.frames.unwrap_or(u64::MAX)));
        while place < end {
            checkpoint()?;
            let mut bits = Bits::new(&bytes[used..]);
            let outcome = dispatch!(simd::level(), _simd => self.frame(&mut bits, &mut planes, &mut mono));
            match (bits.so_far(), outcome) {
                (Some(frame), Ok(())) => used += frame.len(),
                // Taggers put their tags after the last frame.
                (Some(_), Err(_))
                    if bytes[used..].starts_with(b"TAG") || bytes[used..].starts_with(b"APETAG") =>
                {
                    break;
                }
                (Some(_), Err(fault)) => {
                    return Err(Error::malformed(format!("it is damaged at sample {place}: {fault}")));
                }
                (None, _) => {
                    bytes.drain(..std::mem::take(&mut used));
                    let more = if bytes.len() < MAX_FRAME_BYTES {
                        READ_BYTES.max(bytes.len() as u64) - bytes.len() as u64 / 2
                    } else {
                        0
                    };
                    match self.file.by_ref().take(more).read_to_end(&mut bytes)? {
                        0 if bytes.is_empty() || self.info.frames.is_some() => break,
                        0 => return Err(Error::malformed(format!("it is truncated at sample {place}"))),
                        _ => continue,
                    }
                }
            }
            let [from, to] =
                [frames.start, end].map(|frame| frame.saturating_sub(place).min(mono.len() as u64) as usize);
            sink(&mono[from.min(to)..to])?;
            place += mono.len() as u64;
        }
        cut_short(self.info, frames.end, place)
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
