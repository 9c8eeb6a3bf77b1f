//! PASCAL VOC: one XML file per image.

mod document;
mod layout;

use std::sync::Arc;

use stoker_runtime::{Error, Result};

pub use self::layout::resembles;
use crate::builder::{Builder, Scratch};
use crate::disk::{Entry, Folder, IMAGE_EXTENSIONS};
use crate::problem::quoted;
use crate::scan::Scan;
use crate::{Problem, locate, paths, text};

const XML: &[&str] = &["xml"];

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    if scan.is_file_of(XML) || super::per_image::root_of_image_set(scan).is_some() {
        return Ok(super::CERTAIN);
    }
    // Files that are only in VOC's place are worth reporting if there is nothing else.
    super::per_image::count(scan, &layout::LAYOUT, layout::resembles, |_| 1)
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    let sources = layout::sources(scan)?;
    let mut files = Vec::new();
    for source in &sources {
        files.extend(source.labels().map(|label| (label, source.image_folders.as_slice())));
    }
    files.sort_by(|a, b| a.0.order(b.0));
    let mut read = Builder::from_files(&files, scan, |&(label, image_folders), builder, scratch| {
        read_file(scan, label, image_folders, builder, scratch)
    })?;
    read.name_classes(scan.classes.as_ref());
    Ok(read)
}

fn read_file(
    scan: &Scan<'_>,
    label: Entry<'_>,
    image_folders: &[Arc<Folder>],
    builder: &mut Builder,
    scratch: &mut Scratch,
) -> Result<()> {
    let path = label.path_in(&mut scratch.label_path);
    let text = text::read(path, &mut scratch.bytes)?;
    let header = document::read(&text, path, scan.classes.as_ref(), builder)?;

    let stem = label.stem();
    let mut images = locate::images_with_stem(image_folders, stem);
    // Some tools save the labels of `a.jpg` as `a.jpg.xml`.
    let by_whole_name = || {
        let mut found = image_folders.iter().filter_map(|folder| folder.file(stem));
        found.find(|image| image.is_regular() && paths::has_extension(stem, IMAGE_EXTENSIONS))
    };
    let Some(mut image) = images.next().or_else(by_whole_name) else {
        let message =
            format!("there is no image called {}; if it lies elsewhere, pass image_root=", quoted(stem));
        return Err(Error::malformed(message).in_file(path));
    };
    if let Some(second) = images.next() {
        let stated = paths::file_name(header.file_name.as_bytes());
        let mut all = [image, second].into_iter().chain(images);
        match all.find(|image| image.name().eq_ignore_ascii_case(stated)) {
            Some(named) => image = named,
            None => {
                let message = format!("several images have this stem; {} was taken", quoted(image.name()));
                builder.problems.push(Problem::warning(path, None, message));
            }
        }
    }
    builder.end_image(image.path_in(&mut scratch.image_path), header.size);
    Ok(())
}
