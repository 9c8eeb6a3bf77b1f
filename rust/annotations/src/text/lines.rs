//! The lines of a file that may be too large to hold, and the lines of offsets in one that is held.

use std::path::Path;

use stoker_runtime::{Cancel, Error, ErrorKind, Progress, Result};

use crate::text;
use crate::text::large_file::LargeFile;

const BUFFER: usize = 256 << 10;
/// Progress counts files, and parsing this much takes about as long as opening one.
const BYTES_PER_STEP: u64 = 1 << 10;
/// A line describes one image or recording at most.
pub const MAX_LINE_BYTES: usize = 256 << 20;

/// Calls `take` with each line that is not blank, untrimmed, and its number. Gives the first line whose
/// encoding had to be guessed.
pub fn each(
    path: &Path,
    cancel: &Cancel,
    progress: &Progress,
    mut take: impl FnMut(u64, &str) -> Result<()>,
) -> Result<Option<u64>> {
    let source = LargeFile::open(path, cancel)?;
    progress.expect(source.len() / BYTES_PER_STEP);
    let (mut buffer, mut unread, mut offset) = (vec![0; BUFFER], 0..0, 0);
    let (mut bytes, mut line, mut after_return, mut guessed_from) = (Vec::new(), 1, false, None);
    loop {
        if unread.is_empty() {
            unread = 0..source.read_at(&mut buffer, offset)?;
            offset += unread.end as u64;
            progress.advance(unread.end as u64 / BYTES_PER_STEP);
        }
        let chunk = &buffer[unread.clone()];
        let end = memchr::memchr2(b'\n', b'\r', chunk);
        let (mark, is_last) = (end.map(|end| chunk[end]), chunk.is_empty());
        bytes.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
        let used = end.map_or(chunk.len(), |end| end + 1);
        unread.start += used;
        if bytes.len() > MAX_LINE_BYTES {
            let message = format!("the line is longer than {MAX_LINE_BYTES} bytes");
            return Err(Error::new(ErrorKind::Unsupported, message).at_line(line).in_file(path));
        }
        if mark.is_none() && !is_last {
            continue;
        }
        let (content, guessed) = text::decode_value(&bytes);
        guessed_from = guessed_from.or(guessed.then_some(line));
        if !text::trim(&content).is_empty() {
            take(line, &content)?;
        }
        if is_last {
            return Ok(guessed_from);
        }
        line += u64::from(!(after_return && mark == Some(b'\n') && bytes.is_empty()));
        after_return = mark == Some(b'\r');
        bytes.clear();
    }
}

/// Counts on from the last offset, so that asking in the text's order takes linear time.
pub struct LineCounter<'a> {
    bytes: &'a [u8],
    line: u64,
    counted: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { bytes: text.as_bytes(), line: 1, counted: 0 }
    }

    pub fn at(&mut self, offset: usize) -> u64 {
        let offset = offset.clamp(self.counted, self.bytes.len());
        self.line += text::line_ends(self.bytes, self.counted..offset);
        self.counted = offset;
        self.line
    }

    /// The line on which `part`, a slice of the text, starts.
    pub fn of(&mut self, part: &[u8]) -> u64 {
        self.at(part.as_ptr().addr().saturating_sub(self.bytes.as_ptr().addr()))
    }
}
