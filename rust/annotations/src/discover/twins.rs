//! Finding the training split beside a held-out one, by their names.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use stoker_runtime::files;
use stoker_source::paths;

use crate::discover::splits;

/// A name further up is that of a project, more likely than of a split.
const REACH: usize = 3;

/// Where the words of `name` lie. Each is a run of letters, and a capital after a small letter starts another.
fn words(name: &str) -> Vec<Range<usize>> {
    let (bytes, mut words) = (name.as_bytes(), Vec::<Range<usize>>::new());
    for (at, letter) in bytes.iter().enumerate().filter(|(_, byte)| byte.is_ascii_alphabetic()) {
        match words.last_mut().filter(|word| word.end == at) {
            Some(word) if letter.is_ascii_lowercase() || bytes[at - 1].is_ascii_uppercase() => word.end += 1,
            _ => words.push(at..at + 1),
        }
    }
    words
}

/// The last word of `name` that is a split's, and whether that split is held out. This takes more words than
/// [`splits::kind`], which decides what is read: here a wrong guess counts only if its twin exists too.
fn split_word(name: &str) -> Option<(Range<usize>, bool)> {
    words(name).into_iter().rev().find_map(|span| {
        let word = name[span.clone()].to_ascii_lowercase();
        let ends = ["dataset", "set", "data", "images", "imgs"];
        let stem = ends.iter().find_map(|end| word.strip_suffix(end)).unwrap_or(&word);
        let is_held_out = paths::is_among(stem.as_bytes(), &["dev", "eval", "evaluation", "holdout"])
            || splits::is_held_out(splits::kind_of_word(stem)?);
        Some((span.start..span.start + stem.len(), is_held_out))
    })
}

/// What the training split may be called beside a held-out one: `instances_train2017` for `instances_val2017`.
pub fn training_names(held_out: &str) -> impl Iterator<Item = String> {
    const WORDS: [&str; 7] = ["train", "Train", "TRAIN", "training", "Training", "TRAINING", "trainval"];
    split_word(held_out).into_iter().filter(|(_, is_held_out)| *is_held_out).flat_map(move |(span, _)| {
        WORDS.map(|word| [&held_out[..span.start], word, &held_out[span.end..]].concat())
    })
}

fn exists(path: &Path) -> bool {
    files::retrying(|| Ok(path.metadata()?)).is_ok()
}

/// The only entry of `folder` that has one of these names but for its digits: `train2012` beside `test2007`.
fn namesake(folder: &Path, names: &[String]) -> Option<OsString> {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let wanted: Vec<_> = names.iter().map(|name| letters(name)).collect();
    let entries = files::retrying(|| Ok(folder.read_dir()?)).ok()?.flatten().map(|entry| entry.file_name());
    let mut fitting =
        entries.filter(|name| name.to_str().is_some_and(|name| wanted.contains(&letters(name))));
    fitting.next().filter(|_| fitting.next().is_none())
}

/// The paths that exist, of those that `path` gives with a training split's name in its last `reach` places or not.
fn variants(path: &Path, reach: usize) -> Vec<PathBuf> {
    let (Some(parent), Some(name), 1..) = (path.parent(), path.file_name(), reach) else {
        return vec![path.to_owned()];
    };
    let others: Vec<_> = name.to_str().into_iter().flat_map(training_names).collect();
    let within = |parent: PathBuf| {
        let mut found: Vec<_> =
            others.iter().map(|other| parent.join(other)).filter(|twin| exists(twin)).collect();
        if found.is_empty() && !others.is_empty() {
            found.extend(namesake(&parent, &others).map(|other| parent.join(other)));
        }
        found.extend(Some(parent.join(name)).filter(|same| exists(same)));
        found
    };
    variants(parent, reach - 1).into_iter().flat_map(within).collect()
}

/// The training split's file or folder, if `path` is or lies in a held-out split beside one: `data/train/labels` for
/// `data/valid/labels`.
pub fn training_twin(path: &Path) -> Option<PathBuf> {
    let mut words = path.iter().rev().take(REACH).filter_map(|name| split_word(name.to_str()?));
    words.next().filter(|(_, is_held_out)| *is_held_out)?;
    variants(path, REACH).into_iter().find(|twin| twin != path)
}
