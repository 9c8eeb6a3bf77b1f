//! Lists of speech clips: DALI's `path label` lines, Jasper's JSON and NeMo's JSON lines, told by their content.

pub mod stats;

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use jiter::{Jiter, JiterError, JsonValue};
use stoker_audio::{Audio, Segment, Source};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::limits::MAX_ANNOTATION_BYTES;
use stoker_runtime::{Error, Result, files};
use stoker_source::paths;
use stoker_source::strings::{Interner, Strings};
use twox_hash::XxHash3_64;

use crate::pack::Index;
use crate::problem::quoted;
use crate::{Problem, text};

/// Entries are numbered by their place in the file. One that cannot be read keeps its number, and has no clip.
#[derive(Default)]
pub struct Manifest {
    pub format: &'static str,
    root: PathBuf,
    names: Strings,
    transcripts: Strings,
    clips: Vec<Option<Clip>>,
    pub problems: Vec<Problem>,
    /// While reading: the entries without a transcript, each with the number of its list in `keys`.
    untranscribed: Vec<(usize, usize)>,
    keys: Interner,
    /// The entries that were left out for want of a transcript, and are otherwise sound.
    left_out: BTreeMap<usize, Clip>,
    /// It then holds the names, the transcripts and the clips.
    pack: Option<Index>,
}

/// The sections of a pack's index. A clip there is its line (0 if the entry was bad) and its label, and then as floats
/// its stated duration, its offset, its segment's duration and its measured one; NaN is none.
const NAMES: usize = 0;
const TRANSCRIPTS: usize = 2;
const CLIPS: usize = 4;

#[derive(Debug, Clone, Copy)]
pub struct Clip {
    /// Where the entry starts in the manifest.
    pub line: u64,
    pub label: i64,
    /// As the manifest states it.
    pub duration: Option<f64>,
    pub segment: Segment,
    /// Whether the entry has a duration and no offset, which mostly is just the file's own duration, rounded.
    pub may_be_whole: bool,
}

/// In seconds: how much longer a file may be than a duration that was rounded from its own.
const ROUNDING: f64 = 0.01;

/// A clip, its file and its transcript; or what is wrong.
type Entry<'a> = std::result::Result<(Clip, &'a str, Transcript<'a>), String>;
/// The text, or else the keys that the entry has in its place.
type Transcript<'a> = std::result::Result<&'a str, String>;

impl Manifest {
    /// Relative paths start at `root`. It fails if no entry can be used.
    pub fn read(file: &Path, root: &Path) -> Result<Self> {
        let read = || {
            let bytes = files::retrying(|| files::read(file, &MAX_ANNOTATION_BYTES))?;
            let text = text::decode(&bytes)?;
            let mut manifest = Self {
                root: paths::absolute(root)?,
                problems: text.encoding_warning(file).into_iter().collect(),
                ..Self::default()
            };
            manifest.fill(&text.content, file)?;
            manifest.report_untranscribed(file);
            match manifest.problems.iter().find(|problem| problem.severity == crate::Severity::Error) {
                _ if manifest.clips.iter().any(Option::is_some) => Ok(manifest),
                Some(first) => {
                    Err(Error::malformed(format!("no entry can be used; the first: {}", first.message))
                        .at_line(first.line.unwrap_or(1)))
                }
                None => Err(Error::malformed("it lists no clips")),
            }
        };
        read().map_err(|error| error.in_file(file))
    }

    pub fn of_pack(file: &Path, checksum: u64, shards: Vec<(PathBuf, u64)>) -> Result<Self> {
        let index = Index::open(file, checksum, shards, &[1, 8, 1, 8, 48])?;
        let clips = index.section::<[u64; 6]>(CLIPS).len();
        index
            .check(index.holds_strings(NAMES) && index.holds_strings(TRANSCRIPTS) && clips == index.len())?;
        Ok(Self { format: "pack", pack: Some(index), ..Self::default() })
    }

    fn fill(&mut self, content: &str, file: &Path) -> Result<()> {
        // A file's name may start with a bracket too.
        let mut marks = text::trim(content).chars().filter(|mark| !mark.is_whitespace());
        self.format = match (marks.next(), marks.next()) {
            (Some('['), Some('{' | ']')) => "jasper",
            (Some('{'), Some('"' | '\'' | '}')) => "nemo",
            // A first line that is damaged must not cost the others.
            _ if text::lines(content).take(100).any(|(_, line)| line.starts_with("{\"")) => "nemo",
            _ => "dali",
        };
        if self.format == "jasper" {
            return self.fill_from_array(content, file);
        }
        for (line, content) in text::lines(content) {
            checkpoint()?;
            match (self.format == "nemo").then(|| JsonValue::parse(content.as_bytes(), true)) {
                None => self.push(file, line, from_line(content)),
                Some(Ok(value)) => self.push(file, line, from_json(&value, self.len())),
                Some(Err(cause)) => {
                    self.push(file, line, Err(format!("the line is not JSON: {}", cause.error_type)))
                }
            }
        }
        Ok(())
    }

    fn fill_from_array(&mut self, content: &str, file: &Path) -> Result<()> {
        let (all, body) = (content.as_bytes(), text::trim(content).as_bytes());
        let shift = body.as_ptr().addr() - all.as_ptr().addr();
        let broken = |cause: JiterError| {
            Error::malformed(format!("the JSON is broken: {}", cause.error_type))
                .at_line(text::line_at(all, shift + cause.index))
        };
        let (mut parser, mut line, mut counted) = (Jiter::new(body).with_allow_inf_nan(), 1, 0);
        let mut next = parser.next_array().map_err(broken)?;
        while let Some(peek) = next {
            checkpoint()?;
            let start = shift + parser.current_index();
            (line, counted) = (line + text::line_ends(all, counted..start), start);
            self.push(file, line, from_json(&parser.known_value(peek).map_err(broken)?, self.len()));
            next = parser.array_step().map_err(broken)?;
        }
        parser.finish().map_err(broken)
    }

    fn push(&mut self, file: &Path, line: u64, entry: Entry<'_>) {
        let (clip, name, transcript) = match entry {
            Ok((clip, name, transcript)) => (Some(Clip { line, ..clip }), name, transcript),
            Err(cause) => {
                self.problems.push(Problem::error(
                    file,
                    Some(line),
                    format!("entry {}: {cause}", self.len()),
                ));
                (None, "", Ok(""))
            }
        };
        // Lists that were made on Windows.
        let is_foreign = cfg!(unix) && name.contains('\\') && !self.root.join(name).exists();
        self.names.push(if is_foreign { name.replace('\\', "/") } else { name.to_owned() }.as_bytes());
        if let Err(keys) = &transcript {
            self.untranscribed.push((self.clips.len(), self.keys.intern(keys.as_bytes())));
        }
        self.transcripts.push(transcript.unwrap_or_default().as_bytes());
        self.clips.push(clip);
    }

    /// Among entries with transcripts, one without would be learnt as silence. A list with none may be for inference.
    fn report_untranscribed(&mut self, file: &Path) {
        let untranscribed = std::mem::take(&mut self.untranscribed);
        let are_all = untranscribed.len() == self.clips.iter().flatten().count();
        for (entry, keys) in untranscribed {
            let (line, keys) = (self.clips[entry].map(|clip| clip.line), self.keys.text(keys));
            if are_all {
                let message = format!(
                    "no entry has a \"text\" or a \"transcript\", so all transcripts are empty; the first has the keys {keys}"
                );
                self.problems.push(Problem::warning(file, line, message));
                break;
            }
            let message =
                format!("entry {entry}: it has no \"text\" or \"transcript\", only the keys {keys}");
            self.problems.push(Problem::error(file, line, message));
            self.left_out.extend(self.clips[entry].take().map(|clip| (entry, clip)));
        }
        self.problems.sort_by_key(|problem| problem.line);
    }

    #[allow(clippy::len_without_is_empty, reason = "it never is")]
    pub fn len(&self) -> usize {
        self.pack.as_ref().map_or(self.clips.len(), Index::len)
    }

    fn packed(&self, entry: usize) -> Option<([u64; 2], [Option<f64>; 4])> {
        let [line, label, floats @ ..] = self.pack.as_ref()?.section::<[u64; 6]>(CLIPS)[entry];
        Some((
            [line, label],
            floats.map(|bits| Some(f64::from_bits(bits)).filter(|seconds| !seconds.is_nan())),
        ))
    }

    /// None if the entry could not be read.
    pub fn clip(&self, entry: usize) -> Option<Clip> {
        let Some(([line, label], [duration, offset, part, _])) = self.packed(entry) else {
            return self.clips[entry];
        };
        let segment = Segment { offset: offset.unwrap_or(0.0), duration: part };
        (line > 0).then_some(Clip { line, label: label as i64, duration, segment, may_be_whole: false })
    }

    /// Also of an entry that lacks only its transcript, which states saved by 0.1.0 count among the samples.
    pub fn listed_clip(&self, entry: usize) -> Option<Clip> {
        self.clip(entry).or_else(|| self.left_out.get(&entry).copied())
    }

    fn name(&self, entry: usize) -> &[u8] {
        self.pack.as_ref().map_or_else(|| self.names.get(entry), |pack| pack.string(NAMES, entry))
    }

    pub fn path(&self, entry: usize) -> PathBuf {
        self.root.join(paths::from_bytes(self.name(entry)))
    }

    pub fn transcript(&self, entry: usize) -> &str {
        let bytes = self
            .pack
            .as_ref()
            .map_or_else(|| self.transcripts.get(entry), |pack| pack.string(TRANSCRIPTS, entry));
        str::from_utf8(bytes).unwrap_or_default()
    }

    /// A pack holds only the clip's segment.
    pub fn load(&self, entry: usize, rate: Option<u32>) -> Result<Audio> {
        let path = &self.path(entry);
        if self.left_out.contains_key(&entry) {
            return Err(Error::malformed("its entry has no transcript").in_file(path));
        }
        let content =
            self.pack.as_ref().map(|pack| pack.read(entry, path)).transpose()?.map(|bytes| (*bytes).into());
        let clip = self.clip(entry).filter(|_| content.is_none());
        let (source, segment) = (Source { path, content }, clip.map(|clip| clip.segment).unwrap_or_default());
        let margin = if clip.is_some_and(|clip| clip.may_be_whole) { ROUNDING } else { 0.0 };
        let duration = segment.duration.map(|duration| duration + margin);
        let audio = stoker_audio::load(&source, rate, Segment { duration, ..segment })?;
        segment.check_overrun(audio.overrun - margin).map_err(|error| error.in_file(path))?;
        let goes_on = margin > 0.0 && audio.overrun == 0.0;
        if goes_on { stoker_audio::load(&source, rate, segment) } else { Ok(audio) }
    }

    /// The clip's duration by its file.
    pub fn measure(&self, entry: usize) -> Result<f64> {
        match self.packed(entry) {
            Some((_, [.., Some(seconds)])) => Ok(seconds),
            Some(_) => self.load(entry, None).map(|audio| audio.samples.len() as f64 / f64::from(audio.rate)),
            None => {
                let clip = self.listed_clip(entry);
                let segment = clip.map(|clip| clip.segment).unwrap_or_default();
                Ok(measure_segment(&self.path(entry), segment, clip.is_some_and(|clip| clip.may_be_whole))?.0)
            }
        }
    }

    /// Of these entries, wherever their files lie.
    pub fn fingerprint(&self, entries: impl Iterator<Item = usize>) -> u64 {
        let mut hasher = XxHash3_64::new();
        for (entry, clip) in entries.filter_map(|entry| Some((entry, self.listed_clip(entry)?))) {
            let numbers =
                [clip.label as u64, clip.segment.offset.to_bits(), clip.duration.unwrap_or(0.0).to_bits()];
            numbers.iter().for_each(|number| hasher.write(&number.to_le_bytes()));
            for part in [paths::file_name(self.name(entry)), b"\0", self.transcript(entry).as_bytes(), b"\0"]
            {
                hasher.write(part);
            }
        }
        hasher.finish()
    }
}

/// The duration of a clip by its file, and whether it is all of that. See [`Clip::may_be_whole`].
pub fn measure_segment(file: &Path, segment: Segment, may_be_whole: bool) -> Result<(f64, bool)> {
    let (Segment { offset, duration }, whole) = (segment, stoker_audio::probe(&file.into())?);
    segment.check_overrun(offset + duration.unwrap_or(0.0) - whole).map_err(|error| error.in_file(file))?;
    Ok(match duration {
        None => ((whole - offset).max(0.0), offset == 0.0),
        Some(duration) if may_be_whole && whole < duration + ROUNDING => (whole, true),
        Some(duration) => ((whole - offset).clamp(0.0, duration), false),
    })
}

/// Whether `file` starts as a list of clips does, and not as annotations of images.
pub fn is_manifest(file: &Path) -> bool {
    const SUFFIXES: [&str; 11] =
        ["wav", "flac", "mp3", "ogg", "oga", "opus", "m4a", "aif", "aiff", "aifc", "sph"];
    let head = text::head(file);
    let names_audio = |line: &str| {
        let suffix =
            line.rsplit_once('.').and_then(|(_, end)| end.split(|c: char| !c.is_alphanumeric()).next());
        suffix.is_some_and(|suffix| SUFFIXES.contains(&&*suffix.to_ascii_lowercase()))
    };
    let has_key = |key: &str| head.contains(&format!("\"{key}\""));
    has_key("audio_filepath")
        || has_key("files") && has_key("fname")
        || text::lines(&head)
            .any(|(_, line)| !line.contains(['<', '{']) && !line.contains("\":") && names_audio(line))
}

fn from_line(content: &str) -> Entry<'_> {
    let parts = content
        .rsplit_once(char::is_whitespace)
        .and_then(|(name, label)| Some((name.trim_end(), label.parse().ok()?)));
    let (name, label) =
        parts.ok_or_else(|| format!("{} is not a path and then a whole number", quoted(content)))?;
    let name = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name);
    Ok((
        Clip { line: 0, label, duration: None, segment: Segment::default(), may_be_whole: false },
        name,
        Ok(""),
    ))
}

/// The last of a repeated key counts, as in Python, and null is as good as absent.
fn field<'a, 'j>(object: &'a JsonValue<'j>, key: &str) -> Option<&'a JsonValue<'j>> {
    let JsonValue::Object(fields) = object else { return None };
    fields
        .iter()
        .rfind(|(name, _)| name == key)
        .map(|(_, value)| value)
        .filter(|value| !matches!(value, JsonValue::Null))
}

/// Those that have a value, for a message.
fn keys_of(object: &JsonValue<'_>) -> String {
    const SHOWN: usize = 20;
    let JsonValue::Object(fields) = object else { return String::new() };
    let filled = fields.iter().filter(|(_, value)| !matches!(value, JsonValue::Null));
    filled.take(SHOWN).map(|(key, _)| quoted(key.as_bytes())).collect::<Vec<_>>().join(", ")
}

fn seconds(object: &JsonValue<'_>, key: &str) -> std::result::Result<Option<f64>, String> {
    let seconds = match field(object, key) {
        None => return Ok(None),
        Some(&JsonValue::Int(number)) => number as f64,
        Some(&JsonValue::Float(number)) => number,
        Some(JsonValue::Str(number)) => text::number(text::trim(number)).unwrap_or(f64::NAN),
        Some(_) => f64::NAN,
    };
    (0.0..f64::INFINITY)
        .contains(&seconds)
        .then_some(Some(seconds))
        .ok_or_else(|| format!("{key:?} must be a number of seconds, 0 or more"))
}

fn from_json<'a>(object: &'a JsonValue<'_>, position: usize) -> Entry<'a> {
    let last_file = match field(object, "files") {
        Some(JsonValue::Array(files)) => files.last().and_then(|file| field(file, "fname")),
        _ => None,
    };
    let name = match last_file.or_else(|| field(object, "audio_filepath")) {
        Some(JsonValue::Str(name)) if !name.is_empty() && !name.contains('\0') => name,
        _ => {
            return Err(
                "it names no file, by \"audio_filepath\" or by the \"fname\" of its last \"files\"".into()
            );
        }
    };
    // An entry that has the keys of both forms means those of its own.
    let own_first = |jasper, nemo| if last_file.is_some() { [jasper, nemo] } else { [nemo, jasper] };
    let transcript = match own_first("transcript", "text").into_iter().find_map(|key| field(object, key)) {
        Some(JsonValue::Str(transcript)) => Ok(&**transcript),
        None => Err(keys_of(object)),
        Some(_) => return Err("its transcript is not text".into()),
    };
    let [own, other] = own_first("original_duration", "duration");
    // To NeMo a duration of 0 is none.
    let duration = seconds(object, own)?.or(seconds(object, other)?).filter(|&seconds| seconds > 0.0);
    let offset = seconds(object, "offset")?;
    // Jasper's duration is that of the original, of which the file may be a slower copy.
    let bounds_clip = offset.is_some() || last_file.is_none() && field(object, "duration").is_some();
    let segment = Segment { offset: offset.unwrap_or(0.0), duration: duration.filter(|_| bounds_clip) };
    let may_be_whole = offset.is_none() && segment.duration.is_some();
    Ok((Clip { line: 0, label: position as i64, duration, segment, may_be_whole }, name, transcript))
}
