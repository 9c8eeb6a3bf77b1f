//! JSON that is in memory, taken apart one level at a time. What is not asked for is never decoded.

use jiter::{Jiter, Peek};
use stoker_runtime::{Error, Result};

use super::{Cursor, Parsed, RawValue, explain};
use crate::problem::{Checked, quoted};
use crate::text;

/// The text after each `"key":` in the start of a file, which need not be whole JSON.
pub fn after_key<'a>(head: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let quoted = head.match_indices(key).filter(|(at, _)| head[..*at].ends_with('"'));
    quoted.filter_map(|(at, _)| {
        Some(head[at + key.len()..].strip_prefix('"')?.trim_start().strip_prefix(':')?.trim_start())
    })
}

pub fn has_key(head: &str, key: &str) -> bool {
    after_key(head, key).next().is_some()
}

/// An object's entries, without those that are null.
#[derive(Default)]
pub struct Object<'a>(pub Vec<(&'a [u8], RawValue<'a>)>);

impl<'a> Object<'a> {
    /// The object that is all of `text`. An error has the line within `text`.
    pub fn parse(text: &'a str) -> Result<Self> {
        let start = text.len() - text.trim_start_matches(['\u{FEFF}', ' ', '\t', '\r', '\n']).len();
        let bytes = text.trim_end_matches(|c: char| c.is_whitespace() || c == '\u{1A}').as_bytes();
        if start >= bytes.len() {
            return Err(Error::malformed("the file is empty"));
        }
        let mut cursor = Cursor { at: start, ..Cursor::new(bytes) };
        let object = Self::read(&mut cursor).and_then(|object| cursor.step(Jiter::finish).map(|()| object));
        object.map_err(|error| {
            let at = error.index.min(bytes.len());
            explain(bytes, at, &error.error_type).at_line(text::line_at(bytes, at))
        })
    }

    /// `None` if the value is not an object.
    pub fn of(value: RawValue<'a>) -> Option<Self> {
        Self::read(&mut Cursor::new(value.0)).ok()
    }

    fn read(cursor: &mut Cursor<'a>) -> Parsed<Self> {
        let (mut entries, mut next) = (Vec::new(), cursor.key(true)?);
        while let Some(key) = next {
            let value = cursor.value()?;
            if value.0 != b"null" {
                entries.push((key, value));
            }
            next = cursor.key(false)?;
        }
        Ok(Self(entries))
    }

    pub fn get(&self, key: &str) -> Option<RawValue<'a>> {
        self.0.iter().rev().find(|entry| entry.0 == key.as_bytes()).map(|entry| entry.1)
    }

    /// A string or a number, trimmed, unless it is blank.
    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).and_then(name)
    }

    pub fn size(&self, keys: [&str; 2]) -> [Option<u32>; 2] {
        keys.map(|key| text::whole_number(&self.get(key)?.text()))
    }

    pub fn number(&self, key: &str) -> Checked<f64> {
        let value = self.get(key).ok_or_else(|| format!("it has no {key:?}"))?;
        text::number(&value.text()).map_err(|cause| format!("{key}: {cause}"))
    }

    pub fn list(&self, key: &str) -> Checked<Vec<RawValue<'a>>> {
        let value = self.get(key).ok_or_else(|| format!("it has no {key:?}"))?;
        items(value).ok_or_else(|| format!("{key:?} is {}, not a list", quoted(value.0)))
    }

    /// The numbers of a list of `[x, y]` pairs.
    pub fn points(&self, key: &str) -> Checked<Vec<f64>> {
        let mut numbers = Vec::new();
        for point in self.list(key)? {
            let before = numbers.len();
            if point.numbers(&mut numbers).is_err() || numbers.len() != before + 2 {
                return Err(format!("the point {} is not two numbers", compact(point)));
            }
        }
        if numbers.is_empty() { Err(format!("{key:?} is empty")) } else { Ok(numbers) }
    }
}

pub fn object(value: RawValue<'_>) -> Checked<Object<'_>> {
    Object::of(value).ok_or_else(|| format!("{} is not an object", compact(value)))
}

/// A string or a number, trimmed, unless it is blank.
pub fn name(value: RawValue<'_>) -> Option<String> {
    let is_plain = !matches!(value.0, [b'[' | b'{', ..] | b"null");
    is_plain.then(|| text::trim(&value.text()).to_owned()).filter(|name| !name.is_empty())
}

/// `None` if the value is not a list.
pub fn items(value: RawValue<'_>) -> Option<Vec<RawValue<'_>>> {
    let (mut cursor, mut items) = (Cursor::new(value.0), Vec::new());
    let mut next: Option<Peek> = cursor.step(Jiter::next_array).ok()?;
    while next.is_some() {
        items.push(cursor.value().ok()?);
        next = cursor.step(Jiter::array_step).ok()?;
    }
    Some(items)
}

/// A value for a message, without its indentation.
fn compact(value: RawValue<'_>) -> String {
    let words = value.0.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    quoted(words.take(64).collect::<Vec<_>>().join(&b' '))
}
