//! KITTI's object labels: one text file per image, with a class and 14 numbers in each row.

use std::path::{Path, PathBuf};

use stoker_runtime::{Error, Result, cancel};
use stoker_source::folders::Entry;
use stoker_source::paths;

use super::per_image::{self, Layout};
use crate::discover::splits;
use crate::formats::builder::{Builder, checked_box};
use crate::formats::{dota, evidence};
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text::rows::{fields, rows};
use crate::{Problem, text};

const IGNORED_CLASS: &str = "DontCare";

static LAYOUT: Layout = Layout {
    extensions: &["txt"],
    noun: "label file",
    usual_folder: "training/label_2",
    test_shares_folder: false,
    labels_every_image: true,
    claims,
    usual_image_folders,
};

/// A YOLO polygon may have as many columns, but holds only fractions.
pub fn resembles(head: &str) -> bool {
    rows(head)
        .take(4)
        .any(|(_, row)| parse(row).is_ok_and(|(_, [.., right, bottom])| right.max(bottom) > 2.0))
}

/// The `2` of `label_2`.
fn camera(folder: &Path) -> Option<String> {
    let name = folder.file_name()?.to_str()?.to_ascii_lowercase();
    name.strip_prefix("label_").filter(|camera| matches!(*camera, "0" | "1" | "2" | "3")).map(String::from)
}

fn claims(_: &Scan<'_>, sample: &[Entry<'_>]) -> bool {
    let verdict = |file: &Entry<'_>| {
        let head = text::head(&file.path());
        if resembles(&head) {
            Some(true)
        } else {
            (evidence::resembles_yolo(&head) == Some(true) || dota::resembles(&head)).then_some(false)
        }
    };
    let is_in_place = || sample.iter().any(|&file| per_image::is_in_place(file));
    sample.iter().any(|file| camera(&file.folder.path).is_some())
        || sample.iter().find_map(verdict).unwrap_or_else(is_in_place)
}

/// `image_2` beside `label_2`, or where it lands when each archive is unpacked into its own folder.
fn usual_image_folders(labels: &Path) -> Vec<PathBuf> {
    let Some(camera) = camera(labels) else { return Vec::new() };
    let images = labels.with_file_name(format!("image_{camera}"));
    let archive =
        images.ancestors().nth(2).filter(|archive| paths::last(archive).starts_with(b"data_object_label"));
    let apart = archive.and_then(|archive| {
        let twin = archive.with_file_name(format!("data_object_image_{camera}"));
        Some(twin.join(images.strip_prefix(archive).ok()?))
    });
    std::iter::once(images).chain(apart).collect()
}

/// Whether the path is a list in the `ImageSets` of a KITTI download.
fn divides_training_folder(scan: &Scan<'_>) -> bool {
    per_image::root_of_image_set(scan).is_some_and(|root| root.join(LAYOUT.usual_folder).is_dir())
}

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    if scan.is_folder {
        return per_image::count(scan, &LAYOUT, resembles, |folder| camera(&folder.path).is_some().into());
    }
    let head = text::head(&scan.path);
    let is_in_place = camera(scan.folder()).is_some() && evidence::resembles_yolo(&head) != Some(true);
    let is_kitti = divides_training_folder(scan)
        || (scan.is_file_of(LAYOUT.extensions) && (is_in_place || resembles(&head)));
    Ok(if is_kitti { evidence::CERTAIN } else { 0 })
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    if divides_training_folder(scan)
        && splits::kind(&String::from_utf8_lossy(paths::last(&scan.path))) == Some("test")
    {
        let message = "KITTI's test images have no labels; those in training/label_2 only share their ids";
        return Err(Error::argument(message).in_file(&scan.path));
    }
    per_image::read(scan, &LAYOUT, |label, image_folders, builder, scratch| {
        let image = per_image::image_of(label, image_folders, "", &mut builder.problems);
        let image = image.ok_or_else(|| per_image::no_image(label))?;
        let path = label.path_in(&mut scratch.label_path);
        let text = scratch.labels.text(label, path)?;
        builder.problems.extend(text.encoding_warning(path));
        for (line, row) in text::lines(&text.content).filter(|(_, row)| !row.starts_with('#')) {
            cancel::checkpoint()?;
            let added = parse(row).and_then(|(class, corners)| {
                let (corners, classes) = (checked_box(corners)?, scan.classes.as_ref());
                if class.eq_ignore_ascii_case(IGNORED_CLASS) {
                    builder.push_region(corners, classes, &class);
                } else {
                    let label = builder.label(classes, &class)?;
                    builder.push_box(corners, label, false);
                }
                Ok(())
            });
            if let Err(cause) = added {
                builder.problems.push(Problem::error(
                    path,
                    Some(line),
                    format!("{cause}, in the row {}", quoted(row)),
                ));
            }
        }
        builder.end_image(image.path_in(&mut scratch.image_path), [None; 2]);
        Ok(())
    })
}

/// After the class come truncation, occlusion, an angle, the box, seven values in 3D and perhaps a score.
fn parse(row: &str) -> Checked<(String, [f64; 4])> {
    let all: Vec<_> = fields(row).take_while(|field| !field.starts_with('#')).collect();
    // A name of several words makes a row longer than it may be.
    let leading_words = all.iter().take_while(|field| text::number(field).is_err()).count();
    let is_short = all.len() - leading_words == 7;
    let words = if is_short { leading_words } else { leading_words.min(all.len().saturating_sub(14)) }.max(1);
    let values = all.get(words..).unwrap_or_default();
    let (&[_, occlusion, _, left, top, right, bottom, ..], 7 | 14 | 15) = (values, values.len()) else {
        return Err(format!(
            "there are {} columns, not 15, 16 with a score, or 8 without the 3D values",
            all.len()
        ));
    };
    // Of the values that are not needed, this one shows whether the columns have shifted.
    if !text::number(occlusion).is_ok_and(|level| level.fract() == 0.0 && (-1.0..=3.0).contains(&level)) {
        return Err(format!("the occlusion is {}, not a whole number from -1 to 3", quoted(occlusion)));
    }
    let corners = [text::number(left)?, text::number(top)?, text::number(right)?, text::number(bottom)?];
    Ok((all[..words].join(" ").trim_matches('"').to_owned(), corners))
}
