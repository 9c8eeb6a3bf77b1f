//! Kaldi's data folders: `wav.scp` names the recordings, `segments` cuts utterances from them, and `text`, `utt2spk` and
//! their like describe those.

use std::borrow::Cow;
use std::path::Path;

use stoker_audio::Segment;
use stoker_runtime::{Error, Result, overlap};
use stoker_source::folders::Listings;
use stoker_source::paths;

use super::clips::{Clips, Listed, seconds};
use super::commands::{self, Recording};
use super::keyed::Keyed;
use super::{Part, choose_one, file_in, of_recipe, split_of};
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::scanned::Scanned;
use crate::speech::Clip;
use crate::{Problem, text};

pub const FORMAT: &str = "kaldi";
const RECORDINGS: &str = "wav.scp";
/// A folder with more folders than this holds classes, more likely than splits.
const MOST_SPLITS: usize = 64;

pub fn find(listings: &Listings<'_>, path: &Path) -> Vec<Part> {
    let part = |folder: &Path| file_in(folder, RECORDINGS).map(|_| (split_of(folder), folder.to_owned()));
    let Some(folder) = listings.probe(path) else {
        let is_own =
            paths::is_among(paths::last(path), &[RECORDINGS, "wav.scp.gz", "segments", "segments.gz"]);
        return Vec::from_iter(path.parent().filter(|_| is_own).and_then(part));
    };
    match part(path) {
        Some(only) => vec![only],
        None if folder.subfolders.len() > MOST_SPLITS => Vec::new(),
        None => {
            let found = overlap::map(folder.subfolders.len(), |index| Ok(part(&folder.subfolders[index])));
            found.into_iter().flatten().flatten().collect()
        }
    }
}

pub fn read(scan: &Scan<'_>, parts: Vec<Part>) -> Result<Scanned> {
    let (folders, mut clips) = (choose_one(scan, parts)?, Clips::new(scan, &scan.options.keep));
    for folder in &folders {
        DataFolder::read(scan, folder)?.add_to(scan, &mut clips)?;
    }
    of_recipe(scan, clips, FORMAT, &folders[0])
}

struct DataFolder {
    recordings: Keyed,
    segments: Option<Keyed>,
    texts: Option<Keyed>,
    /// Those of the recordings.
    durations: Option<Keyed>,
    /// For each name of `keep=`, its file; none for the ids themselves.
    kept: Vec<Option<Keyed>>,
}

impl DataFolder {
    fn read(scan: &Scan<'_>, folder: &Path) -> Result<Self> {
        let read = |name: &str| file_in(folder, name).map(|file| Keyed::read(scan, &file)).transpose();
        let kept = |name: &String| {
            let file = match name.as_str() {
                "id" => return Ok(None),
                "speaker" => "utt2spk".into(),
                "language" => "utt2lang".into(),
                _ => format!("utt2{name}"),
            };
            let absent =
                || Error::argument(format!("it has no {file}, from which to keep {name:?}")).in_file(folder);
            read(&file)?.ok_or_else(absent).map(Some)
        };
        let segments = read("segments")?;
        Ok(Self {
            recordings: Keyed::read(scan, &file_in(folder, RECORDINGS).unwrap_or(folder.join(RECORDINGS)))?,
            texts: read("text")?,
            durations: match read("reco2dur")? {
                None if segments.is_none() => read("utt2dur")?,
                found => found,
            },
            kept: scan.options.keep.iter().map(kept).collect::<Result<_>>()?,
            segments,
        })
    }

    fn add_to(&self, scan: &Scan<'_>, clips: &mut Clips) -> Result<()> {
        let utterances = self.segments.as_ref().unwrap_or(&self.recordings);
        clips.start_list(&utterances.path);
        // Segments mostly follow each other through a recording, whose command is then read once.
        let mut last = None;
        for row in 0..utterances.len() {
            scan.cancel.check()?;
            let found = match &self.segments {
                Some(segments) => segments.value(row).and_then(|fields| self.segment(fields, &mut last)),
                None => self.whole(row),
            };
            clips.push(
                utterances.line(row),
                found.and_then(|(file, clip)| self.listed(utterances.id(row), file, clip)),
            );
        }
        for texts in self.texts.iter() {
            for row in (0..texts.len()).filter(|&row| utterances.row_of(texts.id(row)).is_none()) {
                let message =
                    format!("{} is not in {}, so it has no audio", quoted(texts.id(row)), utterances.name());
                clips.problems.push(Problem::error(&texts.path, Some(texts.line(row)), message));
            }
        }
        Ok(())
    }

    fn recording(&self, row: usize) -> Checked<Recording> {
        let value = self.recordings.value(row)?;
        if let Some(command) = value.strip_suffix('|') {
            return commands::recording(command.trim_end());
        }
        if value.rsplit_once(':').is_some_and(|(_, offset)| offset.parse::<u64>().is_ok()) {
            return Err(format!(
                "{} is a place in an archive of Kaldi's; write the clip to a file",
                quoted(value)
            ));
        }
        Ok((value.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(value).into(), None))
    }

    fn duration_of(&self, recording: &str) -> Checked<Option<f64>> {
        let Some(durations) = &self.durations else { return Ok(None) };
        let Some(row) = durations.row_of(recording) else { return Ok(None) };
        let stated = seconds(durations.value(row)?, "its duration");
        stated.map(Some).map_err(|cause| format!("{}: {cause}", durations.place(row)))
    }

    fn whole(&self, row: usize) -> Checked<(String, Clip)> {
        let ((file, channel), duration) = (self.recording(row)?, self.duration_of(self.recordings.id(row))?);
        Ok((file, Clip { duration, segment: Segment { channel, ..Segment::default() }, ..Clip::default() }))
    }

    /// `last` is the row of the recording that was read last, and what that gave.
    fn segment(
        &self,
        fields: &str,
        last: &mut Option<(usize, Checked<Recording>)>,
    ) -> Checked<(String, Clip)> {
        let mut words = fields.split_whitespace();
        let [Some(id), Some(start), Some(end), own_channel, None] = [(); 5].map(|()| words.next()) else {
            return Err(format!("{} is not a recording, a start and an end", quoted(fields)));
        };
        let absent = || format!("its recording {} is not in {}", quoted(id), self.recordings.name());
        let row = self.recordings.row_of(id).ok_or_else(absent)?;
        last.take_if(|(other, _)| *other != row);
        let recording = last.get_or_insert_with(|| (row, self.recording(row))).1.clone();
        let (file, mut channel) =
            recording.map_err(|cause| format!("{}: {cause}", self.recordings.place(row)))?;
        if let Some(word) = own_channel {
            let own = word.parse().ok().filter(|&own| channel.is_none() || own == 0);
            channel = channel
                .or(Some(own.ok_or_else(|| format!("its recording has no channel {}", quoted(word)))?));
        }
        let (offset, whole) = (seconds(start, "its start")?, self.duration_of(id)?);
        // An end of -1 is that of the recording.
        let end = (text::number(end) != Ok(-1.0)).then(|| seconds(end, "its end")).transpose()?;
        if let Some(end) = end.or(whole).filter(|&end| end <= offset) {
            return Err(format!("it ends at {end} s, and starts at {offset} s"));
        }
        let segment = Segment { offset, duration: end.map(|end| end - offset), channel };
        if let Some((end, whole)) = end.zip(whole) {
            segment.check_overrun(end - whole).map_err(|error| error.message().to_owned())?;
        }
        // Kaldi's tools write such a segment for each recording that has none.
        let may_be_whole = offset == 0.0 && end.zip(whole).is_some_and(|(end, whole)| end >= whole);
        let duration = end.or(whole).map(|end| end - offset);
        Ok((file, Clip { duration, segment, may_be_whole, ..Clip::default() }))
    }

    fn listed<'a>(&'a self, id: &'a str, file: String, clip: Clip) -> Checked<Listed<'a>> {
        let transcript = match self.texts.as_ref().map(|texts| (texts, texts.row_of(id))) {
            None => Err("its folder has no file called text".into()),
            Some((texts, None)) => Err(format!("{} has no line in {}", quoted(id), texts.name())),
            Some((texts, Some(row))) => match texts.value(row)? {
                "" => Err(format!("{} has no words at {}", quoted(id), texts.place(row))),
                words => Ok(words.into()),
            },
        };
        let kept = |file: &'a Option<Keyed>| match file {
            None => Ok(Cow::from(id)),
            Some(file) => file
                .get(id)?
                .map(Cow::from)
                .ok_or_else(|| format!("{} has no line in {}", quoted(id), file.name())),
        };
        let kept = self.kept.iter().map(kept).collect::<Checked<_>>()?;
        Ok(Listed { clip, label: None, file: file.into(), transcript, kept })
    }
}
