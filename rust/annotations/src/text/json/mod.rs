//! Reading JSON. A [`Cursor`] finds where values lie, and only those that are needed get decoded.

mod stream;
pub mod tree;

use std::borrow::Cow;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use stoker_runtime::Error;

pub use self::stream::{Spot, Stream};
use crate::problem::quoted;
use crate::text::quick_paths::PLAIN_JSON;
use crate::text::{self, words};

/// jiter's own bound.
const MAX_DEPTH: usize = 200;

pub type Parsed<T> = std::result::Result<T, JiterError>;

/// A place in JSON text that is in memory.
pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    /// The offset of `bytes` in their file.
    base: usize,
}

/// A value as it is written, to be interpreted only if it is needed.
#[derive(Clone, Copy)]
pub struct RawValue<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, base: 0 }
    }

    /// The cursor's offset in the file.
    pub fn offset(&self) -> usize {
        self.base + self.at
    }

    /// jiter keeps no state but its position, so a new one can take over anywhere.
    #[inline]
    fn step<T>(&mut self, parse: impl FnOnce(&mut Jiter<'a>) -> Parsed<T>) -> Parsed<T> {
        let mut jiter = Jiter::new(&self.bytes[self.at..]).with_allow_inf_nan();
        let value =
            parse(&mut jiter).map_err(|error| JiterError { index: error.index + self.at, ..error })?;
        self.at += jiter.current_index();
        Ok(value)
    }

    #[inline]
    pub fn peek(&mut self) -> Parsed<Peek> {
        self.step(Jiter::peek)
    }

    #[inline]
    fn skip_space(&mut self) {
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.bytes.get(self.at) {
            self.at += 1;
        }
    }

    #[inline]
    pub fn value(&mut self) -> Parsed<RawValue<'a>> {
        self.skip_space();
        let start = self.at;
        if PLAIN_JSON.is_on()
            && let Some(len) =
                end_of_number(&self.bytes[start..]).or_else(|| end_of_string(&self.bytes[start..]))
        {
            self.at += len;
            return Ok(RawValue(&self.bytes[start..self.at]));
        }
        let peek = self.peek()?;
        match (peek == Peek::Array && PLAIN_JSON.is_on())
            .then(|| end_of_numbers(&self.bytes[start..]))
            .flatten()
        {
            Some(len) => self.at += len,
            None => self.step(|jiter| jiter.known_skip(peek))?,
        }
        Ok(RawValue(&self.bytes[start..self.at]))
    }

    #[inline]
    fn key(&mut self, first: bool) -> Parsed<Option<&'a [u8]>> {
        let start = self.at;
        if PLAIN_JSON.is_on() && self.bytes.get(start) == Some(if first { &b'{' } else { &b',' }) {
            self.at += 1;
            self.skip_space();
            let rest = &self.bytes[self.at..];
            if let Some(len) = end_of_string(rest).filter(|&len| rest.get(len) == Some(&b':')) {
                self.at += len + 1;
                return Ok(Some(&rest[1..len - 1]));
            }
            self.at = start;
        }
        let len = self.step(|jiter| {
            Ok(if first { jiter.next_object_bytes()? } else { jiter.next_key_bytes()? }.map(<[u8]>::len))
        })?;
        // jiter lends the key only for as long as itself.
        let text = &self.bytes[start..self.at];
        Ok(len.zip(text.iter().position(|&byte| byte == b'"')).map(|(len, quote)| &text[quote + 1..][..len]))
    }

    /// The values of an object's `keys`. Null counts as absent, and what is not an object has no keys.
    #[inline]
    pub fn fields<const N: usize>(&mut self, keys: [&str; N]) -> Parsed<[Option<RawValue<'a>>; N]> {
        let mut values = [None; N];
        self.members(|cursor, key| {
            let value = cursor.value()?;
            if let Some(index) = keys.iter().position(|wanted| wanted.as_bytes() == key) {
                values[index] = value.unless_null();
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// Calls `take` with each key of an object, to read its value. What is not an object has no keys.
    #[inline(always)]
    pub fn members(&mut self, mut take: impl FnMut(&mut Self, &'a [u8]) -> Parsed<()>) -> Parsed<()> {
        if self.peek()? != Peek::Object {
            return self.value().map(drop);
        }
        let mut next = self.key(true)?;
        while let Some(key) = next {
            take(self, key)?;
            next = self.key(false)?;
        }
        Ok(())
    }

    /// Calls `take` to read each item of an array. What is not an array has no items.
    #[inline]
    pub fn items(&mut self, mut take: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.peek()? != Peek::Array {
            return self.value().map(drop);
        }
        let mut next = self.step(Jiter::known_array)?;
        while next.is_some() {
            take(self)?;
            next = self.step(Jiter::array_step)?;
        }
        Ok(())
    }

    /// Fails if more than white space is left.
    pub fn finish(&mut self) -> Parsed<()> {
        self.step(Jiter::finish)
    }
}

// The three functions below measure the plain forms that make up most of a file, several times faster
// than jiter can. They give `None` for everything else, which jiter then reads or refuses.

/// The length of digits with perhaps a point, if a comma or a brace follows.
#[inline]
fn end_of_number(bytes: &[u8]) -> Option<usize> {
    let digits = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let whole = Some(digits(0)).filter(|&len| len == 1 || (len > 1 && bytes[0] != b'0'))?;
    let end = if bytes.get(whole) == Some(&b'.') {
        Some(digits(whole + 1)).filter(|&end| end > whole + 1)?
    } else {
        whole
    };
    matches!(bytes.get(end), Some(b',' | b'}' | b'\n')).then_some(end)
}

/// The length of a string without escapes.
#[inline]
fn end_of_string(bytes: &[u8]) -> Option<usize> {
    bytes.first().filter(|&&byte| byte == b'"')?;
    let end = words::find(bytes, 1, |word| {
        words::equal(word, b'"') | words::equal(word, b'\\') | words::below(word, b' ')
    })?;
    (bytes[end] == b'"').then_some(end + 1)
}

/// The length of an array that holds no text. Polygons are most of a large file and are seldom needed,
/// so only their brackets are checked here; [`RawValue::numbers`] checks the rest.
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

impl<'a> RawValue<'a> {
    #[inline]
    pub fn unless_null(self) -> Option<Self> {
        (self.0 != b"null").then_some(self)
    }

    /// Its value, if it is a few digits with perhaps a point.
    #[inline]
    pub fn plain_number(self) -> Option<f64> {
        text::plain_number(self.0).filter(|(_, rest)| rest.is_empty()).map(|(number, _)| number)
    }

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
        fn collect_plain(array: &[u8], numbers: &mut Vec<f64>) -> Option<()> {
            let mut rest = array.strip_prefix(b"[")?;
            loop {
                let (number, after) = text::plain_number(rest.trim_ascii_start())?;
                numbers.push(number);
                rest = match after.trim_ascii_start() {
                    b"]" => return Some(()),
                    more => more.strip_prefix(b",")?,
                };
            }
        }
        let before = numbers.len();
        if PLAIN_JSON.is_on() && collect_plain(self.0, numbers).is_some() {
            return Ok(());
        }
        numbers.truncate(before);
        collect(&mut Jiter::new(self.0), numbers)
            .ok_or_else(|| format!("{} is not a list of numbers", quoted(self.0)))
    }
}

/// The error for `cause` at offset `at` of `bytes`, which run to the file's end or well past `at`.
#[cold]
fn explain(bytes: &[u8], at: usize, cause: &JiterErrorType) -> Error {
    let near = quoted(&bytes[at.saturating_sub(20)..bytes.len().min(at + 20)]);
    Error::malformed(match cause {
        JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
            format!("the JSON is nested more than {MAX_DEPTH} deep")
        }
        _ if bytes.is_empty() => "the file is empty".to_owned(),
        _ if at == bytes.len() => format!("the JSON ends too early, after {near}"),
        cause => format!("invalid JSON near {near}: {cause}"),
    })
}
