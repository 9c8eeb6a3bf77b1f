//! JSON pulled through a small window, so that memory does not grow with the file.

use jiter::{Jiter, JiterError, Peek};
use stoker_runtime::{Error, Result};

use super::{Cursor, Parsed, explain};
use crate::text;
use crate::text::large_file::LargeFile;

const WINDOW: usize = 128 << 10;
/// No number is this long, so one that parses was not cut short by the window's end.
const LOOKAHEAD: usize = 4 << 10;

/// A place in a file.
#[derive(Debug, Clone, Copy)]
pub struct Spot {
    pub offset: u64,
    pub line: u64,
}

pub struct Stream<'a> {
    source: &'a LargeFile<'a>,
    /// The file counts as ending here.
    limit: u64,
    /// The offset of `window`.
    base: u64,
    window: Vec<u8>,
    /// The part of `window` that is read but not yet parsed.
    start: usize,
    end: usize,
    exhausted: bool,
    /// The line at `counted`, which trails `start`.
    line: u64,
    counted: usize,
}

impl<'a> Stream<'a> {
    pub fn new(source: &'a LargeFile<'a>) -> Self {
        Self::within(source, Spot { offset: 0, line: 1 }, u64::MAX)
    }

    pub fn within(source: &'a LargeFile<'a>, Spot { offset, line }: Spot, limit: u64) -> Self {
        Self {
            source,
            limit,
            base: offset,
            window: vec![0; WINDOW],
            start: 0,
            end: 0,
            exhausted: false,
            line,
            counted: 0,
        }
    }

    pub fn spot(&mut self) -> Spot {
        Spot { offset: self.base + self.start as u64, line: self.line_at(self.start) }
    }

    fn line_at(&mut self, offset: usize) -> u64 {
        self.line += text::line_ends(&self.window[..self.end], self.counted..offset);
        self.counted = offset;
        self.line
    }

    fn refill(&mut self) -> Result<()> {
        self.line_at(self.start);
        self.window.copy_within(self.start..self.end, 0);
        self.base += self.start as u64;
        (self.start, self.end, self.counted) = (0, self.end - self.start, 0);
        if self.end > self.window.len() / 2 {
            self.window.resize(self.window.len() * 2, 0);
        }
        self.end += self.source.read_at(&mut self.window[self.end..], self.base + self.end as u64)?;
        self.exhausted = self.end < self.window.len() || self.base + self.end as u64 >= self.limit;
        Ok(())
    }

    /// Runs `parse`, and runs it again on more text if it reaches the window's end.
    #[inline]
    fn step<T>(&mut self, mut parse: impl FnMut(&mut Cursor<'_>) -> Parsed<T>) -> Result<T> {
        if self.end - self.start < LOOKAHEAD && !self.exhausted {
            self.refill()?;
        }
        loop {
            let mut cursor =
                Cursor { bytes: &self.window[..self.end], at: self.start, base: self.base as usize };
            match parse(&mut cursor) {
                Ok(value) => {
                    self.start = cursor.at;
                    return Ok(value);
                }
                Err(error) if !self.exhausted && error.index + LOOKAHEAD > self.end => self.refill()?,
                Err(error) => return Err(self.explain(&error)),
            }
        }
    }

    #[cold]
    fn explain(&mut self, error: &JiterError) -> Error {
        let at = error.index.clamp(self.start, self.end);
        explain(&self.window[..self.end], at, &error.error_type)
            .at_line(self.line_at(at))
            .in_file(self.source.path)
    }

    pub fn peek(&mut self) -> Result<Peek> {
        self.step(|cursor| cursor.peek())
    }

    /// Enters an object if `first`, and gives its next key. The caller must then take the value.
    pub fn key(&mut self, first: bool) -> Result<Option<Vec<u8>>> {
        self.step(|cursor| Ok(cursor.key(first)?.map(<[u8]>::to_vec)))
    }

    /// Calls `item` with each item of an array and its line. `item` may be stopped by the window's end
    /// and called again, so it must finish parsing before it changes anything.
    pub fn items(&mut self, item: impl FnMut(&mut Cursor<'_>, u64) -> Parsed<()>) -> Result<()> {
        if self.enter_array()? {
            self.items_before(u64::MAX, item)?;
        }
        Ok(())
    }

    /// Moves to an array's first item, or past it if it has none, and tells whether it has one.
    pub fn enter_array(&mut self) -> Result<bool> {
        self.step(|cursor| cursor.step(Jiter::next_array)).map(|first| first.is_some())
    }

    /// Like [`Stream::items`], from the item at hand up to the first that starts at `stop` or later. Tells
    /// whether the array ended first.
    pub fn items_before(
        &mut self,
        stop: u64,
        mut item: impl FnMut(&mut Cursor<'_>, u64) -> Parsed<()>,
    ) -> Result<bool> {
        while self.base + (self.start as u64) < stop {
            let line = self.line_at(self.start);
            self.step(|cursor| item(cursor, line))?;
            if self.step(|cursor| cursor.step(Jiter::array_step))?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn skip(&mut self) -> Result<()> {
        if self.peek()? == Peek::Array {
            self.items(|cursor, _| cursor.value().map(drop))
        } else {
            self.step(|cursor| cursor.value().map(drop))
        }
    }

    /// Checks that nothing follows the value, but for the end mark of DOS editors.
    pub fn finish(&mut self) -> Result<()> {
        loop {
            self.step(|cursor| match cursor.peek() {
                Ok(peek) if peek != Peek::new(0x1A) => cursor.step(Jiter::finish),
                _ => Ok(()),
            })?;
            if self.exhausted {
                return Ok(());
            }
            self.start = self.end;
        }
    }
}
