//! Where a VOC data set keeps its XML files, its images and its lists of splits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_runtime::Result;

use super::XML;
use crate::disk::{Entry, Folder, IMAGE_EXTENSIONS, Tree};
use crate::formats::SAMPLED_FILES;
use crate::locate::{self, IMAGE_FOLDERS, LABEL_FOLDERS};
use crate::problem::quoted;
use crate::scan::Scan;
use crate::{Problem, paths, splits, text};

/// A folder of XML files, and the folders in which their images are looked for.
pub struct Source {
    folder: Arc<Folder>,
    /// The files to read, unless all are.
    only: Option<BTreeSet<Vec<u8>>>,
    pub image_folders: Vec<Arc<Folder>>,
}

impl Source {
    fn new(scan: &Scan<'_>, folder: &Arc<Folder>, only: Option<BTreeSet<Vec<u8>>>) -> Self {
        Self { folder: folder.clone(), only, image_folders: image_folders(scan, &folder.path) }
    }

    pub fn labels(&self) -> Box<dyn Iterator<Item = Entry<'_>> + '_> {
        match &self.only {
            Some(names) => Box::new(names.iter().filter_map(|name| self.folder.file(name))),
            None => Box::new(self.folder.files(XML)),
        }
    }
}

/// The root of the tree, if the path is one of its lists.
fn root_of_image_set<'a>(scan: &'a Scan<'_>) -> Option<&'a Path> {
    locate::around(&scan.path, &["ImageSets"]).filter(|_| scan.is_file_of(&["txt"]))?.0.parent()
}

pub fn is_image_set(scan: &Scan<'_>) -> bool {
    root_of_image_set(scan).is_some()
}

pub fn resembles_voc(file: Entry<'_>) -> bool {
    // The plural is CVAT's.
    text::head(&file.path()).to_ascii_lowercase().replace("<annotations", "").contains("<annotation")
}

/// The folders whose XML files are VOC's, or are meant to be, by their place or by the caller's word.
pub fn label_folders(scan: &Scan<'_>, tree: &Tree) -> Result<Vec<Arc<Folder>>> {
    let mut found = Vec::new();
    for folder in &tree.folders {
        scan.cancel.check()?;
        let is_voc = |file: Entry<'_>| {
            scan.options.format.is_some()
                || paths::is_among(paths::last(&folder.path), LABEL_FOLDERS)
                || folder.with_stem(file.stem(), IMAGE_EXTENSIONS).next().is_some()
                || resembles_voc(file)
        };
        if folder.files(XML).take(SAMPLED_FILES).any(is_voc) {
            found.push(folder.clone());
        }
    }
    Ok(found)
}

fn image_folders(scan: &Scan<'_>, labels: &Path) -> Vec<Arc<Folder>> {
    let with_images = |places: Vec<PathBuf>| -> Vec<_> {
        places
            .iter()
            .filter_map(|path| scan.disk.probe(path))
            .filter(|folder| folder.image_count > 0)
            .collect()
    };
    let (named, below) = locate::around(labels, LABEL_FOLDERS).unwrap_or((labels, Path::new("")));
    if let Some(root) = &scan.image_root {
        let below_path = labels.strip_prefix(&scan.path).unwrap_or(below);
        return with_images(vec![locate::join(root, below), locate::join(root, below_path), root.clone()]);
    }
    let children = |path: &Path| -> Vec<PathBuf> {
        scan.disk
            .probe(path)
            .iter()
            .flat_map(|folder| folder.subfolders_named(IMAGE_FOLDERS))
            .cloned()
            .collect()
    };
    let is_outside = |path: &&Path| !paths::is_among(paths::last(path), LABEL_FOLDERS);
    let parent = named.ancestors().skip(1).find(is_outside).unwrap_or(named);
    let mut usual = locate::mirrors(&scan.disk, labels, LABEL_FOLDERS, IMAGE_FOLDERS);
    usual.push(labels.to_owned());
    usual.extend(children(labels));
    let found = with_images(usual);
    if !found.is_empty() {
        return found;
    }
    let found = with_images([children(parent), vec![parent.to_owned()]].concat());
    if !found.is_empty() || !parent.starts_with(&scan.path) {
        return found;
    }
    // Masks share their images' stems, so a folder of another name is taken only if it is the sole one.
    let siblings = scan.disk.probe(parent).map(|parent| parent.subfolders.clone()).unwrap_or_default();
    let is_masks = |path: &Path| {
        let name = paths::last(path).to_ascii_lowercase();
        name.starts_with(b"seg") || name.starts_with(b"mask")
    };
    let others = siblings.iter().filter(|path| !is_masks(path)).map(|path| locate::join(path, below));
    Some(with_images(others.collect())).filter(|found| found.len() == 1).unwrap_or_default()
}

/// The lists in `ImageSets/Main`, without those for one class, such as `cat_val.txt` beside `val.txt`.
fn image_sets(scan: &Scan<'_>, root: &Path) -> Option<Vec<(String, PathBuf)>> {
    let sets = scan.disk.probe(scan.disk.probe(root)?.subfolders_named(&["ImageSets"]).next()?)?;
    let main = sets.subfolders_named(&["Main"]).next().and_then(|main| scan.disk.probe(main));
    let main = main.unwrap_or(sets);
    let is_for_class = |stem: &[u8]| {
        let split = memchr::memrchr(b'_', stem).map(|at| &stem[at + 1..]);
        split.is_some_and(|split| main.with_stem(split, &["txt"]).next().is_some())
    };
    let is_empty = |path: &Path| path.metadata().is_ok_and(|metadata| metadata.len() == 0);
    let lists = main.files(&["txt"]).filter(|list| !is_for_class(list.stem()) && !is_empty(&list.path()));
    Some(lists.map(|list| (String::from_utf8_lossy(list.stem()).into_owned(), list.path())).collect())
}

/// The files that each folder gives to a list.
type Selection = BTreeMap<PathBuf, BTreeSet<Vec<u8>>>;

/// Adds the files that `list` names to `selection`, and gives the problems of its lines.
fn select(scan: &Scan<'_>, list: &Path, labels: &Path, selection: &mut Selection) -> Result<Vec<Problem>> {
    let mut bytes = Vec::new();
    let text = text::read(list, &mut bytes)?;
    let mut problems = Vec::from_iter(text.doubt(list));
    let mut find = |id: &str| {
        let name = paths::file_name(id.as_bytes());
        let below = id[..id.len() - name.len()].replace('\\', "/");
        let folder = scan.disk.probe(&locate::join(labels, Path::new(below.trim_matches('/'))));
        let folder = folder.or_else(|| scan.disk.probe(labels))?;
        let has_extension = paths::has_extension(name, IMAGE_EXTENSIONS) || paths::has_extension(name, XML);
        let stems = [Some(name), has_extension.then(|| paths::stem(name))];
        let file = stems.into_iter().flatten().find_map(|stem| folder.with_stem(stem, XML).next())?;
        Some(selection.entry(folder.path.clone()).or_default().insert(file.name().to_vec()))
    };
    for (line, id) in text::lines(&text.content).filter(|(_, id)| !id.starts_with('#')) {
        scan.cancel.check()?;
        // An id may hold spaces, or be followed by a flag.
        if find(id).or_else(|| find(id.split_whitespace().next()?)).is_none() {
            problems.push(Problem::error(list, Some(line), format!("{} has no XML file", quoted(id))));
        }
    }
    Ok(problems)
}

/// How many files `list` names. Nothing rests on this, so the list's faults are none of the scan's.
fn count_listed(scan: &Scan<'_>, list: &Path, labels: &Path) -> Option<usize> {
    let mut bytes = Vec::new();
    let text = text::read(list, &mut bytes).ok()?;
    let mut ids: Vec<_> = text::lines(&text.content).map(|(_, id)| id.as_bytes()).collect();
    ids.sort_unstable();
    // Usually it names just the folder's files, which takes no look-ups to see.
    if scan.disk.probe(labels)?.files(XML).map(Entry::stem).eq(ids.iter().copied()) {
        return Some(ids.len());
    }
    let mut selection = Selection::new();
    select(scan, list, labels, &mut selection).ok()?;
    Some(selection.values().map(BTreeSet::len).sum())
}

enum Part {
    Whole(Arc<Folder>),
    Listed { list: PathBuf, labels: PathBuf },
}

fn parts_of_tree(scan: &Scan<'_>) -> Result<Vec<(Option<String>, Part)>> {
    let mut groups = BTreeMap::<PathBuf, Vec<Arc<Folder>>>::new();
    for folder in label_folders(scan, scan.tree()?)? {
        let top = locate::around(&folder.path, LABEL_FOLDERS).map(|(top, _)| top);
        let top = top.filter(|top| top.starts_with(&scan.path)).unwrap_or(&folder.path);
        groups.entry(top.to_owned()).or_default().push(folder);
    }
    let (mut parts, several_trees) = (Vec::new(), groups.len() > 1);
    for (labels, folders) in groups {
        let lists = labels.parent().and_then(|root| image_sets(scan, root)).unwrap_or_default();
        let must_choose = lists.len() > 1 || several_trees || scan.options.split.is_some();
        if must_choose && !lists.is_empty() && !splits::wants_all(scan) {
            let listed = |(name, list)| (Some(name), Part::Listed { list, labels: labels.clone() });
            parts.extend(lists.into_iter().map(listed));
            continue;
        }
        if let ([(name, list)], None) = (lists.as_slice(), &scan.options.split) {
            let all: usize = folders.iter().map(|folder| folder.files(XML).count()).sum();
            if let Some(listed) = count_listed(scan, list, &labels).filter(|&listed| listed < all) {
                scan.note(format!(
                    "all {all} files were read, though the split {name} lists {listed}; pass split= to choose"
                ));
            }
        }
        let whole = |folder: Arc<Folder>| (splits::name_in(&folder.path, &scan.path), Part::Whole(folder));
        parts.extend(folders.into_iter().map(whole));
    }
    Ok(parts)
}

pub fn sources(scan: &Scan<'_>) -> Result<Vec<Source>> {
    let mut selection = Selection::new();
    let parts = if let Some(root) = root_of_image_set(scan) {
        let labels = scan.disk.list(root)?.subfolders_named(&["Annotations"]).next().cloned();
        let labels = labels.unwrap_or_else(|| root.join("Annotations"));
        vec![(None, Part::Listed { list: scan.path.clone(), labels })]
    } else if scan.is_folder {
        parts_of_tree(scan)?
    } else {
        splits::choose(scan, vec![(None, ())])?;
        selection.insert(scan.folder().to_owned(), [paths::last(&scan.path).to_vec()].into());
        Vec::new()
    };
    let mut sources = Vec::new();
    for part in splits::choose(scan, parts)? {
        match part {
            Part::Whole(folder) => sources.push(Source::new(scan, &folder, None)),
            Part::Listed { list, labels } => scan.report(select(scan, &list, &labels, &mut selection)?),
        }
    }
    for (folder, names) in selection {
        sources.push(Source::new(scan, &scan.disk.list(&folder)?, Some(names)));
    }
    Ok(sources)
}
