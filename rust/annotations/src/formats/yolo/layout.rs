//! Which images a YOLO data set has, and where their labels lie.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use stoker_runtime::{Error, ErrorKind, Result};
use stoker_source::folders::{Entry, Mentions};
use stoker_source::paths;
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use super::description::{Description, is_name_list};
use super::image_folder::ImageFolder;
use super::image_folder::TXT;
use crate::discover::locate::{self, IMAGE_FOLDERS, ImageFinder, LABEL_FOLDERS};
use crate::discover::splits;
use crate::formats::evidence;
use crate::formats::evidence::{ADE20K_LIST, SAMPLED_FILES};
use crate::formats::{dota, kitti, widerface};
use crate::problem::{no_image_called, quoted};
use crate::scan::Scan;
use crate::text::rows::rows;
use crate::{Problem, text};

fn resembles_label(file: Entry<'_>) -> Option<bool> {
    // ADE20K's list of classes has five columns too.
    if file.name() == ADE20K_LIST.as_bytes() {
        return Some(false);
    }
    let head = text::head(&file.path());
    evidence::resembles_yolo(&head).map(|fits| {
        fits && !kitti::resembles(&head) && !dota::resembles(&head) && !widerface::resembles(&head)
    })
}

fn is_image_list(path: &Path) -> bool {
    let head = text::head(path);
    rows(&head).take(4).any(|(_, line)| paths::has_extension(line.as_bytes(), IMAGE_EXTENSIONS))
}

/// Where the images of a data set without a description are: the path may lead to its labels instead.
fn image_tree(scan: &Scan<'_>) -> Result<PathBuf> {
    if let Some(root) = &scan.root {
        return Ok(root.clone());
    }
    let home = scan.folder();
    let has_images = scan.listings.list(home)?.image_count > 0
        || scan.tree()?.folders.iter().any(|folder| folder.image_count > 0);
    if has_images {
        return Ok(home.to_owned());
    }
    let mirror = locate::mirrors(&scan.listings, home, LABEL_FOLDERS, IMAGE_FOLDERS)
        .into_iter()
        .find(|path| path.is_dir());
    Ok(mirror.unwrap_or_else(|| home.to_owned()))
}

/// The number of label files in a data set without a description.
pub fn label_count(scan: &Scan<'_>) -> Result<usize> {
    if !scan.is_folder {
        let fits =
            || is_image_list(&scan.path) || evidence::resembles_yolo(&text::head(&scan.path)) != Some(false);
        return Ok(usize::from(scan.is_file_of(TXT) && fits()));
    }
    let mut folders = BTreeMap::new();
    for folder in &scan.tree()?.folders {
        scan.cancel.check()?;
        let around = if folder.image_count > 0 {
            ImageFolder::new(scan, folder.clone(), None).label_folders
        } else {
            vec![]
        };
        let is_named = |path: &Path| locate::around(path, LABEL_FOLDERS).is_some() || scan.root.is_some();
        let itself = (is_named(&folder.path) || folder.path == scan.path).then(|| folder.clone());
        folders.extend(around.into_iter().chain(itself).map(|folder| (folder.path.clone(), folder)));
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
pub fn sources_in(scan: &Scan<'_>, root: &Path) -> Result<Vec<ImageFolder>> {
    let mut sources = Vec::new();
    let list_labels = || {
        locate::mirrors(&scan.listings, root, IMAGE_FOLDERS, LABEL_FOLDERS)
            .first()
            .map(|path| scan.listings.probe(path))
    };
    for folder in rayon::join(|| scan.walk(root), list_labels).0?.folders {
        scan.cancel.check()?;
        let mirrors = locate::mirrors(&scan.listings, &folder.path, IMAGE_FOLDERS, &LABEL_FOLDERS[..1]);
        for labels in mirrors.iter().filter_map(|path| scan.listings.probe(path)) {
            let is_alone = |path: &&PathBuf| !folder.path.join(paths::from_bytes(paths::last(path))).is_dir();
            let message = "this folder of labels has no folder of images";
            scan.report(
                labels.subfolders.iter().filter(is_alone).map(|path| Problem::error(path, None, message)),
            );
        }
        if folder.image_count > 0 || !mirrors.is_empty() {
            sources.push(ImageFolder::new(scan, folder, None));
        }
    }
    sources.retain(|source| source.folder.image_count > 0 || source.labels().next().is_some());
    Ok(sources)
}

pub fn sources_listed(scan: &Scan<'_>, list: &Path, bases: &[PathBuf]) -> Result<Vec<ImageFolder>> {
    let mut bytes = Vec::new();
    let text = text::read(list, &mut bytes)?;
    scan.report(text.encoding_warning(list));
    let entries = text::lines(&text.content).filter(|(_, written)| !written.starts_with('#'));
    let entries: Vec<_> = entries.map(|(line, written)| (Some(line), written.trim_matches('"'))).collect();
    let home = list.parent().map(Path::to_owned);
    let bases = scan.root.iter().chain(&home).chain(bases).cloned().collect();
    sources_of_entries(scan, list, &entries, bases)
}

/// The sources of the images that the file `list` names, each with its line.
pub fn sources_of_entries(
    scan: &Scan<'_>,
    list: &Path,
    entries: &[(Option<u64>, &str)],
    mut bases: Vec<PathBuf>,
) -> Result<Vec<ImageFolder>> {
    let own_bases: Vec<_> = bases.iter().filter(|&base| Some(base) != scan.root.as_ref()).cloned().collect();
    let tops = bases.iter().filter_map(|base| scan.listings.probe(base)).collect::<Vec<_>>();
    bases.extend(tops.iter().flat_map(|top| top.subfolders_named(IMAGE_FOLDERS)).cloned());
    let mut finder = ImageFinder::for_list(scan, bases);
    // By the folder in which they lie, and under `image_root` also by the one in which the list has them.
    let mut listed = BTreeMap::<(PathBuf, Option<&str>), Mentions>::new();
    finder.expect(entries.iter().map(|(_, written)| written.as_bytes()));
    for &(line, written) in entries {
        scan.cancel.check()?;
        let Some((folder, image)) = finder.find(written) else {
            let message = format!(
                "the image {} was not found; if it lies elsewhere, pass root= (image_root= in stoker.detection.scan)",
                quoted(written)
            );
            scan.report([Problem::error(list, line, message)]);
            continue;
        };
        let stated = scan
            .root
            .as_ref()
            .map(|_| &written[..written.len() - paths::file_name(written.as_bytes()).len()]);
        *listed
            .entry((folder.path.clone(), stated))
            .or_default()
            .entry(image.name().to_vec())
            .or_default() += 1;
    }
    let source = |((folder, stated), names): ((PathBuf, Option<&str>), _)| {
        let places = stated.map(|stated| labels_left_behind(scan, stated, &own_bases)).unwrap_or_default();
        Ok(ImageFolder::with_labels_at(scan, scan.listings.list(&folder)?, Some(names), places))
    };
    listed.into_iter().map(source).collect()
}

/// An export without its images has their labels where a list says that the images are, or in the mirror of that.
fn labels_left_behind(scan: &Scan<'_>, written_folder: &str, bases: &[PathBuf]) -> Vec<PathBuf> {
    let with_mirrors = |path: PathBuf| {
        locate::mirrors(&scan.listings, &path, IMAGE_FOLDERS, LABEL_FOLDERS).into_iter().chain([path])
    };
    let mut places = locate::readings(written_folder, bases).flatten().flat_map(with_mirrors);
    Vec::from_iter(places.find(|place| place.is_dir()))
}

fn sources_of_file(scan: &Scan<'_>) -> Result<Vec<ImageFolder>> {
    splits::choose(scan, vec![(None, ())])?;
    if is_image_list(&scan.path) {
        return sources_listed(scan, &scan.path, &[]);
    }
    let folders = [scan.listings.list(&image_tree(scan)?)?];
    let stem = paths::stem(paths::last(&scan.path));
    let Some(image) = locate::images_with_stem(&folders, stem).next() else {
        return Err(Error::new(ErrorKind::NotFound, no_image_called(stem)).in_file(&scan.path));
    };
    let (only, label_folders) =
        (Some([(image.name().to_vec(), 1)].into()), vec![scan.listings.list(scan.folder())?]);
    Ok(vec![ImageFolder {
        folder: folders[0].clone(),
        only,
        label_folders,
        mirrored: false,
        has_unlisted_labels: false,
        split: 0,
    }])
}

/// The folders of a data set whose description lists no splits.
pub fn sources(scan: &Scan<'_>, description: &Description) -> Result<Vec<ImageFolder>> {
    if !scan.is_folder && scan.path != description.file {
        return sources_of_file(scan);
    }
    let top = scan.listings.list(scan.folder())?;
    let named = top.files(TXT).map(|list| (String::from_utf8_lossy(list.stem()), list));
    let lists = named.filter(|(name, list)| {
        splits::is_plain_name(name.trim_start_matches("autosplit_")) && is_image_list(&list.path())
    });
    let lists: Vec<_> = lists.map(|(name, list)| (name.into_owned(), list.path())).collect();
    let is_blank = |list: &Entry<'_>| {
        paths::is_among(list.stem(), &["train", "training"])
            && top.with_stem(list.stem(), IMAGE_EXTENSIONS).next().is_none()
            && text::trim(&text::head(&list.path())).is_empty()
    };
    let message = "the training list is empty, so other images were read in its place";
    let blank = top.files(TXT).filter(|_| scan.options.split.is_none()).filter(is_blank);
    scan.report(blank.map(|list| Problem::warning(&list.path(), None, message)));
    if !lists.is_empty() {
        splits::report_overlaps(scan, &lists);
        let chosen =
            splits::choose(scan, lists.into_iter().map(|(name, list)| (Some(name), list)).collect())?;
        let listed = chosen.iter().map(|list| sources_listed(scan, list, &[])).collect::<Result<Vec<_>>>()?;
        let of_split = |(split, sources): (usize, Vec<ImageFolder>)| {
            sources.into_iter().map(move |source| ImageFolder { split, ..source })
        };
        return Ok(listed.into_iter().enumerate().flat_map(of_split).collect());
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
        let message = "no label file has an image of the same stem; if the images lie elsewhere, pass root= (image_root= in stoker.detection.scan)";
        return Err(Error::malformed(message).in_file(&scan.path));
    }
    report_splits_without_images(scan, &kept)?;
    if let Some(first) = idle.first() {
        let (count, first) = (idle.len(), first.folder.path.display());
        scan.note(format!("{count} folder(s) of images with no labels were passed over, such as {first}"));
    }
    let named = |source: ImageFolder| (splits::name_in(&source.folder.path, &root), source);
    splits::choose(scan, kept.into_iter().map(named).collect())
}

/// Reports each `val/labels` that no source reads, as when `val/images` is missing.
fn report_splits_without_images(scan: &Scan<'_>, sources: &[ImageFolder]) -> Result<()> {
    for folder in &scan.tree()?.folders {
        let is_read =
            || sources.iter().flat_map(|source| &source.label_folders).any(|used| used.path == folder.path);
        if paths::is_among(paths::last(&folder.path), &LABEL_FOLDERS[..1])
            && splits::name_in(&folder.path, &scan.path).is_some()
            && !is_read()
            && folder.files(TXT).take(SAMPLED_FILES).any(|file| resembles_label(file) == Some(true))
        {
            scan.report([Problem::error(
                &folder.path,
                None,
                "this folder of labels has no folder of images",
            )]);
        }
    }
    Ok(())
}

/// Reports label files without an image. A list leaves files out on purpose, so it has none.
pub fn report_orphans(scan: &Scan<'_>, sources: &[ImageFolder]) -> Result<()> {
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
