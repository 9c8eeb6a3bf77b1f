//! Images that each have one class.

use stoker_source::columns::{ColumnKey, Numbers, SAMPLE};
use stoker_source::{CLASSES, FINGERPRINT, Source};

/// -1 stands for no class.
pub const LABELS: ColumnKey<i64> = ColumnKey::new("labels", SAMPLE);

pub struct ClassTable {
    pub source: Source,
    pub labels: Numbers<i64>,
    /// What tells a loader's state that the data is the same.
    pub fingerprint: u64,
}

impl ClassTable {
    /// Gives `None` if a column is absent, or holds what no reader writes.
    pub(crate) fn new(source: Source) -> Option<Self> {
        let (columns, classes) = (source.columns(), -1..source.columns().get(CLASSES)?.len() as i64);
        let labels =
            columns.get(LABELS).filter(|labels| labels.iter().all(|label| classes.contains(label)))?;
        Some(Self { labels, fingerprint: *columns.get(FINGERPRINT)?.first()?, source })
    }
}
