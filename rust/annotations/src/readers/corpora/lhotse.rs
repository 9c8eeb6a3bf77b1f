//! Lhotse's cuts: each is a span of a recording, with the supervisions that transcribe it.

use std::borrow::Cow;
use std::path::Path;

use stoker_audio::Segment;
use stoker_runtime::Result;
use stoker_source::folders::Listings;

use super::clips::{Clips, Listed, check_kept, seconds};
use super::{Part, choose_one, commands, lists, of_recipe, split_of};
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::scanned::Scanned;
use crate::speech::Clip;
use crate::text::json::{Cursor, Parsed, RawValue};
use crate::text::{self, blocks};

pub const FORMAT: &str = "lhotse";
/// What can be kept of a supervision. A cut's own id can be too.
const TRAITS: [&str; 3] = ["speaker", "language", "gender"];
/// In seconds. A supervision may stick out of its cut by the rounding of times, which loses no word.
const HARMLESS_OVERHANG: f64 = 0.1;
/// No file has more, and lists of channels are compared in quadratic time.
const MOST_CHANNELS: usize = 1024;

type Field<'a> = Option<RawValue<'a>>;

fn has_keys(head: &str, keys: &[&str]) -> bool {
    keys.iter().all(|key| head.contains(&format!("\"{key}\":")))
}

fn are_cuts(file: &Path) -> bool {
    let head = blocks::head(file);
    has_keys(&head, &["supervisions", "duration"]) && !has_keys(&head, &["audio_filepath"])
}

/// What a list is that Lhotse wrote on the way to cuts.
pub fn what_else(head: &str) -> Option<&'static str> {
    let kinds = [
        ("recordings", ["id", "sources", "channels", "sampling_rate", "num_samples"]),
        ("supervisions", ["id", "recording_id", "start", "duration", "channel"]),
    ];
    // Other tables have such columns too, beside one that names a file.
    let names_file = ["audio_filepath", "audio", "path"].iter().any(|key| has_keys(head, &[key]));
    kinds.into_iter().find(|(_, keys)| !names_file && has_keys(head, keys)).map(|(kind, _)| kind)
}

pub fn find(listings: &Listings<'_>, path: &Path) -> Vec<Part> {
    let part = |file: &Path| are_cuts(file).then(|| (split_of(file), file.to_owned()));
    let Some(folder) = listings.probe(path) else { return Vec::from_iter(part(path)) };
    let files = folder.files(&["jsonl", "json", "gz"]);
    let named = files.filter(|file| memchr::memmem::find(file.name(), b"cuts").is_some());
    named.filter_map(|file| part(&file.path())).collect()
}

pub fn read(scan: &Scan<'_>, parts: Vec<Part>) -> Result<Scanned> {
    check_kept(scan, &["id", TRAITS[0], TRAITS[1], TRAITS[2]])?;
    let mut clips = Clips::new(scan, &scan.options.keep);
    for file in choose_one(scan, parts)? {
        clips.read_list(scan, &file, lists::is_array(&blocks::head(&file)), |entry| {
            let cut =
                Cut::parse(entry).map_err(|cause| format!("the line is not JSON: {}", cause.error_type))?;
            cut.listed(&scan.options.keep)
        })?;
    }
    of_recipe(scan, clips, FORMAT, scan.folder())
}

#[derive(Default)]
struct Cut<'a> {
    id: Field<'a>,
    kind: Field<'a>,
    start: Field<'a>,
    duration: Field<'a>,
    channel: Field<'a>,
    supervisions: Vec<Supervision<'a>>,
    /// These three are of its recording. Each source has a type, its channels, and a path or a command.
    sources: Vec<[Field<'a>; 3]>,
    whole: Field<'a>,
    transforms: Vec<Field<'a>>,
}

struct Supervision<'a> {
    start: Field<'a>,
    duration: Field<'a>,
    channel: Field<'a>,
    text: Field<'a>,
    traits: [Field<'a>; 3],
}

fn time(field: Field<'_>, what: &str) -> Checked<f64> {
    let value = field.ok_or_else(|| format!("{what} is missing"))?;
    value.plain_number().map_or_else(|| seconds(&value.text(), what), Ok)
}

/// The numbers of one channel or of a list of them, as they are written.
fn channels(field: Field<'_>) -> impl Iterator<Item = &[u8]> + Clone {
    field
        .map_or(&b"0"[..], |value| value.0)
        .split(|byte| b"[],\"".contains(byte) || byte.is_ascii_whitespace())
        .filter(|number| !number.is_empty())
        .take(MOST_CHANNELS)
}

/// The texts that are not empty, with a space between each two.
fn joined<'a>(texts: impl Iterator<Item = Cow<'a, str>>) -> Cow<'a, str> {
    texts.filter(|text| !text.is_empty()).reduce(|all, next| all + " " + next).unwrap_or_default()
}

impl<'a> Cut<'a> {
    /// This is one pass over the text, since most of the time of a scan is spent here.
    fn parse(entry: &'a str) -> Parsed<Self> {
        let (mut cut, mut cursor) = (Self::default(), Cursor::new(entry.as_bytes()));
        cursor.members(|cursor, key| {
            let field = match key {
                b"id" => &mut cut.id,
                b"type" => &mut cut.kind,
                b"start" => &mut cut.start,
                b"duration" => &mut cut.duration,
                b"channel" => &mut cut.channel,
                b"supervisions" => return cursor.items(|cursor| cut.parse_supervision(cursor)),
                b"recording" => return cursor.members(|cursor, key| cut.parse_of_recording(cursor, key)),
                _ => &mut None,
            };
            cursor.value().map(|value| *field = value.unless_null())
        })?;
        cursor.finish().map(|()| cut)
    }

    fn parse_supervision(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let [start, duration, channel, text, traits @ ..] =
            cursor.fields(["start", "duration", "channel", "text", TRAITS[0], TRAITS[1], TRAITS[2]])?;
        self.supervisions.push(Supervision { start, duration, channel, text, traits });
        Ok(())
    }

    fn parse_of_recording(&mut self, cursor: &mut Cursor<'a>, key: &[u8]) -> Parsed<()> {
        match key {
            b"sources" => cursor.items(|cursor| {
                cursor.fields(["type", "channels", "source"]).map(|source| self.sources.push(source))
            }),
            b"transforms" => {
                cursor.items(|cursor| cursor.fields(["name"]).map(|[name]| self.transforms.push(name)))
            }
            b"duration" => cursor.value().map(|value| self.whole = value.unless_null()),
            _ => cursor.value().map(drop),
        }
    }

    fn listed(&self, keep: &[String]) -> Checked<Listed<'a>> {
        self.check_is_plain()?;
        let (offset, duration) = (time(self.start, "its start")?, time(self.duration, "its duration")?);
        if duration == 0.0 {
            return Err("its duration is 0".into());
        }
        let (file, channel) = self.file()?;
        let segment = Segment { offset, duration: Some(duration), channel };
        let whole = self.whole.map(|whole| time(Some(whole), "its recording's duration")).transpose()?;
        if let Some(whole) = whole {
            segment.check_overrun(offset + duration - whole).map_err(|error| error.message().to_owned())?;
        }
        let may_be_whole = offset == 0.0 && whole.is_some_and(|whole| duration >= whole);
        let heard = self.heard(duration)?;
        let transcript = match heard.iter().map(|own| own.text).collect::<Option<Vec<_>>>() {
            None => Err("a supervision of it has no \"text\"".into()),
            Some(texts) if texts.is_empty() => Err("it has no supervision".into()),
            Some(texts) if texts.iter().any(|text| !text.0.starts_with(b"\"")) => {
                return Err("its transcript is not text".into());
            }
            Some(texts) => Ok(joined(texts.into_iter().map(RawValue::text))),
        };
        let kept = |name: &String| match TRAITS.iter().position(|own| own == name) {
            None => self.id.map(RawValue::text).unwrap_or_default(),
            Some(place) => {
                let mut values =
                    Vec::from_iter(heard.iter().filter_map(|own| own.traits[place]).map(RawValue::text));
                values.sort_unstable();
                values.dedup();
                joined(values.into_iter())
            }
        };
        let clip = Clip { duration: Some(duration), segment, may_be_whole, ..Clip::default() };
        Ok(Listed { clip, label: None, file, transcript, kept: keep.iter().map(kept).collect() })
    }

    /// Fails if Lhotse would give other sound for the cut than its file holds.
    fn check_is_plain(&self) -> Checked<()> {
        // "Cut" is what early versions call a MonoCut.
        let is_span = |kind: &Cow<'_, str>| ["MonoCut", "MultiCut", "Cut"].contains(&&**kind);
        if let Some(kind) = self.kind.map(RawValue::text).filter(|kind| !is_span(kind)) {
            return Err(format!(
                "it is a {}, and no span of one file; list the cuts before they are mixed or padded, or write them \
                 with save_audios()",
                quoted(&*kind)
            ));
        }
        let mut names = self.transforms.iter().map(|name| name.map(RawValue::text).unwrap_or_default());
        // A loader resamples every clip anyway, and that moves no time.
        names.find(|name| name != "Resample").map_or(Ok(()), |name| {
            Err(format!(
                "its recording has the transform {}, which stoker does not apply; list the cuts without it and let \
                 the loader augment them, or write them with save_audios()",
                quoted(&*name)
            ))
        })
    }

    /// The file that holds the cut's channels, and the one channel of it that is meant, unless all are.
    fn file(&self) -> Checked<(Cow<'a, str>, Option<u32>)> {
        if self.sources.is_empty() {
            return Err("it has no recording, and stoker reads audio, not stored features".into());
        }
        let wanted = channels(self.channel);
        let holds_all = |[_, own, _]: &&[Field<'_>; 3]| {
            wanted.clone().all(|one| channels(*own).any(|other| other == one))
        };
        let &[kind, own, source] =
            self.sources.iter().find(holds_all).ok_or("no one file has all its channels")?;
        let channel = match wanted.clone().count() {
            count if count == channels(own).count() => None,
            1 => channels(own).position(|own| wanted.clone().eq([own])).map(|place| place as u32),
            _ => return Err("it has some of its file's channels, and stoker takes one or all".into()),
        };
        let source =
            source.filter(|source| source.0.starts_with(b"\"")).map(RawValue::text).unwrap_or_default();
        match kind.map(RawValue::text).as_deref() {
            None | Some("file") => Ok((source, channel)),
            Some("command") => commands::recording(&source).map(|(file, own)| (file.into(), own.or(channel))),
            Some(other) => Err(format!(
                "its audio is of the type {}, and no file; write it with save_audios()",
                quoted(other)
            )),
        }
    }

    /// The supervisions of the cut's channels, in the order of their starts.
    fn heard(&self, duration: f64) -> Checked<Vec<&Supervision<'a>>> {
        let mut heard = Vec::with_capacity(1);
        for own in &self.supervisions {
            if own.channel.is_some()
                && !channels(own.channel).any(|one| channels(self.channel).any(|other| other == one))
            {
                continue;
            }
            let start = own.start.map_or(Ok(0.0), |start| {
                start.plain_number().map_or_else(|| text::number(&start.text()), Ok)
            })?;
            let end = start + time(own.duration, "its supervision's duration")?;
            if own.text.is_some() && (start < -HARMLESS_OVERHANG || end > duration + HARMLESS_OVERHANG) {
                return Err(format!(
                    "a supervision runs from {start:.2} to {end:.2} s of its {duration:.2} s, so the text has words \
                     that the audio lacks; cut with trim_to_supervisions(keep_overlapping=False)"
                ));
            }
            heard.push((start, own));
        }
        heard.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(heard.into_iter().map(|(_, own)| own).collect())
    }
}
