//! Audio files, told by their content. They are read in blocks, which are mixed down and resampled as they come.

mod compressed;
mod flac;
mod headers;
mod pcm;

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use stoker_runtime::{Error, ErrorKind, Result, files};

use crate::Samples;
use crate::resample::Resampler;
use crate::samples::{check_length, check_values};
use compressed::{Compressed, Container};

const MAX_RATE: u32 = 50_000_000;
/// A lower rate is a damaged header, by which a small file would be resampled to gigabytes.
const MIN_RATE_TO_RAISE: u32 = 100;

#[derive(Debug, Clone, Copy)]
pub struct Info {
    pub rate: u32,
    /// Samples in each channel, if the file says.
    pub frames: Option<u64>,
}

/// In seconds; without a duration, to the end.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Segment {
    pub offset: f64,
    pub duration: Option<f64>,
}

pub struct Audio {
    pub samples: Samples,
    pub rate: u32,
}

type Input = Box<dyn symphonia::core::io::MediaSource>;

/// A file, or the bytes that it held.
pub struct Source<'a> {
    pub path: &'a Path,
    pub content: Option<Arc<[u8]>>,
}

impl<'a> From<&'a Path> for Source<'a> {
    fn from(path: &'a Path) -> Self {
        Self { path, content: None }
    }
}

type Sink<'a> = &'a mut dyn FnMut(&[f32]) -> Result<()>;

trait Decoder {
    fn info(&self) -> Info;

    /// Gives `sink` the mono samples of `frames`, or as many as there are.
    fn read(&mut self, frames: Range<u64>, sink: Sink<'_>) -> Result<()>;
}

/// Mono, at `rate` or else at the file's own.
pub fn load(source: &Source<'_>, rate: Option<u32>, segment: Segment) -> Result<Audio> {
    let decode = |seeks: bool| {
        let (mut decoder, bytes) = open(source, seeks)?;
        let Info { rate: own, frames } = decoder.info();
        let frame = |seconds: f64| (seconds * f64::from(own)).round() as u64;
        let start = frame(segment.offset);
        let end = segment.duration.map_or(u64::MAX, |duration| start.saturating_add(frame(duration)));
        let past_end =
            || Error::malformed(format!("the offset of {} s lies past the end of the audio", segment.offset));
        if start > 0 && frames.is_some_and(|frames| start >= frames) {
            return Err(past_end());
        }
        let (rate, stated) = (rate.unwrap_or(own), frames.unwrap_or(0).min(end).saturating_sub(start));
        check_length((stated as f64 * f64::from(rate) / f64::from(own)) as u64)?;
        if own < MIN_RATE_TO_RAISE.min(rate) {
            return Err(Error::malformed(format!(
                "its header gives a sample rate of {own}, which is too low for sound"
            )));
        }
        // A header may claim more than the file can hold.
        let mut resampler =
            Resampler::new(own.into(), rate.into(), true, stated.min(bytes.saturating_mul(64)) as usize)?;
        let mut place = start;
        decoder.read(start..end, &mut |block| {
            check_values(block, place)?;
            place += block.len() as u64;
            resampler.push(block)
        })?;
        match place == start {
            true if start > 0 => Err(past_end()),
            true => Err(Error::malformed("the clip has no samples")),
            false => Ok(Audio { samples: resampler.finish()?, rate }),
        }
    };
    match decode(segment.offset > 0.0) {
        // Seeking in FLAC stumbles over tags at the end, and over tiny frames. Reading from the start has the last word.
        Err(error) if segment.offset > 0.0 && error.kind() == ErrorKind::Malformed => decode(false),
        outcome => outcome,
    }
    .map_err(|error| error.in_file(source.path))
}

/// The duration in seconds. Only a file that does not state it is decoded.
pub fn probe(source: &Source<'_>) -> Result<f64> {
    let measure = || -> Result<f64> {
        let mut decoder = open(source, false)?.0;
        let Info { rate, frames } = decoder.info();
        let mut counted = 0;
        if frames.is_none() {
            decoder.read(0..u64::MAX, &mut |block| {
                counted += block.len() as u64;
                Ok(())
            })?;
        }
        Ok(frames.unwrap_or(counted) as f64 / f64::from(rate))
    };
    measure().map_err(|error| error.in_file(source.path))
}

/// Fails if decoding towards `end` stopped at `found`, before what the header promises.
fn cut_short(info: Info, end: u64, found: u64) -> Result<()> {
    match info.frames {
        Some(stated) if found < stated.min(end) => Err(Error::malformed(format!(
            "it is truncated or damaged: its header promises {stated} samples, and it holds {found}"
        ))),
        _ => Ok(()),
    }
}

fn unsupported(what: &str) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("{what} is not supported; convert it to WAV, FLAC, MP3, Ogg Vorbis, AIFF or SPHERE"),
    )
}

/// With the file's size. `seeks` is whether reading will start past the beginning.
fn open(source: &Source<'_>, seeks: bool) -> Result<(Box<dyn Decoder>, u64)> {
    let (mut file, bytes): (Input, _) = match &source.content {
        Some(content) => (Box::new(Cursor::new(content.clone())), content.len() as u64),
        None => files::open(source.path).map(|(file, bytes)| (Box::new(file) as Input, bytes))?,
    };
    let (start, head) = after_tags(&mut file)?;
    let mentions = |word: &[u8]| head.windows(word.len()).any(|window| window == word);
    let decoder: Box<dyn Decoder> = match head[..] {
        [] => return Err(Error::malformed("the file is empty")),
        [b'R', b'I', b'F', b'F' | b'X', ..] | [b'R', b'F', b'6', b'4', ..] | [b'B', b'W', b'6', b'4', ..] => {
            Box::new(pcm::Pcm::new(headers::wav(&mut file, bytes)?, file, bytes)?)
        }
        [b'F', b'O', b'R', b'M', ..] => {
            Box::new(pcm::Pcm::new(headers::aiff(&mut file, bytes)?, file, bytes)?)
        }
        [b'N', b'I', b'S', b'T', ..] => Box::new(pcm::Pcm::new(headers::sphere(&mut file)?, file, bytes)?),
        [b'O', b'g', b'g', b'S', ..] if mentions(b"OpusHead") => return Err(unsupported("Opus")),
        [b'O', b'g', b'g', b'S', ..] if mentions(b"Speex") => return Err(unsupported("Speex")),
        [0xFF, 0xF0 | 0xF1 | 0xF8 | 0xF9, ..] | [_, _, _, _, b'f', b't', b'y', b'p', ..] => {
            return Err(unsupported("AAC or MP4"));
        }
        [0x1A, 0x45, 0xDF, 0xA3, ..] => return Err(unsupported("WebM or Matroska")),
        [b'f', b'L', b'a', b'C', ..] if !seeks => match flac::Flac::new(file)? {
            Ok(quick) => Box::new(quick),
            Err(file) => Box::new(Compressed::new(file, Container::Flac { seeks })?),
        },
        [b'f', b'L', b'a', b'C', ..] => Box::new(Compressed::new(file, Container::Flac { seeks })?),
        [b'O', b'g', b'g', b'S', ..] => Box::new(Compressed::new(file, Container::Ogg)?),
        // Taggers leave padding between their tag and the first frame.
        _ if start > 0 || matches!(head[..], [0xFF, 0xE0..=0xFF, ..]) => {
            Box::new(Compressed::new(file, Container::Mp3)?)
        }
        _ => {
            return Err(Error::malformed("the file is not WAV, FLAC, MP3, Ogg Vorbis, AIFF or SPHERE audio"));
        }
    };
    match decoder.info().rate {
        1..=MAX_RATE => Ok((decoder, bytes)),
        rate => Err(Error::malformed(format!("its header gives a sample rate of {rate}"))),
    }
}

/// Moves past any ID3v2 tags, and gives that place and the bytes there.
fn after_tags(file: &mut Input) -> Result<(u64, Vec<u8>)> {
    let mut start = 0;
    loop {
        let mut head = Vec::with_capacity(64);
        file.by_ref().take(64).read_to_end(&mut head)?;
        let [b'I', b'D', b'3', _, _, flags, a, b, c, d, ..] = head[..] else {
            file.seek(SeekFrom::Start(start))?;
            return Ok((start, head));
        };
        let size = [a, b, c, d].iter().fold(0, |size, byte| size << 7 | u64::from(byte & 0x7F));
        start = file.seek(SeekFrom::Start(start + size + if flags & 0x10 == 0 { 10 } else { 20 }))?;
    }
}
