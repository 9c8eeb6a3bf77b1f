//! The ids that a COCO file gives its images and categories, by which results are written.

use stoker_source::columns::{ColumnKey, Columns, SAMPLE, TextColumn};
use stoker_source::strings::Strings;

/// Ids are stored as numbers if all are whole numbers, and else each as JSON spells it.
pub type IdKeys = (ColumnKey<i64>, ColumnKey<TextColumn>);

pub const IMAGE_IDS: IdKeys = (ColumnKey::new("image_ids", SAMPLE), ColumnKey::new("image_ids_json", SAMPLE));
pub const CATEGORY_IDS: IdKeys =
    (ColumnKey::new("category_ids", "class"), ColumnKey::new("category_ids_json", "class"));
/// The id of a class that the file has no category for.
pub const NO_CATEGORY: &str = "-1";

/// Stores nothing if there are no `spellings`.
pub fn store(spellings: Strings, (as_numbers, as_json): IdKeys, columns: &mut Columns) {
    match spellings.iter().map(|id| str::from_utf8(id).ok()?.parse().ok()).collect() {
        _ if spellings.is_empty() => {}
        Some(numbers) => columns.insert(as_numbers, numbers),
        None => columns.insert(as_json, spellings),
    }
}
