//! The clips of a speech data set.

pub mod inspect;
mod parts;
pub mod stats;

use std::hash::Hasher;
use std::path::PathBuf;

use stoker_audio::{Audio, Filter, Segment};
use stoker_runtime::{Error, Result};
use stoker_source::columns::{ColumnKey, Columns, Numbers, SAMPLE, TextColumn, Texts};
use stoker_source::{Source, paths};
use twox_hash::XxHash3_64;

pub(crate) const TRANSCRIPTS: ColumnKey<TextColumn> = ColumnKey::new("transcripts", SAMPLE);
/// Each is [`UNREADABLE`], [`USABLE`] or [`UNTRANSCRIBED`].
pub(crate) const STATUSES: ColumnKey<u8> = ColumnKey::new("statuses", SAMPLE);
// These six are the fields of `Clip`. NaN stands for a duration that is not stated.
const LINES: ColumnKey<u64> = ColumnKey::new("lines", SAMPLE);
const LABELS: ColumnKey<i64> = ColumnKey::new("labels", SAMPLE);
const DURATIONS: ColumnKey<f64> = ColumnKey::new("durations", SAMPLE);
const OFFSETS: ColumnKey<f64> = ColumnKey::new("offsets", SAMPLE);
const SEGMENT_DURATIONS: ColumnKey<f64> = ColumnKey::new("segment_durations", SAMPLE);
const MAY_BE_WHOLE: ColumnKey<u8> = ColumnKey::new("may_be_whole", SAMPLE);
/// The one channel of its file that each clip is, or [`ALL_CHANNELS`]. It is absent if no entry names one.
const CHANNELS: ColumnKey<u32> = ColumnKey::new("channels", SAMPLE);
const ALL_CHANNELS: u32 = u32::MAX;
/// A source has this column if each blob holds just its clip, cut from the file, and lasts so long.
pub const CUT_DURATIONS: ColumnKey<f64> = ColumnKey::new("cut_durations", SAMPLE);

pub(crate) const UNREADABLE: u8 = 0;
pub(crate) const USABLE: u8 = 1;
/// The entry was left out for want of a transcript, and is otherwise sound.
pub(crate) const UNTRANSCRIBED: u8 = 2;

/// How many seconds longer a file may be than a duration that was rounded from the file's.
const ROUNDING: f64 = 0.01;

/// Entries are numbered by their place in the list. One that cannot be read keeps its number, and has no clip.
pub struct Manifest {
    pub source: Source,
    transcripts: Texts,
    statuses: Numbers<u8>,
    lines: Numbers<u64>,
    labels: Numbers<i64>,
    durations: Numbers<f64>,
    offsets: Numbers<f64>,
    segment_durations: Numbers<f64>,
    may_be_whole: Numbers<u8>,
    channels: Option<Numbers<u32>>,
    cut_durations: Option<Numbers<f64>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Clip {
    /// The line of the list on which the entry starts.
    pub line: u64,
    pub label: i64,
    /// The duration that the list states.
    pub duration: Option<f64>,
    pub segment: Segment,
    /// Whether the entry has a duration and no offset, which mostly is just the file's duration, rounded.
    pub may_be_whole: bool,
}

/// The columns of clips while a list is read.
#[derive(Default)]
pub(crate) struct GrowingClips {
    pub lines: Vec<u64>,
    labels: Vec<i64>,
    durations: Vec<f64>,
    offsets: Vec<f64>,
    segment_durations: Vec<f64>,
    may_be_whole: Vec<u8>,
    /// It reaches only to the last clip that names a channel.
    channels: Vec<u32>,
}

impl GrowingClips {
    pub fn push(&mut self, clip: Clip) {
        if let Some(channel) = clip.segment.channel {
            self.channels.resize(self.lines.len(), ALL_CHANNELS);
            self.channels.push(channel.min(ALL_CHANNELS - 1));
        }
        self.lines.push(clip.line);
        self.labels.push(clip.label);
        self.durations.push(clip.duration.unwrap_or(f64::NAN));
        self.offsets.push(clip.segment.offset);
        self.segment_durations.push(clip.segment.duration.unwrap_or(f64::NAN));
        self.may_be_whole.push(clip.may_be_whole.into());
    }

    pub fn store(mut self, columns: &mut Columns) {
        if !self.channels.is_empty() {
            self.channels.resize(self.lines.len(), ALL_CHANNELS);
            columns.insert(CHANNELS, self.channels);
        }
        columns.insert(LINES, self.lines);
        columns.insert(LABELS, self.labels);
        columns.insert(DURATIONS, self.durations);
        columns.insert(OFFSETS, self.offsets);
        columns.insert(SEGMENT_DURATIONS, self.segment_durations);
        columns.insert(MAY_BE_WHOLE, self.may_be_whole);
    }
}

fn stated(seconds: f64) -> Option<f64> {
    (!seconds.is_nan()).then_some(seconds)
}

impl Manifest {
    /// Gives `None` if a column is absent.
    pub(crate) fn new(source: Source) -> Option<Self> {
        let columns = source.columns();
        Some(Self {
            transcripts: columns.get(TRANSCRIPTS)?,
            statuses: columns.get(STATUSES)?,
            lines: columns.get(LINES)?,
            labels: columns.get(LABELS)?,
            durations: columns.get(DURATIONS)?,
            offsets: columns.get(OFFSETS)?,
            segment_durations: columns.get(SEGMENT_DURATIONS)?,
            may_be_whole: columns.get(MAY_BE_WHOLE)?,
            channels: columns.get(CHANNELS),
            cut_durations: columns.get(CUT_DURATIONS),
            source,
        })
    }

    #[allow(clippy::len_without_is_empty, reason = "it never is")]
    pub fn len(&self) -> usize {
        self.source.len()
    }

    /// Gives `None` if the entry cannot be used.
    pub fn clip(&self, entry: usize) -> Option<Clip> {
        self.listed_clip(entry).filter(|_| self.statuses[entry] == USABLE)
    }

    /// Also gives the clip of an entry that lacks only its transcript, which states saved by 0.1.0 count among the
    /// samples.
    pub fn listed_clip(&self, entry: usize) -> Option<Clip> {
        (self.statuses[entry] != UNREADABLE).then(|| Clip {
            line: self.lines[entry],
            label: self.labels[entry],
            duration: stated(self.durations[entry]),
            segment: Segment {
                offset: self.offsets[entry],
                duration: stated(self.segment_durations[entry]),
                channel: self.channels.as_ref().map(|all| all[entry]).filter(|&own| own != ALL_CHANNELS),
            },
            may_be_whole: self.may_be_whole[entry] != 0,
        })
    }

    /// The entry's clip as a part of its blob.
    fn clip_in_blob(&self, entry: usize) -> Clip {
        let clip = self.listed_clip(entry).unwrap_or_default();
        if self.cut_durations.is_none() {
            return clip;
        }
        // The channel that an entry names is the first of its blob, or the only one.
        Clip {
            segment: Segment { channel: clip.segment.channel.map(|_| 0), ..Segment::default() },
            ..Clip::default()
        }
    }

    /// Whether the entry's clip is all of its blob, or a part of one that has to be read whole anyway.
    pub fn needs_whole_blob(&self, entry: usize) -> bool {
        let Clip { segment, may_be_whole, .. } = self.clip_in_blob(entry);
        segment.offset == 0.0 && (may_be_whole || segment.duration.is_none())
            || self.source.local_file(entry).is_none()
    }

    pub fn path(&self, entry: usize) -> PathBuf {
        self.source.path(entry)
    }

    pub fn transcript(&self, entry: usize) -> &str {
        str::from_utf8(self.transcripts.get(entry)).unwrap_or_default()
    }

    /// Runs `work` on the entry's blob, which is read first unless a decoder can seek in it.
    fn with_blob<T>(
        &self,
        entry: usize,
        work: impl FnOnce(&stoker_audio::AudioFile<'_>) -> Result<T>,
    ) -> Result<T> {
        let (path, content) = match self.source.local_file(entry) {
            // Whatever keeps it from being read whole, the decoder reports in its own way, or gets past.
            Some(file) if self.source.is_better_fetched(entry) => {
                (file, self.source.read(entry).ok().map(|bytes| (*bytes).into()))
            }
            Some(file) => (file, None),
            None => (self.path(entry), Some((*self.source.read(entry)?).into())),
        };
        work(&stoker_audio::AudioFile { path: &path, content }).map_err(|error| error.in_file(&path))
    }

    pub fn load(&self, entry: usize, rate: Option<u32>) -> Result<Audio> {
        self.load_channel(entry, rate, None, Filter::Clean)
    }

    /// `channel` applies unless the entry names its own.
    pub fn load_channel(
        &self,
        entry: usize,
        rate: Option<u32>,
        channel: Option<u32>,
        filter: Filter,
    ) -> Result<Audio> {
        if self.statuses[entry] == UNTRANSCRIBED {
            return Err(Error::malformed("its entry has no transcript").in_file(self.path(entry)));
        }
        let Clip { segment, may_be_whole, .. } = self.clip_in_blob(entry);
        let segment = Segment { channel: segment.channel.or(channel), ..segment };
        let margin = if may_be_whole { ROUNDING } else { 0.0 };
        let duration = segment.duration.map(|duration| duration + margin);
        self.with_blob(entry, |blob| {
            let audio = stoker_audio::load_through(blob, rate, Segment { duration, ..segment }, filter)?;
            segment.check_overrun(audio.overrun - margin)?;
            let goes_on = may_be_whole && audio.overrun == 0.0;
            if goes_on { stoker_audio::load_through(blob, rate, segment, filter) } else { Ok(audio) }
        })
    }

    /// The clip's duration by its file.
    pub fn measure(&self, entry: usize) -> Result<f64> {
        if let Some(seconds) = self.cut_durations.as_ref().and_then(|durations| stated(durations[entry])) {
            return Ok(seconds);
        }
        let Clip { segment, may_be_whole, .. } = self.clip_in_blob(entry);
        self.with_blob(entry, |blob| Ok(measure_segment(blob, segment, may_be_whole)?.0))
    }

    /// A hash of these entries, which stays the same wherever their files lie.
    pub fn fingerprint(&self, entries: impl Iterator<Item = usize>) -> u64 {
        let mut hasher = XxHash3_64::new();
        for (entry, clip) in entries.filter_map(|entry| Some((entry, self.listed_clip(entry)?))) {
            let numbers =
                [clip.label as u64, clip.segment.offset.to_bits(), clip.duration.unwrap_or(0.0).to_bits()];
            numbers.iter().for_each(|number| hasher.write(&number.to_le_bytes()));
            clip.segment.channel.into_iter().for_each(|channel| hasher.write(&channel.to_le_bytes()));
            let file_name = paths::file_name(paths::bytes(self.source.name(entry)));
            for part in [file_name, b"\0", self.transcript(entry).as_bytes(), b"\0"] {
                hasher.write(part);
            }
        }
        hasher.finish()
    }
}

/// The duration of a clip by its file, and whether it is all of that. See [`Clip::may_be_whole`].
pub fn measure_segment(
    file: &stoker_audio::AudioFile<'_>,
    segment: Segment,
    may_be_whole: bool,
) -> Result<(f64, bool)> {
    let (Segment { offset, duration, .. }, whole) = (segment, stoker_audio::probe(file)?);
    segment
        .check_overrun(offset + duration.unwrap_or(0.0) - whole)
        .map_err(|error| error.in_file(file.path))?;
    Ok(match duration {
        None => ((whole - offset).max(0.0), offset == 0.0),
        Some(duration) if may_be_whole && whole < duration + ROUNDING => (whole, true),
        Some(duration) => ((whole - offset).clamp(0.0, duration), false),
    })
}
