//! Telling training from validation images, and choosing between them.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use hashbrown::HashSet;
use stoker_runtime::{Error, Result};
use stoker_source::paths;

use crate::problem::quoted;
use crate::scan::Scan;
use crate::{Problem, text};

/// Asks for every split at once.
pub const ALL: &str = "all";

pub fn kind_of_word(word: &str) -> Option<&'static str> {
    const KINDS: [&[&str]; 4] = [
        &["train", "training"],
        &["val", "valid", "validation", "minival"],
        &["test", "testing"],
        &["trainval"],
    ];
    KINDS.iter().find(|words| paths::is_among(word.as_bytes(), words)).map(|words| words[0])
}

/// `val` for `valid`, `val2017` and `instances_val`.
pub fn kind(name: &str) -> Option<&'static str> {
    name.rsplit(|c: char| !c.is_ascii_alphabetic()).find_map(kind_of_word)
}

/// Whether `name` is a split's name and nothing else, but for a year.
pub fn is_plain_name(name: &str) -> bool {
    kind_of_word(name.trim_end_matches(|c: char| c.is_ascii_digit())).is_some()
}

/// The part of `path` below `root` that names a split.
pub fn name_in(path: &Path, root: &Path) -> Option<String> {
    let parts = || path.strip_prefix(root).into_iter().flatten().map(|part| part.to_string_lossy());
    let name = parts().find(|part| is_plain_name(part)).or_else(|| parts().find(|part| kind(part).is_some()));
    name.map(String::from)
}

/// Whether `name` is that of a split which a model is judged on.
pub fn is_held_out(name: &str) -> bool {
    matches!(kind(name), Some("val" | "test"))
}

/// Warns of each held-out list that shares entries with the training list beside it, since scores would flatter.
pub fn report_overlaps(scan: &Scan<'_>, lists: &[(impl AsRef<str>, PathBuf)]) {
    let of_kind = |fits: fn(&str) -> bool| {
        lists.iter().filter(move |(name, _)| fits(name.as_ref())).map(|(_, list)| list)
    };
    for training in of_kind(|name| kind(name) == Some("train")) {
        // Entries may start from the list's own folder.
        let beside =
            of_kind(is_held_out).filter(|list| list.parent() == training.parent() && *list != training);
        for list in beside {
            scan.report(overlap(training, list));
        }
    }
}

fn overlap(training: &Path, held_out: &Path) -> Option<Problem> {
    let (mut bytes, mut other_bytes) = (Vec::new(), Vec::new());
    let (seen, held_out_text) =
        (text::read(training, &mut bytes).ok()?, text::read(held_out, &mut other_bytes).ok()?);
    let entries = |content| text::lines(content).filter(|(_, entry)| !entry.starts_with('#'));
    let seen: HashSet<_> = entries(&seen.content).map(|(_, entry)| entry).collect();
    let mut shared = entries(&held_out_text.content).filter(|(_, entry)| seen.contains(entry));
    let (line, first) = shared.next()?;
    let (first, training, more) = (quoted(first), quoted(paths::last(training)), shared.count());
    let message = format!("{first} and {more} more of its entries are in the training list {training} too");
    Some(Problem::warning(held_out, Some(line), message))
}

pub fn wants_all(scan: &Scan<'_>) -> bool {
    scan.options.split.as_deref() == Some(ALL)
}

/// Keeps the sources of the split that was asked for. If none was and there are several, it keeps the
/// training split and says so.
pub fn choose<T>(scan: &Scan<'_>, sources: Vec<(Option<String>, T)>) -> Result<Vec<T>> {
    let (names, sources): (Vec<_>, Vec<_>) = sources.into_iter().unzip();
    let (kept, notes) = choose_splits(&scan.path, &names, scan.options.split.as_deref())?;
    notes.into_iter().for_each(|note| scan.note(note));
    scan.left_out_splits.fetch_or(kept.contains(&false), Ordering::Relaxed);
    Ok(sources.into_iter().zip(kept).filter_map(|(source, is_kept)| is_kept.then_some(source)).collect())
}

/// Whether each part of the data at `path` is to be read, by the names of their `splits`; and notes on that choice.
pub fn choose_splits(
    path: &Path,
    splits: &[Option<String>],
    wanted: Option<&str>,
) -> Result<(Vec<bool>, Vec<String>)> {
    let (mut names, mut notes) = (Vec::from_iter(splits.iter().filter_map(Option::as_deref)), Vec::new());
    names.sort_unstable();
    names.dedup();
    let listed = names.join(", ");
    let some_unnamed = splits.contains(&None);
    let matching = |wanted: &str| -> Vec<String> {
        let exact = names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
        let fits = |name: &str| match kind_of_word(wanted) {
            _ if exact => name.eq_ignore_ascii_case(wanted),
            // It is a part of the validation set, which cannot stand in for it.
            Some(_) if wanted.eq_ignore_ascii_case("minival") => name.contains("minival"),
            Some(wanted) => kind(name) == Some(wanted),
            None => name.ends_with(wanted),
        };
        names.iter().filter(|name| fits(name)).map(|&name| name.to_owned()).collect()
    };
    let one_kind =
        names.len() < 2 || names.iter().all(|name| kind(name).is_some_and(|k| Some(k) == kind(names[0])));
    let chosen = match wanted {
        _ if splits.is_empty() => None,
        Some(ALL) => None,
        // The path itself may lead into the split.
        Some(wanted) if names.is_empty() && leads_into(path, wanted) => None,
        Some(wanted) => {
            let chosen = matching(wanted);
            if chosen.is_empty() {
                let known =
                    if names.is_empty() { "it names none".into() } else { format!("there are: {listed}") };
                return Err(Error::argument(format!("there is no split {wanted:?}; {known}")).in_file(path));
            }
            Some(chosen)
        }
        None if one_kind => {
            if some_unnamed && !names.is_empty() {
                notes.push(format!("{listed} was read along with images of no split; pass split= to choose"));
            }
            None
        }
        None => {
            let Some(chosen) =
                ["train", "trainval"].map(matching).into_iter().find(|found| !found.is_empty())
            else {
                let message =
                    format!("there are several splits ({listed}); name one with split=, or {ALL:?}");
                return Err(Error::argument(message).in_file(path));
            };
            let taken = chosen.join(", ");
            notes.push(format!("of the splits {listed}, only {taken} was read; pass split= to choose"));
            Some(chosen)
        }
    };
    let keep = |name: &Option<String>| {
        chosen.as_ref().is_none_or(|chosen| name.as_ref().is_some_and(|name| chosen.contains(name)))
    };
    Ok((splits.iter().map(keep).collect(), notes))
}

fn leads_into(path: &Path, wanted: &str) -> bool {
    let mut last_parts = path.iter().rev().take(2).map(|part| part.to_string_lossy());
    last_parts.any(|part| part == wanted || kind(&part).is_some_and(|found| Some(found) == kind(wanted)))
}
