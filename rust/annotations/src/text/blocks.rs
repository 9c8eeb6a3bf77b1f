//! A text file that may be gzipped and too large to hold, in blocks of whole lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use stoker_runtime::limits::MAX_ANNOTATION_BYTES;
use stoker_runtime::{Cancel, Error, ErrorKind, Result, files};

use crate::text::lines::MAX_LINE_BYTES;
use crate::{Problem, text};

const BLOCK_BYTES: u64 = 512 << 10;
const BUFFER_BYTES: usize = 64 << 10;

pub struct Blocks<'a> {
    path: &'a Path,
    cancel: &'a Cancel,
    content: Box<dyn Read + Send>,
    /// What has been read past the last whole line.
    rest: Vec<u8>,
    bytes_read: u64,
    lines_given: u64,
    /// The first line that is not UTF-8.
    guessed_from: Option<u64>,
}

pub struct Block {
    pub text: String,
    lines_before: u64,
}

impl Block {
    /// The lines that are not blank, each with its number. They are not trimmed, since a cell may be empty.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &str)> {
        let numbered = (self.lines_before + 1..).zip(text::all_lines(&self.text));
        numbered.filter(|(_, line)| !text::trim(line).is_empty())
    }
}

/// Retries the passing faults of the storage, which a decompressor could not take up again.
struct Retrying(File);

impl Read for Retrying {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        files::retrying(|| Ok(self.0.read(buffer)?)).map_err(io::Error::other)
    }
}

/// The file's failures come wrapped by [`Retrying`], so any other is the decompressor's.
fn failure(cause: io::Error) -> Error {
    cause
        .downcast()
        .unwrap_or_else(|cause| Error::malformed(format!("its gzip data is damaged or cut short: {cause}")))
}

fn unzipped(path: &Path) -> Result<Box<dyn Read + Send>> {
    let mut file = BufReader::with_capacity(BUFFER_BYTES, Retrying(files::retrying(|| text::open(path))?.0));
    let is_gzipped = file.fill_buf().map_err(failure)?.starts_with(text::GZIP);
    Ok(if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

/// As [`text::head`], but of what a gzip file holds.
pub fn head(path: &Path) -> String {
    let mut bytes = Vec::new();
    // Whatever arrived before a failure still serves; the reader reports the failure.
    let _ = unzipped(path).map(|content| content.take(text::HEAD_BYTES).read_to_end(&mut bytes));
    text::decode_head(&bytes)
}

impl<'a> Blocks<'a> {
    pub fn open(path: &'a Path, cancel: &'a Cancel) -> Result<Self> {
        let open = || {
            let content = unzipped(path)?;
            let mut blocks = Self {
                path,
                cancel,
                content,
                rest: Vec::new(),
                bytes_read: 0,
                lines_given: 0,
                guessed_from: None,
            };
            blocks.read_more()?;
            text::refuse_binary(&blocks.rest)?;
            if text::wide_encoding(&blocks.rest).is_some() {
                while blocks.read_more()? {}
                let narrow = text::decode(&std::mem::take(&mut blocks.rest))?.content.into_owned();
                (blocks.content, blocks.bytes_read) = (Box::new(io::Cursor::new(narrow)), 0);
            } else if let Some(after_mark) = blocks.rest.strip_prefix("\u{FEFF}".as_bytes()) {
                blocks.rest = after_mark.to_vec();
            }
            Ok(blocks)
        };
        open().map_err(|error: Error| error.in_file(path))
    }

    /// Gives whether there was more.
    fn read_more(&mut self) -> Result<bool> {
        self.cancel.check()?;
        let count = (&mut self.content).take(BLOCK_BYTES).read_to_end(&mut self.rest).map_err(failure)?;
        self.bytes_read += count as u64;
        MAX_ANNOTATION_BYTES.check(self.bytes_read, format_args!("text of {} bytes", self.bytes_read))?;
        Ok(count > 0)
    }

    /// Reads on until a line is known to have ended, and gives where the next one starts.
    fn end_of_lines(&mut self) -> Result<usize> {
        let mut searched = 0;
        while self.read_more()? {
            // A carriage return may be only the start of a line's end.
            let known = self.rest.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1);
            if let Some(end) = memchr::memrchr2(b'\n', b'\r', &self.rest[searched..known]) {
                return Ok(searched + end + 1);
            }
            searched = known;
            if self.rest.len() > MAX_LINE_BYTES {
                let message = format!("the line is longer than {MAX_LINE_BYTES} bytes");
                return Err(Error::new(ErrorKind::Unsupported, message).at_line(self.lines_given + 1));
            }
        }
        Ok(self.rest.len())
    }

    /// Only the lines that are not UTF-8 are taken for another encoding, so that no block's bounds decide a text.
    fn decode(&mut self, bytes: Vec<u8>) -> Result<String> {
        text::refuse_zeros(&bytes)?;
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| {
            let bytes = error.as_bytes();
            let line = self.lines_given + text::line_at(bytes, error.utf8_error().valid_up_to());
            self.guessed_from.get_or_insert(line);
            bytes
                .split_inclusive(|byte| b"\n\r".contains(byte))
                .map(|line| text::decode_value(line).0)
                .collect()
        }))
    }

    pub fn next_block(&mut self) -> Result<Option<Block>> {
        let path = self.path;
        let end = self.end_of_lines().map_err(|error| error.in_file(path))?;
        if end == 0 {
            return Ok(None);
        }
        let rest = self.rest.split_off(end);
        let bytes = std::mem::replace(&mut self.rest, rest);
        let block = Block {
            text: self.decode(bytes).map_err(|error| error.in_file(path))?,
            lines_before: self.lines_given,
        };
        self.lines_given += text::all_lines(&block.text).count() as u64 - 1;
        Ok(Some(block))
    }

    /// All that is left, for a document that is not made of lines.
    pub fn whole(&mut self) -> Result<String> {
        let path = self.path;
        let mut read = || {
            while self.read_more()? {}
            let bytes = std::mem::take(&mut self.rest);
            self.decode(bytes)
        };
        read().map_err(|error| error.in_file(path))
    }

    /// Calls `take` with each line as [`Block::lines`] gives it.
    pub fn each_line(&mut self, mut take: impl FnMut(u64, &str)) -> Result<()> {
        while let Some(block) = self.next_block()? {
            block.lines().for_each(|(line, content)| take(line, content));
        }
        Ok(())
    }

    pub fn encoding_warning(&self) -> Option<Problem> {
        self.guessed_from.map(|line| text::guessed_encoding(self.path, line))
    }
}
