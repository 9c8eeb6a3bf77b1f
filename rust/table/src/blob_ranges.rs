//! What a pack's index needs to know of a stream, noted while the bytes are in the cache.

use std::hash::Hasher;
use std::io::{self, Write};

use twox_hash::XxHash3_64;

/// The start, length and checksum of a file's bytes in a stream; zeros for a row without them.
pub type BlobRange = [u64; 3];

pub fn blob_range(start: usize, bytes: &[u8]) -> BlobRange {
    [start as u64, bytes.len() as u64, XxHash3_64::oneshot(bytes)]
}

/// Of a stream whose first column holds dicts, with a file's bytes under the first key.
#[derive(Default)]
pub struct RangeRecorder {
    hasher: XxHash3_64,
    pub(crate) len: usize,
    pub ranges: Vec<BlobRange>,
}

impl RangeRecorder {
    /// Of the whole stream.
    pub fn checksum(&self) -> u64 {
        self.hasher.finish()
    }
}

/// Passes bytes on, and notes them in the recorder if there is one.
pub struct Recording<'a, W>(pub W, pub Option<&'a mut RangeRecorder>);

impl<W: Write> Write for Recording<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.0.write(bytes)?;
        if let Some(recorder) = &mut self.1 {
            recorder.hasher.write(&bytes[..count]);
            recorder.len += count;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
