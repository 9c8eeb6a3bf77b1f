//! The bytes of a file, without reading them.
#![allow(unsafe_code)]

use std::path::Path;

pub use memmap2::Mmap as Mapping;

use crate::{Result, files};

pub fn map(path: &Path) -> Result<Mapping> {
    let (file, _) = files::open(path)?;
    // SAFETY: we only ever replace files by renaming, which leaves a mapping as it was. Against another program
    // that writes in place nothing guards, as the docs say.
    Ok(unsafe { Mapping::map(&file) }?)
}
