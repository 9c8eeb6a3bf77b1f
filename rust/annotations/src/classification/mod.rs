//! Images that each have one class.

pub(crate) mod folders;

use std::path::Path;

use stoker_runtime::Result;
use stoker_source::columns::{Columns, Field, SAMPLE, Values};
use stoker_source::strings::Strings;
use stoker_source::{NAMES, Source};

use crate::scan::{CLASSES, FINGERPRINT, Kind, Scanned};

const LABELS: Field<i64> = Field::new("labels", SAMPLE);

pub struct ClassTable {
    pub source: Source,
    pub labels: Values<i64>,
    /// What tells a loader's state that the data is the same.
    pub fingerprint: u64,
}

impl ClassTable {
    /// Gives `None` if a column is absent, or holds what no reader writes.
    pub(crate) fn new(source: Source) -> Option<Self> {
        let (columns, classes) = (source.columns(), 0..source.columns().get(CLASSES)?.len() as i64);
        let labels =
            columns.get(LABELS).filter(|labels| labels.iter().all(|label| classes.contains(label)))?;
        Some(Self { labels, fingerprint: *columns.get(FINGERPRINT)?.first()?, source })
    }

    /// The scan of files whose `names` are absolute or start at `root`.
    pub fn scan_of(
        root: &Path,
        names: Strings,
        labels: Vec<i64>,
        classes: Strings,
        fingerprint: u64,
    ) -> Result<Scanned> {
        let mut columns = Columns::default();
        columns.insert(NAMES, names);
        columns.insert(LABELS, labels);
        columns.insert(CLASSES, classes);
        columns.insert(FINGERPRINT, vec![fingerprint]);
        Scanned::of_files(Kind::Classification, folders::FORMAT, root, columns)
    }
}
