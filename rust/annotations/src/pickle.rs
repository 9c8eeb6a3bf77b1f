//! A scan of files as bytes, for pickling: its columns as a pack's index stores them, with more columns for what the
//! scan found, and then a checksum.

use stoker_runtime::{Error, ErrorKind, Result};
use stoker_source::blobs::checksum;
use stoker_source::columns::{ColumnKey, Columns, SharedBytes, TextColumn};
use stoker_source::paths;

use crate::scanned::{Kind, Scanned};
use crate::{Problem, Severity};

const KIND: ColumnKey<TextColumn> = ColumnKey::new("kind", "scan");
const FORMAT: ColumnKey<TextColumn> = ColumnKey::new("format", "scan");
const ROOT: ColumnKey<TextColumn> = ColumnKey::new("root", "scan");
const NOTES: ColumnKey<TextColumn> = ColumnKey::new("notes", "note");
const FILES: ColumnKey<TextColumn> = ColumnKey::new("problem_files", "problem");
const MESSAGES: ColumnKey<TextColumn> = ColumnKey::new("problem_messages", "problem");
/// 0 stands for a problem without a line.
const LINES: ColumnKey<u64> = ColumnKey::new("problem_lines", "problem");
const IS_ERROR: ColumnKey<u8> = ColumnKey::new("problem_is_error", "problem");

impl Scanned {
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut columns, problems) = (self.table.source().columns().clone(), || self.problems.iter());
        columns.insert(KIND, [self.table.kind().name()].into_iter().collect());
        columns.insert(FORMAT, [&self.format].into_iter().collect());
        columns.insert(ROOT, [paths::bytes(&self.root)].into_iter().collect());
        columns.insert(NOTES, self.notes.iter().collect());
        columns.insert(FILES, problems().map(|problem| paths::bytes(&problem.file)).collect());
        columns.insert(MESSAGES, problems().map(|problem| &problem.message).collect());
        columns.insert(LINES, problems().map(|problem| problem.line.unwrap_or(0)).collect());
        columns.insert(
            IS_ERROR,
            problems().map(|problem| u8::from(problem.severity == Severity::Error)).collect(),
        );
        let mut stored = columns.to_bytes();
        stored.extend(checksum(&stored).to_le_bytes());
        stored
    }

    pub fn from_bytes(stored: &[u8]) -> Result<Self> {
        let current = || {
            let (checked, stated) = stored.split_last_chunk()?;
            (checksum(checked) == u64::from_le_bytes(*stated))
                .then(|| Columns::from_bytes(&SharedBytes::copy_of(checked)))?
        };
        let columns = stoker_pack::legacy::pickled_annotations(stored).or_else(current);
        let damaged =
            || Error::new(ErrorKind::State, "the saved annotations are damaged; scan the data set again");
        columns.and_then(Self::from_columns).ok_or_else(damaged)
    }

    fn from_columns(mut columns: Columns) -> Option<Self> {
        let (files, lines, is_error) = (columns.get(FILES)?, columns.get(LINES)?, columns.get(IS_ERROR)?);
        let problem = |(index, message)| Problem {
            file: paths::from_bytes(files.get(index)).to_owned(),
            line: Some(lines[index]).filter(|&line| line > 0),
            message,
            severity: if is_error[index] != 0 { Severity::Error } else { Severity::Warning },
        };
        let problems = columns.get(MESSAGES)?.to_strings().into_iter().enumerate().map(problem).collect();
        let (notes, root) = (columns.get(NOTES)?.to_strings(), columns.get(ROOT)?);
        let [kind, format] = [KIND, FORMAT].map(|field| columns.get(field)?.to_strings().pop());
        // A pack that is made from this scan must hold neither the root nor the problems.
        for name in [
            KIND.name,
            FORMAT.name,
            ROOT.name,
            NOTES.name,
            FILES.name,
            MESSAGES.name,
            LINES.name,
            IS_ERROR.name,
        ] {
            columns.remove(name);
        }
        let root = paths::from_bytes(root.iter().next()?);
        Some(Self {
            problems,
            notes,
            ..Self::of_files(Kind::named(&kind?).ok()?, &format?, root, columns).ok()?
        })
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::AnyTable;
    use crate::formats::builder::Builder;

    #[test]
    fn bytes_that_pass_the_checksum_still_cannot_break_a_row() {
        let mut builder = Builder::default();
        builder.push_box([1.0, 2.0, 3.0, 4.0], 0, true);
        builder.end_image(Path::new("/a.jpg"), [Some(8), Some(6)]);
        builder.table.classes = vec!["cat".to_owned()];
        builder.problems.push(Problem::error(Path::new("/a.xml"), Some(3), "bad"));
        let bytes = builder.finish("voc", Path::new("/")).unwrap().to_bytes();
        assert_eq!(Scanned::from_bytes(&bytes).unwrap().to_bytes(), bytes);

        for at in 0..bytes.len() - 8 {
            let mut changed = bytes[..bytes.len() - 8].to_vec();
            changed[at] ^= 0x41;
            changed.extend(checksum(&changed).to_le_bytes());
            if let Ok(Scanned { table: AnyTable::Detection(table), .. }) = Scanned::from_bytes(&changed) {
                assert_eq!(table.row(0).labels, [0]);
            }
        }
    }
}
