//! Blobs that are some of those of other sources.

use std::path::PathBuf;
use std::sync::Arc;

use stoker_runtime::{Buffer, Result};

use super::{Blob, Blobs, Block};
use crate::Source;

pub struct Chosen {
    parts: Vec<Arc<dyn Blobs>>,
    /// The part that each sample is from, and its number there.
    origins: Vec<[u64; 2]>,
}

impl Chosen {
    /// Gives `None` unless each of `origins` is a sample of one of `parts`.
    pub fn new(parts: &[&Source], origins: Vec<[u64; 2]>) -> Option<Self> {
        let exists = |&[part, index]: &[u64; 2]| {
            parts.get(part as usize).is_some_and(|part| index < part.len() as u64)
        };
        origins
            .iter()
            .all(exists)
            .then(|| Self { parts: parts.iter().map(|part| part.blobs.clone()).collect(), origins })
    }

    fn origin<'a>(&self, blob: Blob<'a>) -> (&dyn Blobs, Blob<'a>) {
        let [part, index] = self.origins[blob.index];
        (&*self.parts[part as usize], Blob { index: index as usize, ..blob })
    }
}

macro_rules! as_its_origin {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, blob: Blob<'_>, $($argument: $kind),*) -> $result {
            let (blobs, blob) = self.origin(blob);
            blobs.$name(blob, $($argument),*)
        })*
    };
}

impl Blobs for Chosen {
    as_its_origin! {
        read() -> Result<Buffer>;
        read_start(count: u64) -> Result<Buffer>;
        local_file() -> Option<PathBuf>;
        describe() -> PathBuf;
        read_block() -> Result<Buffer>;
        cut(block: &[u8]) -> Result<Buffer>;
        stat() -> [i64; 2];
        version(of_block: bool) -> Option<String>;
    }

    fn block(&self, blob: Blob<'_>) -> Option<Block> {
        let ((blobs, origin), [part, _]) = (self.origin(blob), self.origins[blob.index]);
        blobs
            .block(origin)
            .map(|block| Block { number: block.number * self.parts.len() as u64 + part, ..block })
    }
}
