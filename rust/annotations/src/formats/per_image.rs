//! Data sets with one label file per image: where the files, their images and the lists of splits are.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_runtime::{Error, Result};
use stoker_source::folders::{Entry, Folder, Mentions};
use stoker_source::paths;
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use crate::discover::locate::{self, IMAGE_FOLDERS, LABEL_FOLDERS};
use crate::discover::splits;
use crate::formats::builder::{Builder, Scratch};
use crate::formats::evidence::SAMPLED_FILES;
use crate::formats::lookalikes;
use crate::problem::{no_image_called, quoted};
use crate::scan::Scan;
use crate::{Problem, TargetSet, text};

/// What sets one such format's files apart.
pub struct Layout {
    pub extensions: &'static [&'static str],
    /// What messages call a label file.
    pub noun: &'static str,
    /// Where the labels are, seen from the folder that holds `ImageSets`.
    pub usual_folder: &'static str,
    /// Whether the ids of a test split are those of the other splits' folder.
    pub test_shares_folder: bool,
    /// Whether an image without a label file is unusual, and not just outside the data set.
    pub labels_every_image: bool,
    /// Whether a folder holds this format's labels, or is meant to, judging by its first files.
    pub claims: fn(&Scan<'_>, &[Entry<'_>]) -> bool,
    /// Places of images that go before the ones common to all formats, given a folder of labels.
    pub usual_image_folders: fn(&Path) -> Vec<PathBuf>,
}

/// A folder of label files, and the folders in which their images are looked for.
pub struct LabelFolder {
    extensions: &'static [&'static str],
    folder: Arc<Folder>,
    /// The files to read, unless all are.
    only: Option<Mentions>,
    pub image_folders: Vec<Arc<Folder>>,
}

impl LabelFolder {
    fn new(scan: &Scan<'_>, layout: &Layout, folder: &Arc<Folder>, only: Option<Mentions>) -> Self {
        let image_folders = image_folders(scan, layout, &folder.path);
        Self { extensions: layout.extensions, folder: folder.clone(), only, image_folders }
    }

    pub fn labels(&self) -> Box<dyn Iterator<Item = Entry<'_>> + '_> {
        match &self.only {
            Some(names) => Box::new(self.folder.mentioned(names)),
            None => Box::new(self.folder.files(self.extensions)),
        }
    }
}

/// The root of the tree, if the path is one of its lists.
pub fn root_of_image_set<'a>(scan: &'a Scan<'_>) -> Option<&'a Path> {
    locate::around(&scan.path, &["ImageSets"]).filter(|_| scan.is_file_of(&["txt"]))?.0.parent()
}

/// Whether a file lies where labels do: in a folder named so, or beside its image.
pub fn is_in_place(file: Entry<'_>) -> bool {
    paths::is_among(paths::last(&file.folder.path), LABEL_FOLDERS)
        || file.folder.with_stem(file.stem(), IMAGE_EXTENSIONS).next().is_some()
}

/// The folders that the format claims. If it claims none, the caller's word for the format counts.
pub fn label_folders(scan: &Scan<'_>, layout: &Layout) -> Result<Vec<Arc<Folder>>> {
    let (mut claimed, mut others) = (Vec::new(), Vec::new());
    for folder in &scan.tree()?.folders {
        scan.cancel.check()?;
        let sample: Vec<_> = folder.files(layout.extensions).take(SAMPLED_FILES).collect();
        if !sample.is_empty() {
            if (layout.claims)(scan, &sample) { &mut claimed } else { &mut others }.push(folder.clone());
        }
    }
    Ok(if claimed.is_empty() && scan.options.format.is_some() { others } else { claimed })
}

/// The number of label files. A folder in which none `resembles` the format counts as `if_unsure` says.
pub fn count(
    scan: &Scan<'_>,
    layout: &Layout,
    resembles: fn(&str) -> bool,
    if_unsure: fn(&Folder) -> usize,
) -> Result<usize> {
    let count = |folder: &Arc<Folder>| {
        let files = || folder.files(layout.extensions);
        let is_sure = files().take(SAMPLED_FILES).any(|file| resembles(&text::head(&file.path())));
        if is_sure { files().count() } else { if_unsure(folder) }
    };
    Ok(label_folders(scan, layout)?.iter().map(count).sum())
}

fn image_folders(scan: &Scan<'_>, layout: &Layout, labels: &Path) -> Vec<Arc<Folder>> {
    let with_images = |places: Vec<PathBuf>| -> Vec<_> {
        places
            .iter()
            .filter_map(|path| scan.listings.probe(path))
            .filter(|folder| folder.image_count > 0)
            .collect()
    };
    let (named, below) = locate::around(labels, LABEL_FOLDERS).unwrap_or((labels, Path::new("")));
    if let Some(root) = &scan.root {
        let below_path = labels.strip_prefix(&scan.path).unwrap_or(below);
        return with_images(vec![locate::join(root, below), locate::join(root, below_path), root.clone()]);
    }
    let usual = with_images((layout.usual_image_folders)(labels));
    if !usual.is_empty() {
        return usual;
    }
    let children = |path: &Path| -> Vec<PathBuf> {
        scan.listings
            .probe(path)
            .iter()
            .flat_map(|folder| folder.subfolders_named(IMAGE_FOLDERS))
            .cloned()
            .collect()
    };
    let is_outside = |path: &&Path| !paths::is_among(paths::last(path), LABEL_FOLDERS);
    let parent = named.ancestors().skip(1).find(is_outside).unwrap_or(named);
    let mut usual = locate::mirrors(&scan.listings, labels, LABEL_FOLDERS, IMAGE_FOLDERS);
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
    let siblings = scan.listings.probe(parent).map(|parent| parent.subfolders.clone()).unwrap_or_default();
    let is_masks = |path: &Path| {
        let name = paths::last(path).to_ascii_lowercase();
        name.starts_with(b"seg") || name.starts_with(b"mask")
    };
    let others = siblings.iter().filter(|path| !is_masks(path)).map(|path| locate::join(path, below));
    Some(with_images(others.collect())).filter(|found| found.len() == 1).unwrap_or_default()
}

/// The lists in `ImageSets/Main`, without those for one class, such as `cat_val.txt` beside `val.txt`; or else
/// `train.txt` and its kin in `root` itself.
fn image_sets(scan: &Scan<'_>, root: &Path) -> Option<Vec<(String, PathBuf)>> {
    let root = scan.listings.probe(root)?;
    let Some(sets) = root.subfolders_named(&["ImageSets"]).next() else {
        let named =
            root.files(&["txt"]).map(|list| (String::from_utf8_lossy(list.stem()).into_owned(), list.path()));
        let lists: Vec<_> = named.filter(|(name, _)| splits::is_plain_name(name)).collect();
        return (lists.len() > 1 && root.path.starts_with(&scan.path)).then_some(lists);
    };
    let sets = scan.listings.probe(sets)?;
    // VOC splits the images that have masks in another way.
    let names = if scan.options.targets.has_any(TargetSet::OUTLINES) {
        &["Segmentation", "Main"][..]
    } else {
        &["Main"]
    };
    let main = sets.subfolders_named(names).next().and_then(|main| scan.listings.probe(main));
    let main = main.unwrap_or(sets);
    let is_for_class = |stem: &[u8]| {
        let split = memchr::memrchr(b'_', stem).map(|at| &stem[at + 1..]);
        split.is_some_and(|split| main.with_stem(split, &["txt"]).next().is_some())
    };
    let is_empty = |path: &Path| path.metadata().is_ok_and(|metadata| metadata.len() == 0);
    let lists = main.files(&["txt"]).filter(|list| !is_for_class(list.stem()) && !is_empty(&list.path()));
    Some(lists.map(|list| (String::from_utf8_lossy(list.stem()).into_owned(), list.path())).collect())
}

/// The lists that divide a folder of labels.
fn lists_for(scan: &Scan<'_>, layout: &Layout, labels: &Path) -> Option<Vec<(String, PathBuf)>> {
    image_sets(scan, labels.parent()?).or_else(|| {
        let depth = Path::new(layout.usual_folder).iter().count();
        let root = labels.ancestors().nth(depth).filter(|_| labels.ends_with(layout.usual_folder))?;
        let is_meant = root.starts_with(&scan.path) || scan.options.split.is_some();
        let mut lists = image_sets(scan, root).filter(|_| is_meant)?;
        // Lists this far up also cover the test images, which lie apart and reuse the training set's ids.
        lists.retain(|(name, _)| splits::kind(name) != Some("test"));
        Some(lists)
    })
}

/// The files that each folder gives to a list.
type Selection = BTreeMap<PathBuf, Mentions>;

/// Adds the files that `list` names to `selection`, and gives the problems of its lines.
fn select(
    scan: &Scan<'_>,
    layout: &Layout,
    list: &Path,
    labels: &Path,
    selection: &mut Selection,
) -> Result<Vec<Problem>> {
    let mut bytes = Vec::new();
    let text = text::read(list, &mut bytes)?;
    let mut problems = Vec::from_iter(text.encoding_warning(list));
    let mut find = |id: &str| {
        let name = paths::file_name(id.as_bytes());
        let below = id[..id.len() - name.len()].replace('\\', "/");
        let folder = scan.listings.probe(&locate::join(labels, Path::new(below.trim_matches('/'))));
        let folder = folder.or_else(|| scan.listings.probe(labels))?;
        let has_extension =
            paths::has_extension(name, IMAGE_EXTENSIONS) || paths::has_extension(name, layout.extensions);
        let stems = [Some(name), has_extension.then(|| paths::stem(name))];
        let file =
            stems.into_iter().flatten().find_map(|stem| folder.with_stem(stem, layout.extensions).next())?;
        *selection.entry(folder.path.clone()).or_default().entry(file.name().to_vec()).or_default() += 1;
        Some(())
    };
    for (line, id) in text::lines(&text.content).filter(|(_, id)| !id.starts_with('#')) {
        scan.cancel.check()?;
        // An id may hold spaces, or be followed by a flag.
        if find(id).or_else(|| find(id.split_whitespace().next()?)).is_none() {
            problems.push(Problem::error(list, Some(line), format!("{} has no {}", quoted(id), layout.noun)));
        }
    }
    Ok(problems)
}

/// How many files `list` names. Nothing rests on this, so the list's faults are none of the scan's.
fn count_listed(scan: &Scan<'_>, layout: &Layout, list: &Path, labels: &Path) -> Option<usize> {
    let mut bytes = Vec::new();
    let text = text::read(list, &mut bytes).ok()?;
    let mut ids: Vec<_> = text::lines(&text.content).map(|(_, id)| id.as_bytes()).collect();
    ids.sort_unstable();
    // Usually it names just the folder's files, which takes no look-ups to see.
    if scan.listings.probe(labels)?.files(layout.extensions).map(Entry::stem).eq(ids.iter().copied()) {
        return Some(ids.len());
    }
    let mut selection = Selection::new();
    select(scan, layout, list, labels, &mut selection).ok()?;
    Some(selection.values().map(Mentions::len).sum())
}

enum Part {
    Whole(Arc<Folder>),
    Listed { list: PathBuf, labels: PathBuf },
}

fn parts_of_tree(scan: &Scan<'_>, layout: &Layout) -> Result<Vec<(Option<String>, Part)>> {
    let mut groups = BTreeMap::<PathBuf, Vec<Arc<Folder>>>::new();
    for folder in label_folders(scan, layout)? {
        let top = locate::around(&folder.path, LABEL_FOLDERS).map(|(top, _)| top);
        let top = top.filter(|top| top.starts_with(&scan.path)).unwrap_or(&folder.path);
        groups.entry(top.to_owned()).or_default().push(folder);
    }
    let (mut parts, several_trees) = (Vec::new(), groups.len() > 1);
    for (labels, folders) in groups {
        let lists = lists_for(scan, layout, &labels).unwrap_or_default();
        // KITTI numbers its test images from 0 again.
        let compared =
            |(name, _): &&(String, PathBuf)| layout.test_shares_folder || splits::kind(name) != Some("test");
        splits::report_overlaps(scan, &lists.iter().filter(compared).cloned().collect::<Vec<_>>());
        if splits::wants_all(scan) {
            // The labels of a test split are often withheld.
            for (_, list) in
                lists.iter().filter(|(name, _)| matches!(splits::kind(name), Some("train" | "val")))
            {
                let problems = select(scan, layout, list, &labels, &mut Selection::new());
                scan.report(problems.or_else(|error| Problem::try_from(error).map(|problem| vec![problem]))?);
            }
        }
        let must_choose = lists.len() > 1 || several_trees || scan.options.split.is_some();
        if must_choose && !lists.is_empty() && !splits::wants_all(scan) {
            let listed = |(name, list)| (Some(name), Part::Listed { list, labels: labels.clone() });
            parts.extend(lists.into_iter().map(listed));
            continue;
        }
        if let ([(name, list)], None) = (lists.as_slice(), &scan.options.split) {
            let all: usize = folders.iter().map(|folder| folder.files(layout.extensions).count()).sum();
            if let Some(listed) = count_listed(scan, layout, list, &labels).filter(|&listed| listed < all) {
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

pub fn sources(scan: &Scan<'_>, layout: &Layout) -> Result<Vec<LabelFolder>> {
    let mut selection = Selection::new();
    let parts = if let Some(root) = root_of_image_set(scan) {
        let labels = scan.listings.list(root)?.subfolders_named(&[layout.usual_folder]).next().cloned();
        let labels = labels.unwrap_or_else(|| root.join(layout.usual_folder));
        vec![(None, Part::Listed { list: scan.path.clone(), labels })]
    } else if scan.is_folder {
        parts_of_tree(scan, layout)?
    } else {
        splits::choose(scan, vec![(None, ())])?;
        selection.insert(scan.folder().to_owned(), [(paths::last(&scan.path).to_vec(), 1)].into());
        Vec::new()
    };
    let mut sources = Vec::new();
    for part in splits::choose(scan, parts)? {
        match part {
            Part::Whole(folder) => sources.push(LabelFolder::new(scan, layout, &folder, None)),
            Part::Listed { list, labels } => {
                let mut selected = Selection::new();
                scan.report(select(scan, layout, &list, &labels, &mut selected)?);
                // A list repeats an id to oversample it, but lists that overlap do not.
                for (folder, mut names) in selected {
                    selection.entry(folder).or_default().append(&mut names);
                }
            }
        }
    }
    for (folder, names) in selection {
        sources.push(LabelFolder::new(scan, layout, &scan.listings.list(&folder)?, Some(names)));
    }
    Ok(sources)
}

/// Calls `read_file` with each label file and the folders of its image, in parallel and by path.
pub fn read(
    scan: &Scan<'_>,
    layout: &Layout,
    read_file: impl Fn(Entry<'_>, &[Arc<Folder>], &mut Builder, &mut Scratch) -> Result<()> + Sync,
) -> Result<Builder> {
    let sources = sources(scan, layout)?;
    let mut files = Vec::new();
    for source in &sources {
        files.extend(source.labels().map(|label| (label, source.image_folders.as_slice())));
    }
    files.sort_by(|a, b| a.0.order(b.0));
    let mut read = Builder::from_files(&files, scan, |&(label, image_folders), builder, scratch| {
        read_file(label, image_folders, builder, scratch)
    })?;
    if sources.len() > 1 {
        let is_oversampled = files.windows(2).any(|pair| pair[0].0.order(pair[1].0).is_eq());
        let mut seen = HashSet::new();
        let repeated = read.table.paths.iter().filter(|path| !seen.insert(*path) && !is_oversampled);
        let message = "the image has several label files, and is a sample for each";
        scan.report(repeated.map(|path| Problem::warning(paths::from_bytes(path), None, message)));
    }
    if scan.options.format.is_none() {
        sources.iter().for_each(|source| report_strangers(scan, layout, source));
    }
    // A folder that the caller names may hold the images of other data sets too.
    if layout.labels_every_image && scan.root.is_none() {
        report_unlabelled(scan, layout, &sources, &read);
    }
    read.name_classes(scan.classes.as_ref());
    scan.report(lookalikes::among_classes(&read, &scan.path));
    Ok(read)
}

/// Reports the images that lie among those of a whole folder of labels, and have no label file.
fn report_unlabelled(scan: &Scan<'_>, layout: &Layout, sources: &[LabelFolder], read: &Builder) {
    let used: HashSet<_> = read.table.paths.iter().collect();
    for source in sources.iter().filter(|source| source.only.is_none()) {
        let Some(folder) = source.image_folders.first() else { continue };
        let is_unlabelled = |image: &Entry<'_>| {
            source.folder.with_stem(image.stem(), layout.extensions).next().is_none()
                && !used.contains(paths::bytes(&image.path()))
        };
        let mut unlabelled = folder.files(IMAGE_EXTENSIONS).filter(is_unlabelled);
        if let Some(first) = unlabelled.next() {
            let message = format!(
                "{} and {} more of its images have no {}, and were left out; if they are background, as in an export \
                 from CVAT or Datumaro, give each an empty one",
                quoted(first.name()),
                unlabelled.count(),
                layout.noun
            );
            scan.report([Problem::warning(&folder.path, None, message)]);
        }
    }
}

/// Reports the images whose only label file is of another format.
fn report_strangers(scan: &Scan<'_>, layout: &Layout, source: &LabelFolder) {
    let others: Vec<_> =
        ["xml", "json", "txt"].into_iter().filter(|other| !layout.extensions.contains(other)).collect();
    let is_alone = |file: &Entry<'_>| {
        source.folder.with_stem(file.stem(), layout.extensions).next().is_none()
            && locate::images_with_stem(&source.image_folders, file.stem()).next().is_some()
    };
    let message = format!("this is no {}, so it and its image were passed over", layout.noun);
    let strangers = source.folder.files(&others).filter(|_| source.only.is_none()).filter(is_alone);
    scan.report(strangers.map(|file| Problem::warning(&file.path(), None, &message)));
}

/// The image with the stem of `label`. Of several, it is the one that the label file names as `stated`.
pub fn image_of<'a>(
    label: Entry<'_>,
    folders: &'a [Arc<Folder>],
    stated: &str,
    problems: &mut Vec<Problem>,
) -> Option<Entry<'a>> {
    let stem = label.stem();
    let mut images = locate::images_with_stem(folders, stem).peekable();
    let Some(first) = images.next() else {
        // Some tools add their extension to the image's whole name.
        let mut found = folders.iter().filter_map(|folder| folder.file(stem));
        return found.find(|image| image.is_regular() && paths::has_extension(stem, IMAGE_EXTENSIONS));
    };
    let is_stated =
        |image: &Entry<'_>| image.name().eq_ignore_ascii_case(paths::file_name(stated.as_bytes()));
    if images.peek().is_none() || is_stated(&first) {
        return Some(first);
    }
    images.find(is_stated).or_else(|| {
        let message = format!("several images have this stem; {} was taken", quoted(first.name()));
        problems.push(Problem::warning(&label.path(), None, message));
        Some(first)
    })
}

pub fn no_image(label: Entry<'_>) -> Error {
    Error::malformed(no_image_called(label.stem())).in_file(label.path())
}
