//! Which JSON file of a folder to read, and where its images are.

use std::path::{Path, PathBuf};

use stoker_runtime::{Error, Result};
use stoker_source::folders::Entry;
use stoker_source::paths;

use crate::discover::locate::ImageFinder;
use crate::discover::splits;
use crate::formats::evidence;
use crate::formats::{crowdhuman, labelme, pai};
use crate::scan::Scan;
use crate::{TargetSet, text};

/// A folder with more JSON files than this has one per image, which is not COCO.
const MAX_FILES_IN_FOLDER: usize = 64;
/// The files of the COCO download, and of exports in its manner, that are not about boxes.
const COMPANIONS: &[&str] = &["captions", POSES, "image_info", "stuff", "panoptic", "labels"];
const POSES: &str = "person_keypoints";

fn looks_like_coco(file: Entry<'_>) -> bool {
    let head: String = text::head(&file.path()).split_whitespace().collect();
    if labelme::resembles(&head) || crowdhuman::resembles(&head) || pai::resembles(&head) {
        return false;
    }
    // The lists may come after a long preamble, or the file may be broken, which is to be reported.
    let name = String::from_utf8_lossy(file.stem()).to_lowercase();
    let named_so = ["instances", "annotation", "coco"].iter().any(|word| name.contains(word));
    evidence::resembles_coco(&head)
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
    let has_prefix = |path: &PathBuf, prefix: &str| paths::last(path).starts_with(prefix.as_bytes());
    let is_pose = scan.options.targets.has_any(TargetSet::KEYPOINTS)
        && found.iter().any(|path| has_prefix(path, POSES));
    if is_pose {
        found.retain(|path| !has_prefix(path, "instances"));
    }
    let is_instances = |path: &PathBuf| has_prefix(path, if is_pose { POSES } else { "instances" });
    let kind_of = |path: &PathBuf| splits::kind(&split_of(scan, path)?);
    let covered: Vec<_> = found.iter().filter(|path| is_instances(path)).map(kind_of).collect();
    let is_further_split = |path: &PathBuf| {
        let is_companion = COMPANIONS.iter().any(|start| paths::last(path).starts_with(start.as_bytes()));
        !is_companion
            && kind_of(path).is_some()
            && !covered.contains(&kind_of(path))
            && !covered.contains(&None)
    };
    if !covered.is_empty() {
        found.retain(|path| is_instances(path) || is_further_split(path));
    }
    Ok(found)
}

pub fn split_of(scan: &Scan<'_>, file: &Path) -> Option<String> {
    splits::name_in(&file.with_extension(""), &scan.path)
}

pub fn chosen_files(scan: &Scan<'_>) -> Result<Vec<PathBuf>> {
    let mut files = if scan.is_folder { files(scan)? } else { vec![scan.path.clone()] };
    if files.is_empty() {
        files.extend(scan.listings.list(&scan.path)?.files(&["json"]).map(Entry::path));
    }
    let named = |file: PathBuf| (split_of(scan, &file), file);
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

pub fn finder<'a>(scan: &'a Scan<'a>, file: &Path) -> ImageFinder<'a> {
    ImageFinder::near(scan, file, &String::from_utf8_lossy(paths::stem(paths::last(file))))
}
