//! Which images a YOLO data set has, and where their labels lie.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_runtime::{Error, ErrorKind, Result};

use super::description::{Description, is_name_list};
use super::{TXT, rows};
use crate::disk::{Entry, Folder, IMAGE_EXTENSIONS};
use crate::formats::{SAMPLED_FILES, kitti, widerface};
use crate::locate::{self, IMAGE_FOLDERS, ImageFinder, LABEL_FOLDERS};
use crate::problem::{no_image_called, quoted};
use crate::scan::Scan;
use crate::{Problem, paths, splits, text};

/// A folder of images, and the folders in which their labels are looked for.
pub struct Source {
    folder: Arc<Folder>,
    /// The images to read, unless all are.
    only: Option<BTreeSet<Vec<u8>>>,
    pub label_folders: Vec<Arc<Folder>>,
    /// Whether a tree of labels mirrors the one that holds this folder.
    mirrored: bool,
}

impl Source {
    fn new(scan: &Scan<'_>, folder: Arc<Folder>, only: Option<BTreeSet<Vec<u8>>>) -> Self {
        let below_root = scan.image_root.as_ref().and_then(|root| folder.path.strip_prefix(root).ok());
        let mut places = Vec::new();
        if let Some(below) = below_root {
            let own = locate::join(scan.folder(), below);
            let tops = scan.disk.probe(scan.folder());
            let tops = tops.iter().flat_map(|top| top.subfolders_named(LABEL_FOLDERS));
            places.extend(tops.map(|top| locate::join(top, below)));
            places.extend(locate::mirrors(&scan.disk, &own, IMAGE_FOLDERS, LABEL_FOLDERS));
            places.push(own);
        }
        let mirrors = locate::mirrors(&scan.disk, &folder.path, IMAGE_FOLDERS, LABEL_FOLDERS);
        let mirrored = !mirrors.is_empty();
        places.extend(mirrors);
        places.push(folder.path.clone());
        places.extend(folder.subfolders_named(LABEL_FOLDERS).cloned());
        let mut label_folders: Vec<Arc<Folder>> = Vec::new();
        for place in places {
            match scan.disk.list(&place) {
                Ok(found) if found.files(TXT).next().is_none() => {}
                Ok(found) if label_folders.iter().any(|known| Arc::ptr_eq(known, &found)) => {}
                Ok(found) => label_folders.push(found),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => scan.report([error.into()]),
            }
        }
        Self { folder, only, label_folders, mirrored }
    }

    pub fn images(&self) -> Box<dyn Iterator<Item = Entry<'_>> + '_> {
        match &self.only {
            Some(names) => Box::new(names.iter().filter_map(|name| self.folder.file(name))),
            None => Box::new(self.folder.files(IMAGE_EXTENSIONS)),
        }
    }

    pub fn label_of(&self, image: Entry<'_>) -> Option<Entry<'_>> {
        let by_stem = |stem| self.label_folders.iter().find_map(|folder| folder.with_stem(stem, TXT).next());
        // Some tools save the labels of `a.jpg` as `a.jpg.txt`, which may also be those of `a.jpg.jpg`.
        let is_free = || self.folder.with_stem(image.name(), IMAGE_EXTENSIONS).next().is_none();
        by_stem(image.stem()).or_else(|| by_stem(image.name()).filter(|_| is_free()))
    }

    /// Labels in another format, for an image that has none in this one.
    pub fn other_label_of(&self, scan: &Scan<'_>, image: Entry<'_>) -> Option<PathBuf> {
        let folders = self.label_folders.iter().chain([&self.folder]);
        let mut found =
            folders.flat_map(|folder| folder.with_stem(image.stem(), &["xml", "json"])).map(Entry::path);
        found.next().filter(|_| scan.options.format.is_none())
    }

    fn labels(&self) -> impl Iterator<Item = Entry<'_>> {
        self.label_folders
            .iter()
            .flat_map(|folder| folder.files(TXT))
            .filter(|file| !is_name_list(file.name()))
    }

    fn has_labels(&self) -> bool {
        self.images().any(|image| self.label_of(image).is_some())
    }
}

fn resembles_label(file: Entry<'_>) -> Option<bool> {
    let head = text::head(&file.path());
    rows::resembles(&head).map(|fits| fits && !kitti::resembles(&head) && !widerface::resembles(&head))
}

fn is_image_list(path: &Path) -> bool {
    let head = text::head(path);
    rows::rows(&head).take(4).any(|(_, line)| paths::has_extension(line.as_bytes(), IMAGE_EXTENSIONS))
}

/// Where the images of a data set without a description are: the path may lead to its labels instead.
fn image_tree(scan: &Scan<'_>) -> Result<PathBuf> {
    if let Some(root) = &scan.image_root {
        return Ok(root.clone());
    }
    let home = scan.folder();
    let has_images = scan.disk.list(home)?.image_count > 0
        || scan.tree()?.folders.iter().any(|folder| folder.image_count > 0);
    if has_images {
        return Ok(home.to_owned());
    }
    let mirror = locate::mirrors(&scan.disk, home, LABEL_FOLDERS, IMAGE_FOLDERS)
        .into_iter()
        .find(|path| path.is_dir());
    Ok(mirror.unwrap_or_else(|| home.to_owned()))
}

/// The number of label files in a data set without a description.
pub fn label_count(scan: &Scan<'_>) -> Result<usize> {
    if !scan.is_folder {
        let fits = || is_image_list(&scan.path) || rows::resembles(&text::head(&scan.path)) != Some(false);
        return Ok(usize::from(scan.is_file_of(TXT) && fits()));
    }
    let mut folders = BTreeMap::new();
    for folder in &scan.tree()?.folders {
        scan.cancel.check()?;
        let around = if folder.image_count > 0 {
            Source::new(scan, folder.clone(), None).label_folders
        } else {
            vec![]
        };
        let is_named =
            |path: &Path| locate::around(path, LABEL_FOLDERS).is_some() || scan.image_root.is_some();
        let own = (is_named(&folder.path) || folder.path == scan.path).then(|| folder.clone());
        folders.extend(around.into_iter().chain(own).map(|folder| (folder.path.clone(), folder)));
    }
    let mut count = 0;
    for folder in folders.values() {
        scan.cancel.check()?;
        let labels = || folder.files(TXT).filter(|file| !is_name_list(file.name()));
        let verdicts: Vec<_> = labels().take(SAMPLED_FILES).filter_map(resembles_label).collect();
        if verdicts.is_empty() || verdicts.contains(&true) {
            count += labels().count();
        }
    }
    Ok(count)
}

/// The sources beneath `root`. A folder of labels whose images are all gone is reported.
fn sources_in(scan: &Scan<'_>, root: &Path) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    let list_labels = || {
        locate::mirrors(&scan.disk, root, IMAGE_FOLDERS, LABEL_FOLDERS)
            .first()
            .map(|path| scan.disk.probe(path))
    };
    for folder in rayon::join(|| scan.walk(root), list_labels).0?.folders {
        scan.cancel.check()?;
        let mirrors = locate::mirrors(&scan.disk, &folder.path, IMAGE_FOLDERS, &LABEL_FOLDERS[..1]);
        for labels in mirrors.iter().filter_map(|path| scan.disk.probe(path)) {
            let is_alone = |path: &&PathBuf| !folder.path.join(paths::from_bytes(paths::last(path))).is_dir();
            let message = "this folder of labels has no folder of images";
            scan.report(
                labels.subfolders.iter().filter(is_alone).map(|path| Problem::error(path, None, message)),
            );
        }
        if folder.image_count > 0 || !mirrors.is_empty() {
            sources.push(Source::new(scan, folder, None));
        }
    }
    sources.retain(|source| source.folder.image_count > 0 || source.labels().next().is_some());
    Ok(sources)
}

fn sources_listed(scan: &Scan<'_>, list: &Path, bases: &[PathBuf]) -> Result<Vec<Source>> {
    let mut bytes = Vec::new();
    let text = text::read(list, &mut bytes)?;
    scan.report(text.doubt(list));
    let home = list.parent().map(Path::to_owned);
    let mut bases: Vec<_> = scan.image_root.iter().chain(&home).chain(bases).cloned().collect();
    let tops = bases.iter().filter_map(|base| scan.disk.probe(base)).collect::<Vec<_>>();
    bases.extend(tops.iter().flat_map(|top| top.subfolders_named(IMAGE_FOLDERS)).cloned());
    let mut finder = ImageFinder::new(&scan.disk, bases, scan.image_root.is_some());
    let mut listed = BTreeMap::<PathBuf, BTreeSet<Vec<u8>>>::new();
    let entries = text::lines(&text.content).filter(|(_, written)| !written.starts_with('#'));
    let entries: Vec<_> = entries.map(|(line, written)| (line, written.trim_matches('"'))).collect();
    finder.expect(entries.iter().map(|(_, written)| written.as_bytes()));
    for (line, written) in entries {
        scan.cancel.check()?;
        let about = |cause: &str| format!("the image {} {cause}", quoted(written));
        let Some((folder, image)) = finder.find(written) else {
            let cause = "was not found; if it lies elsewhere, pass image_root=";
            scan.report([Problem::error(list, Some(line), about(cause))]);
            continue;
        };
        if !listed.entry(folder.path.clone()).or_default().insert(image.name().to_vec()) {
            scan.report([Problem::warning(list, Some(line), about("is listed twice; it is kept once"))]);
        }
    }
    listed
        .into_iter()
        .map(|(folder, names)| Ok(Source::new(scan, scan.disk.list(&folder)?, Some(names))))
        .collect()
}

fn sources_described(scan: &Scan<'_>, description: &Description) -> Result<Vec<Source>> {
    let find = |written: &String| {
        // The last reading may be the base itself, which stands only for a path that is just ".".
        let has_name = written.contains(|c| !matches!(c, '.' | '/' | '\\'));
        let mut readings = locate::readings(written, &description.bases).flatten();
        readings.find(|path| path.exists() && !(has_name && description.bases.contains(path)))
    };
    let mut found: Vec<(Option<String>, Vec<_>)> = Vec::new();
    for &(name, ref written) in &description.splits {
        // A stale `../holdout/images` must not turn into another split's `images`.
        let belongs_to_other = |written: &String, place: &PathBuf| {
            let mut others = description.splits.iter().flat_map(|(_, others)| others);
            let parts =
                |path: &str| path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).count();
            !description
                .bases
                .iter()
                .any(|base| paths::absolute(&base.join(written)).is_ok_and(|exact| exact == *place))
                && others.any(|other| {
                    other != written && parts(other) <= parts(written) && find(other).as_ref() == Some(place)
                })
        };
        let locate = |written| find(written).filter(|place| !belongs_to_other(written, place)).ok_or(written);
        let places: Vec<_> = written.iter().map(locate).collect();
        // Exports name splits that they left out, and small sets validate on their training images.
        let is_idle =
            places.iter().all(|place| place.is_err()) || found.iter().any(|known| known.1 == places);
        let is_wanted = scan.options.split.as_deref().and_then(splits::kind).unwrap_or("train") == name;
        if is_wanted || !is_idle {
            found.push((Some(name.to_owned()), places));
        }
    }
    let mut sources = Vec::new();
    for place in splits::choose(scan, found)?.into_iter().flatten() {
        let place = place.map_err(|written| {
            let message = format!("{} was not found; correct it, or pass image_root=", quoted(written));
            Error::new(ErrorKind::NotFound, message).in_file(&description.file)
        })?;
        let found = if place.is_dir() {
            sources_in(scan, &place)?
        } else {
            sources_listed(scan, &place, &description.bases)?
        };
        if !found.is_empty() && !found.iter().any(Source::has_labels) {
            scan.report([Problem::warning(
                &place,
                None,
                "no image here has a label file, so all are background",
            )]);
        }
        sources.extend(found);
    }
    Ok(sources)
}

fn sources_of_file(scan: &Scan<'_>) -> Result<Vec<Source>> {
    splits::choose(scan, vec![(None, ())])?;
    if is_image_list(&scan.path) {
        return sources_listed(scan, &scan.path, &[]);
    }
    let folders = [scan.disk.list(&image_tree(scan)?)?];
    let stem = paths::stem(paths::last(&scan.path));
    let Some(image) = locate::images_with_stem(&folders, stem).next() else {
        return Err(Error::new(ErrorKind::NotFound, no_image_called(stem)).in_file(&scan.path));
    };
    let (only, label_folders) = (Some([image.name().to_vec()].into()), vec![scan.disk.list(scan.folder())?]);
    Ok(vec![Source { folder: folders[0].clone(), only, label_folders, mirrored: false }])
}

pub fn sources(scan: &Scan<'_>, description: &Description) -> Result<Vec<Source>> {
    if !description.splits.is_empty() {
        return sources_described(scan, description);
    }
    if !scan.is_folder && scan.path != description.file {
        return sources_of_file(scan);
    }
    let top = scan.disk.list(scan.folder())?;
    let named = top.files(TXT).map(|list| (String::from_utf8_lossy(list.stem()), list));
    let lists = named.filter(|(name, list)| {
        splits::is_plain_name(name.trim_start_matches("autosplit_")) && is_image_list(&list.path())
    });
    let lists: Vec<_> = lists.map(|(name, list)| (Some(name.into_owned()), list.path())).collect();
    if !lists.is_empty() {
        let chosen = splits::choose(scan, lists)?;
        let listed = chosen.iter().map(|list| sources_listed(scan, list, &[])).collect::<Result<Vec<_>>>()?;
        return Ok(listed.into_iter().flatten().collect());
    }
    if top.subfolders_named(&["ImageSets"]).next().is_some() && !splits::wants_all(scan) {
        scan.note(
            "the lists in ImageSets do not split YOLO data; name lists of images in a data.yaml".into(),
        );
    }
    let root = image_tree(scan)?;
    let mut sources = sources_in(scan, &root)?;
    // Plots and samples lie about in many a data set, and are not background images.
    let (kept, idle) =
        sources.drain(..).partition::<Vec<_>, _>(|source| source.mirrored || source.has_labels());
    if kept.is_empty() && scan.tree()?.folders.iter().any(|folder| folder.files(TXT).next().is_some()) {
        let message =
            "no label file has an image of the same stem; if the images lie elsewhere, pass image_root=";
        return Err(Error::malformed(message).in_file(&scan.path));
    }
    if let Some(first) = idle.first() {
        let (count, first) = (idle.len(), first.folder.path.display());
        scan.note(format!("{count} folder(s) of images with no labels were passed over, such as {first}"));
    }
    let named = |source: Source| (splits::name_in(&source.folder.path, &root), source);
    splits::choose(scan, kept.into_iter().map(named).collect())
}

/// Reports label files without an image. A list leaves files out on purpose, so it has none.
pub fn report_orphans(scan: &Scan<'_>, sources: &[Source]) -> Result<()> {
    for source in sources.iter().filter(|source| source.only.is_none()) {
        for label in source.labels() {
            scan.cancel.check()?;
            let stem = label.stem();
            let has_image =
                source.folder.with_stem(stem, IMAGE_EXTENSIONS).next().or_else(|| source.folder.file(stem));
            // Notes and lists lie beside labels too.
            if has_image.is_none() && resembles_label(label) != Some(false) {
                scan.report([Problem::error(&label.path(), None, no_image_called(stem))]);
            }
        }
    }
    Ok(())
}
