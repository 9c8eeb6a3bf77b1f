//! Which JSON file of a folder to read, and where its images are.

use std::path::{Path, PathBuf};

use stoker_runtime::{Error, Result};

use crate::disk::Entry;
use crate::locate::{IMAGE_FOLDERS, ImageFinder, LABEL_FOLDERS};
use crate::scan::Scan;
use crate::{paths, splits, text};

/// A folder with more JSON files than this has one per image, which is not COCO.
const MAX_FILES_IN_FOLDER: usize = 64;

fn looks_like_coco(file: Entry<'_>) -> bool {
    let head: String = text::head(&file.path()).split_whitespace().collect();
    let has_list =
        ["images", "annotations", "categories"].iter().any(|key| head.contains(&format!("\"{key}\":[")));
    // The lists may come after a long preamble, or the file may be broken, which is to be reported.
    let name = String::from_utf8_lossy(file.stem()).to_lowercase();
    let named_so = ["instances", "annotation", "coco"].iter().any(|word| name.contains(word));
    has_list
        || head.starts_with("{\"info\":")
        || ((named_so || splits::is_plain_name(&name)) && !head.starts_with('['))
}

pub fn files(scan: &Scan<'_>) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for folder in &scan.tree()?.folders {
        scan.cancel.check()?;
        if folder.files(&["json"]).nth(MAX_FILES_IN_FOLDER).is_none() {
            found.extend(folder.files(&["json"]).filter(|&file| looks_like_coco(file)).map(Entry::path));
        }
    }
    // The COCO download keeps captions and keypoints for the same images beside its boxes.
    let is_instances = |path: &PathBuf| paths::last(path).starts_with(b"instances");
    if found.iter().any(is_instances) {
        found.retain(is_instances);
    }
    Ok(found)
}

pub fn chosen_files(scan: &Scan<'_>) -> Result<Vec<PathBuf>> {
    let mut files = if scan.is_folder { files(scan)? } else { vec![scan.path.clone()] };
    if files.is_empty() {
        files.extend(scan.disk.list(&scan.path)?.files(&["json"]).map(Entry::path));
    }
    let named = |file: PathBuf| (splits::name_in(&file.with_extension(""), &scan.path), file);
    let chosen = splits::choose(scan, files.into_iter().map(named).collect())?;
    if chosen.len() > 1 && !splits::wants_all(scan) {
        let names = chosen.iter().map(|file| file.strip_prefix(&scan.path).unwrap_or(file).to_string_lossy());
        let names = names.take(10).collect::<Vec<_>>().join(", ");
        let message =
            format!("there are several COCO files ({names}); pass the path of one, or split=\"all\"");
        return Err(Error::argument(message).in_file(&scan.path));
    }
    Ok(chosen)
}

/// Looks first in folders that are named after the file or its split, as `val2017` is for
/// `instances_val2017.json`: other splits may hold other images of the same names.
pub fn finder<'a>(scan: &'a Scan<'a>, file: &Path) -> ImageFinder<'a> {
    let stem = String::from_utf8_lossy(paths::stem(paths::last(file)));
    let home = file.parent().unwrap_or(file);
    let roots = match (&scan.image_root, home.parent()) {
        (Some(root), _) => vec![root.as_path()],
        (None, Some(parent)) if paths::is_among(paths::last(home), LABEL_FOLDERS) => vec![home, parent],
        (None, _) => vec![home],
    };
    let subfolders =
        |path: &Path| scan.disk.probe(path).map(|found| found.subfolders.clone()).unwrap_or_default();
    let with_image_folders = |root: &Path| {
        let holds_images = |path: &PathBuf| {
            paths::is_among(paths::last(path), IMAGE_FOLDERS) || paths::is_among(paths::last(path), &["data"])
        };
        std::iter::once(root.to_owned()).chain(subfolders(root).into_iter().filter(holds_images))
    };
    let general: Vec<_> = roots.into_iter().flat_map(with_image_folders).collect();
    let named = |fits: &dyn Fn(&str) -> bool| -> Vec<PathBuf> {
        let all = general.iter().flat_map(|path| subfolders(path));
        let fitting = all.filter(|path| fits(&String::from_utf8_lossy(paths::last(path))));
        fitting.flat_map(|path| with_image_folders(&path)).collect()
    };
    let mut bases =
        named(&|name| stem.strip_suffix(name).is_some_and(|rest| !rest.ends_with(char::is_alphabetic)));
    if bases.is_empty() {
        bases = named(&|name| splits::kind(name).is_some_and(|kind| Some(kind) == splits::kind(&stem)));
    }
    let at = if scan.image_root.is_some() { 0 } else { bases.len() };
    bases.splice(at..at, general);
    // Listing them now overlaps with parsing the file.
    bases.retain(|base| scan.disk.probe(base).is_some());
    ImageFinder::new(&scan.disk, bases, true)
}
