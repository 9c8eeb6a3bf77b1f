//! PASCAL VOC: one XML file per image.

mod document;
mod layout;
mod plain;

use stoker_runtime::Result;

pub use self::document::read as read_text;
use super::per_image;
use crate::formats::builder::Builder;
use crate::formats::evidence;
use crate::scan::Scan;

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    if scan.is_file_of(layout::LAYOUT.extensions) || per_image::root_of_image_set(scan).is_some() {
        return Ok(evidence::CERTAIN);
    }
    // Files that are only in VOC's place are worth reporting if there is nothing else.
    per_image::count(scan, &layout::LAYOUT, evidence::resembles_voc, |_| 1)
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    per_image::read(scan, &layout::LAYOUT, |label, image_folders, builder, scratch| {
        let path = label.path_in(&mut scratch.label_path);
        let text = scratch.labels.text(label, path)?;
        let header = document::read(&text, path, scan.classes.as_ref(), builder)?;
        let image = per_image::image_of(label, image_folders, &header.file_name, &mut builder.problems);
        let image = image.ok_or_else(|| per_image::no_image(label))?;
        builder.end_image(image.path_in(&mut scratch.image_path), header.size);
        Ok(())
    })
}
