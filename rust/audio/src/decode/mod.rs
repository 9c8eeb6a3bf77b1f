//! Audio files, told by their content. They are read in blocks, which are mixed down and resampled as they come.
//!
//! A file may be several that were joined, and its header may be that of a longer one from which it was cut. So the
//! frames decide: a file is truncated if it ends within one.

mod compressed;
mod flac;
mod for_dali;
mod headers;
mod mp3;
mod mp4;
mod ogg;
mod opus;
mod pcm;
mod peek;
mod tags;
mod watched;

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use stoker_runtime::{Error, ErrorKind, Result, files};

use crate::Samples;
use crate::resample::{Filter, Resampler};
use crate::samples::check_values;
use compressed::Compressed;
pub use for_dali::load_where_dali_errs;
use peek::Peek;
use watched::{WatchedFile, watching};

const MAX_RATE: u32 = 50_000_000;
/// A lower rate is a damaged header, by which a small file would be resampled to gigabytes.
const MIN_RATE_TO_RAISE: u32 = 100;
/// In seconds. Lists round their times, and decoders differ by the padding of a frame or two.
const HARMLESS_OVERRUN: f64 = 0.1;

#[derive(Debug, Clone, Copy)]
pub struct Info {
    pub rate: u32,
    pub channels: usize,
    /// Samples in each channel, if the file says.
    pub frames: Option<u64>,
}

/// In seconds; without a duration, to the end.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Segment {
    pub offset: f64,
    pub duration: Option<f64>,
    /// Counted from 0. Without one, all are averaged.
    pub channel: Option<u32>,
}

pub struct Audio {
    pub samples: Samples,
    pub rate: u32,
    /// How many seconds of the segment lie past the end of the file.
    pub overrun: f64,
}

impl Segment {
    /// Fails if it reaches further past the end of its file, by `overrun` seconds, than rounding explains.
    pub fn check_overrun(self, overrun: f64) -> Result<()> {
        match self.duration.map(|duration| self.offset + duration) {
            Some(end) if overrun > HARMLESS_OVERRUN => Err(Error::malformed(format!(
                "the segment from {:.2} to {end:.2} s overruns the audio, which ends at {:.2} s",
                self.offset,
                end - overrun
            ))),
            _ => Ok(()),
        }
    }
}

type Input = Box<dyn symphonia::core::io::MediaSource>;

/// A file, or the bytes that it held.
pub struct AudioFile<'a> {
    pub path: &'a Path,
    pub content: Option<Arc<[u8]>>,
}

impl<'a> From<&'a Path> for AudioFile<'a> {
    fn from(path: &'a Path) -> Self {
        Self { path, content: None }
    }
}

impl AudioFile<'_> {
    /// With its size.
    fn open(&self) -> Result<(Input, u64)> {
        match &self.content {
            Some(content) => Ok((Box::new(Cursor::new(content.clone())), content.len() as u64)),
            None => {
                files::open(self.path).map(|(file, len)| (Box::new(WatchedFile { file, len }) as Input, len))
            }
        }
    }
}

type Sink<'a> = &'a mut dyn FnMut(&[f32]) -> Result<()>;

/// Reads one part of a file, which is all of it unless files were joined.
trait Decoder {
    fn info(&self) -> Info;

    /// Gives `sink` the mono samples of `frames`, or as many as there are. Returns where it stopped: at the end of
    /// `frames` or of the part, whichever comes first.
    fn read(&mut self, frames: Range<u64>, channel: Option<u32>, sink: Sink<'_>) -> Result<u64>;

    /// Once the part has been read to its end: the place in the file where another may follow.
    fn end(&self) -> Option<u64>;
}

/// The parts of a file, as one run of samples.
struct Parts<'a> {
    source: &'a AudioFile<'a>,
    part: Box<dyn Decoder>,
    /// The size of the file.
    bytes: u64,
    is_mp3: bool,
    channel: Option<u32>,
}

impl<'a> Parts<'a> {
    /// `seeks` is whether reading will start past the beginning.
    fn open(source: &'a AudioFile<'a>, seeks: bool, channel: Option<u32>) -> Result<Self> {
        let (mut file, bytes) = source.open()?;
        let (start, head) = after_tags(&mut file, 0)?;
        let is_mp3 = !starts_container(&head);
        let part = match head[..] {
            [] => return Err(Error::malformed("the file is empty")),
            [0xFF, 0xF0 | 0xF1 | 0xF8 | 0xF9, ..] => return Err(unsupported("AAC outside an M4A file")),
            [0x1A, 0x45, 0xDF, 0xA3, ..] => return Err(unsupported("WebM or Matroska")),
            _ if !is_mp3 => Some(open_container(file, start, &head, bytes, seeks, channel)?),
            // Taggers leave padding between their tag and the first frame.
            _ if start > 0 || matches!(head[..], [0xFF, 0xE0..=0xFF, ..]) => {
                open_mp3(file, start..bytes, bytes)?
            }
            // A recording of a stream starts within a frame.
            _ => open_mp3(file, 0..mp3::MAX_FRAME_BYTES, bytes)?,
        };
        let part = part.ok_or_else(|| {
            Error::malformed("the file is not WAV, FLAC, MP3, Ogg Vorbis, Opus, M4A, AIFF or SPHERE audio")
        })?;
        match part.info().rate {
            1..=MAX_RATE => Ok(Self { source, part, bytes, is_mp3, channel }),
            rate => Err(Error::malformed(format!("its header gives a sample rate of {rate}"))),
        }
    }

    fn next_part(&self) -> Result<Option<Box<dyn Decoder>>> {
        let Some(end) = self.part.end().filter(|&end| end < self.bytes) else {
            return Ok(None);
        };
        let mut file = self.source.open()?.0;
        if self.is_mp3 {
            return open_mp3(file, end..self.bytes, self.bytes);
        }
        let (mut start, mut head) = after_tags(&mut file, end)?;
        if head.starts_with(b"TAG") {
            (start, head) = after_tags(&mut file, start + tags::ID3V1_BYTES)?;
        }
        starts_container(&head)
            .then(|| open_container(file, start, &head, self.bytes, false, self.channel))
            .transpose()
    }

    fn length(self) -> Result<u64> {
        self.read(u64::MAX..u64::MAX, &mut |_| Ok(()))
    }

    /// As [`Decoder::read`], through all parts.
    fn read(mut self, frames: Range<u64>, sink: Sink<'_>) -> Result<u64> {
        let (rate, mut passed) = (self.part.info().rate, 0);
        loop {
            passed += self.part.read(
                frames.start.saturating_sub(passed)..frames.end - passed,
                self.channel,
                sink,
            )?;
            match if passed < frames.end { self.next_part()? } else { None } {
                Some(part) if part.info().rate != rate => return Err(other_rate(rate, part.info().rate)),
                Some(part) => self.part = part,
                None => return Ok(passed),
            }
        }
    }
}

/// Mono, at `rate` or else at the file's own.
pub fn load(source: &AudioFile<'_>, rate: Option<u32>, segment: Segment) -> Result<Audio> {
    load_through(source, rate, segment, Filter::Clean)
}

pub fn load_through(
    source: &AudioFile<'_>,
    rate: Option<u32>,
    segment: Segment,
    filter: Filter,
) -> Result<Audio> {
    let decode = |seeks: bool| {
        let parts = Parts::open(source, seeks, segment.channel)?;
        let Info { rate: stored_rate, frames, .. } = parts.part.info();
        let frame = |seconds: f64| (seconds * f64::from(stored_rate)).round() as u64;
        let (start, rate) = (frame(segment.offset), rate.unwrap_or(stored_rate));
        let end = segment.duration.map_or(u64::MAX, |duration| start.saturating_add(frame(duration)));
        if stored_rate < MIN_RATE_TO_RAISE.min(rate) {
            return Err(Error::malformed(format!(
                "its header gives a sample rate of {stored_rate}, which is too low for sound"
            )));
        }
        // A header may claim more than the file can hold.
        let expected = frames.unwrap_or(0).min(end).saturating_sub(start).min(parts.bytes.saturating_mul(16));
        let mut resampler = Resampler::new(stored_rate.into(), rate.into(), filter, expected as usize)?;
        let mut place = start;
        parts.read(start..end, &mut |block| {
            check_values(block, place)?;
            place += block.len() as u64;
            resampler.push(block)
        })?;
        let overrun = segment.duration.map_or(0.0, |_| (end - place) as f64 / f64::from(stored_rate));
        match place == start {
            true if start > 0 => Err(Error::malformed(format!(
                "the offset of {} s lies past the end of the audio",
                segment.offset
            ))),
            true => Err(Error::malformed("the clip has no samples")),
            false => Ok(Audio { samples: resampler.finish()?, rate, overrun }),
        }
    };
    // Seeking in FLAC stumbles over tags at the end and over tiny frames, and does not see past the first of joined
    // files. Reading from the start has the last word.
    let seeks = segment.offset > 0.0 && segment.duration.is_some();
    watching(source.path, || match decode(seeks) {
        Err(error) if seeks && error.kind() == ErrorKind::Malformed => decode(false),
        Ok(audio) if seeks && audio.overrun > HARMLESS_OVERRUN => decode(false),
        outcome => outcome,
    })
}

/// What the header of a file's first part says.
pub fn header(source: &AudioFile<'_>) -> Result<Info> {
    watching(source.path, || Ok(Parts::open(source, false, None)?.part.info()))
}

/// The duration in seconds. Only a FLAC file whose frames do not bear out its header is decoded.
pub fn probe(source: &AudioFile<'_>) -> Result<f64> {
    let measure = || -> Result<f64> {
        let parts = Parts::open(source, false, None)?;
        let rate = parts.part.info().rate;
        Ok(parts.length()? as f64 / f64::from(rate))
    };
    watching(source.path, measure)
}

/// Fails if the audio broke off at `found`, before what the header promises.
fn cut_short(info: Info, found: u64) -> Result<()> {
    match info.frames {
        Some(stated) if found < stated => Err(Error::malformed(format!(
            "it is truncated or damaged: its header promises {stated} samples, and it holds {found}"
        ))),
        _ => Ok(()),
    }
}

fn other_rate(first: u32, then: u32) -> Error {
    let message = format!("it joins audio at {first} Hz and at {then} Hz; convert it to one rate");
    Error::new(ErrorKind::Unsupported, message)
}

fn unsupported(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{what} is not supported; convert it to WAV or FLAC"))
}

/// MP3 alone has no such mark.
fn starts_container(head: &[u8]) -> bool {
    [b"RIFF", b"RIFX", b"RF64", b"BW64", b"FORM", b"NIST", b"OggS", b"fLaC"]
        .iter()
        .any(|mark| head.starts_with(*mark))
        || is_mp4(head)
}

fn is_mp4(head: &[u8]) -> bool {
    head.get(4..8) == Some(b"ftyp")
}

/// `file` is at `start`, where `head` lies, and has `bytes` in all.
fn open_container(
    mut file: Input,
    start: u64,
    head: &[u8],
    bytes: u64,
    seeks: bool,
    channel: Option<u32>,
) -> Result<Box<dyn Decoder>> {
    let mentions = |word: &[u8]| head.windows(word.len()).any(|window| window == word);
    Ok(match &head[..4] {
        _ if is_mp4(head) => Box::new(Compressed::mp4(file, start, bytes)?),
        b"OggS" if mentions(b"Speex") => return Err(unsupported("Speex")),
        b"OggS" => Box::new(Compressed::ogg(file, start)?),
        b"fLaC" => match flac::Flac::new(file, bytes)? {
            // The quick path averages the channels as it decodes them.
            Ok(quick) if channel.is_some_and(|channel| channel > 0 || quick.channels > 1) => {
                Box::new(Compressed::flac(quick.into_file(), start, seeks)?)
            }
            Ok(mut quick) => match seeks && quick.is_numbered_as_stated()? {
                true => Box::new(Compressed::flac(quick.into_file(), start, seeks)?),
                false => Box::new(quick),
            },
            Err(file) => Box::new(Compressed::flac(file, start, seeks)?),
        },
        b"FORM" => Box::new(pcm::Pcm::new(headers::aiff(&mut file, bytes)?, file, bytes)?),
        b"NIST" => Box::new(pcm::Pcm::new(headers::sphere(&mut file, bytes)?, file, bytes)?),
        _ => Box::new(pcm::Pcm::new(headers::wav(&mut file, bytes)?, file, bytes)?),
    })
}

/// The first run of frames that starts within `places`.
fn open_mp3(file: Input, places: Range<u64>, bytes: u64) -> Result<Option<Box<dyn Decoder>>> {
    let mut peek = Peek::new(file);
    let Some(run) = mp3::Run::find(&mut peek, places, bytes)? else { return Ok(None) };
    Ok(Some(Box::new(Compressed::mp3(peek.file, run)?)))
}

/// Moves past any ID3v2 tags at `start`, and gives that place and the bytes there.
fn after_tags(file: &mut Input, mut start: u64) -> Result<(u64, Vec<u8>)> {
    loop {
        let mut head = Vec::with_capacity(64);
        file.seek(SeekFrom::Start(start))?;
        file.by_ref().take(64).read_to_end(&mut head)?;
        let Some(size) = tags::id3v2_size(&head) else {
            file.seek(SeekFrom::Start(start))?;
            return Ok((start, head));
        };
        start += size;
    }
}
