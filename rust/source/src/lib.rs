//! A data set as the loaders see it: numbered [`blobs`], and [`columns`] of labels that are kept apart from them.
//! Also the one walker of [`folders`], and the one set of rules for which files count.
#![forbid(unsafe_code)]

pub mod blobs;
pub mod columns;
pub mod folders;
pub mod paths;
pub mod strings;
pub mod suffixes;

use std::path::{Path, PathBuf};

use stoker_runtime::{Buffer, Result};

use crate::blobs::Blobs;
use crate::columns::{ColumnKey, Columns, SAMPLE, TextColumn, Texts};

/// The name of each sample's file. It is the one column that every source has.
pub const NAMES: ColumnKey<TextColumn> = ColumnKey::new("names", SAMPLE);
/// The name of each sample's class map, in a source that has a second file for each sample.
pub const MAP_NAMES: ColumnKey<TextColumn> = ColumnKey::new("map_names", SAMPLE);
/// The name of each label.
pub const CLASSES: ColumnKey<TextColumn> = ColumnKey::new("classes", "class");
/// One number by which a loader's state knows the data, where the other columns do not give that.
pub const FINGERPRINT: ColumnKey<u64> = ColumnKey::new("fingerprint", "fingerprint");

pub struct Source {
    columns: Columns,
    names: Texts,
    blobs: Box<dyn Blobs>,
}

#[allow(clippy::len_without_is_empty, reason = "nothing asks")]
impl Source {
    /// Gives `None` if the columns do not fit each other, or lack the names.
    pub fn new(columns: Columns, blobs: impl Blobs + 'static) -> Option<Self> {
        let names = columns.get(NAMES).filter(|_| columns.are_consistent())?;
        Some(Self { columns, names, blobs: Box::new(blobs) })
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    pub fn blobs(&self) -> &dyn Blobs {
        &*self.blobs
    }

    pub fn name(&self, index: usize) -> &Path {
        paths::from_bytes(self.names.get(index))
    }

    /// What messages and users call a sample: its file on this machine, or else its name.
    pub fn path(&self, index: usize) -> PathBuf {
        self.local_file(index).unwrap_or_else(|| self.name(index).to_owned())
    }

    /// See [`Blobs::local_file`].
    pub fn local_file(&self, index: usize) -> Option<PathBuf> {
        self.blobs.local_file(self.name(index))
    }

    pub fn read(&self, index: usize) -> Result<Buffer> {
        self.blobs.read(index, self.name(index))
    }

    /// See [`Blobs::read_start`].
    pub fn read_start(&self, index: usize, count: u64) -> Result<Buffer> {
        self.blobs.read_start(index, self.name(index), count)
    }
}
