//! DOTA: one text file per image, with the four corners of an oriented box, its class and a flag in each row.

use std::path::{Path, PathBuf};

use stoker_runtime::{Result, cancel};
use stoker_source::folders::Entry;
use stoker_source::paths;

use super::per_image::{self, Layout};
use crate::formats::builder::{Builder, checked_box, extent};
use crate::formats::evidence;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text::rows::{fields, rows};
use crate::{Problem, TargetSet, text};

static LAYOUT: Layout = Layout {
    extensions: &["txt"],
    noun: "label file",
    usual_folder: "labelTxt",
    test_shares_folder: true,
    labels_every_image: true,
    claims,
    usual_image_folders,
};

/// The files of the download start with these two lines.
fn is_preamble(row: &str) -> bool {
    row.split_once(':').is_some_and(|(key, _)| paths::is_among(key.as_bytes(), &["imagesource", "gsd"]))
}

/// A YOLO polygon may have as many columns, but all are numbers.
pub fn resembles(head: &str) -> bool {
    let is_row =
        |row| parse(row).is_ok_and(|(class, ..)| fields(&class).any(|word| text::number(word).is_err()));
    rows(head).take(4).any(|(_, row)| is_preamble(row) || is_row(row))
}

fn is_usual_folder(folder: &Path) -> bool {
    paths::last(folder).to_ascii_lowercase().starts_with(b"labeltxt")
}

fn claims(_: &Scan<'_>, sample: &[Entry<'_>]) -> bool {
    sample.iter().any(|file| is_usual_folder(&file.folder.path) || resembles(&text::head(&file.path())))
}

/// The download has `images` beside `labelTxt-v1.0/labelTxt`.
fn usual_image_folders(labels: &Path) -> Vec<PathBuf> {
    let named = labels.ancestors().take(2).filter(|folder| is_usual_folder(folder));
    named.map(|folder| folder.with_file_name("images")).collect()
}

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    if scan.is_folder {
        return per_image::count(scan, &LAYOUT, resembles, |folder| is_usual_folder(&folder.path).into());
    }
    let is_dota = scan.is_file_of(LAYOUT.extensions) && resembles(&text::head(&scan.path));
    Ok(if is_dota { evidence::CERTAIN } else { 0 })
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    per_image::read(scan, &LAYOUT, |label, image_folders, builder, scratch| {
        let image = per_image::image_of(label, image_folders, "", &mut builder.problems);
        let image = image.ok_or_else(|| per_image::no_image(label))?;
        let path = label.path_in(&mut scratch.label_path);
        let text = scratch.labels.text(label, path)?;
        builder.problems.extend(text.encoding_warning(path));
        for (line, row) in
            text::lines(&text.content).filter(|(_, row)| !row.starts_with('#') && !is_preamble(row))
        {
            cancel::checkpoint()?;
            if let Err(cause) = add(row, scan, builder) {
                let message = format!("{cause}, in the row {}", quoted(row));
                builder.problems.push(Problem::error(path, Some(line), message));
            }
        }
        builder.end_image(image.path_in(&mut scratch.image_path), [None; 2]);
        Ok(())
    })
}

fn add(row: &str, scan: &Scan<'_>, builder: &mut Builder) -> Checked<()> {
    let (class, corners, is_difficult) = parse(row)?;
    let edges = checked_box(extent(&corners))?;
    let label = builder.label(scan.classes.as_ref(), &class)?;
    builder.push_box(edges, label, is_difficult);
    if builder.meets(TargetSet::CORNERS, TargetSet::FROM_POLYGONS) {
        builder.set_polygon([corners.map(|value| value as f32).as_chunks().0].into_iter());
    }
    Ok(())
}

/// The class, the corners, and whether the object is difficult. Tools that cut images into tiles mark a cut object 2.
fn parse(row: &str) -> Checked<(String, [f64; 8], bool)> {
    let all: Vec<_> = fields(row).take_while(|field| !field.starts_with('#')).collect();
    let Some((written, words @ [_, ..])) = all.split_first_chunk::<8>() else {
        return Err(format!("there are {} columns, not 8 numbers, a class and perhaps a flag", all.len()));
    };
    let mut corners = [0.0; 8];
    for (corner, field) in corners.iter_mut().zip(written) {
        *corner = text::number(field)?;
    }
    let (class, level) = match words {
        [class @ .., last] if !class.is_empty() && text::number(last).is_ok() => {
            let level = text::whole_number(last).filter(|&level| level <= 2);
            (class, level.ok_or_else(|| format!("difficult is {}, not 0, 1 or 2", quoted(last)))?)
        }
        class => (class, 0),
    };
    if let [first, _, ..] = class
        && text::number(first).is_ok()
    {
        return Err("there are more than 8 numbers before the class".into());
    }
    Ok((class.join(" ").trim_matches('"').to_owned(), corners, level > 0))
}
