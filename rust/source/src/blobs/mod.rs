//! Where the bytes of the samples lie. A new kind of storage is one more implementation of [`Storage`] or of [`Blobs`].

mod chosen;
mod files;
mod shards;
mod storage;

use std::path::{Path, PathBuf};

use stoker_runtime::{Buffer, Result};

pub use self::chosen::Chosen;
pub use self::files::Files;
pub use self::shards::{Addressing, BLOB_RANGES, BLOCKS, MAP_RANGES, Shards, checksum};
pub use self::storage::{LocalFiles, Shard, Storage, StorageReader};

/// One of a sample's files. Each storage goes by whichever of these it needs.
#[derive(Debug, Clone, Copy)]
pub struct Blob<'a> {
    pub index: usize,
    /// Whether it is the sample's class map.
    pub is_map: bool,
    pub name: &'a Path,
}

/// Neighbouring blobs that are best read at once, where each read is dear.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block {
    /// Blocks that follow each other in the storage have ascending numbers.
    pub number: u64,
    pub bytes: u64,
    /// Whether one of its blobs can also be read without the others.
    pub is_divisible: bool,
}

pub trait Blobs: Send + Sync {
    fn read(&self, blob: Blob<'_>) -> Result<Buffer>;

    /// At least the first `count` bytes, or all if there are fewer. No checksum vouches for them.
    fn read_start(&self, blob: Blob<'_>, _count: u64) -> Result<Buffer> {
        self.read(blob)
    }

    /// The file that holds this blob and nothing else, if there is one. A decoder can then seek in it, and need
    /// not read an hour of audio for a second of it.
    fn local_file(&self, _: Blob<'_>) -> Option<PathBuf> {
        None
    }

    /// What messages and users call the blob.
    fn describe(&self, blob: Blob<'_>) -> PathBuf {
        self.local_file(blob).unwrap_or_else(|| blob.name.to_owned())
    }

    fn block(&self, _: Blob<'_>) -> Option<Block> {
        None
    }

    /// The block that holds `blob`, in a form that only [`Blobs::cut`] need understand.
    fn read_block(&self, blob: Blob<'_>) -> Result<Buffer> {
        self.read(blob)
    }

    fn cut(&self, blob: Blob<'_>, _block: &[u8]) -> Result<Buffer> {
        self.read(blob)
    }

    /// About how many bytes it has, and a number that changes when those do. Both are 0 if it is absent.
    fn stat(&self, blob: Blob<'_>) -> [i64; 2];

    /// Text that names the blob, or its block, and changes when its bytes do. Without one, no folder caches it.
    fn version(&self, blob: Blob<'_>, of_block: bool) -> Option<String>;
}

pub fn copy_of(bytes: &[u8]) -> Result<Buffer> {
    let mut copy = Buffer::new(bytes.len())?;
    copy.copy_from_slice(bytes);
    Ok(copy)
}
