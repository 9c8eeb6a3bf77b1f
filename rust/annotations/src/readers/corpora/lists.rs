//! Plain lists of clips: DALI's `path label` lines, Jasper's JSON and NeMo's JSON lines, told by their content.

use std::path::Path;

use jiter::JsonValue;
use stoker_audio::Segment;
use stoker_runtime::{Error, Result};
use stoker_source::paths;
use stoker_source::suffixes::AUDIO_EXTENSIONS;

use super::clips::{Clips, Listed};
use super::lhotse;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::scanned::Scanned;
use crate::speech::Clip;
use crate::text::{self, blocks};

pub const FORMATS: [&str; 3] = ["dali", "jasper", "nemo"];

pub fn read(scan: &Scan<'_>) -> Result<Scanned> {
    let (file, head) = (&*scan.path, blocks::head(&scan.path));
    if let Some(kind) = lhotse::what_else(&head) {
        let message = format!(
            "it holds Lhotse's {kind}, and not cuts; save CutSet.from_manifests(recordings, supervisions)\
             .trim_to_supervisions(keep_overlapping=False), and name that file"
        );
        return Err(Error::malformed(message).in_file(file));
    }
    scan.refuse("split", scan.options.split.is_some(), "speech data in one list")?;
    let format = match first_marks(&head) {
        _ if is_array(&head) => "jasper",
        [Some('{'), Some('"' | '\'' | '}')] => "nemo",
        // A first line that is damaged must not cost the others.
        _ if text::lines(&head).any(|(_, line)| line.starts_with("{\"")) => "nemo",
        _ => "dali",
    };
    let mut clips = Clips::new(scan, &[]);
    clips.read_list(scan, file, format == "jasper", if format == "dali" { from_line } else { from_json })?;
    clips.finish(scan, format, scan.root.as_deref().unwrap_or(scan.folder()))
}

fn first_marks(head: &str) -> [Option<char>; 2] {
    let mut marks = text::trim(head).chars().filter(|mark| !mark.is_whitespace());
    [marks.next(), marks.next()]
}

/// A file's name may start with a bracket too.
pub fn is_array(head: &str) -> bool {
    matches!(first_marks(head), [Some('['), Some('{' | ']')])
}

/// Whether `file` starts as a list of clips does, and not as annotations of images.
pub fn resembles(file: &Path) -> bool {
    let head = blocks::head(file);
    let names_audio = |line: &str| {
        let suffix =
            line.rsplit_once('.').and_then(|(_, end)| end.split(|c: char| !c.is_alphanumeric()).next());
        suffix.is_some_and(|suffix| paths::is_among(suffix.as_bytes(), AUDIO_EXTENSIONS))
    };
    let has_key = |key: &str| head.contains(&format!("\"{key}\""));
    has_key("audio_filepath")
        || lhotse::what_else(&head).is_some()
        || has_key("files") && has_key("fname")
        || text::lines(&head)
            .any(|(_, line)| !line.contains(['<', '{']) && !line.contains("\":") && names_audio(line))
}

fn from_line(content: &str) -> Checked<Listed<'_>> {
    let parts = content
        .rsplit_once(char::is_whitespace)
        .and_then(|(name, label)| Some((name.trim_end(), label.parse().ok()?)));
    let (name, label) =
        parts.ok_or_else(|| format!("{} is not a path and then a whole number", quoted(content)))?;
    let name = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name);
    Ok(Listed {
        clip: Clip::default(),
        label: Some(label),
        file: name.into(),
        transcript: Ok("".into()),
        kept: Vec::new(),
    })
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

fn seconds(object: &JsonValue<'_>, key: &str) -> Checked<Option<f64>> {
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

fn from_json(entry: &str) -> Checked<Listed<'_>> {
    let parsed = JsonValue::parse(entry.as_bytes(), true);
    let object = &parsed.map_err(|cause| format!("the line is not JSON: {}", cause.error_type))?;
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
        Some(JsonValue::Str(transcript)) => Ok(transcript.clone()),
        None => Err(format!("it has no \"text\" or \"transcript\", only the keys {}", keys_of(object))),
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
    let clip = Clip { duration, segment, may_be_whole, ..Clip::default() };
    Ok(Listed { clip, label: None, file: name.clone(), transcript, kept: Vec::new() })
}
