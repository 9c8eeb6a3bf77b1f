//! Blobs that are each a file.

use std::path::PathBuf;

use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Buffer, Result, files};

use super::storage::file_version;
use super::{Blob, Blobs};

pub struct Files {
    /// The folder at which relative names start.
    pub root: PathBuf,
}

impl Blobs for Files {
    /// A clip that is larger than an image may be is decoded from its [`Blobs::local_file`].
    fn read(&self, blob: Blob<'_>) -> Result<Buffer> {
        files::read(&self.root.join(blob.name), &MAX_IMAGE_BYTES)
    }

    fn local_file(&self, blob: Blob<'_>) -> Option<PathBuf> {
        Some(self.root.join(blob.name))
    }

    fn stat(&self, blob: Blob<'_>) -> [i64; 2] {
        files::stat(&self.root.join(blob.name))
    }

    fn version(&self, blob: Blob<'_>, _: bool) -> Option<String> {
        file_version(&self.root.join(blob.name))
    }
}
