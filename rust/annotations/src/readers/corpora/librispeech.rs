//! LibriSpeech's folders: `SUBSET/SPEAKER/CHAPTER/`, with the clips of a chapter and one `*.trans.txt` in each.

use std::path::{Path, PathBuf};

use stoker_runtime::{Result, overlap};
use stoker_source::folders::{Entry, Folder, Listings};
use stoker_source::paths;
use stoker_source::suffixes::AUDIO_EXTENSIONS;

use super::Part;
use super::clips::{Clips, Listed, check_kept};
use super::keyed::Keyed;
use crate::Problem;
use crate::discover::splits;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::scanned::Scanned;
use crate::speech::Clip;

pub const FORMAT: &str = "librispeech";
/// What an id is made of, in this order.
const ID_PARTS: [&str; 2] = ["speaker", "chapter"];
/// So many folders of speakers, and of chapters in each, are looked into before a folder is taken for something else.
const PROBES: usize = 2;
/// So many chapters' transcripts are held at once.
const CHAPTERS_PER_ROUND: usize = 256;

fn is_list(name: &[u8]) -> bool {
    name.ends_with(b".trans.txt") || name.ends_with(b".trans.txt.gz")
}

/// A gzipped copy beside its original does not count.
fn lists_in(folder: &Folder) -> impl Iterator<Item = Entry<'_>> {
    let is_copy =
        |name: &[u8]| name.strip_suffix(b".gz").is_some_and(|original| folder.file(original).is_some());
    folder.files(&["txt", "gz"]).filter(move |file| is_list(file.name()) && !is_copy(file.name()))
}

/// Whether `path` is a chapter, or lies at most `depth` folders with numbers for names above one.
fn leads_to_chapter(listings: &Listings<'_>, path: &Path, depth: usize) -> bool {
    listings.probe(path).is_some_and(|folder| {
        let numbered =
            folder.subfolders.iter().filter(|path| paths::last(path).iter().all(u8::is_ascii_digit));
        lists_in(&folder).next().is_some()
            || depth > 0 && numbered.take(PROBES).any(|path| leads_to_chapter(listings, path, depth - 1))
    })
}

pub fn find(listings: &Listings<'_>, path: &Path) -> Vec<Part> {
    let part = |path: &Path| (Some(String::from_utf8_lossy(paths::last(path)).into_owned()), path.to_owned());
    let Some(folder) = listings.probe(path) else {
        return Vec::from_iter(is_list(paths::last(path)).then(|| (None, path.to_owned())));
    };
    if leads_to_chapter(listings, path, 2) {
        return vec![part(path)];
    }
    if let Some(unpacked) = folder.subfolders_named(&["LibriSpeech"]).next() {
        // One level only, since the folder may be a link to itself.
        return subsets(listings, unpacked).iter().map(|subset| part(subset)).collect();
    }
    subsets(listings, path).iter().map(|subset| part(subset)).collect()
}

fn subsets(listings: &Listings<'_>, path: &Path) -> Vec<PathBuf> {
    let is_subset = |path: &&PathBuf| {
        ["train-", "dev-", "test-"].iter().any(|start| paths::last(path).starts_with(start.as_bytes()))
            && leads_to_chapter(listings, path, 2)
    };
    listings
        .probe(path)
        .map(|folder| folder.subfolders.iter().filter(is_subset).cloned().collect())
        .unwrap_or_default()
}

pub fn read(scan: &Scan<'_>, parts: Vec<Part>) -> Result<Scanned> {
    scan.refuse(
        "root",
        scan.root.is_some(),
        "LibriSpeech's folders, whose clips lie beside their transcripts",
    )?;
    check_kept(scan, &["id", ID_PARTS[0], ID_PARTS[1]])?;
    let mut clips = Clips::new(scan, &scan.options.keep);
    for part in splits::choose(scan, parts)? {
        if !scan.is_folder {
            add_list(scan, &*scan.listings.list(scan.folder())?, &Keyed::read(scan, &part)?, &mut clips);
            continue;
        }
        let tree = scan.listings.walk(&part)?;
        // Without a folder's clips, those after them would have other numbers than on another machine.
        tree.failures.first().cloned().map_or(Ok(()), Err)?;
        for round in tree.folders.chunks(CHAPTERS_PER_ROUND) {
            let read =
                |index: usize| lists_in(&round[index]).map(|list| Keyed::read(scan, &list.path())).collect();
            for (folder, lists) in round.iter().zip(overlap::map::<Vec<_>>(round.len(), read)?) {
                lists.iter().for_each(|list| add_list(scan, folder, list, &mut clips));
                clips.problems.extend(unlisted(folder, &lists));
            }
        }
    }
    clips.finish(scan, FORMAT, scan.folder())
}

fn add_list(scan: &Scan<'_>, folder: &Folder, list: &Keyed, clips: &mut Clips) {
    let below_root = folder.path.strip_prefix(scan.folder()).unwrap_or(&folder.path);
    let listed = |row: usize| -> Checked<Listed<'_>> {
        let id = list.id(row);
        let of_kind = |extensions| folder.with_stem(id.as_bytes(), extensions).next();
        // People convert the clips, and some keep the originals.
        let file = of_kind(&["flac"]).or_else(|| of_kind(AUDIO_EXTENSIONS));
        let file = file.ok_or_else(|| format!("there is no clip called {} beside it", quoted(id)))?;
        let name = below_root.join(paths::from_bytes(file.name())).into_os_string().into_string();
        let kept = |name: &String| match ID_PARTS.iter().position(|part| part == name) {
            Some(place) => id.split('-').nth(place).unwrap_or_default().into(),
            None => id.into(),
        };
        Ok(Listed {
            clip: Clip::default(),
            label: None,
            file: name.map_err(|name| format!("the name {name:?} is not UTF-8"))?.into(),
            transcript: match list.value(row)? {
                "" => Err(format!("{} has no words", quoted(id))),
                words => Ok(words.into()),
            },
            kept: scan.options.keep.iter().map(kept).collect(),
        })
    };
    clips.start_list(&list.path);
    (0..list.len()).for_each(|row| clips.push(list.line(row), listed(row)));
}

/// The clips that no line of `lists` names.
fn unlisted(folder: &Folder, lists: &[Keyed]) -> impl Iterator<Item = Problem> {
    let is_listed = |id: &str| lists.iter().any(|list| list.row_of(id).is_some());
    let left_out =
        folder.files(AUDIO_EXTENSIONS).filter(move |file| !str::from_utf8(file.stem()).is_ok_and(is_listed));
    left_out.map(|file| Problem::error(&file.path(), None, "no *.trans.txt beside it has a line for it"))
}
