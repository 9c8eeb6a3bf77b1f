//! How sure a format is of a path, and the looks of the three formats that others are told apart from.

use stoker_runtime::Result;

use crate::scan::Scan;
use crate::text;
use crate::text::json::tree;
use crate::text::rows::{fields, rows};

/// The evidence of a file that describes the data set. It spares the other formats their search.
pub const CERTAIN: usize = usize::MAX;
/// How many files of a folder are opened to tell its format.
pub const SAMPLED_FILES: usize = 16;
pub const ADE20K_LIST: &str = "objectInfo150.txt";

/// The evidence of a file for many images: enough to beat stray files of another format, and to lose to
/// the set that it was converted from.
pub fn of_one_file(scan: &Scan<'_>) -> Result<usize> {
    Ok(scan.tree()?.folders.iter().map(|folder| folder.image_count).sum::<usize>() / 2 + 1)
}

/// Whether the start of a file has one of COCO's lists.
pub fn resembles_coco(head: &str) -> bool {
    let has = |key| tree::after_key(head, key).any(|value| value.starts_with('['));
    ["images", "annotations", "categories"].into_iter().any(has)
}

pub fn resembles_voc(head: &str) -> bool {
    // The plural is CVAT's.
    head.to_ascii_lowercase().replace("<annotations", "").contains("<annotation")
}

/// Whether the start of a file could be YOLO's; `None` if it has no rows.
pub fn resembles_yolo(head: &str) -> Option<bool> {
    let is_number = |field: &str| text::number(field).is_ok();
    let is_row = |row| match fields(row).collect::<Vec<_>>()[..] {
        [_, x, y, width, height] => [x, y, width, height].into_iter().any(is_number),
        [class, next, ..] => is_number(class) && is_number(next),
        _ => false,
    };
    rows(head).next().map(|_| rows(head).take(4).any(|(_, row)| is_row(row)))
}
