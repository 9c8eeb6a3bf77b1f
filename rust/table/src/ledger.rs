//! What a pack's index needs to know of a stream, noted while the bytes are in the cache.

use std::hash::Hasher;
use std::io::{self, Write};

use twox_hash::XxHash3_64;

/// The start, length and checksum of a file's bytes in a stream; zeros for a row without them.
pub type Place = [u64; 3];

pub fn place(start: usize, bytes: &[u8]) -> Place {
    [start as u64, bytes.len() as u64, XxHash3_64::oneshot(bytes)]
}

/// Of a stream whose first column holds dicts, with a file's bytes under the first key.
#[derive(Default)]
pub struct Ledger {
    hasher: XxHash3_64,
    pub(crate) len: usize,
    pub places: Vec<Place>,
}

impl Ledger {
    /// Of the whole stream.
    pub fn checksum(&self) -> u64 {
        self.hasher.finish()
    }
}

/// Passes bytes on, and enters them in the ledger if there is one.
pub struct Entering<'a, W>(pub W, pub Option<&'a mut Ledger>);

impl<W: Write> Write for Entering<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.0.write(bytes)?;
        if let Some(ledger) = &mut self.1 {
            ledger.hasher.write(&bytes[..count]);
            ledger.len += count;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
