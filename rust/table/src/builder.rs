//! The buffers of one column of a batch, filled value by value. A value that is refused is taken back by `truncate`.

mod runs;

use std::borrow::Cow;
use std::collections::HashMap;

use stoker_runtime::{Error, ErrorKind, Result};

use crate::bytes::{Bytes, pack};
use crate::ipc::Body;
use crate::{BlobRange, Field, Kind, Number, Scalar, Value, View, blob_ranges};

pub struct Builder {
    /// Its children are in `children`, too.
    pub field: Field,
    pub children: Vec<Builder>,
    pub len: usize,
    /// The places of the nulls, in order.
    nulls: Vec<usize>,
    /// With the leading zero, once there is a value.
    offsets: Bytes,
    values: Bytes,
    label_numbers: HashMap<String, usize>,
}

impl Builder {
    pub fn new(field: &Field) -> Self {
        Self {
            children: field.children.iter().map(Self::new).collect(),
            label_numbers: field.labels.iter().flatten().cloned().zip(0..).collect(),
            field: field.clone(),
            len: 0,
            nulls: Vec::new(),
            offsets: Bytes::default(),
            values: Bytes::default(),
        }
    }

    pub fn push<V: Value>(&mut self, value: &V) -> Result<()> {
        match (value.view(&self.field)?, &self.field.kind) {
            (View::Scalar(scalar, number), _) => self.push_scalar(scalar, number),
            (View::Other(other), _) => self.push(&other),
            (View::Null, _) if self.field.required => Err(self.mismatch("None")),
            (View::Null, _) => self.push_null(),
            (View::Dense(dense), _) => self.push_dense(dense.number, 1, &dense.shape, &dense.bytes),
            (View::Text(text), Kind::Text { .. }) => self.push_bytes(text.as_bytes()),
            (View::Text(text), Kind::Bytes { .. }) if !self.field.inferred => {
                self.push_bytes(text.as_bytes())
            }
            (View::Text(text), _) if self.field.labels.is_some() => {
                let named = [text, text.trim()].into_iter().find_map(|text| self.label_numbers.get(text));
                let number = named.map(|&number| number as i128).or_else(|| text.trim().parse().ok());
                let unknown = || Error::argument(format!("{} is not one of the labels", quoted(text)));
                self.push_scalar(Scalar::Int(number.ok_or_else(unknown)?), Number::I64)
            }
            (View::Text(text), _) => Err(self.mismatch(&format!("the text {}", quoted(text)))),
            (View::Bytes(bytes), Kind::Bytes { .. }) => self.push_bytes(bytes),
            (View::Opaque(bytes), Kind::Opaque { width, .. }) if bytes.len() == *width => {
                self.len += 1;
                self.values.push(bytes)
            }
            (View::Bytes(_) | View::Opaque(_), _) => Err(self.mismatch("bytes")),
            (View::Items(count), Kind::List { .. } | Kind::FixedList(_)) => {
                self.check_length(count)?;
                let child = &mut self.children[0];
                (0..count).try_for_each(|index| child.push(&value.item(index)?))?;
                self.close(1, count)
            }
            (View::Items(_), _) => Err(self.mismatch("a list")),
            (View::Members(count), Kind::Struct) => self.push_members(value, count, "key"),
            (View::Members(_), _) => Err(self.mismatch("a dict")),
        }
    }

    /// `noun` is what messages call a member. One that is absent is null.
    pub fn push_members<V: Value>(&mut self, value: &V, count: usize, noun: &str) -> Result<()> {
        let mut found = 0;
        for child in &mut self.children {
            let member = value.member(&child.field.name)?;
            found += usize::from(member.is_some());
            match member {
                Some(member) => child.push(&member),
                None if noun == "column" && !self.field.inferred => Err(Error::argument("it is missing")),
                None => child.push_null(),
            }
            .map_err(|error| error.about(&format!("{noun} {:?}", child.field.name)))?;
        }
        if found < count {
            return Err(self.unknown_member(value, noun));
        }
        self.len += 1;
        Ok(())
    }

    pub fn unknown_member<V: Value>(&self, value: &V, noun: &str) -> Error {
        let known: Vec<&String> = self.field.children.iter().map(|child| &child.name).collect();
        let unknown = value.member_names().into_iter().find(|name| !known.contains(&name));
        Error::argument(format!(
            "{noun} {:?} is not among the features {known:?}",
            unknown.unwrap_or_default()
        ))
    }

    #[inline(always)]
    fn push_scalar(&mut self, value: Scalar, from: Number) -> Result<()> {
        let number = self.field.number().filter(|number| !self.field.inferred || number.absorbs(from));
        let number = number.ok_or_else(|| self.mismatch(&format!("the {} {value}", from.name())))?;
        number.put(value, self.values.grow(number.width())?)?;
        self.added(1)
    }

    /// `count` values, each an array of `shape`.
    pub fn push_dense(&mut self, from: Number, count: usize, shape: &[usize], bytes: &[u8]) -> Result<()> {
        self.push_axes(from, count, shape, bytes).map_err(|error| match self.wanted_shape() {
            Some(wanted) if !fits(&wanted, shape) && error.kind() == ErrorKind::Argument => {
                let given = tuple(shape.iter().copied().map(Some));
                Error::argument(format!("it takes the shape {}, not {given}", tuple(wanted.into_iter())))
            }
            _ => error,
        })
    }

    fn push_axes(&mut self, from: Number, count: usize, shape: &[usize], bytes: &[u8]) -> Result<()> {
        match (shape, self.field.number()) {
            // An empty array says nothing of the axes that it lacks, and its dtype is often NumPy's default.
            ([], _) if count == 0 => Ok(()),
            ([length, inner @ ..], _) if self.field.is_list() => {
                if count > 0 || *length > 0 {
                    self.check_length(*length)?;
                }
                let items = count.checked_mul(*length).ok_or_else(too_many)?;
                self.check_end(self.children[0].len.saturating_add(items))?;
                self.children[0].push_axes(from, items, inner, bytes)?;
                self.close(count, *length)
            }
            ([], Some(number)) if !self.field.inferred || number.absorbs(from) => {
                number.convert(from, bytes, self.values.grow(count * number.width())?)?;
                self.added(count)
            }
            ([], _) => Err(self.mismatch(from.name())),
            _ => Err(self.mismatch("an array")),
        }
    }

    fn wanted_shape(&self) -> Option<Vec<Option<usize>>> {
        let axes = std::iter::successors(Some(&self.field), |field| field.children.first());
        self.field.leaf().number()?;
        Some(axes.take_while(|field| field.is_list()).map(Field::length).collect())
    }

    /// Counts the numbers that were just written.
    #[inline(always)]
    fn added(&mut self, count: usize) -> Result<()> {
        if let Some(labels) = &self.field.labels {
            let mut numbers = (self.len..self.len + count).map(|index| Number::I64.get(&self.values, index));
            let known = -1..labels.len() as i128;
            if let Some(wrong) = numbers.find(|n| !matches!(n, Scalar::Int(n) if known.contains(n))) {
                let classes = labels.len();
                return Err(Error::argument(format!("{wrong} is not a label: there are {classes} classes")));
            }
        }
        self.len += count;
        Ok(())
    }

    fn push_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.check_end(self.values.len() + bytes.len())?;
        self.values.push(bytes)?;
        self.close(1, bytes.len())
    }

    fn push_null(&mut self) -> Result<()> {
        self.nulls.push(self.len);
        let fillers = match self.field.kind {
            Kind::FixedList(size) => size,
            Kind::Struct => 1,
            _ => 0,
        };
        for child in &mut self.children {
            (0..fillers).try_for_each(|_| child.push_null())?;
        }
        let width = self.width();
        self.values.grow(width)?.fill(0);
        self.close(1, 0)
    }

    /// Of a value in `values`, if that is fixed.
    fn width(&self) -> usize {
        match self.field.kind {
            Kind::Opaque { width, .. } => width,
            _ => self.field.number().map_or(0, Number::width),
        }
    }

    /// Where the value `index` starts in the child, or in `values`.
    fn offset(&self, index: usize) -> usize {
        match self.field.kind.offset_width() {
            _ if index == 0 => 0,
            4 => u32::from_le_bytes(self.offsets.as_chunks().0[index]) as usize,
            _ => u64::from_le_bytes(self.offsets.as_chunks().0[index]) as usize,
        }
    }

    /// Ends `count` values, each `step` long.
    fn close(&mut self, count: usize, step: usize) -> Result<()> {
        let width = self.field.kind.offset_width();
        if width > 0 {
            let start = self.offset(self.len);
            self.check_end(start + count * step)?;
            if self.offsets.is_empty() {
                self.offsets.grow(width)?.fill(0);
            }
            let target = self.offsets.grow(count.saturating_mul(width))?;
            if width == 4 {
                let mut end = start as u32;
                for offset in target.as_chunks_mut().0 {
                    end += step as u32;
                    *offset = end.to_le_bytes();
                }
            } else {
                let offsets = target.as_chunks_mut().0.iter_mut().zip(1..);
                offsets.for_each(|(offset, at)| *offset = ((start + at * step) as u64).to_le_bytes());
            }
        }
        self.len += count;
        Ok(())
    }

    fn check_end(&self, end: usize) -> Result<()> {
        if self.field.kind.offset_width() == 4 && end > i32::MAX as usize { Err(too_many()) } else { Ok(()) }
    }

    fn check_length(&self, length: usize) -> Result<()> {
        match self.field.length() {
            Some(wanted) if wanted != length => {
                Err(Error::argument(format!("it takes a list of {wanted} here, not one of {length}")))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn mismatch(&self, found: &str) -> Error {
        let wanted = match &self.field.kind {
            Kind::Struct => "a dict".into(),
            _ if self.field.is_list() => "a list".into(),
            kind => String::from(kind.clone()),
        };
        Error::argument(format!("it takes {wanted} here, not {found}"))
    }

    /// Keeps the first `len` values, and nothing of a value that was begun.
    pub fn truncate(&mut self, len: usize) {
        let offset_width = self.field.kind.offset_width();
        let end = match self.field.kind {
            _ if offset_width > 0 => self.offset(len),
            Kind::FixedList(size) => len * size,
            _ => len,
        };
        self.children.iter_mut().for_each(|child| child.truncate(end));
        self.values.truncate(if offset_width > 0 { end } else { len * self.width() });
        self.offsets.truncate((len + 1) * offset_width);
        self.nulls.truncate(self.nulls.partition_point(|&place| place < len));
        self.len = len;
    }

    /// Of a column of bytes whose values start at `start` in their stream.
    pub fn blob_ranges(&self, start: usize) -> impl Iterator<Item = BlobRange> {
        (0..self.len).map(move |row| match self.nulls.binary_search(&row) {
            Ok(_) => BlobRange::default(),
            Err(_) => blob_ranges::blob_range(
                start + self.offset(row),
                &self.values[self.offset(row)..self.offset(row + 1)],
            ),
        })
    }

    /// Roughly the memory in use.
    pub fn held(&self) -> usize {
        let buffers = self.offsets.len() + self.values.len() + 8 * self.nulls.len();
        buffers + self.children.iter().map(Self::held).sum::<usize>()
    }

    pub fn describe<'a>(&'a self, body: &mut Body<'a>) {
        body.node(self.len, self.nulls.len());
        if self.field.kind == Kind::Null {
            return;
        }
        let mut validity = vec![0xFF_u8; if self.nulls.is_empty() { 0 } else { self.len.div_ceil(8) }];
        self.nulls.iter().for_each(|place| validity[place / 8] &= !(1 << (place % 8)));
        body.buffer(validity.into(), 0);
        match self.field.kind.offset_width() {
            0 => {}
            width if self.offsets.is_empty() => body.buffer(vec![0; width].into(), width),
            width => body.buffer(Cow::Borrowed(&self.offsets), width),
        }
        match self.field.kind {
            Kind::Bool => body.buffer(pack(&self.values).into(), 0),
            ref kind if kind.has_values() => body.buffer(Cow::Borrowed(&self.values), 0),
            _ => self.children.iter().for_each(|child| child.describe(body)),
        }
    }
}

fn fits(wanted: &[Option<usize>], shape: &[usize]) -> bool {
    let same = |(wanted, side): (&Option<usize>, &usize)| wanted.is_none_or(|wanted| wanted == *side);
    wanted.len() == shape.len() && wanted.iter().zip(shape).all(same)
}

fn tuple(sides: impl Iterator<Item = Option<usize>>) -> String {
    let sides: Vec<_> = sides.map(|side| side.map_or("None".into(), |side| side.to_string())).collect();
    format!("({}{})", sides.join(", "), if sides.len() == 1 { "," } else { "" })
}

fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(40).collect::<String>())
}

fn too_many() -> Error {
    let remedy = "use LargeList, large_string or large_binary, or smaller rows";
    Error::new(ErrorKind::Limit, format!("one row holds 2^31 values or more; {remedy}"))
}
