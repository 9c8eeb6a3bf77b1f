//! Names that were typed box by box, and so may be one class in two spellings, or be meant as labels.

use std::collections::HashMap;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use crate::Problem;
use crate::formats::builder::{Builder, Naming};
use crate::problem::quoted;

/// A warning for each class that was found and looks like an earlier one. They are not merged.
pub fn among_classes(read: &Builder, path: &Path) -> Vec<Problem> {
    let found = if read.naming == Naming::Found { &*read.table.classes } else { &[] };
    let mut problems = among(found, "class", path);
    problems.extend(numbers_out_of_order(read, path));
    problems
}

/// A warning for each of `names` that looks like an earlier one. `noun` says what they name.
pub fn among(names: &[String], noun: &str, path: &Path) -> Vec<Problem> {
    let mut first_spellings = HashMap::new();
    // Sets of letters and signs tell `a` from `A` on purpose.
    let words = names.iter().filter(|name| name.chars().count() > 1);
    let warning = |name: &String| {
        let plain: String = name.nfkc().flat_map(char::to_lowercase).filter(|c| !c.is_control()).collect();
        let first: &String =
            first_spellings.entry(plain.trim_end_matches('.').to_owned()).or_insert_with(|| name.clone());
        (first != name).then(|| {
            let [first, name] = [first, name].map(quoted);
            let message = format!("{first} and {name} look like one {noun}, but were kept as two");
            Problem::warning(path, None, message)
        })
    };
    words.filter_map(warning).collect()
}

/// Names that were found are sorted as text, which puts 10 before 2.
fn numbers_out_of_order(read: &Builder, path: &Path) -> Option<Problem> {
    let names = (read.naming == Naming::Found).then_some(&read.table.classes)?;
    let numbers: Vec<u64> = names.iter().map(|name| name.parse().ok()).collect::<Option<_>>()?;
    let at = numbers.windows(2).position(|pair| pair[0] > pair[1])?;
    let message = format!(
        "the classes are named by numbers, and were sorted as text, so that {} comes before {}; if the numbers are \
         meant as labels, pass them in order as classes=",
        names[at],
        names[at + 1]
    );
    Some(Problem::warning(path, None, message))
}
