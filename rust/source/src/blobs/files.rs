//! Blobs that are each a file.

use std::path::{Path, PathBuf};

use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Buffer, Result, files};

use super::Blobs;

pub struct Files {
    /// The folder at which relative names start.
    pub root: PathBuf,
}

impl Blobs for Files {
    /// Only images are read whole, since clips are decoded from their [`Blobs::local_file`].
    fn read(&self, _: usize, name: &Path) -> Result<Buffer> {
        files::read(&self.root.join(name), &MAX_IMAGE_BYTES)
    }

    fn read_map(&self, index: usize, name: &Path) -> Result<Buffer> {
        self.read(index, name)
    }

    fn local_file(&self, name: &Path) -> Option<PathBuf> {
        Some(self.root.join(name))
    }
}
