//! Common Voice: a TSV for each split, `clips/` beside them, and perhaps `clip_durations.tsv`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use stoker_runtime::{Error, Result};
use stoker_source::folders::Listings;
use stoker_source::paths;

use super::clips::{Clips, Listed, check_kept};
use super::keyed::Keyed;
use super::{Part, file_in, split_of};
use crate::discover::splits;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::scanned::Scanned;
use crate::speech::Clip;
use crate::text::blocks::{self, Blocks};
use crate::{Problem, text};

pub const FORMAT: &str = "common_voice";
const CLIPS: &str = "clips";
/// These share no clip. `validated` holds them all, and the rest are unchecked or wrong.
const DISJOINT_SPLITS: [&str; 3] = ["train", "dev", "test"];
const OTHER_SPLITS: [&str; 3] = ["validated", "other", "invalidated"];

struct Header {
    names: Vec<String>,
    speaker: usize,
    path: usize,
    sentence: usize,
}

impl Header {
    /// A header in quotes is that of a program which quotes cells, whose table the general reader takes.
    fn of(line: &str) -> Option<Self> {
        let names = Vec::from_iter(line.split('\t').map(|name| text::trim(name).to_ascii_lowercase()));
        let place = |wanted: &str| names.iter().position(|name| name == wanted);
        Some(Self { speaker: place("client_id")?, path: place("path")?, sentence: place("sentence")?, names })
    }
}

fn is_list(file: &Path) -> bool {
    text::lines(&blocks::head(file)).next().and_then(|(_, line)| Header::of(line)).is_some()
}

pub fn find(listings: &Listings<'_>, path: &Path) -> Vec<Part> {
    let Some(folder) = listings.probe(path) else {
        return Vec::from_iter(is_list(path).then(|| (split_of(path), path.to_owned())));
    };
    let lists_in = |folder: &Path| {
        let files = DISJOINT_SPLITS
            .iter()
            .chain(&OTHER_SPLITS)
            .filter_map(|split| file_in(folder, &format!("{split}.tsv")));
        Vec::from_iter(files.filter(|file| is_list(file)).map(|file| (split_of(&file), file)))
    };
    // A release unpacks as a folder of this name, with a folder for each language.
    if paths::last(path).starts_with(b"cv-corpus") && folder.files(&["tsv", "gz"]).next().is_none() {
        return folder.subfolders.iter().flat_map(|language| lists_in(language)).collect();
    }
    folder.files(&["tsv", "gz"]).next().map(|_| lists_in(path)).unwrap_or_default()
}

pub fn read(scan: &Scan<'_>, mut parts: Vec<Part>) -> Result<Scanned> {
    let folder = parts[0].1.parent().map(PathBuf::from).unwrap_or_default();
    if parts.iter().any(|(_, list)| list.parent() != Some(&folder)) {
        let message =
            format!("it has several languages; name the folder of one, such as {}", folder.display());
        return Err(Error::argument(message).in_file(&scan.path));
    }
    let is_disjoint =
        |(split, _): &Part| split.as_deref().is_some_and(|split| DISJOINT_SPLITS.contains(&split));
    if splits::wants_all(scan) && parts.iter().any(is_disjoint) {
        parts.retain(is_disjoint);
    }
    let (lists, mut clips) = (splits::choose(scan, parts)?, Clips::new(scan, &scan.options.keep));
    let durations =
        file_in(&folder, "clip_durations.tsv").map(|file| Keyed::read_with(scan, &file, split_duration));
    let durations = durations.transpose()?;
    for list in lists {
        read_list(scan, &list, durations.as_ref(), &mut clips)?;
    }
    let above = scan.root.clone().unwrap_or(folder);
    let root = clips.root_among([above.join(CLIPS), above.clone()]).unwrap_or(above.join(CLIPS));
    clips.finish(scan, FORMAT, &root)
}

/// The header has a row too, which no clip asks for.
fn split_duration(line: &str) -> (&str, &str) {
    let mut cells = line.split('\t').map(text::trim);
    (cells.next().unwrap_or_default(), cells.next().unwrap_or_default())
}

/// The seconds of a clip, or a warning of its row. The clip's file tells them too, so no clip is lost for that.
fn duration_of(file: &str, durations: &Keyed) -> std::result::Result<Option<f64>, Problem> {
    let Some(row) = durations.row_of(file) else { return Ok(None) };
    let milliseconds = durations.value(row).and_then(text::number).map_err(|cause| {
        let message = format!("{cause}; this and any other such duration is read from its clip");
        Problem::warning(&durations.path, Some(durations.line(row)), message)
    })?;
    Ok((milliseconds > 0.0).then_some(milliseconds / 1e3))
}

fn read_list(scan: &Scan<'_>, file: &Path, durations: Option<&Keyed>, clips: &mut Clips) -> Result<()> {
    let no_header =
        || Error::malformed("its first line does not name client_id, path and sentence").in_file(file);
    let head = blocks::head(file);
    let first_line = text::all_lines(&head).find(|line| !text::trim(line).is_empty());
    let header = first_line.and_then(Header::of).ok_or_else(no_header)?;
    let named = header.names.iter().map(String::as_str).filter(|name| !name.is_empty());
    check_kept(scan, &Vec::from_iter(["id", "speaker"].into_iter().chain(named)))?;
    let mut blocks = Blocks::open(file, scan.cancel)?;
    let (mut first_quoted, mut first_bad_duration) = (None, None);
    clips.start_list(file);
    blocks.each_line(|line, row| {
        let cells = Vec::from_iter(row.split('\t').map(text::trim));
        // Files that were joined repeat their header.
        if cells.get(header.speaker).is_some_and(|cell| cell.eq_ignore_ascii_case("client_id")) {
            return;
        }
        first_quoted =
            first_quoted.or(cells.get(header.sentence).filter(|cell| is_quoted_anew(cell)).map(|_| line));
        let mut entry = listed(&cells, &header, &scan.options.keep);
        if let (Ok(entry), Some(durations)) = (&mut entry, durations) {
            match duration_of(&entry.file, durations) {
                Ok(duration) => entry.clip.duration = duration,
                Err(warning) => _ = first_bad_duration.get_or_insert(warning),
            }
        }
        clips.push(line, entry);
    })?;
    let message = "a sentence is in quotes and doubles its own, as when a spreadsheet or pandas has saved the file; \
                   Common Voice's quotes are plain text and are kept, so pass format=\"csv\" to have them removed";
    clips.problems.extend(first_quoted.map(|line| Problem::warning(file, Some(line), message)));
    clips.problems.extend(first_bad_duration.into_iter().chain(blocks.encoding_warning()));
    Ok(())
}

fn is_quoted_anew(cell: &str) -> bool {
    let inner = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
    inner.is_some_and(|inner| inner.contains("\"\"") && !inner.replace("\"\"", "").contains('"'))
}

fn listed<'a>(cells: &[&'a str], header: &Header, keep: &[String]) -> Checked<Listed<'a>> {
    let width = header.names.len();
    // Editors drop empty cells from the end. But a row that ends with its sentence may have been broken within that.
    let needed = width.min(2 + header.path.max(header.sentence));
    if !(needed..=width).contains(&cells.len()) {
        return Err(format!("it has {} cells, and the header has {width}", cells.len()));
    }
    let (name, sentence) = (cells[header.path], cells[header.sentence]);
    if !name.is_empty() && name.len() < 10 && name.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("its path is {name}, a count of votes, so it is the rest of a broken row"));
    }
    // The first releases give no suffix.
    let file: Cow<'_, str> =
        if name.contains('.') || name.is_empty() { name.into() } else { format!("{name}.mp3").into() };
    let kept = |wanted: &String| match header.names.iter().position(|name| name == wanted) {
        None if wanted == "id" => name.rsplit_once('.').map_or(name, |(stem, _)| stem).into(),
        place => cells.get(place.unwrap_or(header.speaker)).copied().unwrap_or_default().into(),
    };
    Ok(Listed {
        clip: Clip::default(),
        label: None,
        transcript: if sentence.is_empty() {
            Err(format!("{} has no sentence", quoted(name)))
        } else {
            Ok(sentence.into())
        },
        file,
        kept: keep.iter().map(kept).collect(),
    })
}
