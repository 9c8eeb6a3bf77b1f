//! Where the bytes of the samples lie. A new kind of storage is one more implementation of [`Blobs`].

mod files;
mod shards;

use std::path::{Path, PathBuf};

use stoker_runtime::{Buffer, Result};

pub use self::files::Files;
pub use self::shards::{BLOB_RANGES, MAP_RANGES, Shards, checksum};

/// Each call gets a sample's number and its name, and uses whichever the storage goes by.
pub trait Blobs: Send + Sync {
    fn read(&self, index: usize, name: &Path) -> Result<Buffer>;

    /// At least the first `count` bytes, or all if there are fewer. No checksum vouches for them.
    fn read_start(&self, index: usize, name: &Path, _count: u64) -> Result<Buffer> {
        self.read(index, name)
    }

    /// The bytes of a sample's class map, which is called `name`.
    fn read_map(&self, index: usize, name: &Path) -> Result<Buffer>;

    /// The file that holds this blob and nothing else, if there is one. A decoder can then seek in it, and need
    /// not read an hour of audio for a second of it.
    fn local_file(&self, _name: &Path) -> Option<PathBuf> {
        None
    }
}
