//! YOLO: one text file per image, with rows of a class number and fractions of the image's size.

mod described;
mod description;
mod image_folder;
mod layout;
mod rows;

use std::borrow::Cow;
use std::path::Path;

use stoker_runtime::{Error, Result, cancel};
use stoker_source::folders::Entry;

use self::description::Description;
use self::image_folder::ImageFolder;
pub use self::rows::SLACK;
use self::rows::{Grammar, Numbering};
use crate::formats::builder::{Builder, Naming, Scratch};
use crate::problem::quoted;
use crate::scan::Scan;
use crate::table::frames;
use crate::text::rows::rows;
use crate::{Problem, TargetSet};

pub fn is_described(scan: &Scan<'_>) -> Result<bool> {
    Ok(description::path(scan)?.is_some())
}

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    layout::label_count(scan)
}

/// The data set's description, with the names of its classes, and whether those hold for all its splits.
fn survey(scan: &Scan<'_>) -> Result<(Description, Vec<ImageFolder>, Naming)> {
    let mut description = match description::path(scan)? {
        Some(path) => description::read(scan, &path)?,
        None => Description::default(),
    };
    let find = if description.splits.is_empty() { layout::sources } else { described::sources };
    let sources = find(scan, &description)?;
    let declared = description.names.is_some();
    if !declared {
        let label_folder = sources.iter().find_map(|source| source.label_folders.first());
        description.adopt_nearby(scan, label_folder.map(|folder| folder.path.as_path()))?;
    }
    for labels in sources.iter().flat_map(|source| &source.label_folders) {
        description.reconcile(scan, labels, declared)?;
    }
    let is_fixed = description.names.is_none() || declared && description.splits.len() > 1;
    Ok((description, sources, if is_fixed { Naming::Fixed } else { Naming::Declared }))
}

/// Gives no names if the classes are bare numbers.
pub fn classes(scan: &Scan<'_>) -> Result<Vec<String>> {
    Ok(survey(scan)?.0.names.unwrap_or_default())
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    let (mut description, sources, naming) = survey(scan)?;
    let pose = &mut description.pose;
    pose.shape = scan.options.kpt_shape.or(pose.shape);
    let skeleton = scan.options.targets.has_any(TargetSet::KEYPOINTS).then(|| pose.skeleton(scan));
    let skeleton = skeleton.transpose().map_err(|cause| Error::argument(cause).in_file(&scan.path))?;
    let kpt_shape = pose.shape.unwrap_or_default();
    let numbering = Numbering::new(scan, description.names)
        .map_err(|cause| Error::argument(cause).in_file(&scan.path))?;
    let mut images = Vec::new();
    for source in &sources {
        images.extend(source.images().map(|image| (image, source)));
    }
    images.sort_by(|a, b| a.0.order(b.0));
    // A split repeats an image to oversample it, but splits that overlap do not.
    images.dedup_by(|a, b| a.1.split != b.1.split && a.0.order(b.0).is_eq());

    let read_image =
        |&(image, source): &(Entry<'_>, &ImageFolder), builder: &mut Builder, scratch: &mut Scratch| {
            let image_path = image.path_in(&mut scratch.image_path);
            let header = scratch.images.image_header(image, image_path)?;
            let upright = header.upright();
            let size = [upright.width as u32, upright.height as u32];
            if let Some(label) = source.label_of(image) {
                let path = label.path_in(&mut scratch.label_path);
                let text = scratch.labels.text(label, path)?;
                let grammar = Grammar { size, numbering: &numbering, kpt_shape, slack: rows::SLACK };
                add_rows(&text.content, &grammar, path, builder, &mut scratch.numbers)?;
            } else if let Some(other) = source.other_label_of(scan, image) {
                let message = "this is no YOLO file, so it was not read and its image counts as background";
                builder.problems.push(Problem::warning(&other, None, message));
            }
            builder.end_image(image_path, frames::size_for_fractions(&header));
            Ok(())
        };
    let (read, orphans) = rayon::join(
        || Builder::from_files(&images, scan, read_image),
        || layout::report_orphans(scan, &sources),
    );
    let mut read = orphans.and(read)?;
    read.table.classes = numbering.into_classes(&read.table.targets.labels);
    read.table.skeleton = skeleton.unwrap_or_default();
    read.naming = naming;
    Ok(read)
}

/// Adds one file's rows as fractions, for callers that will clip them to the image.
pub fn read_fractions(
    text: &str,
    delimiter: &str,
    path: &Path,
    builder: &mut Builder,
    numbers: &mut Vec<f64>,
) -> Result<()> {
    let text =
        if delimiter.trim().is_empty() { Cow::from(text) } else { text.replace(delimiter, " ").into() };
    let grammar = Grammar { size: [1; 2], numbering: &Numbering::Bare, kpt_shape: [0; 2], slack: 1.0 };
    add_rows(&text, &grammar, path, builder, numbers)
}

fn add_rows(
    text: &str,
    grammar: &Grammar<'_>,
    path: &Path,
    builder: &mut Builder,
    numbers: &mut Vec<f64>,
) -> Result<()> {
    for (line, row) in rows(text) {
        cancel::checkpoint()?;
        if let Err(cause) = rows::add(row, grammar, builder, numbers) {
            builder.problems.push(Problem::error(
                path,
                Some(line),
                format!("{cause}, in the row {}", quoted(row)),
            ));
        }
    }
    Ok(())
}
