//! Names that were typed box by box, and so may be one class in two spellings.

use std::collections::HashMap;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use crate::Problem;
use crate::builder::Builder;
use crate::problem::quoted;

/// A warning for each class that was found and looks like an earlier one. They are not merged.
pub fn among_classes(read: &Builder, path: &Path) -> Vec<Problem> {
    let mut first_spellings = HashMap::new();
    // Sets of letters and signs tell `a` from `A` on purpose.
    let words = read.table.classes.iter().filter(|name| read.classes_were_found && name.chars().count() > 1);
    let warning = |name: &String| {
        let plain: String = name.nfkc().flat_map(char::to_lowercase).filter(|c| !c.is_control()).collect();
        let first: &String =
            first_spellings.entry(plain.trim_end_matches('.').to_owned()).or_insert_with(|| name.clone());
        (first != name).then(|| {
            let [first, name] = [first, name].map(quoted);
            Problem::warning(
                path,
                None,
                format!("{first} and {name} look like one class, but were kept as two"),
            )
        })
    };
    words.filter_map(warning).collect()
}
