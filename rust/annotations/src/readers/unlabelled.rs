//! A folder of images with no labels, as a detection data set for inference.

use stoker_runtime::{Error, Result};
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use super::class_folders;
use crate::discover::splits;
use crate::formats::{self, builder::Builder};
use crate::problem::quoted;
use crate::scan::Scan;
use crate::scanned::Scanned;

pub const FORMAT: &str = "images";

pub fn read(scan: &Scan<'_>) -> Result<Option<Scanned>> {
    let is_named = scan.options.format.is_some();
    let files = scan.tree()?.files(IMAGE_EXTENSIONS);
    if files.is_empty() && is_named {
        return Err(Error::malformed("nothing to scan: it is no folder of images").in_file(&scan.path));
    }
    // Folders of classes are more likely meant for another loader.
    if files.is_empty() || !is_named && class_folders::count_if_alike(scan).is_some() {
        return Ok(None);
    }
    // Training on labels that could not be read, as if there were none, must not cost just a warning.
    let mut strangers =
        scan.tree()?.folders.iter().flat_map(|folder| folder.files(&["xml", "json", "jsonl", "csv"]));
    if let Some(stranger) = strangers.next().filter(|_| !is_named) {
        let name = quoted(stranger.name());
        return Err(formats::nothing_found(
            scan,
            &format!("; if {name} holds no labels, pass format=\"{FORMAT}\""),
        ));
    }
    scan.refuse("image_root", scan.root.is_some(), "a folder of images with no labels")?;
    let named = files.into_iter().map(|file| (splits::name_in(&file.folder.path, &scan.path), file));
    let (files, mut read) = (splits::choose(scan, named.collect())?, Builder::default());
    if !is_named {
        scan.note(format!(
            "found no annotations in any of {}, so the {} images have no boxes; pass format=\"{FORMAT}\" if that \
             is meant",
            formats::names(),
            files.len()
        ));
    }
    files.iter().for_each(|file| read.end_image(&file.path(), [None; 2]));
    read.table.classes = scan.classes.as_ref().map(|classes| classes.names.clone()).unwrap_or_default();
    read.table.wanted = scan.options.targets;
    read.finish(FORMAT, &scan.path).map(Some)
}
