//! Giving a class the same label, and a keypoint the same place, in every split.
//! The training split's numbering counts, since a model learns that.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::Ordering;

use stoker_runtime::{ErrorKind, Result};

use crate::discover::{splits, twins};
use crate::formats::builder::{Builder, GrowingTable, Naming};
use crate::problem::quoted;
use crate::scan::{Options, Scan};
use crate::table::ids::NO_CATEGORY;
use crate::{Problem, TargetSet};

/// Tells the classes of a scan in some format.
pub type ReadClasses = fn(&Scan<'_>) -> Result<Vec<String>>;

/// Renumbers what `scan` has `read`, if that is one of several splits and the caller has not named the classes.
pub fn agree_with_other_splits(scan: &Scan<'_>, read_classes: ReadClasses, read: &mut Builder) -> Result<()> {
    if scan.classes.is_some() || read.naming == Naming::Fixed {
        return Ok(());
    }
    let has_other_splits = scan.left_out_splits.load(Ordering::Relaxed);
    // Keypoints alone bear on the classes, since a COCO download has other files for them.
    let targets = if scan.options.targets.has_any(TargetSet::KEYPOINTS) {
        TargetSet::KEYPOINTS
    } else {
        TargetSet::NONE
    };
    let for_classes = Options { targets, flip_idx: None, ..scan.options.clone() };
    let with_split = |split: &str| Options { split: Some(split.into()), ..for_classes.clone() };
    if has_other_splits && read.naming == Naming::Found {
        // Every split then gets the names of all.
        read.add_classes(
            names_at(scan, read_classes, &scan.path, &with_split(splits::ALL))?.unwrap_or_default(),
        );
        return Ok(());
    }
    // Each with its path, its options and what a message calls it.
    let mut candidates = Vec::new();
    if let Some(given) =
        scan.options.split.as_deref().filter(|given| has_other_splits && splits::is_held_out(given))
    {
        let names = twins::training_names(given).take(1).chain(["train".to_owned(), "trainval".to_owned()]);
        candidates.extend(names.map(|name| (scan.path.clone(), with_split(&name), name)));
    } else if let Some(twin) = twins::training_twin(&scan.path).filter(|_| !has_other_splits) {
        let name = twin.display().to_string();
        candidates.push((twin, for_twin(scan, for_classes.clone()), name));
    }
    for (path, options, name) in candidates {
        let Some(classes) = names_at(scan, read_classes, &path, &options)? else { continue };
        if classes != read.table.classes {
            read.settle_fingerprint();
        }
        if let Err(stranger) = renumber(&mut read.table, &classes) {
            let message = format!(
                "the class {} is not in the training split ({name}), so the two may number their classes \
                 differently; pass the same classes= for both",
                quoted(stranger)
            );
            scan.report([Problem::warning(&scan.path, None, message)]);
        }
        break;
    }
    Ok(())
}

/// Where no file declares the keypoints, takes their names from the other splits too, since one may lack a point.
pub fn agree_on_keypoints(
    scan: &Scan<'_>,
    read_split: fn(&Scan<'_>) -> Result<Builder>,
    read: &mut Builder,
) -> Result<()> {
    if !read.has_named_points() || !read.table.skeleton.names.is_empty() {
        return Ok(());
    }
    let (path, options) = if scan.left_out_splits.load(Ordering::Relaxed) {
        (scan.path.clone(), Options { split: Some(splits::ALL.into()), ..scan.options.clone() })
    } else if let Some(twin) = twins::training_twin(&scan.path) {
        (twin, for_twin(scan, scan.options.clone()))
    } else {
        return Ok(());
    };
    let read_names = |scan: &Scan<'_>| {
        let mut other = read_split(scan)?;
        other.name_keypoints();
        Ok(other.table.skeleton.names)
    };
    read.table.skeleton.names = names_at(scan, read_names, &path, &options)?.unwrap_or_default();
    Ok(())
}

/// `options` for the training split that lies beside the scan's path.
fn for_twin(scan: &Scan<'_>, options: Options) -> Options {
    let root = scan.root.as_ref().map(|given| twins::training_twin(given).unwrap_or(given.clone()));
    Options { root, split: None, ..options }
}

/// The names in another split. Its faults are none of this one's, but a passing fault must not change the numbers.
fn names_at(
    scan: &Scan<'_>,
    read_names: impl Fn(&Scan<'_>) -> Result<Vec<String>>,
    path: &Path,
    options: &Options,
) -> Result<Option<Vec<String>>> {
    let read = |other: Scan<'_>| {
        let names = read_names(&other);
        other.listings.check().and(names)
    };
    match Scan::new(path, options, scan.kind, scan.cancel, scan.progress).and_then(read) {
        Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Memory | ErrorKind::Interrupted) => {
            Err(error)
        }
        names => Ok(names.ok().filter(|names| !names.is_empty())),
    }
}

/// Gives `table` these classes. Fails with the name of one that has boxes and is not among them.
pub fn renumber(table: &mut GrowingTable, classes: &[String]) -> std::result::Result<(), String> {
    // Roboflow gives a class and its supercategory one name, so the second of a name stands for the second.
    let mut places = HashMap::<&str, Vec<i64>>::new();
    classes
        .iter()
        .enumerate()
        .rev()
        .for_each(|(label, name)| places.entry(name).or_default().push(label as i64));
    let mut take = |name: &String| {
        let left = places.get_mut(name.as_str())?;
        if left.len() > 1 { left.pop() } else { left.first().copied() }
    };
    let renumbered: Vec<_> = table.classes.iter().map(&mut take).collect();
    let new_label =
        |&label: &i64| renumbered[label as usize].ok_or_else(|| table.classes[label as usize].clone());
    table.targets.labels =
        table.targets.labels.iter().map(new_label).collect::<std::result::Result<_, _>>()?;
    if !table.category_ids.is_empty() {
        let mut ids = vec![NO_CATEGORY.to_owned(); classes.len()];
        for (label, id) in renumbered.iter().zip(&table.category_ids).rev() {
            label.inspect(|&label| ids[label as usize].clone_from(id));
        }
        table.category_ids = ids;
    }
    table.classes = classes.to_vec();
    Ok(())
}
