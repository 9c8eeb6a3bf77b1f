//! The values of a field in one batch. Offsets and text are checked as they are read.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use stoker_runtime::{Error, Result};

use crate::ipc::damaged;
use crate::stream::Array;
use crate::{Dense, Field, Kind, Number, Scalar, Value, View};

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub field: &'a Field,
    pub(crate) array: &'a Array,
    pub(crate) bytes: &'a [u8],
    pub(crate) file: &'a Path,
}

#[inline]
fn bit(bits: &[u8], index: usize) -> bool {
    bits[index / 8] >> (index % 8) & 1 == 1
}

impl<'a> Node<'a> {
    #[inline]
    pub fn child(self, index: usize) -> Self {
        Self { field: &self.field.children[index], array: &self.array.children[index], ..self }
    }

    #[inline]
    pub fn is_null(self, index: usize) -> bool {
        matches!(self.field.kind, Kind::Null)
            || !self.array.validity.is_empty() && !bit(&self.bytes[self.array.validity.clone()], index)
    }

    pub fn has_nulls(self, mut range: Range<usize>) -> bool {
        !self.array.validity.is_empty() && range.any(|index| self.is_null(index))
    }

    #[inline]
    pub fn values(self) -> &'a [u8] {
        &self.bytes[self.array.values.clone()]
    }

    #[cold]
    fn damaged(self, cause: &str) -> Error {
        damaged(format_args!("the field {:?} holds {cause}", self.field.name)).in_file(self.file)
    }

    /// Where the values `range` lie in the child of a list, or in the bytes of text.
    #[inline]
    pub fn span(self, range: Range<usize>) -> Result<Range<usize>> {
        let offsets = &self.bytes[self.array.offsets.clone()];
        let span = match (&self.field.kind, self.field.kind.offset_width()) {
            _ if range.is_empty() => 0..0,
            (Kind::FixedList(size), _) => range.start * size..range.end * size,
            (_, 4) => {
                let at = |index: usize| i32::from_le_bytes(offsets.as_chunks().0[index]) as usize;
                at(range.start)..at(range.end)
            }
            _ => {
                let at = |index: usize| i64::from_le_bytes(offsets.as_chunks().0[index]) as usize;
                at(range.start)..at(range.end)
            }
        };
        let len = self.array.children.first().map_or(self.array.values.len(), |child| child.len);
        if span.start <= span.end && span.end <= len { Ok(span) } else { Err(self.damaged("a wrong offset")) }
    }

    /// Of text or bytes: those of one value, unchecked.
    #[inline]
    pub fn bytes_of(self, index: usize) -> Result<&'a [u8]> {
        self.span(index..index + 1).map(|span| &self.values()[span])
    }

    /// Fails unless each of the values `range` has sound offsets, and is UTF-8.
    pub(crate) fn check_text(self, range: Range<usize>) -> Result<()> {
        let whole = self.span(range.clone())?;
        let text = simdutf8::basic::from_utf8(&self.values()[whole.clone()]).ok();
        let mut is_sound = true;
        for index in range {
            let start = self.span(index..index + 1)?.start - whole.start;
            is_sound &= text.is_some_and(|text| text.is_char_boundary(start));
        }
        if is_sound { Ok(()) } else { Err(self.damaged("text that is not UTF-8")) }
    }

    fn is_even(self, range: Range<usize>, side: usize) -> bool {
        let offsets = &self.bytes[self.array.offsets.clone()];
        if self.field.kind.offset_width() == 4 {
            let ends: &[[u8; 4]] = &offsets.as_chunks().0[range.start..=range.end];
            let steps = ends
                .windows(2)
                .map(|two| u32::from_le_bytes(two[1]).wrapping_sub(u32::from_le_bytes(two[0])));
            steps.fold(true, |even, step| even & (step == side as u32))
        } else {
            range.into_iter().all(|index| self.span(index..index + 1).is_ok_and(|span| span.len() == side))
        }
    }

    /// If the values `range` are arrays of numbers of one shape: adds that to `shape`, and gives the numbers.
    /// An axis below an empty one has the length that its field states, or else `None`.
    pub(crate) fn block(
        mut self,
        mut range: Range<usize>,
        mut axis: impl FnMut(Option<usize>) -> bool,
    ) -> Result<Option<(Self, Range<usize>)>> {
        while !self.has_nulls(range.clone()) {
            if !self.field.is_list() {
                return Ok(self.field.number().map(|_| (self, range)));
            }
            let span = self.span(range.clone())?;
            let side = span.len().checked_div(range.len()).or(self.field.length());
            // The sides of an array's inner axes are taken on trust if the total fits: an image has more offsets
            // than values.
            let is_even = range.len() <= 1
                || side.is_some_and(|side| {
                    side * range.len() == span.len()
                        && (Some(side) == self.field.length() || self.is_even(range.clone(), side))
                });
            if !is_even || !axis(side) {
                break;
            }
            (self, range) = (self.child(0), span);
        }
        Ok(None)
    }

    /// Of a field of numbers or bools.
    pub(crate) fn copy(self, range: Range<usize>, to_standard: bool, target: &mut [u8]) {
        match self.field.kind {
            Kind::Number(number) => {
                let width = number.width();
                number.cast(&self.values()[range.start * width..range.end * width], to_standard, target);
            }
            _ => {
                let bits = self.values();
                target.iter_mut().zip(range).for_each(|(flag, index)| *flag = bit(bits, index).into());
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub node: Node<'a>,
    pub index: usize,
}

impl<'a> Cell<'a> {
    /// Lists are given as items.
    #[inline]
    pub fn read(self) -> Result<View<'a, Self>> {
        let Self { node, index } = self;
        let bytes = || node.bytes_of(index);
        Ok(match node.field.kind {
            Kind::Null => View::Null,
            _ if node.is_null(index) => View::Null,
            Kind::Bool => View::Scalar(Scalar::Bool(bit(node.values(), index)), Number::Bool),
            Kind::Number(number) => View::Scalar(number.get(node.values(), index), number),
            Kind::Text { .. } => {
                View::Text(str::from_utf8(bytes()?).map_err(|_| node.damaged("text that is not UTF-8"))?)
            }
            Kind::Bytes { .. } => View::Bytes(bytes()?),
            Kind::Opaque { width, .. } => View::Opaque(&node.values()[index * width..][..width]),
            Kind::List { .. } | Kind::FixedList(_) => View::Items(node.span(index..index + 1)?.len()),
            Kind::Struct => View::Members(node.field.children.len()),
        })
    }

    fn dense(self) -> Result<Option<Dense<'a>>> {
        let mut shape = Vec::new();
        let block = self.node.block(self.index..self.index + 1, |side| {
            shape.push(side.unwrap_or(0));
            true
        })?;
        Ok(block.and_then(|(leaf, range)| {
            let number = leaf.field.number()?;
            let bytes = if number == Number::Bool {
                let mut flags = vec![0; range.len()];
                leaf.copy(range, false, &mut flags);
                Cow::Owned(flags)
            } else {
                Cow::Borrowed(&leaf.values()[range.start * number.width()..range.end * number.width()])
            };
            Some(Dense { number, shape: shape.into(), bytes })
        }))
    }
}

impl Value for Cell<'_> {
    fn view(&self, field: &Field) -> Result<View<'_, Self>> {
        match self.read()? {
            View::Items(count @ 1..) => Ok(self.dense()?.map_or(View::Items(count), View::Dense)),
            View::Opaque(bytes) if matches!(field.kind, Kind::Bytes { .. }) => Ok(View::Bytes(bytes)),
            View::Opaque(_) if field.kind != self.node.field.kind => {
                let [stored, other] = [self.node.field, field].map(|field| String::from(field.kind.clone()));
                Err(Error::argument(format!("it takes {other} here, not {stored}")))
            }
            view => Ok(view),
        }
    }

    fn item(&self, index: usize) -> Result<Self> {
        Ok(Self {
            node: self.node.child(0),
            index: self.node.span(self.index..self.index + 1)?.start + index,
        })
    }

    fn member(&self, name: &str) -> Result<Option<Self>> {
        let position = self.node.field.children.iter().position(|child| child.name == name);
        Ok(position.map(|position| Self { node: self.node.child(position), ..*self }))
    }

    fn member_names(&self) -> Vec<String> {
        self.node.field.children.iter().map(|child| child.name.clone()).collect()
    }
}
