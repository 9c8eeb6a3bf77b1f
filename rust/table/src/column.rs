//! One column of several streams, end to end.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Error, Result, pool};

use crate::stream::Array;
use crate::{BlobRange, Cell, Field, Kind, Node, Run, Stream, View, blob_ranges};

pub struct Column {
    pub field: Field,
    parts: Vec<Part>,
    /// For each batch: the rows up to its end, its part, and its place there.
    batches: Vec<(usize, usize, usize)>,
}

/// Where some of a column's rows lie.
pub struct Part {
    pub stream: Arc<Stream>,
    /// The place of a column in the stream, and then that of a key in each dict below it. The dicts' own nulls are
    /// not seen.
    pub path: Vec<usize>,
}

impl Part {
    #[inline]
    fn array<'a>(&self, batch: &'a Array) -> &'a Array {
        self.path.iter().fold(batch, |array, &position| &array.children[position])
    }

    fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.stream.batches.iter().map(|batch| self.array(batch))
    }

    fn holds(&self, field: &Field) -> bool {
        let stored = self.path.iter().try_fold(&self.stream.columns, |parent, &position| {
            parent.children.get(position).filter(|_| parent.kind == Kind::Struct)
        });
        stored.is_some_and(|stored| stored.is_stored_as(field))
    }
}

#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Steps { start: i64, step: i64, count: usize },
    Listed(&'a [i64]),
}

impl Rows<'_> {
    pub fn count(self) -> usize {
        match self {
            Self::Steps { count, .. } => count,
            Self::Listed(rows) => rows.len(),
        }
    }

    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Steps { step, .. } => {
                Self::Steps { start: self.get(range.start) as i64, step, count: range.len() }
            }
            Self::Listed(rows) => Self::Listed(&rows[range]),
        }
    }

    #[inline]
    pub fn get(self, index: usize) -> usize {
        match self {
            Self::Steps { start, step, .. } => start.wrapping_add(step.wrapping_mul(index as i64)) as usize,
            Self::Listed(rows) => rows[index] as usize,
        }
    }
}

impl Column {
    /// `field` adds its rules to what the parts hold.
    pub fn new(parts: Vec<Part>, field: Field) -> Result<Self> {
        let (mut batches, mut end) = (Vec::new(), 0);
        for (number, part) in parts.iter().enumerate() {
            if !part.holds(&field) {
                let cause = format!("it does not hold the column {:?} as the other shards do", field.name);
                return Err(Error::malformed(cause).in_file(&part.stream.name));
            }
            for (place, batch) in part.stream.batches.iter().enumerate() {
                end += batch.len;
                batches.push((end, number, place));
            }
        }
        Ok(Self { field, parts, batches })
    }

    /// Whether any of its rows is null.
    pub fn has_nulls(&self) -> bool {
        self.parts.iter().flat_map(Part::arrays).any(|array| !array.validity.is_empty())
    }

    /// Of a column of text without nulls: fails unless these rows have sound offsets, and are UTF-8.
    pub fn check_text(&self, rows: Rows<'_>, threads: usize, interrupt: Interrupt<'_>) -> Result<()> {
        /// The batches that a thread takes at a time.
        const SHARE: usize = 16;
        if !matches!(self.field.kind, Kind::Text { .. }) {
            return Err(Error::argument("the column does not hold text"));
        }
        let (runs, failure) = (self.runs(rows)?, OnceLock::new());
        pool::share(threads, interrupt, runs.chunks(SHARE), |(), runs| {
            if let Err(error) = runs.iter().try_for_each(|(node, range)| node.check_text(range.clone())) {
                failure.get_or_init(|| error);
            }
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// Of all its buffers.
    pub fn bytes(&self) -> usize {
        fn bytes(array: &Array) -> usize {
            let buffers = array.validity.len() + array.offsets.len() + array.values.len();
            buffers + array.children.iter().map(bytes).sum::<usize>()
        }
        self.parts.iter().flat_map(Part::arrays).map(bytes).sum()
    }

    #[inline]
    pub fn cell(&self, row: usize) -> Result<Cell<'_>> {
        self.locate(row).map(|(cell, _)| cell)
    }

    /// With the count of the rows from there to the end of its batch.
    #[inline]
    fn locate(&self, row: usize) -> Result<(Cell<'_>, usize)> {
        let batch = self.batches.get(self.batches.partition_point(|batch| batch.0 <= row));
        let &(end, part, place) = batch.ok_or_else(|| Error::argument(format!("there is no row {row}")))?;
        let part = &self.parts[part];
        let (stream, batch) = (&part.stream, &part.stream.batches[place]);
        let node =
            Node { field: &self.field, array: part.array(batch), bytes: stream.bytes(), file: &stream.name };
        Ok((Cell { node, index: row + batch.len - end }, end - row))
    }

    /// Of a column of dicts: that of the bytes under its first key.
    pub fn blob_range(&self, row: usize) -> Result<BlobRange> {
        let Cell { node, index } = self.cell(row)?;
        if node.is_null(index) || node.field.kind != Kind::Struct || node.field.children.is_empty() {
            return Ok(BlobRange::default());
        }
        Ok(match (Cell { node: node.child(0), index }).read()? {
            View::Bytes(bytes) => {
                blob_ranges::blob_range(bytes.as_ptr().addr() - node.bytes.as_ptr().addr(), bytes)
            }
            _ => BlobRange::default(),
        })
    }

    /// `rows`, as stretches of neighbours in one batch.
    pub fn runs(&self, rows: Rows<'_>) -> Result<Vec<Run<'_>>> {
        let (mut runs, mut done) = (Vec::new(), 0);
        while done < rows.count() {
            let first = rows.get(done);
            let (Cell { node, index }, left) = self.locate(first)?;
            let most = (rows.count() - done).min(left);
            let count = match rows {
                Rows::Steps { step: 1, .. } => most,
                _ => (1..most).find(|&ahead| rows.get(done + ahead) != first + ahead).unwrap_or(most),
            };
            runs.push((node, index..index + count));
            done += count;
        }
        Ok(runs)
    }
}
