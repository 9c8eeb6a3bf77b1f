//! WIDER FACE: for each image its path, a count, and a row per face.
//!
//! A line's look says what it is, and the count is only checked, so a wrong count shifts nothing.

use std::path::Path;

use stoker_runtime::Result;
use stoker_source::paths;
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use super::listing::{ListFormat, Listing, Parse, Shape};
use crate::formats::builder::{Builder, Naming, checked_box};
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text;
use crate::text::rows::{fields, rows};

const CLASS: &str = "face";
/// A row is x, y, width, height, blur, expression, illumination, invalid, occlusion and pose.
const COLUMNS: usize = 10;
const INVALID: usize = 7;

static FORMAT: ListFormat = ListFormat {
    extensions: &["txt"],
    claims: |name, head| name.ends_with("bbx_gt.txt") || resembles(head),
    parse: Parse::OneSplit(parse),
    in_fractions: false,
    ignored_class: None,
};

fn is_image(row: &str) -> bool {
    paths::has_extension(row.as_bytes(), IMAGE_EXTENSIONS)
}

pub fn resembles(head: &str) -> bool {
    let start: Vec<_> = rows(head).take(8).map(|(_, row)| row).collect();
    start.windows(2).any(|pair| is_image(pair[0]) && text::whole_number(pair[1]).is_some())
}

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    FORMAT.evidence(scan)
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    let mut read = FORMAT.read(scan)?;
    read.naming = Naming::Fixed;
    Ok(read)
}

/// The image whose lines are being read.
struct Block {
    image: usize,
    count: Option<u32>,
    rows: u64,
}

impl Block {
    fn close(self, listing: &mut Listing) {
        let (line, rows) = (listing.images[self.image].line, self.rows);
        let about = |listing: &Listing, cause: String| {
            format!("the image {} {cause}", quoted(listing.written.get(self.image)))
        };
        match self.count.map(u64::from) {
            Some(count) if count == rows => {}
            None if rows == 0 => {
                listing.images[self.image].is_void = true;
                listing.refuse(line, about(listing, "has no count and no faces after it".into()));
            }
            None => listing.warn(line, about(listing, "has no count of faces".into())),
            Some(count) => {
                let message = about(listing, format!("has a count of {count}, but {rows} rows"));
                if rows < count { listing.refuse(line, message) } else { listing.warn(line, message) }
            }
        }
    }
}

fn parse(scan: &Scan<'_>, file: &Path) -> Result<Listing> {
    let mut open: Option<Block> = None;
    let mut listing = Listing::from_lines(scan, file, |listing, line, row| {
        let row = text::trim(row);
        if row.starts_with('#') && !is_image(row) {
            return Ok(());
        }
        let is_alone = fields(row).nth(1).is_none();
        let is_number = is_alone && text::number(row).is_ok();
        match &mut open {
            Some(block @ Block { count: None, rows: 0, .. }) if is_alone && !is_image(row) => {
                block.count = text::whole_number(row);
                if block.count.is_none() {
                    listing.warn(line, format!("{} is not a count of faces", quoted(row)));
                }
            }
            Some(block)
                if !is_image(row) && (!is_alone || u64::from(block.count.unwrap_or(0)) > block.rows) =>
            {
                // The row of zeros after a count of 0 only holds a place.
                if block.count != Some(0) || !fields(row).all(|field| text::number(field) == Ok(0.0)) {
                    block.rows += 1;
                    let face = face(row).map_err(|cause| format!("{cause}, in the row {}", quoted(row)));
                    listing.add_shape(block.image, line, face);
                }
            }
            // Anything else ends the block, or the next image's faces would join it.
            _ => {
                if let Some(block) = open.take() {
                    block.close(listing);
                }
                if is_image(row) || (is_alone && !is_number) {
                    open =
                        Some(Block { image: listing.add_image(row, line, [None; 2]), count: None, rows: 0 });
                } else {
                    listing.refuse(line, format!("{} follows no image's path", quoted(row)));
                }
            }
        }
        Ok(())
    })?;
    if let Some(block) = open {
        block.close(&mut listing);
    }
    if file.ancestors().nth(2).is_some_and(|root| root.join("labels.txt").is_file()) {
        let cause = "the labels.txt above it is the mark of an export from CVAT or Datumaro, which has other \
                     columns than WIDER FACE and would be misread; export as COCO or \"CVAT for images\"";
        listing.warn(1, cause);
    }
    listing.declared = vec![CLASS.to_owned()];
    Ok(listing)
}

fn face(row: &str) -> Checked<Shape<&'static str>> {
    let numbers = fields(row).map(text::number).collect::<Checked<Vec<_>>>()?;
    let (&[x, y, width, height, ..], 4 | COLUMNS) = (&numbers[..], numbers.len()) else {
        return Err(format!("there are {} columns, not 4 (x, y, width, height) or {COLUMNS}", numbers.len()));
    };
    let corners = [x, y, x + width, y + height];
    checked_box(corners)?;
    Ok(Shape { class: CLASS, corners, crowd: numbers.get(INVALID).is_some_and(|&flag| flag != 0.0) })
}
