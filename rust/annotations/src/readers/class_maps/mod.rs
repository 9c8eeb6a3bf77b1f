//! Pairs of an image and its class map, in two folders that mirror each other.

mod class_names;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_image::codec::Header;
use stoker_runtime::{Error, ErrorKind, Result, overlap};
use stoker_source::columns::Columns;
use stoker_source::folders::{Entry, Folder};
use stoker_source::strings::Strings;
use stoker_source::suffixes::IMAGE_EXTENSIONS;
use stoker_source::{CLASSES, MAP_NAMES, NAMES, paths};

use crate::discover::locate::{self, IMAGE_FOLDERS};
use crate::discover::splits;
use crate::problem::{no_image_called, quoted};
use crate::scan::Scan;
use crate::scanned::{Kind, Scanned};
use crate::table::segmentation::check_map_size;
use crate::{Problem, text};

const FORMATS: &[&str] = &["masks", "voc", "cityscapes", "ade20k"];
/// Besides the names that detection data has for such a folder.
const MORE_IMAGE_FOLDERS: &[&str] = &["leftImg8bit", "img_dir"];
/// Of several, the first that holds images is read.
const MAP_FOLDERS: &[&str] = &[
    "SegmentationClass",
    "masks",
    "mask",
    "gtFine",
    "gtCoarse",
    "ann_dir",
    "annotations",
    "annotation",
    "labels",
    "label",
    "segmentations",
    "segmentation",
    "gt",
];
/// What may follow an image's stem in the name of its map. Of several, the first is taken.
const SUFFIXES: &[&str] = &[
    "",
    "_mask",
    "_seg",
    "_segmentation",
    "_label",
    "_labels",
    "_gt",
    "_gtFine_labelTrainIds",
    "_gtFine_labelIds",
    "_gtCoarse_labelTrainIds",
    "_gtCoarse_labelIds",
];

pub fn has_format(name: &str) -> bool {
    FORMATS.contains(&name)
}

/// A folder of images, and the folder of their maps if there is one.
#[derive(Clone)]
struct FolderPair {
    images: Arc<Folder>,
    maps: Option<Arc<Folder>>,
}

/// An image and its map.
type Pair<'a> = (Entry<'a>, Entry<'a>);

enum Part {
    Whole(FolderPair),
    Listed(FolderPair, PathBuf),
}

impl FolderPair {
    fn has_maps_in(&self, names: &[&str]) -> bool {
        self.maps.as_ref().is_some_and(|maps| locate::around(&maps.path, names).is_some())
    }

    fn is_voc(&self) -> bool {
        self.has_maps_in(&MAP_FOLDERS[..1])
    }

    fn map_of(&self, image: Entry<'_>) -> Option<Entry<'_>> {
        let maps = self.maps.as_ref()?;
        let stem = image.stem().strip_suffix(b"_leftImg8bit").unwrap_or(image.stem());
        let suffixed = SUFFIXES.iter().map(|suffix| [stem, suffix.as_bytes()].concat());
        let mut stems = suffixed.chain([image.stem().to_vec(), image.name().to_vec()]);
        stems.find_map(|stem| {
            maps.with_stem(&stem, &["png"]).next().or_else(|| maps.with_stem(&stem, IMAGE_EXTENSIONS).next())
        })
    }

    fn no_map(&self, image: Entry<'_>) -> String {
        let folder = self.maps.as_ref().map(|maps| maps.path.display().to_string()).unwrap_or_default();
        format!("the image {} has no class map in {folder}", quoted(image.name()))
    }

    /// Every image that has a map. The other images and maps are reported.
    fn all(&self, scan: &Scan<'_>) -> Result<Vec<Pair<'_>>> {
        let Some(maps) = &self.maps else {
            scan.report([Problem::error(&self.images.path, None, "this folder of images has no class maps")]);
            return Ok(Vec::new());
        };
        let (mut pairs, mut passed_over) = (Vec::new(), 0);
        for image in self.images.files(IMAGE_EXTENSIONS) {
            scan.cancel.check()?;
            match self.map_of(image) {
                Some(map) => pairs.push((image, map)),
                // VOC has maps for only some of its images.
                None if self.is_voc() => passed_over += 1,
                None => scan.report([Problem::error(&image.path(), None, self.no_map(image))]),
            }
        }
        if passed_over > 0 {
            scan.note(format!("{passed_over} images have no class map, and were passed over"));
        }
        // Cityscapes keeps other pictures of each image beside its map.
        if !self.has_maps_in(&["gtFine", "gtCoarse"]) {
            let used: HashSet<_> = pairs.iter().map(|(_, map)| map.stem()).collect();
            let orphans = maps.files(IMAGE_EXTENSIONS).filter(|map| !used.contains(map.stem()));
            let cause = |map: Entry<'_>| no_image_called(map.stem()).replace("image_root=", "root=");
            scan.report(orphans.map(|map| Problem::error(&map.path(), None, cause(map))));
        }
        Ok(pairs)
    }

    /// The images whose stems `list` has.
    fn listed(&self, scan: &Scan<'_>, list: &Path) -> Result<Vec<Pair<'_>>> {
        let (mut bytes, mut pairs) = (Vec::new(), Vec::new());
        let text = text::read(list, &mut bytes)?;
        scan.report(text.encoding_warning(list));
        for (line, id) in text::lines(&text.content).filter(|(_, id)| !id.starts_with('#')) {
            scan.cancel.check()?;
            let by_stem = self.images.with_stem(id.as_bytes(), IMAGE_EXTENSIONS).next();
            let image = by_stem.or_else(|| self.images.file(id.as_bytes()));
            let image = image.ok_or_else(|| format!("there is no image called {}", quoted(id)));
            match image.and_then(|image| Ok((image, self.map_of(image).ok_or_else(|| self.no_map(image))?))) {
                Ok(pair) => pairs.push(pair),
                Err(cause) => scan.report([Problem::error(list, Some(line), cause)]),
            }
        }
        Ok(pairs)
    }

    /// VOC's lists of splits, with their names.
    fn lists(&self, scan: &Scan<'_>) -> Vec<(String, PathBuf)> {
        let root = self.maps.as_ref().and_then(|maps| maps.path.parent());
        let sets = root.and_then(|root| scan.listings.probe(&root.join("ImageSets/Segmentation")));
        let named = |list: Entry<'_>| (String::from_utf8_lossy(list.stem()).into_owned(), list.path());
        sets.iter().flat_map(|sets| sets.files(&["txt"])).map(named).collect()
    }
}

/// With `root=`, the path is the folder of the maps and `root` that of the images, whatever their names.
fn folder_pairs(scan: &Scan<'_>) -> Result<Vec<FolderPair>> {
    let with_images = |path: &PathBuf| scan.listings.probe(path).filter(|folder| folder.image_count > 0);
    let pairs_beneath = |folders: &[Arc<Folder>], maps_of: &dyn Fn(&Path) -> Option<Vec<PathBuf>>| {
        let pair = |images: &Arc<Folder>| {
            Some(FolderPair {
                images: images.clone(),
                maps: maps_of(&images.path)?.iter().find_map(with_images),
            })
        };
        Vec::from_iter(folders.iter().filter(|folder| folder.image_count > 0).filter_map(pair))
    };
    if let Some(root) = &scan.root {
        let maps_of = |images: &Path| Some(vec![locate::join(&scan.path, images.strip_prefix(root).ok()?)]);
        return Ok(pairs_beneath(&scan.walk(root)?.folders, &maps_of));
    }
    let image_folders = [IMAGE_FOLDERS, MORE_IMAGE_FOLDERS].concat();
    let maps_of = |images: &Path| {
        let (named, _) = locate::around(images, &image_folders)?;
        // A data set may lie in a folder called `images`, and its maps are then beneath that too.
        let holds_maps = locate::around(images, MAP_FOLDERS).is_some_and(|(maps, _)| maps.starts_with(named));
        (!holds_maps).then(|| locate::mirrors(&scan.listings, images, &image_folders, MAP_FOLDERS))
    };
    Ok(pairs_beneath(&scan.tree()?.folders, &maps_of))
}

fn chosen_parts(scan: &Scan<'_>, folders: Vec<FolderPair>) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for pair in folders {
        let lists = pair.lists(scan);
        splits::report_overlaps(scan, &lists);
        if lists.is_empty() || splits::wants_all(scan) {
            let split = splits::name_in(&pair.images.path, scan.root.as_ref().unwrap_or(&scan.path));
            parts.push((split, Part::Whole(pair)));
        } else {
            parts
                .extend(lists.into_iter().map(|(name, list)| (Some(name), Part::Listed(pair.clone(), list))));
        }
    }
    splits::choose(scan, parts)
}

/// Opens both files, for their sizes.
fn check((image, map): Pair<'_>) -> Result<()> {
    let path = map.path();
    if paths::has_extension(map.name(), &["jpg", "jpeg"]) {
        return Err(stoker_image::codec::lossy_class_map().in_file(path));
    }
    check_map_size(Header::of_file(&path)?.stored, &Header::of_file(&image.path())?)
        .map_err(|error| error.in_file(path))
}

pub fn read(scan: &Scan<'_>) -> Result<Option<Scanned>> {
    let folders = if scan.is_folder { folder_pairs(scan)? } else { Vec::new() };
    let has_pair =
        |pair: &&FolderPair| pair.images.files(IMAGE_EXTENSIONS).any(|image| pair.map_of(image).is_some());
    let Some(first) = folders.iter().find(has_pair).cloned() else {
        let message = "nothing to scan: found no image with a class map, such as images/1.jpg with masks/1.png; for \
                       folders of other names, pass that of the maps, and that of the images as root=";
        return scan
            .kind
            .map_or(Ok(None), |_| Err(Error::new(ErrorKind::Unsupported, message).in_file(&scan.path)));
    };
    let (parts, mut by_path) = (chosen_parts(scan, folders)?, BTreeMap::new());
    for part in &parts {
        let pairs = match part {
            Part::Whole(folders) => folders.all(scan)?,
            Part::Listed(folders, list) => folders.listed(scan, list)?,
        };
        // A list repeats an image to oversample it, but lists that overlap do not.
        let mut of_part = BTreeMap::<_, Vec<_>>::new();
        pairs
            .into_iter()
            .for_each(|pair| of_part.entry(pair.0.path().into_os_string()).or_default().push(pair));
        by_path.append(&mut of_part);
    }
    let pairs = Vec::from_iter(by_path.into_values().flatten());
    scan.progress.expect(pairs.len() as u64);
    let outcome = |index: usize| {
        scan.progress.advance(1);
        scan.cancel.check().and_then(|()| check(pairs[index]).err().map(Problem::try_from).transpose())
    };
    let faults = overlap::map(pairs.len(), outcome)?;
    let (mut names, mut map_names) = (Strings::default(), Strings::default());
    for ((image, map), _) in pairs.iter().zip(&faults).filter(|(_, fault)| fault.is_none()) {
        names.push(paths::bytes(&image.path()));
        map_names.push(paths::bytes(&map.path()));
    }
    scan.report(faults.into_iter().flatten());
    let (format, classes) = class_names::of(scan, &first, &map_names)?;
    let mut columns = Columns::default();
    columns.insert(NAMES, names);
    columns.insert(MAP_NAMES, map_names);
    columns.insert(CLASSES, classes.iter().collect());
    Scanned::of_files(Kind::Segmentation, format, &scan.path, columns).map(Some)
}
