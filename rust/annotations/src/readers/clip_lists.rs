//! Lists of speech clips: DALI's `path label` lines, Jasper's JSON and NeMo's JSON lines, told by their content.

use std::path::{Path, PathBuf};

use jiter::{Jiter, JiterError, JsonValue};
use stoker_audio::Segment;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::limits::MAX_ANNOTATION_BYTES;
use stoker_runtime::{Error, ErrorKind, Result, files};
use stoker_source::columns::Columns;
use stoker_source::strings::{Interner, Strings};
use stoker_source::suffixes::AUDIO_EXTENSIONS;
use stoker_source::{NAMES, paths};

use crate::problem::quoted;
use crate::scan::Scan;
use crate::scanned::{Kind, Scanned};
use crate::speech::{Clip, GrowingClips, STATUSES, TRANSCRIPTS, UNREADABLE, UNTRANSCRIBED, USABLE};
use crate::{Problem, Severity, text};

/// The format that stands for any of the three.
const ANY_FORMAT: &str = "speech";

/// A clip, its file and its transcript; or what is wrong.
type Entry<'a> = std::result::Result<(Clip, &'a str, Transcript<'a>), String>;
/// The text, or else the keys that the entry has in its place.
type Transcript<'a> = std::result::Result<&'a str, String>;

pub fn has_format(name: &str) -> bool {
    [ANY_FORMAT, "dali", "jasper", "nemo"].contains(&name)
}

/// Fails if no entry can be used.
pub fn read(scan: &Scan<'_>) -> Result<Option<Scanned>> {
    let (file, root) = (&*scan.path, scan.root.as_deref().unwrap_or(scan.folder()));
    if scan.kind.is_none() && (scan.is_folder || !resembles(file)) {
        return Ok(None);
    }
    if scan.is_folder {
        return Err(Error::new(ErrorKind::Io, "it is a folder; name the list of clips").in_file(file));
    }
    scan.refuse("classes", scan.classes.is_some(), "speech data")?;
    scan.refuse("split", scan.options.split.is_some(), "speech data")?;
    let mut list = ClipList { root: root.into(), ..ClipList::default() };
    list.read(file).map_err(|error| error.in_file(file))?;
    let ClipList { format, names, transcripts, clips, statuses, problems, .. } = list;
    let is_other = |named: &&String| !paths::is_among(named.as_bytes(), &[ANY_FORMAT, format]);
    if let Some(named) = scan.options.format.as_ref().filter(is_other) {
        return Err(Error::malformed(format!("its format is {format}, and not {named}")).in_file(file));
    }
    let mut columns = Columns::default();
    columns.insert(NAMES, names);
    columns.insert(TRANSCRIPTS, transcripts);
    columns.insert(STATUSES, statuses);
    clips.store(&mut columns);
    Ok(Some(Scanned { problems, ..Scanned::of_files(Kind::Speech, format, root, columns)? }))
}

#[derive(Default)]
struct ClipList {
    format: &'static str,
    root: PathBuf,
    names: Strings,
    transcripts: Strings,
    clips: GrowingClips,
    statuses: Vec<u8>,
    problems: Vec<Problem>,
    /// The entries without a transcript, each with the number of its list in `keys`.
    untranscribed: Vec<(usize, usize)>,
    keys: Interner,
}

impl ClipList {
    fn read(&mut self, file: &Path) -> Result<()> {
        let bytes = files::retrying(|| files::read(file, &MAX_ANNOTATION_BYTES))?;
        let text = text::decode(&bytes)?;
        self.problems.extend(text.encoding_warning(file));
        self.fill(&text.content, file)?;
        self.report_untranscribed(file);
        match self.problems.iter().find(|problem| problem.severity == Severity::Error) {
            _ if self.statuses.contains(&USABLE) => Ok(()),
            Some(first) => {
                Err(Error::malformed(format!("no entry can be used; the first: {}", first.message))
                    .at_line(first.line.unwrap_or(1)))
            }
            None => Err(Error::malformed("it lists no clips")),
        }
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
                Some(Ok(value)) => self.push(file, line, from_json(&value, self.statuses.len())),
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
            self.push(file, line, from_json(&parser.known_value(peek).map_err(broken)?, self.statuses.len()));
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
                    format!("entry {}: {cause}", self.statuses.len()),
                ));
                (None, "", Ok(""))
            }
        };
        let is_from_windows = cfg!(unix) && name.contains('\\') && !self.root.join(name).exists();
        self.names.push(if is_from_windows { name.replace('\\', "/") } else { name.to_owned() }.as_bytes());
        if let Err(keys) = &transcript {
            self.untranscribed.push((self.statuses.len(), self.keys.intern(keys.as_bytes())));
        }
        self.transcripts.push(transcript.unwrap_or_default().as_bytes());
        self.statuses.push(if clip.is_some() { USABLE } else { UNREADABLE });
        self.clips.push(clip.unwrap_or_default());
    }

    /// Among entries with transcripts, one without would be learnt as silence. A list with none may be for inference.
    fn report_untranscribed(&mut self, file: &Path) {
        let untranscribed = std::mem::take(&mut self.untranscribed);
        let are_all = untranscribed.len() == self.statuses.iter().filter(|&&status| status == USABLE).count();
        for (entry, keys) in untranscribed {
            let (line, keys) = (Some(self.clips.lines[entry]), self.keys.text(keys));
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
            self.statuses[entry] = UNTRANSCRIBED;
        }
    }
}

/// Whether `file` starts as a list of clips does, and not as annotations of images.
pub fn resembles(file: &Path) -> bool {
    let head = text::head(file);
    let names_audio = |line: &str| {
        let suffix =
            line.rsplit_once('.').and_then(|(_, end)| end.split(|c: char| !c.is_alphanumeric()).next());
        suffix.is_some_and(|suffix| paths::is_among(suffix.as_bytes(), AUDIO_EXTENSIONS))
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
    Ok((Clip { label, ..Clip::default() }, name, Ok("")))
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

/// The keys that have a value, for a message.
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
    // An entry that has the keys of both forms means those of the form that names its file.
    let in_order = |jasper, nemo| if last_file.is_some() { [jasper, nemo] } else { [nemo, jasper] };
    let transcript = match in_order("transcript", "text").into_iter().find_map(|key| field(object, key)) {
        Some(JsonValue::Str(transcript)) => Ok(&**transcript),
        None => Err(keys_of(object)),
        Some(_) => return Err("its transcript is not text".into()),
    };
    let [preferred, other] = in_order("original_duration", "duration");
    // To NeMo a duration of 0 is none.
    let duration = seconds(object, preferred)?.or(seconds(object, other)?).filter(|&seconds| seconds > 0.0);
    let offset = seconds(object, "offset")?;
    // Jasper's duration is that of the original, of which the file may be a slower copy.
    let bounds_clip = offset.is_some() || last_file.is_none() && field(object, "duration").is_some();
    let segment =
        Segment { offset: offset.unwrap_or(0.0), duration: duration.filter(|_| bounds_clip), channel: None };
    let may_be_whole = offset.is_none() && segment.duration.is_some();
    Ok((Clip { line: 0, label: position as i64, duration, segment, may_be_whole }, name, transcript))
}
