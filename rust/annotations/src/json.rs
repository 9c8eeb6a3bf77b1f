//! JSON pulled through a small window, so that memory does not grow with the file.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use stoker_runtime::{Cancel, Error, Result};

use crate::problem::quoted;
use crate::text;

const WINDOW: usize = 256 << 10;
/// No number is this long, so one that parses was not cut short by the window's end.
const LOOKAHEAD: usize = 4 << 10;
/// jiter's own bound.
pub const MAX_DEPTH: usize = 200;

pub type Parsed<T> = std::result::Result<T, JiterError>;

/// A place in JSON text that is in memory.
pub struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

/// A value as it is written, to be interpreted only if it is needed.
#[derive(Clone, Copy)]
pub struct Value<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    /// jiter keeps no state but its position, so a new one can take over anywhere.
    #[inline]
    pub fn step<T>(&mut self, parse: impl FnOnce(&mut Jiter<'a>) -> Parsed<T>) -> Parsed<T> {
        let mut jiter = Jiter::new(&self.bytes[self.at..]).with_allow_inf_nan();
        let value =
            parse(&mut jiter).map_err(|error| JiterError { index: error.index + self.at, ..error })?;
        self.at += jiter.current_index();
        Ok(value)
    }

    pub fn peek(&mut self) -> Parsed<Peek> {
        self.step(Jiter::peek)
    }

    #[inline]
    pub fn value(&mut self) -> Parsed<Value<'a>> {
        let peek = self.peek()?;
        let start = self.at;
        match (peek == Peek::Array).then(|| end_of_numbers(&self.bytes[start..])).flatten() {
            Some(len) => self.at += len,
            None => self.step(|jiter| jiter.known_skip(peek))?,
        }
        Ok(Value(&self.bytes[start..self.at]))
    }

    #[inline]
    pub fn key(&mut self, first: bool) -> Parsed<Option<&'a [u8]>> {
        let start = self.at;
        let len = self.step(|jiter| {
            Ok(if first { jiter.next_object_bytes()? } else { jiter.next_key_bytes()? }.map(<[u8]>::len))
        })?;
        // jiter lends the key only for as long as itself.
        let text = &self.bytes[start..self.at];
        Ok(len.zip(text.iter().position(|&byte| byte == b'"')).map(|(len, quote)| &text[quote + 1..][..len]))
    }

    /// The values of an object's `keys`. Null counts as absent, and what is not an object has no keys.
    #[inline]
    pub fn fields<const N: usize>(&mut self, keys: [&str; N]) -> Parsed<[Option<Value<'a>>; N]> {
        let mut values = [None; N];
        if self.peek()? != Peek::Object {
            return self.value().map(|_| values);
        }
        let mut next = self.key(true)?;
        while let Some(key) = next {
            let value = self.value()?;
            if let Some(index) = keys.iter().position(|wanted| wanted.as_bytes() == key) {
                values[index] = (value.0 != b"null").then_some(value);
            }
            next = self.key(false)?;
        }
        Ok(values)
    }
}

/// The length of an array that holds no text. Polygons are most of a large file and are seldom needed,
/// so only their brackets are checked here; [`Value::numbers`] checks the rest.
fn end_of_numbers(bytes: &[u8]) -> Option<usize> {
    let mut depth = 0;
    for at in memchr::memchr3_iter(b'[', b']', b'"', bytes) {
        match bytes[at] {
            b'[' if depth < MAX_DEPTH => depth += 1,
            b']' if depth == 1 => return Some(at + 1),
            b']' => depth -= 1,
            _ => break,
        }
    }
    None
}

impl<'a> Value<'a> {
    /// A string's contents, or another value's spelling; and whether the encoding was guessed.
    pub fn decode(self) -> (Cow<'a, str>, bool) {
        match self.0 {
            [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => text::decode_value(inner),
            [b'"', ..] => {
                let (written, guessed) = text::decode_value(self.0);
                let unescaped = Jiter::new(written.as_bytes()).next_str().map(str::to_owned);
                (unescaped.map_or(written, Cow::Owned), guessed)
            }
            other => text::decode_value(other),
        }
    }

    pub fn text(self) -> Cow<'a, str> {
        self.decode().0
    }

    /// One spelling for `12`, `12.0` and `"12"`.
    #[inline]
    pub fn id(self) -> Cow<'a, [u8]> {
        if self.0.iter().all(u8::is_ascii_digit) {
            return self.0.into();
        }
        let text = self.text();
        match text.parse::<f64>() {
            Ok(number) if self.0[0] != b'"' && text.contains(['.', 'e', 'E']) => number.to_string(),
            _ => text.into_owned(),
        }
        .into_bytes()
        .into()
    }

    /// Appends every number of an array and of the arrays within it.
    pub fn numbers(self, numbers: &mut Vec<f64>) -> std::result::Result<(), String> {
        fn collect(jiter: &mut Jiter<'_>, numbers: &mut Vec<f64>) -> Option<()> {
            let mut next = jiter.next_array().ok()?;
            while let Some(peek) = next {
                match peek {
                    Peek::Array => collect(jiter, numbers)?,
                    Peek::String => numbers.push(text::number(jiter.known_str().ok()?).ok()?),
                    _ => numbers.push(jiter.known_float(peek).ok()?),
                }
                next = jiter.array_step().ok()?;
            }
            Some(())
        }
        collect(&mut Jiter::new(self.0), numbers)
            .ok_or_else(|| format!("{} is not a list of numbers", quoted(self.0)))
    }
}

pub struct Stream<'a> {
    path: &'a Path,
    cancel: &'a Cancel,
    source: Box<dyn Read>,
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
    pub fn open(path: &'a Path, cancel: &'a Cancel) -> Result<Self> {
        let (source, window) = (text::stream(path)?, vec![0; WINDOW]);
        Ok(Self { path, cancel, source, window, start: 0, end: 0, exhausted: false, line: 1, counted: 0 })
    }

    fn line_at(&mut self, offset: usize) -> u64 {
        self.line += text::line_ends(&self.window[..self.end], self.counted..offset);
        self.counted = offset;
        self.line
    }

    fn refill(&mut self) -> Result<()> {
        self.line_at(self.start);
        self.window.copy_within(self.start..self.end, 0);
        (self.start, self.end, self.counted) = (0, self.end - self.start, 0);
        if self.end > self.window.len() / 2 {
            self.window.resize(self.window.len() * 2, 0);
        }
        while self.end < self.window.len() && !self.exhausted {
            self.cancel.check()?;
            let read = self.source.read(&mut self.window[self.end..]);
            let count = read.map_err(|cause| Error::from(cause).in_file(self.path))?;
            self.end += count;
            self.exhausted = count == 0;
        }
        Ok(())
    }

    /// Runs `parse`, and runs it again on more text if it reaches the window's end.
    #[inline]
    fn step<T>(&mut self, mut parse: impl FnMut(&mut Cursor<'_>) -> Parsed<T>) -> Result<T> {
        if self.end - self.start < LOOKAHEAD && !self.exhausted {
            self.refill()?;
        }
        loop {
            let mut cursor = Cursor { bytes: &self.window[..self.end], at: self.start };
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
        let near = quoted(&self.window[at.saturating_sub(20)..self.end.min(at + 20)]);
        let message = match &error.error_type {
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                format!("the JSON is nested more than {MAX_DEPTH} deep")
            }
            _ if self.end == 0 => "the file is empty".to_owned(),
            _ if at == self.end => format!("the JSON ends too early, after {near}"),
            cause => format!("invalid JSON near {near}: {cause}"),
        };
        Error::malformed(message).at_line(self.line_at(at)).in_file(self.path)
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
    pub fn items(&mut self, mut item: impl FnMut(&mut Cursor<'_>, u64) -> Parsed<()>) -> Result<()> {
        let mut next = self.step(|cursor| cursor.step(Jiter::next_array))?;
        while next.is_some() {
            let line = self.line_at(self.start);
            self.step(|cursor| item(cursor, line))?;
            next = self.step(|cursor| cursor.step(Jiter::array_step))?;
        }
        Ok(())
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
