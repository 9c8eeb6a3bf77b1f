//! Images in a folder for each class, in the order of torchvision's `ImageFolder`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use stoker_runtime::{Error, Result, overlap};
use stoker_source::columns::Columns;
use stoker_source::strings::Strings;
use stoker_source::suffixes::{COMPANION_EXTENSIONS, IMAGE_EXTENSIONS};
use stoker_source::{CLASSES, FINGERPRINT, NAMES, paths};

use crate::Problem;
use crate::discover::{splits, twins};
use crate::scan::Scan;
use crate::scanned::{Kind, Scanned};
use crate::table::classification::LABELS;

pub const FORMAT: &str = "folders";

/// The names of folders that hold the images of a data set whose labels are elsewhere.
const NO_CLASS: &[&str] = &["images", "imgs", "jpegimages"];
/// The same, unless there are other classes beside them.
const NO_CLASS_IF_ALONE: &[&str] = &["image", "img", "photos", "pictures", "data", "unknown", "unlabeled"];

type Name = Vec<u8>;

struct Class {
    name: Name,
    /// These start at the root.
    files: Strings,
}

pub fn read(scan: &Scan<'_>) -> Result<Option<Scanned>> {
    let is_wanted = scan.kind.is_some();
    if !scan.is_folder {
        let refusal = Error::malformed("it is a file, and not a folder that has a folder for each class");
        return if is_wanted { Err(refusal.in_file(&scan.path)) } else { Ok(None) };
    }
    let root = &split_folder(scan)?;
    let present = folder_names(scan, root)?;
    let given = scan.options.classes.as_ref();
    let names = given
        .map_or(present.clone(), |given| given.iter().map(|name| name.as_encoded_bytes().into()).collect());
    let has_folder: HashSet<_> = present.iter().collect();
    let list = |name: &Name| {
        let files = if has_folder.contains(name) { images_of(scan, root, name)? } else { Strings::default() };
        Ok(Class { name: name.clone(), files })
    };
    let classes: Vec<Class> = overlap::map(names.len(), |index| list(&names[index]))?;
    let refuse = |message: String| Err(Error::malformed(message).in_file(root));
    if classes.iter().all(|class| class.files.is_empty()) {
        return if !present.is_empty() && !names.iter().any(|name| has_folder.contains(name)) {
            refuse(format!(
                "it has none of the classes {}; its folders include {}",
                listed(&names),
                listed(&present)
            ))
        } else if is_wanted {
            refuse(format!(
                "it has no images in folders of classes, such as {}",
                root.join("cat/1.jpg").display()
            ))
        } else {
            Ok(None)
        };
    }
    scan.refuse("root", scan.root.is_some(), "folders of classes")?;
    let warn = |message| scan.report([Problem::warning(root, None, message)]);
    let mut numbered = names.clone();
    if given.is_some() {
        let absent = Vec::from_iter(names.iter().filter(|name| !has_folder.contains(name)));
        let wanted: HashSet<_> = names.iter().collect();
        let unused = Vec::from_iter(present.iter().filter(|name| !wanted.contains(name)));
        // Either alone is usual: a split may lack a class, and a subset leaves folders out.
        if !absent.is_empty() && !unused.is_empty() {
            let unused = listed(unused);
            warn(format!(
                "the classes {} have no folder, while the folders {unused} are left out",
                listed(absent)
            ));
        }
    } else {
        match why_not_classes(&classes) {
            Some(cause) if !is_wanted => {
                return refuse(format!("nothing to scan: found no annotations, and {cause}"));
            }
            cause => cause.or_else(|| why_not_this_level(&classes)).into_iter().for_each(warn),
        }
        let empty =
            Vec::from_iter(classes.iter().filter(|class| class.files.is_empty()).map(|class| &class.name));
        if !empty.is_empty() {
            warn(format!("the classes {} have no images", listed(empty)));
        }
        numbered = training_classes(scan, root, &classes)?.unwrap_or(numbered);
        numbers_out_of_order(&numbered).into_iter().for_each(warn);
    }
    let (mut files, mut labels) = (Strings::default(), Vec::new());
    let label_of: HashMap<_, _> = numbered.iter().zip(0..).collect();
    for class in classes.iter().filter(|class| !class.files.is_empty()) {
        files.append(&class.files);
        labels.resize(files.len(), label_of[&class.name]);
    }
    let fingerprint = fingerprint(&names, &files);
    of_classified_files(root, files, labels, numbered.iter().collect(), fingerprint).map(Some)
}

/// The scan of files whose `names` are absolute or start at `root`.
pub fn of_classified_files(
    root: &Path,
    names: Strings,
    labels: Vec<i64>,
    classes: Strings,
    fingerprint: u64,
) -> Result<Scanned> {
    let mut columns = Columns::default();
    columns.insert(NAMES, names);
    columns.insert(LABELS, labels);
    columns.insert(CLASSES, classes);
    columns.insert(FINGERPRINT, vec![fingerprint]);
    Scanned::of_files(Kind::Classification, FORMAT, root, columns)
}

/// The folder of the split that was asked for, or else the scan's path.
fn split_folder(scan: &Scan<'_>) -> Result<PathBuf> {
    let Some(split) = &scan.options.split else { return Ok(scan.path.clone()) };
    let named =
        |path: &PathBuf| (Some(String::from_utf8_lossy(paths::last(path)).into_owned()), path.clone());
    let folder = scan.listings.list(&scan.path)?;
    let mut found =
        Vec::from_iter(folder.subfolders.iter().filter(|path| is_split(paths::last(path))).map(named));
    if found.is_empty() {
        found.push((None, scan.path.clone()));
    }
    let several = |_| Error::argument(format!("the split {split:?} is several folders of classes; name one"));
    <[_; 1]>::try_from(splits::choose(scan, found)?).map(|[only]| only).map_err(several)
}

fn is_split(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(splits::is_plain_name)
}

fn folder_names(scan: &Scan<'_>, root: &Path) -> Result<Vec<Name>> {
    let mut names =
        Vec::from_iter(scan.listings.list(root)?.subfolders.iter().map(|path| paths::last(path).to_vec()));
    names.sort_by(|a, b| paths::python_order(a, b));
    Ok(names)
}

fn images_of(scan: &Scan<'_>, root: &Path, class: &[u8]) -> Result<Strings> {
    let tree = scan.listings.walk(&root.join(paths::from_bytes(class)))?;
    // Without a folder's images, the samples after them would have other numbers than on another machine.
    tree.failures.first().cloned().map_or(Ok(()), Err)?;
    let (mut images, mut buffer) = (Strings::default(), PathBuf::new());
    for file in tree.files(IMAGE_EXTENSIONS) {
        let path = file.path_in(&mut buffer);
        if paths::has_extension(file.name(), COMPANION_EXTENSIONS) {
            let message = "it is left out, since cameras write such files beside a JPEG of the same shot";
            scan.report([Problem::warning(path, None, message)]);
        } else {
            images.push(paths::bytes(path.strip_prefix(root).unwrap_or(path)));
        }
    }
    Ok(images)
}

/// Why these folders may not be the classes that they look like.
fn why_not_classes(classes: &[Class]) -> Option<String> {
    if classes.len() > 1 && classes.iter().all(|class| is_split(&class.name)) {
        let names = listed(classes.iter().map(|class| &class.name));
        return Some(format!(
            "its folders {names} may not be classes; if they are splits, name one of them with split="
        ));
    }
    let filled =
        Vec::from_iter(classes.iter().filter(|class| !class.files.is_empty()).map(|class| &class.name));
    let is_no_class = |name: &[u8]| {
        paths::is_among(name, NO_CLASS)
            || filled.len() == 1 && (paths::is_among(name, NO_CLASS_IF_ALONE) || is_split(name))
    };
    filled.iter().find(|name| is_no_class(name)).map(|name| {
        format!(
            "its folder '{}' would be one class; if that holds images of several, sort them into a folder for \
             each, and if it is a class, name it in classes=",
            String::from_utf8_lossy(name)
        )
    })
}

/// Why the classes may lie one folder further down. These layouts can also be meant as they are.
fn why_not_this_level(classes: &[Class]) -> Option<String> {
    let splits = Vec::from_iter(classes.iter().map(|class| &class.name).filter(|name| is_split(name)));
    if splits.len() > 1 {
        return Some(format!(
            "its folders {} are read as classes; if they are splits, name one of them",
            listed(splits)
        ));
    }
    let [only] = Vec::from_iter(classes.iter().filter(|class| !class.files.is_empty()))[..] else {
        return None;
    };
    let inner_folder = |file: &[u8]| match Vec::from_iter(
        file.splitn(3, |&byte| std::path::is_separator(byte.into())),
    )[..]
    {
        [_, folder, _] => Some(folder.to_vec()),
        _ => None,
    };
    let inner = BTreeSet::from_iter(only.files.iter().filter_map(inner_folder));
    (inner.len() > 1).then(|| {
        let name = String::from_utf8_lossy(&only.name);
        format!(
            "its folder '{name}' is the only class; if its folders {} are the classes, scan that folder",
            listed(&inner)
        )
    })
}

/// The number of images, if the path is nothing but several folders of them whose names could be classes.
pub fn count_if_alike(scan: &Scan<'_>) -> Option<usize> {
    let names = scan.is_folder.then(|| folder_names(scan, &scan.path).ok())??;
    if names.len() < 2 || names.iter().any(|name| is_split(name) || paths::is_among(name, NO_CLASS)) {
        return None;
    }
    let count = |name: &Name| {
        let tree = scan.listings.walk(&scan.path.join(paths::from_bytes(name))).ok()?;
        Some(tree.files(IMAGE_EXTENSIONS).len()).filter(|&count| count > 0)
    };
    names.iter().map(count).sum()
}

/// The classes of the training split, if `root` is a validation or test split beside one that has all of its own.
fn training_classes(scan: &Scan<'_>, root: &Path, classes: &[Class]) -> Result<Option<Vec<Name>>> {
    let twin = twins::training_twin(root).filter(|twin| twin.is_dir());
    let training = twin.map(|twin| folder_names(scan, &twin)).transpose()?.unwrap_or_default();
    let known: HashSet<_> = training.iter().collect();
    let filled = classes.iter().filter(|class| !class.files.is_empty()).map(|class| &class.name);
    let strangers = Vec::from_iter(filled.filter(|name| !known.contains(name)));
    if !training.is_empty() && !strangers.is_empty() {
        let message = format!(
            "the classes {} are not in the training split beside it, so the two may number their classes \
             differently; pass the same classes= for both",
            listed(strangers.iter().copied())
        );
        scan.report([Problem::warning(root, None, message)]);
    }
    Ok(strangers.is_empty().then_some(training))
}

fn numbers_out_of_order(names: &[Name]) -> Option<String> {
    let number = |name: &Name| str::from_utf8(name).ok()?.parse::<u128>().ok();
    let numbers: Vec<_> = names.iter().map(number).collect::<Option<_>>()?;
    let mut sorted = numbers.clone();
    sorted.sort_unstable();
    let label = numbers.iter().zip(&sorted).position(|(found, expected)| found != expected)?;
    Some(format!(
        "its folders are sorted as text, as in torchvision, so '{}' has the label {label}; pass classes= with the \
         names in the order that you mean",
        String::from_utf8_lossy(&names[label])
    ))
}

/// It leaves out the root, so that a state follows its data to another place, and the training split's classes,
/// which move no sample.
fn fingerprint(classes: &[Name], files: &Strings) -> u64 {
    let mut hasher = Sha256::new_with_prefix(classes.join(&0));
    for file in files.iter() {
        hasher.update([0, std::path::MAIN_SEPARATOR as u8]);
        hasher.update(file);
    }
    hasher.finalize()[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The first few names, for a message.
fn listed<'a>(names: impl IntoIterator<Item = &'a Name>) -> String {
    let shown = names.into_iter().take(5).map(|name| format!("'{}'", String::from_utf8_lossy(name)));
    format!("[{}]", Vec::from_iter(shown).join(", "))
}
