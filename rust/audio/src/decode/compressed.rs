//! MP3, Ogg Vorbis, Opus, M4A, and the FLAC that the quick path leaves, through Symphonia.
//!
//! MP3 has no quick path, since neither `nanomp3` nor `rmp3` makes the loader any faster.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, ErrorKind, Result, catch_panic};
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_OPUS};
use symphonia::core::errors::Error as Failure;
use symphonia::core::formats::{FormatReader, SeekMode, SeekTo, Track, TrackType};
use symphonia::core::io::{MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};
use symphonia::default::formats::{FlacReader, IsoMp4Reader, MpaReader, OggReader};

use super::opus::{self, Opus};
use super::pcm::mix_down;
use super::peek::Peek;
use super::{Decoder, Info, Input, Sink, cut_short, mp3, mp4, ogg, other_rate, unsupported};

/// A lossy decoder needs the frames before the first that is wanted.
const RUN_UP: u64 = 1 << 15;
const AAC_FRAME: u64 = 1024;

/// The library's seeking is exact only in FLAC. Elsewhere the packets before a segment are counted, and not decoded.
#[derive(Clone, Copy, PartialEq)]
enum Container {
    /// With the place where its run of frames ends.
    Mp3 {
        end: u64,
    },
    Ogg,
    Mp4,
    Flac {
        seeks: bool,
    },
}

enum Codec {
    /// It drops the encoder's delay and padding itself.
    Gapless(Box<dyn AudioDecoder>),
    Aac(Box<dyn AudioDecoder>),
    Opus(Box<Opus>),
}

impl Codec {
    fn channels(&self) -> usize {
        match self {
            Self::Opus(opus) => opus.channels,
            // A decoder sizes its buffer from the codec's own header, which the container's may lack.
            Self::Aac(decoder) | Self::Gapless(decoder) => {
                let stated = decoder.codec_params().channels.as_ref().map_or(1, |channels| channels.count());
                decoder.last_decoded().spec().channels().count().max(stated)
            }
        }
    }

    /// Puts the interleaved samples in `values`, and gives the count of channels.
    fn decode(&mut self, packet: &Packet, values: &mut Vec<f32>) -> Result<usize> {
        let channels = match self {
            Self::Opus(opus) => opus.decode(&packet.data, values)?,
            Self::Gapless(decoder) | Self::Aac(decoder) => {
                let decoded = decoder.decode(packet).map_err(error)?;
                decoded.copy_to_vec_interleaved::<f32>(values);
                decoded.num_planes().max(1)
            }
        };
        if !matches!(self, Self::Gapless(_)) {
            values.drain(..values.len().min(packet.trim_start.get() as usize * channels));
            values.truncate(packet.dur.get() as usize * channels);
        }
        Ok(channels)
    }
}

pub struct Compressed {
    container: Container,
    reader: Box<dyn FormatReader>,
    codec: Codec,
    /// How many of the next samples are the encoder's delay, which the reader does not know of.
    delay: u64,
    track: u32,
    info: Info,
}

fn error(failure: Failure) -> Error {
    match failure {
        Failure::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            Error::malformed("it is truncated")
        }
        Failure::IoError(cause) if cause.raw_os_error().is_some() => cause.into(),
        Failure::IoError(cause) => cause
            .downcast()
            .unwrap_or_else(|cause| Error::malformed(format!("its audio cannot be decoded: {cause}"))),
        other => Error::malformed(format!("its audio cannot be decoded: {other}")),
    }
}

/// The library skips what fails its checksum.
fn lost(place: u64) -> Error {
    Error::malformed(format!("it is damaged: audio is missing near sample {place}"))
}

/// A panic in the library is the file's doing, and must count as a bad sample.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(work).map_err(|error| match error.kind() {
        ErrorKind::Internal => Error::malformed("its audio is damaged, and cannot be decoded"),
        _ => error,
    })
}

/// Where it can seek, the library guesses at a length, and cuts the audio off there.
fn forward_only(source: impl Read + Send + Sync + 'static) -> MediaSourceStream<'static> {
    MediaSourceStream::new(Box::new(ReadOnlySource::new(source)), Default::default())
}

/// The track to read, with its codec, its rate, and the delay that its header gives.
fn audio_track(reader: &dyn FormatReader) -> Result<(&Track, Codec, u32, u64)> {
    let other = || unsupported("the codec in this file");
    let track = reader.default_track(TrackType::Audio).ok_or_else(other)?;
    let parameters =
        track.codec_params.as_ref().and_then(|parameters| parameters.audio()).ok_or_else(other)?;
    if parameters.codec == CODEC_ID_OPUS {
        let (opus, delay) = Opus::new(parameters.extra_data.as_deref().unwrap_or_default())?;
        return Ok((track, Codec::Opus(opus.into()), opus::RATE, delay));
    }
    let is_aac = parameters.codec == CODEC_ID_AAC;
    let decoder = match symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default()) {
        Err(Failure::Unsupported(_)) if is_aac => {
            return Err(unsupported("AAC other than AAC-LC in one or two channels"));
        }
        Err(Failure::Unsupported(_)) => return Err(other()),
        made => made.map_err(error)?,
    };
    let rate = decoder.codec_params().sample_rate.or(parameters.sample_rate).unwrap_or(0);
    Ok((track, if is_aac { Codec::Aac(decoder) } else { Codec::Gapless(decoder) }, rate, 0))
}

impl Compressed {
    fn new<Reader: FormatReader + 'static>(
        container: Container,
        open: impl FnOnce() -> std::result::Result<Reader, Failure>,
        frames: impl FnOnce(&Track) -> Option<u64>,
    ) -> Result<Self> {
        guarded(|| {
            let reader = Box::new(open().map_err(error)?);
            let (track, codec, rate, delay) = audio_track(&*reader)?;
            let (info, track) = (Info { rate, channels: codec.channels(), frames: frames(track) }, track.id);
            Ok(Self { container, track, reader, codec, delay, info })
        })
    }

    pub fn mp3(mut file: Input, run: mp3::Run) -> Result<Self> {
        file.seek(SeekFrom::Start(run.bytes.start))?;
        let stream = forward_only(file.take(run.bytes.end - run.bytes.start));
        let frames = |track: &Track| {
            let without_padding = track.num_frames.filter(|_| !run.outruns_summary).unwrap_or(u64::MAX);
            Some(run.samples.saturating_sub(track.delay.unwrap_or(0).into()).min(without_padding))
        };
        Self::new(
            Container::Mp3 { end: run.bytes.end },
            || MpaReader::try_new(stream, Default::default()),
            frames,
        )
    }

    pub fn ogg(file: Input, start: u64) -> Result<Self> {
        let stream = forward_only(ogg::Pages::new(Peek::new(file), start));
        Self::new(Container::Ogg, || OggReader::try_new(stream, Default::default()), |_| None)
    }

    pub fn mp4(file: Input, start: u64, bytes: u64) -> Result<Self> {
        let mut peek = Peek::new(file);
        let edit = mp4::edit(&mut peek, start..bytes)?;
        peek.file.rewind()?;
        let mut stream = MediaSourceStream::new(peek.file, Default::default());
        stream.seek(SeekFrom::Start(start))?;
        let mut track_unit = 1.0;
        // A file in fragments states no length.
        let frames = |track: &Track| {
            track_unit =
                track.time_base.map_or(0.0, |unit| f64::from(unit.numer.get()) / f64::from(unit.denom.get()));
            track.num_frames.filter(|&frames| frames > 0)
        };
        let opened = Self::new(Container::Mp4, || IsoMp4Reader::try_new(stream, Default::default()), frames)?;
        if !matches!(opened.codec, Codec::Aac(_)) {
            return Err(unsupported("an MP4 file of another codec than AAC"));
        }
        let Info { rate, frames, .. } = opened.info;
        let delay = (edit.delay as f64 * track_unit * f64::from(rate)).round() as u64;
        let frames = frames.map(|frames| edit.without_padding(frames.saturating_sub(delay), rate));
        Ok(Self { delay, info: Info { frames, ..opened.info }, ..opened })
    }

    pub fn flac(mut file: Input, start: u64, seeks: bool) -> Result<Self> {
        file.rewind()?;
        let mut stream = MediaSourceStream::new(file, Default::default());
        stream.seek(SeekFrom::Start(start))?;
        let open = || FlacReader::try_new(stream, Default::default());
        Self::new(Container::Flac { seeks }, open, |track| track.num_frames)
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        loop {
            checkpoint()?;
            match (self.reader.next_packet(), self.container) {
                (Ok(Some(packet)), _) if packet.track_id != self.track => {}
                // The end of the audio is settled by `info`, and not by the header alone.
                (Ok(Some(mut packet)), Container::Mp3 { .. }) => {
                    packet.trim_end = Duration::ZERO;
                    return Ok(Some(packet));
                }
                // The pages were all whole, though none was marked as the last.
                (Err(Failure::IoError(cause)), Container::Ogg)
                    if cause.kind() == std::io::ErrorKind::UnexpectedEof =>
                {
                    return Ok(None);
                }
                (Err(Failure::ResetRequired), Container::Ogg) => {
                    let (track, codec, rate, delay) = audio_track(&*self.reader)?;
                    if rate != self.info.rate {
                        return Err(other_rate(self.info.rate, rate));
                    }
                    (self.track, self.codec, self.delay) = (track.id, codec, delay);
                }
                (Ok(Some(mut packet)), Container::Ogg | Container::Mp4) => {
                    // An MP4 file may count time in other units than samples.
                    let whole = if self.container == Container::Mp4 { AAC_FRAME } else { packet.dur.get() };
                    let dropped = self.delay.min(whole);
                    packet.trim_start = packet.trim_start.saturating_add(Duration::new(dropped));
                    (packet.dur, self.delay) = (Duration::new(whole - dropped), self.delay - dropped);
                    return Ok(Some(packet));
                }
                (outcome, _) => return outcome.map_err(error),
            }
        }
    }
}

impl Decoder for Compressed {
    fn info(&self) -> Info {
        self.info
    }

    fn end(&self) -> Option<u64> {
        if let Container::Mp3 { end } = self.container { Some(end) } else { None }
    }

    fn read(&mut self, frames: Range<u64>, channel: Option<u32>, sink: Sink<'_>) -> Result<u64> {
        let end = frames.end.min(self.info.frames.unwrap_or(u64::MAX));
        if self.info.frames.is_some() && frames.start >= end {
            return Ok(end);
        }
        guarded(|| {
            let (mut place, mut values) = (0, Vec::new());
            let jumps = self.container == Container::Flac { seeks: true } && frames.start > 0;
            if jumps {
                let to = SeekTo::Timestamp { ts: Timestamp::new(frames.start as i64), track_id: self.track };
                place = self.reader.seek(SeekMode::Accurate, to).map_err(error)?.actual_ts.get() as u64;
            }
            if place > frames.start {
                return Err(lost(frames.start));
            }
            let mut origin = jumps.then_some(0);
            while place < end {
                let Some(packet) = self.next_packet()? else {
                    return cut_short(self.info, place).map(|()| place);
                };
                let time = i128::from(packet.pts.get());
                if matches!(self.container, Container::Flac { .. })
                    && time - *origin.get_or_insert(time) > place.into()
                {
                    return Err(lost(place));
                }
                let mut next = place.saturating_add(packet.dur.get());
                if next.saturating_add(RUN_UP) > frames.start || packet.trim_start.get() > 0 {
                    let channels = self.codec.decode(&packet, &mut values)?;
                    // The stated duration of an MP3 frame includes the encoder's delay.
                    if next > frames.start || packet.trim_start.get() > 0 {
                        let block = mix_down(&mut values, channels, channel)?;
                        let [from, to] = [frames.start, end]
                            .map(|frame| frame.saturating_sub(place).min(block.len() as u64) as usize);
                        sink(&block[from..to])?;
                        next = place + block.len() as u64;
                    }
                }
                place = next;
            }
            Ok(end)
        })
    }
}
