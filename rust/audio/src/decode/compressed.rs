//! MP3, Ogg Vorbis, and the FLAC that the quick path leaves, through Symphonia.

use std::fs::File;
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

/// A lossy decoder needs the frames before the first that is wanted.
const RUN_UP: u64 = 1 << 15;

pub struct Compressed {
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

/// A panic in the library is the file's doing, and must count as a bad sample.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(work).map_err(|error| match error.kind() {
        ErrorKind::Internal => Error::malformed("its audio is damaged, and cannot be decoded"),
        _ => error,
    })
}

impl Compressed {
    pub fn new(file: File, is_mp3: bool) -> Result<Self> {
        guarded(|| {
            // Where it can seek, the library guesses the length of an MP3 that states none, and cuts it off there.
            let source: Box<dyn MediaSource> =
                if is_mp3 { Box::new(ReadOnlySource::new(file)) } else { Box::new(file) };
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
            Ok(Self { track: track.id, reader, decoder, info })
        })
    }
}

impl Decoder for Compressed {
    fn info(&self) -> Info {
        self.info
    }

    fn read(&mut self, frames: Range<u64>, sink: Sink<'_>) -> Result<()> {
        guarded(|| {
            let (mut place, mut values) = (Some(0), Vec::new());
            if frames.start > RUN_UP && self.info.frames.is_some() {
                let to = SeekTo::Timestamp {
                    ts: Timestamp::new((frames.start - RUN_UP) as i64),
                    track_id: self.track,
                };
                self.reader.seek(SeekMode::Accurate, to).map_err(error)?;
                self.decoder.reset();
                place = None;
            }
            while place.is_none_or(|place| place < frames.end) {
                checkpoint()?;
                let Some(packet) = self.reader.next_packet().map_err(error)? else { break };
                if packet.track_id != self.track {
                    continue;
                }
                let decoded = self.decoder.decode(&packet).map_err(error)?;
                decoded.copy_to_vec_interleaved::<f32>(&mut values);
                let block = mix_down(&mut values, decoded.num_planes().max(1));
                let start = place.unwrap_or(packet.pts.get() as u64);
                let [from, to] = [frames.start, frames.end]
                    .map(|frame| frame.saturating_sub(start).min(block.len() as u64) as usize);
                sink(&block[from..to])?;
                place = Some(start + block.len() as u64);
            }
            cut_short(self.info, frames.end, place.unwrap_or(0))
        })
    }
}
