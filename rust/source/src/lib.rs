//! A data set as the loaders see it: numbered [`blobs`], and [`columns`] of labels that are kept apart from them.
//! Also the one walker of [`folders`], and the one set of rules for which files count.
#![forbid(unsafe_code)]

pub mod blobs;
pub mod cache;
pub mod columns;
pub mod fetch;
pub mod folders;
pub mod paths;
pub mod strings;
pub mod suffixes;
pub mod tar;
pub mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_runtime::{Buffer, Result};

use crate::blobs::{Blob, Blobs, Block};
use crate::columns::{ColumnKey, Columns, SAMPLE, TextColumn, Texts};

/// The name of each sample's file. It is the one column that every source has.
pub const NAMES: ColumnKey<TextColumn> = ColumnKey::new("names", SAMPLE);
/// The name of each sample's class map, in a source that has a second file for each sample.
pub const MAP_NAMES: ColumnKey<TextColumn> = ColumnKey::new("map_names", SAMPLE);
/// The name of each label.
pub const CLASSES: ColumnKey<TextColumn> = ColumnKey::new("classes", "class");
/// The paths of the files whose lines the samples are, where the scan's own path does not tell.
pub const LISTS: ColumnKey<TextColumn> = ColumnKey::new("lists", "list");
/// For each of [`LISTS`], the count of samples up to its end.
pub const LIST_ENDS: ColumnKey<u64> = ColumnKey::new("list_ends", "list");
/// One number by which a loader's state knows the data, where the other columns do not give that.
pub const FINGERPRINT: ColumnKey<u64> = ColumnKey::new("fingerprint", "fingerprint");

/// Clones share their memory.
#[derive(Clone)]
pub struct Source {
    columns: Columns,
    names: Texts,
    map_names: Option<Texts>,
    blobs: Arc<dyn Blobs>,
}

#[allow(clippy::len_without_is_empty, reason = "nothing asks")]
impl Source {
    /// Gives `None` if the columns do not fit each other, or lack the names.
    pub fn new(columns: Columns, blobs: impl Blobs + 'static) -> Option<Self> {
        let names = columns.get(NAMES).filter(|_| columns.are_consistent())?;
        Some(Self { map_names: columns.get(MAP_NAMES), columns, names, blobs: Arc::new(blobs) })
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    pub fn name(&self, index: usize) -> &Path {
        paths::from_bytes(self.names.get(index))
    }

    fn blob(&self, index: usize, is_map: bool) -> Blob<'_> {
        let names = self.map_names.as_ref().filter(|_| is_map).unwrap_or(&self.names);
        Blob { index, is_map, name: paths::from_bytes(names.get(index)) }
    }

    fn blobs_of(&self, index: usize) -> impl Iterator<Item = Blob<'_>> {
        [false, true]
            .into_iter()
            .take(1 + usize::from(self.map_names.is_some()))
            .map(move |is_map| self.blob(index, is_map))
    }

    /// What messages and users call a sample: its file on this machine, or else its name.
    pub fn path(&self, index: usize) -> PathBuf {
        self.blobs.describe(self.blob(index, false))
    }

    pub fn map_path(&self, index: usize) -> PathBuf {
        self.blobs.describe(self.blob(index, true))
    }

    /// See [`Blobs::local_file`].
    pub fn local_file(&self, index: usize) -> Option<PathBuf> {
        self.blobs.local_file(self.blob(index, false))
    }

    /// Whether each sample is a file on this machine.
    pub fn are_files(&self) -> bool {
        (0..self.len()).all(|index| self.local_file(index).is_some())
    }

    /// For each sample, the sum of what [`Blobs::stat`] gives for its files.
    pub fn stats(&self) -> Vec<[i64; 2]> {
        let add = |[bytes, mark]: [i64; 2], [more, other]: [i64; 2]| [bytes + more, mark.wrapping_add(other)];
        (0..self.len())
            .map(|index| self.blobs_of(index).map(|blob| self.blobs.stat(blob)).fold([0; 2], add))
            .collect()
    }

    /// Whether [`Source::read`] is the better way to a sample that has a local file too.
    pub fn is_better_fetched(&self, index: usize) -> bool {
        fetch::is_better_fetched(self, index)
    }

    /// The block that holds a sample, if reading samples one by one is dear.
    pub fn block(&self, index: usize) -> Option<Block> {
        self.blobs.block(self.blob(index, false))
    }

    pub fn read(&self, index: usize) -> Result<Buffer> {
        fetch::read(self, self.blob(index, false))
    }

    pub fn read_map(&self, index: usize) -> Result<Buffer> {
        fetch::read(self, self.blob(index, true))
    }

    /// See [`Blobs::read_start`].
    pub fn read_start(&self, index: usize, count: u64) -> Result<Buffer> {
        self.blobs.read_start(self.blob(index, false), count)
    }
}
