//! One column of several streams, end to end.

use std::sync::Arc;

use stoker_runtime::{Error, Result};

use crate::stream::Array;
use crate::{BlobRange, Cell, Field, Kind, Node, Run, Stream, View, blob_ranges};

pub struct Column {
    pub field: Field,
    streams: Vec<Arc<Stream>>,
    position: usize,
    /// For each batch: the rows up to its end, its stream, and its place there.
    batches: Vec<(usize, usize, usize)>,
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

    #[inline]
    pub fn get(self, index: usize) -> usize {
        match self {
            Self::Steps { start, step, .. } => start.wrapping_add(step.wrapping_mul(index as i64)) as usize,
            Self::Listed(rows) => rows[index] as usize,
        }
    }
}

impl Column {
    /// `field` adds its rules to what the streams hold at `position`.
    pub fn new(streams: Vec<Arc<Stream>>, position: usize, field: Field) -> Result<Self> {
        let (mut batches, mut end) = (Vec::new(), 0);
        for (number, stream) in streams.iter().enumerate() {
            let stored = stream.columns.children.get(position);
            if !stored.is_some_and(|stored| stored.name == field.name && stored.is_stored_as(&field)) {
                let cause = format!("it does not hold the column {:?} as the other shards do", field.name);
                return Err(Error::malformed(cause).in_file(&stream.name));
            }
            for (place, batch) in stream.batches.iter().enumerate() {
                end += batch.len;
                batches.push((end, number, place));
            }
        }
        Ok(Self { field, streams, position, batches })
    }

    /// Of all its buffers.
    pub fn bytes(&self) -> usize {
        fn bytes(array: &Array) -> usize {
            let buffers = array.validity.len() + array.offsets.len() + array.values.len();
            buffers + array.children.iter().map(bytes).sum::<usize>()
        }
        let batches = self.streams.iter().flat_map(|stream| &stream.batches);
        batches.map(|batch| bytes(&batch.children[self.position])).sum()
    }

    #[inline]
    pub fn cell(&self, row: usize) -> Result<Cell<'_>> {
        let batch = self.batches.get(self.batches.partition_point(|batch| batch.0 <= row));
        let &(end, stream, place) = batch.ok_or_else(|| Error::argument(format!("there is no row {row}")))?;
        let stream = &self.streams[stream];
        let array = &stream.batches[place].children[self.position];
        let node = Node { field: &self.field, array, bytes: stream.bytes(), file: &stream.name };
        Ok(Cell { node, index: row + array.len - end })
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
            let Cell { node, index } = self.cell(first)?;
            let most = (rows.count() - done).min(node.array.len - index);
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
