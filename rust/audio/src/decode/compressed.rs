//! MP3, Ogg Vorbis, and the FLAC that the quick path leaves, through Symphonia.

use std::ops::Range;

use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, ErrorKind, Result, catch_panic};
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::errors::Error as Failure;
use symphonia::core::formats::{FormatReader, SeekMode, SeekTo, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::units::Timestamp;

use super::pcm::mix_down;
use super::{Decoder, Info, Sink, cut_short, unsupported};
use crate::decode::Input;

/// A lossy decoder needs the frames before the first that is wanted.
const RUN_UP: u64 = 1 << 15;
const PACKETS_PER_PAGE: usize = 255;
/// Some encoders stamp their pages a little out.
const OGG_SLACK: i128 = 1024;

/// The library's seeking is exact only in FLAC. Elsewhere the packets before a segment are counted, and not decoded.
#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Mp3,
    Ogg,
    Flac { seeks: bool },
}

pub struct Compressed {
    container: Container,
    reader: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    info: Info,
}

fn error(failure: Failure) -> Error {
    match failure {
        Failure::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            Error::malformed("it is truncated")
        }
        Failure::IoError(cause) if cause.raw_os_error().is_some() => cause.into(),
        Failure::ResetRequired => unsupported("a chain of Ogg streams"),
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

impl Compressed {
    pub fn new(file: Input, container: Container) -> Result<Self> {
        guarded(|| {
            // Where it can seek, the library guesses the length of an MP3 that states none, and cuts it off there.
            let source: Box<dyn MediaSource> =
                if container == Container::Mp3 { Box::new(ReadOnlySource::new(file)) } else { file };
            let stream = MediaSourceStream::new(source, Default::default());
            let probe = symphonia::default::get_probe();
            let reader = probe
                .probe(&Default::default(), stream, Default::default(), Default::default())
                .map_err(error)?;
            let other = || unsupported("the codec in this file");
            let track = reader.default_track(TrackType::Audio).ok_or_else(other)?;
            let parameters =
                track.codec_params.as_ref().and_then(|parameters| parameters.audio()).ok_or_else(other)?;
            let decoder = symphonia::default::get_codecs()
                .make_audio_decoder(parameters, &Default::default())
                .map_err(error)?;
            let info = Info { rate: parameters.sample_rate.unwrap_or(0), frames: track.num_frames };
            Ok(Self { container, track: track.id, reader, decoder, info })
        })
    }
}

impl Decoder for Compressed {
    fn info(&self) -> Info {
        self.info
    }

    fn read(&mut self, frames: Range<u64>, sink: Sink<'_>) -> Result<()> {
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
            // An Ogg stream may start at any time, and a page that was lost shows only after the next.
            let (mut origin, mut beyond, slack) = match self.container {
                Container::Ogg => (None, PACKETS_PER_PAGE + 1, OGG_SLACK),
                Container::Mp3 => (None, 0, i128::MAX),
                Container::Flac { .. } => (jumps.then_some(0), 0, 0),
            };
            while place < frames.end || beyond > 0 {
                checkpoint()?;
                let Some(packet) = self.reader.next_packet().map_err(error)? else {
                    return cut_short(self.info, u64::MAX, place);
                };
                if packet.track_id != self.track {
                    continue;
                }
                let time = i128::from(packet.pts.get()) + i128::from(packet.trim_start.get());
                if time - *origin.get_or_insert(time) - i128::from(place) > slack {
                    return Err(lost(place));
                }
                let mut next = place.saturating_add(packet.dur.get());
                if place >= frames.end {
                    beyond -= 1;
                } else if next.saturating_add(RUN_UP) > frames.start || packet.trim_start.get() > 0 {
                    let decoded = self.decoder.decode(&packet).map_err(error)?;
                    // The stated duration of an MP3 frame includes the encoder's delay.
                    if next > frames.start || packet.trim_start.get() > 0 {
                        decoded.copy_to_vec_interleaved::<f32>(&mut values);
                        let block = mix_down(&mut values, decoded.num_planes().max(1));
                        let [from, to] = [frames.start, frames.end]
                            .map(|frame| frame.saturating_sub(place).min(block.len() as u64) as usize);
                        sink(&block[from..to])?;
                        next = place + block.len() as u64;
                    }
                }
                place = next;
            }
            Ok(())
        })
    }
}
