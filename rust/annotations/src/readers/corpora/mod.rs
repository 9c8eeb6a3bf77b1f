//! Speech corpora: lists of clips, which are told by their content, and folders, which are told by their files' names.

mod clips;
mod commands;
mod common_voice;
mod kaldi;
mod keyed;
mod lhotse;
mod librispeech;
mod lists;

use std::path::{Path, PathBuf};

use stoker_runtime::{Cancel, Error, ErrorKind, Result};
use stoker_source::folders::Listings;
use stoker_source::paths;

use self::clips::Clips;
pub use self::lists::resembles;
use crate::discover::splits;
use crate::scan::Scan;
use crate::scanned::Scanned;
use crate::text::blocks;

/// The format that stands for any of them.
const ANY_FORMAT: &str = "speech";
/// Kaldi's and Lhotse's recipes run so many folders above their lists, at most.
const RECIPE_DEPTH: usize = 4;

/// A file or folder that is read by itself, and the name of its split.
type Part = (Option<String>, PathBuf);

/// A way in which corpora are stored, other than one plain list.
struct Layout {
    format: &'static str,
    /// The parts at a path, which may be a folder or a file; none if it holds something else. This runs before any
    /// reader of images, so it looks at a few folders only.
    find: fn(&Listings<'_>, &Path) -> Vec<Part>,
    /// Reads those parts that the scan asks for.
    read: fn(&Scan<'_>, Vec<Part>) -> Result<Scanned>,
}

static LAYOUTS: &[Layout] = &[
    Layout { format: kaldi::FORMAT, find: kaldi::find, read: kaldi::read },
    Layout { format: common_voice::FORMAT, find: common_voice::find, read: common_voice::read },
    Layout { format: lhotse::FORMAT, find: lhotse::find, read: lhotse::read },
    Layout { format: librispeech::FORMAT, find: librispeech::find, read: librispeech::read },
];

pub fn has_format(name: &str) -> bool {
    name == ANY_FORMAT || lists::FORMATS.contains(&name) || LAYOUTS.iter().any(|layout| layout.format == name)
}

/// The layout that is `preferred` comes first, since a folder may hold a corpus in several.
fn find(listings: &Listings<'_>, path: &Path, preferred: &str) -> Option<(&'static Layout, Vec<Part>)> {
    let named = LAYOUTS.iter().filter(|layout| layout.format == preferred);
    let mut found = named.chain(LAYOUTS).map(|layout| (layout, (layout.find)(listings, path)));
    found.find(|(_, parts)| !parts.is_empty())
}

/// Whether the path holds a corpus that a reader of tables would misread.
pub fn is_corpus(path: &Path) -> bool {
    find(&Listings::new(&Cancel::default()), path, ANY_FORMAT).is_some()
        || lhotse::what_else(&blocks::head(path)).is_some()
}

/// Fails if no entry can be used.
pub fn read(scan: &Scan<'_>) -> Result<Option<Scanned>> {
    let named = scan.options.format.as_deref().unwrap_or(ANY_FORMAT).to_ascii_lowercase();
    let found = find(&scan.listings, &scan.path, &named);
    if found.is_none() && scan.kind.is_none() && (scan.is_folder || !resembles(&scan.path)) {
        return Ok(None);
    }
    if found.is_none() && scan.is_folder {
        let message = "it is a folder without Kaldi's wav.scp, Common Voice's train.tsv, Lhotse's cuts or \
                       LibriSpeech's *.trans.txt; list its clips in a CSV with the columns audio and text, and pass that";
        return Err(Error::new(ErrorKind::Io, message).in_file(&scan.path));
    }
    scan.refuse("classes", scan.classes.is_some(), "speech data")?;
    let scanned = match found {
        Some((layout, parts)) => (layout.read)(scan, parts)?,
        None => lists::read(scan)?,
    };
    if named != ANY_FORMAT && named != scanned.format {
        let message = format!("its format is {}, and not {named}", scanned.format);
        return Err(Error::malformed(message).in_file(&scan.path));
    }
    Ok(Some(scanned))
}

/// As [`splits::choose`], for recipes that keep subsets and perturbed copies of a split beside it. To read all that are
/// named alike would count clips twice.
fn choose_one(scan: &Scan<'_>, parts: Vec<Part>) -> Result<Vec<PathBuf>> {
    let chosen = splits::choose(scan, parts)?;
    // Lhotse numbers the shards of a list, as in `cuts_train.00000012.jsonl.gz`.
    let shard = |path: &PathBuf| {
        paths::last(path)
            .split(|&byte| byte == b'.')
            .nth(1)
            .and_then(|number| str::from_utf8(number).ok()?.parse::<u64>().ok())
    };
    let are_shards = chosen.windows(2).all(|pair| {
        split_of(&pair[0]) == split_of(&pair[1])
            && shard(&pair[0]).zip(shard(&pair[1])).is_some_and(|(one, next)| one != next)
    });
    if !are_shards && !splits::wants_all(scan) {
        let names =
            Vec::from_iter(chosen.iter().take(5).map(|path| String::from_utf8_lossy(paths::last(path))));
        let message = format!("{} may share clips; name one of them, or add their scans", names.join(", "));
        return Err(Error::argument(message).in_file(&scan.path));
    }
    Ok(chosen)
}

/// The scan of lists in `folder` whose paths start where their recipe was run: mostly a folder above.
fn of_recipe(scan: &Scan<'_>, clips: Clips, format: &str, folder: &Path) -> Result<Scanned> {
    let above = folder.ancestors().take(1 + RECIPE_DEPTH).map(Path::to_owned);
    let found = || clips.root_among(above.chain(std::env::current_dir().ok())).unwrap_or(folder.into());
    let root = scan.root.clone().unwrap_or_else(found);
    clips.finish(scan, format, &root)
}

/// A file's name up to its first dot, as that of a split.
fn split_of(file: &Path) -> Option<String> {
    String::from_utf8_lossy(paths::last(file)).split('.').next().map(String::from)
}

/// The file of this name in `folder`, or else its gzipped copy.
fn file_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let is_there = |path: &PathBuf| {
        stoker_runtime::files::retrying(|| Ok(path.symlink_metadata()?))
            // A file that may be there has to be read, so that the fault is reported.
            .map_or_else(|error| error.is_transient(), |found| !found.is_dir())
    };
    [folder.join(name), folder.join(format!("{name}.gz"))].into_iter().find(is_there)
}
