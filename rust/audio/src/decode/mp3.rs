//! Where the frames of an MP3 file lie. Its first frame may state their number, but that goes stale when files are
//! joined or cut.

use std::ops::Range;

use stoker_runtime::{Error, Result};

use super::peek::Peek;
use super::tags::{ID3V1_BYTES, id3v2_size, starts_tag};

pub const MAX_FRAME_BYTES: u64 = 1441;
/// Reaches past the counts that a first frame may hold.
const HEAD_BYTES: usize = 56;
/// Other data may look like one frame, but not like so many in a row.
const FRAMES_TO_TRUST: usize = 3;

/// A frame of layer III.
#[derive(Clone, Copy)]
struct Frame {
    size: u64,
    samples: u64,
    /// The rate, and whether it is mono. One decoder cannot go on past a change of either.
    kind: (u64, bool),
    /// Present in a frame that holds no audio, and describes those after it.
    summary: Option<Summary>,
}

#[derive(Clone, Copy, Default)]
struct Summary {
    frames: Option<u64>,
    bytes: Option<u64>,
}

impl Frame {
    fn parse(head: &[u8]) -> Option<Self> {
        let [0xFF, second @ 0xE0..=0xFF, third, fourth, ..] = *head else { return None };
        let (version, layer) = (usize::from(second >> 3 & 3), second >> 1 & 3);
        let (is_mpeg1, is_mono) = (version == 3, fourth >> 6 == 3);
        let kilobits: [u64; 16] = if is_mpeg1 {
            [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0]
        } else {
            [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0]
        };
        let kilobits = kilobits[usize::from(third >> 4)];
        let rate = [44100, 48000, 32000, 0][usize::from(third >> 2 & 3)] * [1, 0, 2, 4][version] / 4;
        if layer != 1 || kilobits == 0 || rate == 0 {
            return None;
        }
        let (samples, side_bytes) = if is_mpeg1 {
            (1152, if is_mono { 17 } else { 32 })
        } else {
            (576, if is_mono { 9 } else { 17 })
        };
        Some(Self {
            size: samples * kilobits * 125 / rate + u64::from(third >> 1 & 1),
            samples,
            kind: (rate, is_mono),
            summary: Summary::parse(head, 4 + side_bytes),
        })
    }
}

impl Summary {
    /// Xing's form, which follows the side information, or Fraunhofer's.
    fn parse(head: &[u8], side_end: usize) -> Option<Self> {
        let word = |at: usize| head.get(at..)?.first_chunk().map(|word| u64::from(u32::from_be_bytes(*word)));
        if head.get(36..40) == Some(b"VBRI") {
            return Some(Self { frames: word(50), bytes: word(46) });
        }
        matches!(head.get(side_end..side_end + 4)?, b"Xing" | b"Info").then_some(())?;
        let flags = word(side_end + 4)?;
        Some(Self {
            frames: word(side_end + 8).filter(|_| flags & 1 != 0),
            bytes: word(side_end + 12).filter(|_| flags & 3 == 3),
        })
    }
}

/// An unbroken run of frames, as one encoder wrote them.
pub struct Run {
    pub bytes: Range<u64>,
    /// With the encoder's delay and padding.
    pub samples: u64,
    /// Whether it goes on past the end that its first frame states.
    pub outruns_summary: bool,
}

impl Run {
    /// The first that starts within `places`, in a file of `size` bytes.
    pub fn find(file: &mut Peek, places: Range<u64>, size: u64) -> Result<Option<Self>> {
        let Some((start, first)) = first_frame(file, places, size)? else { return Ok(None) };
        let stated = first.summary.unwrap_or_default();
        if let (Some(frames @ 1..), Some(bytes)) = (stated.frames, stated.bytes) {
            let end = start + bytes;
            if end == size || end + ID3V1_BYTES == size && file.at(end, 3)? == b"TAG" {
                return Ok(Some(Self {
                    bytes: start..end,
                    samples: frames * first.samples,
                    outruns_summary: false,
                }));
            }
        }
        let (mut end, mut frames) = (start + first.size, u64::from(first.summary.is_none()));
        let ends_cleanly = loop {
            let head = file.at(end, HEAD_BYTES)?;
            match Frame::parse(head) {
                Some(frame) if end + frame.size > size => break false,
                Some(frame) if frame.summary.is_some() || frame.kind != first.kind => break true,
                Some(frame) => (end, frames) = (end + frame.size, frames + 1),
                None => break head.is_empty() || starts_tag(head),
            }
        };
        match stated.frames {
            Some(stated) if frames < stated && !ends_cleanly => Err(Error::malformed(format!(
                "it is truncated or damaged: its header promises {stated} frames, and it breaks off after {frames}"
            ))),
            _ => Ok(Some(Self {
                bytes: start..end,
                samples: frames * first.samples,
                outruns_summary: stated.frames.is_some_and(|stated| frames > stated),
            })),
        }
    }
}

/// Passes over tags, padding, and the part of a frame with which a recording of a stream may start.
fn first_frame(file: &mut Peek, places: Range<u64>, size: u64) -> Result<Option<(u64, Frame)>> {
    let mut place = places.start;
    while place < places.end.min(size) {
        let head = file.at(place, HEAD_BYTES)?;
        let (tag, frame) = (id3v2_size(head), Frame::parse(head));
        if let Some(frame) = frame
            && is_followed(file, place, frame, size)?
        {
            return Ok(Some((place, frame)));
        }
        place += tag.filter(|tag| place + tag <= size).unwrap_or(1);
    }
    Ok(None)
}

/// Whether more frames of its kind come after `first`, or the end of the audio.
fn is_followed(file: &mut Peek, place: u64, first: Frame, size: u64) -> Result<bool> {
    let mut next = place + first.size;
    for _ in 1..FRAMES_TO_TRUST {
        let head = file.at(next, HEAD_BYTES)?;
        match Frame::parse(head) {
            Some(frame) if frame.kind.0 == first.kind.0 => next += frame.size,
            _ => {
                return Ok(next == size
                    || starts_tag(head)
                    || first.summary.is_some() && place + first.size <= size);
            }
        }
    }
    Ok(true)
}
