//! One folder of a YOLO data set's images, and its labels.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_runtime::ErrorKind;
use stoker_source::folders::{Entry, Folder, Mentions};
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use super::description::is_name_list;
use crate::Problem;
use crate::discover::locate::{self, IMAGE_FOLDERS, LABEL_FOLDERS};
use crate::scan::Scan;

pub const TXT: &[&str] = &["txt"];

/// A folder of images, and the folders in which their labels are looked for.
pub struct ImageFolder {
    pub folder: Arc<Folder>,
    /// The images to read, unless all are.
    pub only: Option<Mentions>,
    pub label_folders: Vec<Arc<Folder>>,
    /// Whether a tree of labels mirrors the one that holds this folder.
    pub mirrored: bool,
    /// Whether a folder of its labels cannot be listed. An image without labels may then be no background.
    pub has_unlisted_labels: bool,
    /// Tells the sources of different splits apart.
    pub split: usize,
}

impl ImageFolder {
    pub fn new(scan: &Scan<'_>, folder: Arc<Folder>, only: Option<Mentions>) -> Self {
        Self::with_labels_at(scan, folder, only, Vec::new())
    }

    /// Looks for labels in `places` first.
    pub fn with_labels_at(
        scan: &Scan<'_>,
        folder: Arc<Folder>,
        only: Option<Mentions>,
        mut places: Vec<PathBuf>,
    ) -> Self {
        let below_root = scan.root.as_ref().and_then(|root| folder.path.strip_prefix(root).ok());
        if let Some(below) = below_root {
            let in_scan_folder = locate::join(scan.folder(), below);
            let tops = scan.listings.probe(scan.folder());
            let tops = tops.iter().flat_map(|top| top.subfolders_named(LABEL_FOLDERS));
            places.extend(tops.map(|top| locate::join(top, below)));
            places.extend(locate::mirrors(&scan.listings, &in_scan_folder, IMAGE_FOLDERS, LABEL_FOLDERS));
            places.push(in_scan_folder);
        }
        let mirrors = locate::mirrors(&scan.listings, &folder.path, IMAGE_FOLDERS, LABEL_FOLDERS);
        let mirrored = !mirrors.is_empty();
        places.extend(mirrors);
        // No listing shows this one if it is a broken link, or if the folder above cannot be listed.
        let usual = locate::around(&folder.path, IMAGE_FOLDERS).filter(|_| !mirrored);
        places.extend(
            usual.map(|(images, below)| locate::join(&images.with_file_name(LABEL_FOLDERS[0]), below)),
        );
        places.push(folder.path.clone());
        places.extend(folder.subfolders_named(LABEL_FOLDERS).cloned());
        let mut label_folders: Vec<Arc<Folder>> = Vec::new();
        let mut has_unlisted_labels = false;
        for place in places {
            match scan.listings.list(&place) {
                Ok(found) if found.files(TXT).next().is_none() => {}
                Ok(found) if label_folders.iter().any(|known| Arc::ptr_eq(known, &found)) => {}
                Ok(found) => label_folders.push(found),
                Err(error) if error.kind() == ErrorKind::NotFound && !is_behind_broken_link(&place) => {}
                Err(error) => {
                    let message = format!("{}; the images that it labels were left out", error.message());
                    scan.report([Problem::error(&place, None, message)]);
                    has_unlisted_labels = true;
                }
            }
        }
        Self { folder, only, label_folders, mirrored, has_unlisted_labels, split: 0 }
    }

    pub fn images(&self) -> Box<dyn Iterator<Item = Entry<'_>> + '_> {
        let is_known = |image: &Entry<'_>| !self.has_unlisted_labels || self.label_of(*image).is_some();
        match &self.only {
            Some(names) => Box::new(self.folder.mentioned(names).filter(is_known)),
            None => Box::new(self.folder.files(IMAGE_EXTENSIONS).filter(is_known)),
        }
    }

    pub fn label_of(&self, image: Entry<'_>) -> Option<Entry<'_>> {
        let by_stem = |stem| self.label_folders.iter().find_map(|folder| folder.with_stem(stem, TXT).next());
        // Some tools save the labels of `a.jpg` as `a.jpg.txt`, which may also be those of `a.jpg.jpg`.
        let is_free = || self.folder.with_stem(image.name(), IMAGE_EXTENSIONS).next().is_none();
        by_stem(image.stem()).or_else(|| by_stem(image.name()).filter(|_| is_free()))
    }

    /// AnyTable in another format, for an image that has none in this one.
    pub fn other_label_of(&self, scan: &Scan<'_>, image: Entry<'_>) -> Option<PathBuf> {
        let folders = self.label_folders.iter().chain([&self.folder]);
        let mut found =
            folders.flat_map(|folder| folder.with_stem(image.stem(), &["xml", "json"])).map(Entry::path);
        found.next().filter(|_| scan.options.format.is_none())
    }

    pub fn labels(&self) -> impl Iterator<Item = Entry<'_>> {
        self.label_folders
            .iter()
            .flat_map(|folder| folder.files(TXT))
            .filter(|file| !is_name_list(file.name()))
    }

    /// Or may have, in a folder that cannot be listed.
    pub fn has_labels(&self) -> bool {
        self.has_unlisted_labels || self.images().any(|image| self.label_of(image).is_some())
    }
}

fn is_behind_broken_link(path: &Path) -> bool {
    path.ancestors().take_while(|part| !part.exists()).any(Path::is_symlink)
}
