//! The bytes of a file, without reading them.
#![allow(unsafe_code)]

use std::path::Path;

use memmap2::Mmap;
use stoker_runtime::{Result, files};

pub fn map(path: &Path) -> Result<Mmap> {
    let (file, _) = files::open(path)?;
    // SAFETY: we only ever replace files by renaming, which leaves a mapping as it was. Against another program
    // that writes in place nothing guards, as the docs say; all offsets are checked at each use.
    Ok(unsafe { Mmap::map(&file) }?)
}
