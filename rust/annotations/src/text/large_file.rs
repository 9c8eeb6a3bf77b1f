//! The bytes of a text file that may be too large to hold, with no byte-order mark and ASCII as ASCII.

use std::fs::File;
use std::path::Path;

use stoker_runtime::{Cancel, Result, files};

use crate::text;

pub struct LargeFile<'a> {
    pub path: &'a Path,
    cancel: &'a Cancel,
    content: Content,
    len: u64,
}

enum Content {
    File { file: File, mark: u64 },
    Memory(Vec<u8>),
}

impl<'a> LargeFile<'a> {
    pub fn open(path: &'a Path, cancel: &'a Cancel) -> Result<Self> {
        let (file, len) = files::retrying(|| text::open(path))?;
        let mut source = Self { path, cancel, content: Content::File { file, mark: 0 }, len };
        let mut start = [0; 8];
        let count = source.read_at(&mut start, 0)?;
        text::refuse_binary(&start[..count]).map_err(|error| error.in_file(path))?;
        if text::wide_encoding(&start[..count]).is_some() {
            let bytes = text::read(path, &mut Vec::new())?.content.into_owned().into_bytes();
            (source.len, source.content) = (bytes.len() as u64, Content::Memory(bytes));
        } else if let (Content::File { mark, .. }, [0xEF, 0xBB, 0xBF, ..]) = (&mut source.content, &start) {
            (*mark, source.len) = (3, len.saturating_sub(3));
        }
        Ok(source)
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Fills `buffer` unless the file ends first, and gives the count.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        const MOST_AT_ONCE: usize = 16 << 20;
        let mut filled = 0;
        while filled < buffer.len() {
            self.cancel.check()?;
            let (offset, end) = (offset + filled as u64, buffer.len().min(filled + MOST_AT_ONCE));
            let mut read = || match &self.content {
                Content::Memory(bytes) => std::io::Read::read(
                    &mut bytes.get(offset as usize..).unwrap_or_default(),
                    &mut buffer[filled..end],
                ),
                #[cfg(unix)]
                Content::File { file, mark } => {
                    std::os::unix::fs::FileExt::read_at(file, &mut buffer[filled..end], mark + offset)
                }
                #[cfg(windows)]
                Content::File { file, mark } => {
                    std::os::windows::fs::FileExt::seek_read(file, &mut buffer[filled..end], mark + offset)
                }
            };
            match files::retrying(|| Ok(read()?)).map_err(|error| error.in_file(self.path))? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        if let Content::Memory(bytes) = self.content {
            return Ok(bytes);
        }
        let mut bytes = vec![0; self.len as usize];
        let count = self.read_at(&mut bytes, 0)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    pub fn into_memory(self) -> Result<Self> {
        let Self { path, cancel, len, .. } = self;
        Ok(Self { path, cancel, len, content: Content::Memory(self.into_bytes()?) })
    }
}
