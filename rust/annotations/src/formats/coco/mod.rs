//! COCO: one JSON file for all images.

mod document;
mod ids;
mod index;
mod layout;
mod runs;
mod shapes;
mod skeletons;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use stoker_runtime::{Error, Result};
use stoker_source::paths;

use self::document::{Annotation, Document, Image};
pub use self::index::CocoIndex;
use self::skeletons::Skeletons;
use crate::discover::splits;
use crate::formats::builder::Builder;
use crate::formats::evidence;
use crate::formats::numbering;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::table::ids::NO_CATEGORY;
use crate::{Problem, TargetSet};

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    if scan.is_file_of(&["json"]) {
        return Ok(evidence::CERTAIN);
    }
    if layout::files(scan)?.is_empty() {
        return Ok(0);
    }
    evidence::of_one_file(scan)
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    let files = layout::chosen_files(scan)?;
    let mut parts: Vec<(&PathBuf, Builder)> = Vec::new();
    for path in &files {
        let earlier = parts.iter().flat_map(|(_, part)| part.table.paths.iter()).collect();
        match read_file(scan, path, &earlier) {
            Err(error) if files.len() > 1 => {
                scan.cancel.check()?;
                scan.report([error.try_into()?]);
            }
            part => parts.push((path, part?)),
        }
    }
    let is_training =
        |path: &Path| layout::split_of(scan, path).is_some_and(|name| splits::kind(&name) == Some("train"));
    let Some((leader, leading)) = parts.iter().find(|(path, _)| is_training(path)).or(parts.first()) else {
        return Ok(Builder::default());
    };
    let (leader, classes) = (quoted(paths::last(leader)), leading.table.classes.clone());
    if let Some((path, _)) = parts.iter().find(|(_, part)| part.table.skeleton != leading.table.skeleton) {
        return Err(Error::argument(format!(
            "its keypoints differ from those of {leader}; scan the two apart"
        ))
        .in_file(path));
    }
    for (path, part) in parts.iter_mut().filter(|(_, part)| part.table.classes != classes) {
        numbering::renumber(&mut part.table, &classes).map_err(|stranger| {
            let message = format!(
                "its categories differ from those of {leader}, which lacks {}; pass classes= to read them together",
                quoted(stranger)
            );
            Error::argument(message).in_file(path)
        })?;
    }
    let joined = parts.into_iter().map(|(_, part)| part).reduce(|mut whole, part| {
        whole.append(part);
        whole
    });
    Ok(joined.unwrap_or_default())
}

pub fn classes(scan: &Scan<'_>) -> Result<Vec<String>> {
    match &layout::chosen_files(scan)?[..] {
        [only] => Ok(labels(scan, &Document::read(scan, only)?).0),
        _ => Ok(read(scan)?.table.classes),
    }
}

/// The classes, and the label of each category id.
fn labels(scan: &Scan<'_>, document: &Document) -> (Vec<String>, Vec<Checked<i64>>) {
    let ids = &document.category_ids.spellings;
    let mut categories = document.categories.clone();
    if categories.is_empty() {
        categories = (0..ids.len()).map(|id| (id, ids.text(id))).collect();
    }
    categories
        .sort_by_cached_key(|&(id, _)| (ids.text(id).parse::<i128>().unwrap_or(i128::MAX), ids.get(id)));
    let unknown = |id| Err(format!("category_id {} is not among the categories", quoted(ids.get(id))));
    let mut labels: Vec<_> = (0..ids.len()).map(unknown).collect();
    for (label, (id, name)) in (0..).zip(&categories) {
        labels[*id] = scan.classes.as_ref().map_or(Ok(label), |classes| classes.label(name));
    }
    let declared = || categories.into_iter().map(|(_, name)| name).collect();
    (scan.classes.as_ref().map_or_else(declared, |given| given.names.clone()), labels)
}

/// The id of each of `count` classes. Of two categories with one label, the first gives it.
fn category_ids(document: &Document, labels: &[Checked<i64>], count: usize) -> Vec<String> {
    let mut ids = vec![NO_CATEGORY.to_owned(); count];
    for (id, label) in
        labels.iter().enumerate().rev().filter_map(|(id, label)| Some((id, *label.as_ref().ok()?)))
    {
        let undeclared = || {
            let spelling = document.category_ids.spellings.text(id);
            spelling
                .parse::<i64>()
                .map_or_else(|_| serde_json::Value::from(spelling).to_string(), |id| id.to_string())
        };
        ids[label as usize] = document.written_category_ids.get(&id).cloned().unwrap_or_else(undeclared);
    }
    ids
}

/// Adds an annotation of an image that has this width and height, with the targets that are wanted.
fn add(
    annotation: &Annotation,
    label: i64,
    size: [Option<u32>; 2],
    (document, skeletons): (&Document, &Skeletons),
    builder: &mut Builder,
) -> Checked<()> {
    let push = |builder: &mut Builder| {
        let marks = annotation.place.marks;
        if marks.is_ignored() && !marks.is_crowd() {
            builder.push_ignored(annotation.corners, label);
        } else {
            builder.push_box(annotation.corners, label, marks.is_crowd());
        }
        if annotation.area.is_finite() {
            builder.table.targets.set_area(annotation.area);
        }
    };
    if builder.table.wanted.is_empty() {
        push(builder);
        return Ok(());
    }
    let (shapes, row) = document.shapes_of(annotation.place);
    shapes.check_size(row, size)?;
    let keypoints = shapes.keypoints.row(row);
    let places = skeletons.places(annotation.category_id as usize, keypoints.len())?;
    push(builder);
    shapes.add_outline(row, builder);
    if !keypoints.is_empty() {
        builder.table.targets.set_keypoints(keypoints, places);
    }
    Ok(())
}

/// The numbers of the annotations grouped by image id, and where each id's group starts.
fn group_by_image(annotations: &[Annotation], id_count: usize) -> (Vec<u32>, Vec<usize>) {
    let mut starts = vec![0; id_count + 1];
    annotations.iter().for_each(|annotation| starts[annotation.image_id as usize + 1] += 1);
    (1..starts.len()).for_each(|id| starts[id] += starts[id - 1]);
    let (mut order, mut next) = (vec![0; annotations.len()], starts.clone());
    for (index, annotation) in (0_u32..).zip(annotations) {
        let slot = &mut next[annotation.image_id as usize];
        order[*slot] = index;
        *slot += 1;
    }
    (order, starts)
}

/// `earlier` holds the images that other files have given.
fn read_file(scan: &Scan<'_>, path: &Path, earlier: &HashSet<&[u8]>) -> Result<Builder> {
    let (document, mut finder) = rayon::join(|| Document::read(scan, path), || layout::finder(scan, path));
    let mut document = document?;
    finder.expect(document.file_names.iter());
    let mut builder = Builder::default();
    builder.problems = std::mem::take(&mut document.problems);
    let (classes, labels) = labels(scan, &document);
    builder.table.category_ids = category_ids(&document, &labels, classes.len());
    (builder.table.classes, builder.table.wanted, builder.table.held) =
        (classes, scan.options.targets, document.held);
    let has_keypoints = scan.options.targets.has_any(TargetSet::KEYPOINTS);
    let skeletons = if has_keypoints { Skeletons::of(&document) } else { Skeletons::default() };
    builder.table.skeleton = skeletons.joined.clone();
    if scan.options.targets.has_any(TargetSet::OUTLINES) {
        let points = document.shapes.iter().map(|(_, shapes)| shapes.rings.items.items.len()).sum();
        builder.table.targets.rings.items.items.reserve_exact(points);
    }
    let (mut order, starts) = group_by_image(&document.annotations, document.image_ids.spellings.len());
    // Gathering on all threads saves a twentieth of the time, but beside shapes the copy would raise the peak of memory.
    if scan.options.targets.is_empty() {
        document.annotations = order.par_iter().map(|&index| document.annotations[index as usize]).collect();
        order.iter_mut().zip(0..).for_each(|(index, place)| *index = place);
    }
    let annotations = &document.annotations;
    let group =
        |id: usize| order[starts[id]..starts[id + 1]].iter().map(|&index| annotations[index as usize]);
    let targets = &mut builder.table.targets;
    targets.boxes.reserve_exact(annotations.len());
    targets.labels.reserve_exact(annotations.len());
    targets.areas.reserve_exact(annotations.len());
    let name = |index: usize| document.file_names.get(index);

    let (mut owners, mut contested) = (vec![None; document.image_ids.spellings.len()], BTreeSet::new());
    for (index, image) in document.images.iter().enumerate() {
        if name(*owners[image.id].get_or_insert(index)) != name(index) {
            contested.insert(image.id);
        }
    }
    let (mut image_path, mut gathered) = (PathBuf::new(), Vec::new());
    for (index, &Image { id, line, size }) in document.images.iter().enumerate() {
        scan.cancel.check()?;
        let written = String::from_utf8_lossy(name(index));
        let about = |cause: &str| format!("the image {} {cause}", quoted(&*written));
        if contested.contains(&id) && group(id).len() > 0 {
            let id = quoted(document.image_ids.spellings.get(id));
            let cause = format!("shares the id {id} with another, so it is unknown whose boxes are whose");
            builder.problems.push(Problem::error(path, Some(line), about(&cause)));
        } else if owners[id] != Some(index) && !contested.contains(&id) {
            builder.problems.push(Problem::warning(
                path,
                Some(line),
                about("is listed twice; it is kept once"),
            ));
        } else if let Some((_, image)) = finder.find(&written) {
            if !earlier.is_empty() && earlier.contains(paths::bytes(image.path_in(&mut image_path))) {
                builder.problems.push(Problem::warning(
                    path,
                    Some(line),
                    about("is in another file too; it is kept once"),
                ));
                continue;
            }
            // Nearly every read misses the cache; a loop that does nothing else keeps many under way.
            gathered.clear();
            gathered.extend(group(id));
            for annotation in &gathered {
                let label = labels[annotation.category_id as usize].clone();
                if let Err(cause) = label
                    .and_then(|label| add(annotation, label, size, (&document, &skeletons), &mut builder))
                {
                    builder.problems.push(annotation.place.problem(path, &cause));
                }
            }
            builder.table.image_ids.push(document.written_image_ids.get(index));
            builder.end_image(image.path_in(&mut image_path), size);
        } else {
            let cause =
                "was not found; if it lies elsewhere, pass root= (image_root= in stoker.detection.scan)";
            builder.problems.push(Problem::error(path, Some(line), about(cause)));
        }
    }
    for id in (0..owners.len()).filter(|&id| owners[id].is_none()) {
        scan.cancel.check()?;
        let cause =
            format!("image_id {} is not among the images", quoted(document.image_ids.spellings.get(id)));
        builder.problems.extend(group(id).map(|annotation| annotation.place.problem(path, &cause)));
    }
    Ok(builder)
}
