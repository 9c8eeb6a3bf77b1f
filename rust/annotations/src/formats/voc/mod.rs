//! PASCAL VOC: one XML file per image.

mod document;
mod layout;
mod masks;
mod plain;

use std::sync::atomic::{AtomicUsize, Ordering};

use stoker_image::codec::Header;
use stoker_runtime::{Error, Result};
use stoker_source::paths;

pub use self::document::read as read_text;
use self::masks::InstanceMap;
use super::per_image;
use crate::TargetSet;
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
    let (wants_masks, unsegmented) = (scan.options.targets.has_any(TargetSet::OUTLINES), AtomicUsize::new(0));
    let mut read = per_image::read(scan, &layout::LAYOUT, |label, image_folders, builder, scratch| {
        let path = label.path_in(&mut scratch.label_path);
        let text = scratch.labels.text(label, path)?;
        let mut map = None;
        if let Some(maps) = wants_masks.then(|| masks::folder_for(scan, label)).flatten() {
            match maps.with_stem(label.stem(), &["png"]).next() {
                Some(file) => map = Some(InstanceMap::read(file.path())?),
                // VOC has maps for only some of its images, and says so of the others.
                None if text.content.contains("<segmented>0<") => {
                    unsegmented.fetch_add(1, Ordering::Relaxed);
                    return Ok(());
                }
                None => {
                    return Err(
                        Error::malformed(format!("it has no PNG in {}", maps.path.display())).in_file(path)
                    );
                }
            }
        }
        let header = document::read(&text, path, scan.classes.as_ref(), map.as_ref(), builder)?;
        let image = per_image::image_of(label, image_folders, &header.file_name, &mut builder.problems);
        let image = image.ok_or_else(|| per_image::no_image(label))?.path_in(&mut scratch.image_path);
        match (&map, header.size) {
            (Some(map), [Some(width @ 1..), Some(height @ 1..)]) => map.check_size([width, height])?,
            (Some(map), _) => {
                let upright = Header::of_file(image)?.upright();
                map.check_size([upright.width as u32, upright.height as u32])?
            }
            (None, _) => {}
        }
        builder.end_image(image, header.size);
        Ok(())
    })?;
    if let count @ 1.. = unsegmented.into_inner() {
        scan.note(format!("{count} images are not segmented, and were passed over"));
    }
    if scan.tree()?.folders.iter().any(|folder| paths::is_among(paths::last(&folder.path), &[masks::FOLDER]))
    {
        read.table.held |= TargetSet::MASKS;
    }
    Ok(read)
}
