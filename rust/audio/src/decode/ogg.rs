//! The pages of an Ogg file, checked on their way to Symphonia, which would pass over a damaged one.
//!
//! Their checksums and numbers tell whether audio is missing. Their time stamps do not: a piece that was cut from a
//! longer stream counts from anywhere.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;

use stoker_runtime::{Error, Result};
use symphonia::core::checksum::Crc32;
use symphonia::core::io::Monitor;

use super::peek::Peek;

const MARK: &[u8] = b"OggS";
const HEADER_BYTES: usize = 27;
const FIRST_PAGE: u8 = 2;
const LAST_PAGE: u8 = 4;

pub struct Pages {
    file: Peek,
    /// What is left of the page that was checked last.
    unread: Range<u64>,
    /// For each stream that has not ended: the number of its next page, or `None` while it is at its headers. A
    /// recording of a broadcast goes on from those at any page.
    open: HashMap<[u8; 4], Option<u32>>,
}

impl Pages {
    pub fn new(file: Peek, start: u64) -> Self {
        Self { file, unread: start..start, open: HashMap::new() }
    }

    /// Leaves `unread` empty at the end of the file.
    fn check_next(&mut self) -> Result<()> {
        let mut start = self.unread.end;
        let broken = |start: u64, cause: &str| {
            Err(Error::malformed(format!("it is truncated or damaged: the page at byte {start} {cause}")))
        };
        // Tags may follow a stream, but nothing may lie within one.
        loop {
            match self.file.at(start, MARK.len())? {
                MARK => break,
                [] => return Ok(()),
                _ if self.open.is_empty() => start += 1,
                _ => return broken(start, "does not start as a page does"),
            }
        }
        let count = self.file.at(start, HEADER_BYTES)?.get(HEADER_BYTES - 1).map_or(0, |&count| count.into());
        let sizes = self.file.at(start, HEADER_BYTES + count)?.iter().skip(HEADER_BYTES);
        let size = HEADER_BYTES + count + sizes.map(|&size| usize::from(size)).sum::<usize>();
        let page = self.file.at(start, size)?;
        if page.len() < size {
            return broken(start, "is incomplete");
        }
        let word = |at: usize| [page[at], page[at + 1], page[at + 2], page[at + 3]];
        let mut checksum = Crc32::new(0);
        [&page[..22], &[0; 4], &page[26..]].into_iter().for_each(|part| checksum.process_buf_bytes(part));
        if checksum.crc() != u32::from_le_bytes(word(22)) {
            return broken(start, "fails its checksum");
        }
        let (flags, serial, number) = (page[5], word(14), u32::from_le_bytes(word(18)));
        let expected = if flags & FIRST_PAGE != 0 { Some(&None) } else { self.open.get(&serial) };
        if expected.is_none_or(|expected| expected.is_some_and(|expected| expected != number)) {
            return broken(start, "does not follow the one before it");
        }
        // A page in which no packet ends has no time stamp, and may be a header's too.
        let is_header =
            expected == Some(&None) && [[0; 8], [0xFF; 8]].iter().any(|time| page[6..14] == *time);
        if flags & LAST_PAGE == 0 {
            self.open.insert(serial, (!is_header).then_some(number.wrapping_add(1)));
        } else {
            self.open.remove(&serial);
        }
        self.unread = start..start + size as u64;
        Ok(())
    }
}

impl Read for Pages {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.check_next().map_err(io::Error::other)?;
        }
        let count = buffer.len().min((self.unread.end - self.unread.start) as usize);
        let bytes = self.file.at(self.unread.start, count).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(bytes);
        self.unread.start += bytes.len() as u64;
        Ok(bytes.len())
    }
}
