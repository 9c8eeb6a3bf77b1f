//! Finding images and labels where they lie, which is often not where a file says that they do.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_source::folders::{Entry, Folder, Listings};
use stoker_source::paths;
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use crate::discover::splits;
use crate::scan::Scan;

pub const IMAGE_FOLDERS: &[&str] = &["images", "JPEGImages", "image", "imgs", "img", "photos", "pictures"];
pub const LABEL_FOLDERS: &[&str] =
    &["labels", "annotations", "label", "annotation", "annots", "anns", "ann", "xmls", "xml"];

/// Splits `path` around its last part that has one of `names`: that part's path, and what lies below.
pub fn around<'a>(path: &'a Path, names: &[&str]) -> Option<(&'a Path, &'a Path)> {
    let named = path.ancestors().find(|part| paths::is_among(paths::last(part), names))?;
    Some((named, path.strip_prefix(named).ok()?))
}

/// `folder` with its last part among `from` changed to each of `to` that exists, such as `labels/train`
/// for `images/train`. What lies below that part need not exist.
pub fn mirrors(listings: &Listings<'_>, folder: &Path, from: &[&str], to: &[&str]) -> Vec<PathBuf> {
    let found = around(folder, from).and_then(|(named, below)| {
        let parent = listings.probe(named.parent()?)?;
        Some(parent.subfolders_named(to).map(|twin| join(twin, below)).collect())
    });
    found.unwrap_or_default()
}

/// Unlike `Path::join`, adds no separator for an empty `below`.
pub fn join(base: &Path, below: &Path) -> PathBuf {
    if below.as_os_str().is_empty() { base.to_owned() } else { base.join(below) }
}

/// Where a path written on another machine may lie: as written, and then with ever more of its leading
/// folders removed. Each item holds one such reading under every base. A folder that names a split is
/// never removed, or a missing `val/images` would be found at the training set's `images`.
pub fn readings<'a>(written: &str, bases: &'a [PathBuf]) -> impl Iterator<Item = Vec<PathBuf>> + use<'a> {
    const MAX_PARTS: usize = 64;
    let written = written.replace('\\', "/");
    let parts: Vec<_> = written.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let parts = &parts[parts.len().saturating_sub(MAX_PARTS)..];
    let last_start = parts.iter().rposition(|part| splits::is_plain_name(part)).unwrap_or(parts.len());
    let mut tails: Vec<PathBuf> = (0..=last_start).map(|start| parts[start..].iter().collect()).collect();
    if Path::new(&written).is_absolute() {
        tails.insert(0, written.into());
    }
    tails
        .into_iter()
        .map(move |tail| bases.iter().filter_map(|base| paths::absolute(&join(base, &tail)).ok()).collect())
}

/// The images of the first of `folders` that has any with this stem.
pub fn images_with_stem<'a>(folders: &'a [Arc<Folder>], stem: &[u8]) -> impl Iterator<Item = Entry<'a>> {
    let in_folder = move |folder: &'a Arc<Folder>| {
        let mut images = folder.with_stem(stem, IMAGE_EXTENSIONS).filter(|image| image.is_regular());
        images.next().map(|first| std::iter::once(first).chain(images))
    };
    folders.iter().find_map(in_folder).into_iter().flatten()
}

/// Finds the images that an annotation file or a list names.
pub struct ImageFinder<'a> {
    listings: &'a Listings<'a>,
    bases: Vec<PathBuf>,
    /// What each written folder stands for.
    folders: HashMap<String, Vec<Arc<Folder>>>,
    /// Whether to try the bare file name when no reading of its folder exists.
    flatten: bool,
    /// Whether a folder without images yields to a later reading. An export may have such folders for its labels.
    skips_hollow: bool,
    /// File names that several written folders share, and how many leading folders all of those have.
    contested: HashMap<Vec<u8>, usize>,
}

fn folder_parts(folder: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    folder.split(|byte| matches!(byte, b'/' | b'\\')).filter(|part| !matches!(*part, b"" | b"."))
}

fn split_path(written: &[u8]) -> (&[u8], &[u8]) {
    written.split_at(written.len() - paths::file_name(written).len())
}

impl<'a> ImageFinder<'a> {
    /// A finder for the images of a list, whose `bases` hold both `image_root` and the folders of the data set.
    pub fn for_list(scan: &'a Scan<'a>, bases: Vec<PathBuf>) -> Self {
        let have_moved = scan.root.is_some();
        Self { skips_hollow: have_moved, ..Self::new(&scan.listings, bases, have_moved) }
    }

    fn new(listings: &'a Listings<'a>, bases: Vec<PathBuf>, flatten: bool) -> Self {
        Self {
            listings,
            bases,
            folders: HashMap::new(),
            flatten,
            skips_hollow: false,
            contested: HashMap::new(),
        }
    }

    /// A finder for an annotation file's images. It looks first in folders named after `stem` or its
    /// split, as `val2017` is for `instances_val2017`: other splits may hold other images of the same
    /// names.
    pub fn near(scan: &'a Scan<'a>, file: &Path, stem: &str) -> Self {
        let home = file.parent().unwrap_or(file);
        let is_apart = paths::is_among(paths::last(home), LABEL_FOLDERS)
            || paths::is_among(paths::last(home), &["wider_face_split"]);
        let roots = match (&scan.root, home.parent()) {
            (Some(root), _) => vec![root.as_path()],
            (None, Some(parent)) if is_apart => vec![home, parent],
            (None, _) => vec![home],
        };
        let subfolders =
            |path: &Path| scan.listings.probe(path).map(|found| found.subfolders.clone()).unwrap_or_default();
        let with_image_folders = |root: &Path| {
            let holds_images = |path: &PathBuf| {
                paths::is_among(paths::last(path), IMAGE_FOLDERS)
                    || paths::is_among(paths::last(path), &["data"])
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
            bases = named(&|name| splits::kind(name).is_some_and(|kind| Some(kind) == splits::kind(stem)));
        }
        let at = if scan.root.is_some() { 0 } else { bases.len() };
        bases.splice(at..at, general);
        // Listing them now overlaps with parsing the file.
        bases.retain(|base| scan.listings.probe(base).is_some());
        Self::new(&scan.listings, bases, true)
    }

    /// Takes note of all the paths that will be asked for. Where two differ only in their folders, those
    /// folders must exist, or one image would get the other's boxes.
    pub fn expect<'b>(&mut self, written: impl Iterator<Item = &'b [u8]> + Clone) {
        let mut folders = written.clone().map(|path| split_path(path).0);
        let first = folders.next();
        if folders.all(|folder| Some(folder) == first) {
            return;
        }
        let distinct: HashSet<_> =
            written.clone().filter_map(|path| str::from_utf8(split_path(path).0).ok()).collect();
        let parent =
            |folder: &str| folder_parts(folder.as_bytes()).rev().skip(1).collect::<Vec<_>>().join(&b'/');
        let exists = |folder: &&str| {
            let as_written = readings(folder, &self.bases).next().unwrap_or_default();
            as_written.iter().any(|path| path.is_dir())
        };
        let (found, lost): (Vec<_>, Vec<_>) = distinct.into_iter().partition(exists);
        let intact: HashSet<_> = found
            .into_iter()
            .filter(|folder| folder_parts(folder.as_bytes()).next().is_some())
            .map(parent)
            .collect();
        // A folder whose sibling lies where it should has not moved: it is missing.
        for folder in lost.into_iter().filter(|folder| intact.contains(&parent(folder))) {
            self.folders.insert(folder.to_owned(), Vec::new());
        }
        let mut first_folders = HashMap::new();
        for (folder, name) in written.map(split_path) {
            let first: &[u8] = first_folders.entry(name).or_insert(folder);
            if !folder_parts(first).eq(folder_parts(folder)) {
                let shared =
                    folder_parts(first).zip(folder_parts(folder)).take_while(|(a, b)| a == b).count();
                let least = self.contested.entry(name.to_vec()).or_insert(shared);
                *least = shared.min(*least);
            }
        }
    }

    fn resolve(&self, written: &str) -> Vec<Arc<Folder>> {
        let last_resort = self.flatten.then(|| self.bases.clone());
        let all: Vec<_> = readings(written, &self.bases).chain(last_resort).collect();
        let mut existing = all
            .iter()
            .map(|reading| reading.iter().filter_map(|path| self.listings.probe(path)).collect::<Vec<_>>());
        let is_usable = |folder: &Arc<Folder>| !self.skips_hollow || folder.image_count > 0;
        let found = existing.clone().find(|folders| folders.iter().any(is_usable));
        found.or_else(|| existing.find(|folders| !folders.is_empty())).unwrap_or_default()
    }

    /// Finds the image by its name, or else by its stem.
    pub fn find(&mut self, written: &str) -> Option<(&Arc<Folder>, Entry<'_>)> {
        let name = paths::file_name(written.as_bytes());
        let folder = &written[..written.len() - name.len()];
        if !self.folders.contains_key(folder) {
            self.folders.insert(folder.to_owned(), self.resolve(folder));
        }
        let folders = &self.folders[folder];
        let is_distinct = |found: &&Arc<Folder>| {
            self.contested.get(name).is_none_or(|&shared| {
                let written_parts: Vec<_> = folder_parts(folder.as_bytes()).skip(shared).collect();
                folder_parts(paths::bytes(&found.path)).collect::<Vec<_>>().ends_with(&written_parts)
            })
        };
        let stem = if paths::has_extension(name, IMAGE_EXTENSIONS) { paths::stem(name) } else { name };
        folders.iter().filter(is_distinct).find_map(|folder| {
            let exact = folder.file(name).filter(|image| image.is_regular());
            let image = exact.or_else(|| images_with_stem(std::slice::from_ref(folder), stem).next())?;
            Some((folder, image))
        })
    }
}
