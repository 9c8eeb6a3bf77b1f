//! The encoder's delay and padding in an MP4 file, which Symphonia does not read.

use std::ops::Range;

use stoker_runtime::Result;

use super::peek::Peek;

/// Where the contents of the boxes of this `name` lie, among those that fill `within`.
fn boxes(file: &mut Peek, within: Range<u64>, name: &[u8; 4]) -> Result<Vec<Range<u64>>> {
    let (mut start, mut found) = (within.start, Vec::new());
    while start < within.end {
        let head = file.at(start, 16)?;
        let (head_bytes, size) = match number(head, 0..4) {
            Some(0) => (8, within.end - start),
            Some(1) => (16, number(head, 8..16).unwrap_or(0)),
            size => (8, size.unwrap_or(0)),
        };
        if size < head_bytes || size > within.end - start {
            break;
        }
        found.extend((head.get(4..8) == Some(name)).then_some(start + head_bytes..start + size));
        start += size;
    }
    Ok(found)
}

fn number(bytes: &[u8], place: Range<usize>) -> Option<u64> {
    Some(bytes.get(place)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// The start of the first box at the end of this `path`, or nothing.
fn contents(file: &mut Peek, mut within: Range<u64>, path: &[&[u8; 4]]) -> Result<Vec<u8>> {
    for name in path {
        within = boxes(file, within, name)?.into_iter().next().unwrap_or_default();
    }
    Ok(file.at(within.start, (within.end - within.start).min(1 << 16) as usize)?.to_vec())
}

/// The part of the first sound track that is not the encoder's own.
pub struct Edit {
    /// In the track's units: as its edit list gives it, or else as Apple's encoders note it in a tag.
    pub delay: u64,
    /// The duration of the track's only edit, and how many of its ticks make a second.
    duration: Option<(u64, u64)>,
}

impl Edit {
    /// The `frames` that follow the delay, without the padding that fills the last packets.
    pub fn without_padding(&self, frames: u64, rate: u32) -> u64 {
        /// An edit that leaves out more than two packets of AAC is a cut, and those are not applied.
        const MOST_PADDING: u64 = 2048;
        let Some((ticks @ 1.., per_second @ 1..)) = self.duration else { return frames };
        // The duration may have been rounded down to a tick, which is often a millisecond.
        let longest =
            (ticks.saturating_add(1).saturating_mul(rate.into()).div_ceil(per_second)).saturating_sub(1);
        if frames.saturating_sub(longest) < MOST_PADDING { frames.min(longest) } else { frames }
    }
}

pub fn edit(file: &mut Peek, bytes: Range<u64>) -> Result<Edit> {
    let movie = boxes(file, bytes, b"moov")?.into_iter().next().unwrap_or_default();
    let header = contents(file, movie.clone(), &[b"mvhd"])?;
    let per_second = number(&header, if header.first() == Some(&1) { 20..24 } else { 12..16 });
    for track in boxes(file, movie.clone(), b"trak")? {
        if contents(file, track.clone(), &[b"mdia", b"hdlr"])?.get(8..12) != Some(b"soun") {
            continue;
        }
        let edits = contents(file, track, &[b"edts", b"elst"])?;
        let width = if edits.first() == Some(&1) { 8 } else { 4 };
        // An edit that starts at -1 is a pause before the sound.
        let starts =
            edits.get(8..).unwrap_or_default().chunks_exact(2 * width + 4).filter(|edit| edit[width] < 0x80);
        match starts.filter_map(|edit| number(edit, width..2 * width)).next() {
            Some(delay @ 1..) => {
                let ticks = number(&edits, 8..8 + width).filter(|_| number(&edits, 4..8) == Some(1));
                return Ok(Edit { delay, duration: ticks.zip(per_second) });
            }
            _ => break,
        }
    }
    let tags = contents(file, movie, &[b"udta"])?;
    let noted = tags.windows(8).position(|name| name == b"iTunSMPB").and_then(|place| {
        // After the name come the 16 bytes that start a `data` box, and then words in hexadecimal.
        let word =
            tags.get(place + 24..)?.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).nth(1)?;
        u64::from_str_radix(str::from_utf8(word).ok()?, 16).ok()
    });
    Ok(Edit { delay: noted.unwrap_or(0), duration: None })
}
