//! Looking at a file's bytes here and there, mostly a little further on each time.

use std::io::{Read, Seek, SeekFrom};

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use super::Input;

const READ_BYTES: usize = 16 << 10;

pub struct Peek {
    pub file: Input,
    bytes: Vec<u8>,
    /// Where `bytes` lie in the file.
    start: u64,
}

impl Peek {
    pub fn new(file: Input) -> Self {
        Self { file, bytes: Vec::new(), start: 0 }
    }

    /// `count` bytes, unless the file ends first.
    pub fn at(&mut self, place: u64, count: usize) -> Result<&[u8]> {
        if place < self.start || place + count as u64 > self.start + self.bytes.len() as u64 {
            checkpoint()?;
            self.start = self.file.seek(SeekFrom::Start(place))?;
            self.bytes.clear();
            self.bytes.reserve(count + READ_BYTES);
            self.file.by_ref().take((count + READ_BYTES) as u64).read_to_end(&mut self.bytes)?;
        }
        let rest = &self.bytes[(place - self.start) as usize..];
        Ok(&rest[..count.min(rest.len())])
    }
}
