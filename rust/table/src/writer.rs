//! Cutting rows into batches, and writing those to a file or to memory.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use polars_arrow_format::ipc::MessageHeader;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Error, ErrorKind, Result};

use crate::blob_ranges::Recording;
use crate::builder::Builder;
use crate::ipc::{self, Body};
use crate::{Column, Field, Kind, RangeRecorder, Rows, Value, View, schema};

/// A batch ends once it holds this much: little enough to stay in the cache until it is written.
const BATCH_BYTES: usize = 1 << 20;
/// The files' bytes follow the flags of their dicts, and their own flags and offsets.
const FILES_BUFFER: usize = 3;

/// Runs work that touches none of the caller's values and may take a while.
pub type Pause<'a> = &'a mut dyn FnMut(&mut (dyn FnMut() -> Result<()> + Send)) -> Result<()>;

enum Sink {
    File(File, Option<Box<RangeRecorder>>),
    Memory(Vec<u8>),
}

pub struct Writer {
    /// The rows of the next batch, as one struct.
    pending: Builder,
    sink: Sink,
    pub batch_rows: usize,
    /// The rows and the bytes of data that the sink has.
    written: (usize, usize),
}

impl Writer {
    /// Writes to the empty file at `path`, or else to memory.
    pub fn new(
        columns: &Field,
        features: Option<&str>,
        path: Option<&Path>,
        batch_rows: usize,
    ) -> Result<Self> {
        let sink = match path {
            Some(path) => Sink::file(path, None)?,
            None => Sink::Memory(Vec::new()),
        };
        Self::start(columns, features, sink, batch_rows)
    }

    /// Keeps a recorder, and so takes rows only one by one.
    pub fn recording_ranges(
        columns: &Field,
        features: Option<&str>,
        path: &Path,
        batch_rows: usize,
    ) -> Result<Self> {
        let file = columns.children.first().filter(|first| first.kind == Kind::Struct);
        if !matches!(
            file.and_then(|file| file.children.first()),
            Some(Field { kind: Kind::Bytes { .. }, .. })
        ) {
            return Err(Error::argument("the first column must hold files"));
        }
        Self::start(columns, features, Sink::file(path, Some(Box::default()))?, batch_rows)
    }

    fn start(columns: &Field, features: Option<&str>, sink: Sink, batch_rows: usize) -> Result<Self> {
        let mut writer = Self { pending: Builder::new(columns), sink, batch_rows, written: (0, 0) };
        let header = MessageHeader::Schema(schema::encode(columns, features).into());
        writer.sink.write(|sink| ipc::write_header(header, 0, sink))?;
        Ok(writer)
    }

    pub fn rows(&self) -> usize {
        self.written.0 + self.pending.len
    }

    pub fn recorder(&self) -> Option<&RangeRecorder> {
        if let Sink::File(_, recorder) = &self.sink { recorder.as_deref() } else { None }
    }

    /// A row that is refused leaves no trace.
    pub fn write<V: Value>(&mut self, row: &V, pause: Pause<'_>) -> Result<()> {
        match row.view(&self.pending.field)? {
            View::Other(row) => self.write(&row, pause),
            View::Members(count) => self.add(|pending| pending.push_members(row, count, "column"), pause),
            _ => Err(Error::argument("a row must be a dict of columns")),
        }
    }

    /// `batch` has a list or an array for each column. If one row is refused, all are.
    pub fn write_batch<V: Value>(&mut self, batch: &V, count: usize, pause: Pause<'_>) -> Result<()> {
        let mut columns = Vec::new();
        for field in &self.pending.field.children {
            let missing = || Error::argument(format!("column {:?}: it is missing", field.name));
            columns.push(batch.member(&field.name)?.ok_or_else(missing)?);
        }
        if batch.member_names().len() > columns.len() {
            return Err(self.pending.unknown_member(batch, "column"));
        }
        let anything = Field::default();
        let views = columns.iter().map(|column| column.view(&anything)).collect::<Result<Vec<_>>>()?;
        let mut row_bytes = Some(0);
        for view in &views {
            row_bytes = match view {
                View::Items(len) if *len == count => None,
                View::Dense(dense) if dense.shape.first() == Some(&count) => {
                    row_bytes.map(|bytes| bytes + dense.bytes.len() / count.max(1))
                }
                _ => return Err(Error::argument("the columns must be lists or arrays of one length")),
            };
        }
        // Arrays alone go many rows at a time.
        let step = row_bytes.map_or(1, |bytes| (BATCH_BYTES / bytes.max(1) + 1).min(self.batch_rows));
        self.all_or_nothing(pause, |writer, pause| {
            (0..count).step_by(step).try_for_each(|start| {
                let rows = step.min(count - start);
                let push = |position: usize, builder: &mut Builder| match &views[position] {
                    View::Dense(dense) => {
                        let each = dense.bytes.len() / count;
                        let bytes = &dense.bytes[start * each..][..rows * each];
                        builder.push_dense(dense.number, rows, &dense.shape[1..], bytes)
                    }
                    _ => builder.push(&columns[position].item(start)?),
                };
                writer.add(|pending| push_columns(pending, start, rows, push), pause)
            })
        })
    }

    /// The rows of stored columns, given in the order of this writer's, and converted to its types.
    pub fn copy(&mut self, columns: &[(&Column, Rows<'_>)], interrupt: Interrupt<'_>) -> Result<()> {
        let count = columns.first().map_or(0, |(_, rows)| rows.count());
        if columns.len() != self.pending.children.len()
            || columns.iter().any(|(_, rows)| rows.count() != count)
        {
            return Err(Error::argument("the columns must be the writer's, and of one length"));
        }
        let mut due = std::time::Instant::now();
        let mut pause = |work: &mut (dyn FnMut() -> Result<()> + Send)| {
            if due.elapsed() > stoker_runtime::cancel::POLL_INTERVAL {
                due = std::time::Instant::now();
                if interrupt() {
                    return Err(Error::interrupted());
                }
            }
            work()
        };
        self.all_or_nothing(&mut pause, |writer, pause| {
            let (mut start, mut step) = (0, 1);
            while start < count {
                let room = writer.batch_rows.saturating_sub(writer.pending.len).max(1);
                let rows = start..count.min(start + step.min(room));
                let (rows_before, bytes_before) = (writer.pending.len, writer.pending.held());
                if push_stored(&mut writer.pending, columns, rows.clone()).is_ok() {
                    // The rows to come are taken to be as large as these, so that a batch ends near its limit.
                    let row_bytes = (writer.pending.held() - bytes_before) / rows.len();
                    step = (BATCH_BYTES / 4 / row_bytes.max(1)).clamp(1, 4 * step);
                    writer.flush_if_full(pause)?;
                } else {
                    // One by one they may fit, or else the message names the row at fault.
                    writer.pending.truncate(rows_before);
                    for row in rows.clone() {
                        writer.add(|pending| push_stored(pending, columns, row..row + 1), pause)?;
                    }
                }
                start = rows.end;
            }
            Ok(())
        })
    }

    fn all_or_nothing(
        &mut self,
        pause: Pause<'_>,
        work: impl FnOnce(&mut Self, Pause<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.recorder().is_some() {
            return Err(Error::argument("a recorder cannot take rows back"));
        }
        pause(&mut || self.flush())?;
        let (place, written) = (self.sink.len()?, self.written);
        let outcome = work(self, pause);
        if outcome.is_err() {
            self.pending.truncate(0);
            self.written = written;
            self.sink.truncate(place)?;
        }
        outcome
    }

    fn add(&mut self, push: impl Fn(&mut Builder) -> Result<()>, pause: Pause<'_>) -> Result<()> {
        let before = self.pending.len;
        if let Err(error) = push(&mut self.pending) {
            self.pending.truncate(before);
            if error.kind() != ErrorKind::Limit || before == 0 {
                return Err(error);
            }
            // The row may fit in a batch of its own.
            pause(&mut || self.flush())?;
            return self.add(push, pause);
        }
        self.flush_if_full(pause)
    }

    fn flush_if_full(&mut self, pause: Pause<'_>) -> Result<()> {
        if self.pending.len >= self.batch_rows || self.pending.held() >= BATCH_BYTES {
            pause(&mut || self.flush())?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let (rows, mut body) = (self.pending.len, Body::default());
        if rows > 0 {
            self.pending.children.iter().for_each(|column| column.describe(&mut body));
            self.written = (self.written.0 + rows, self.written.1 + body.data_bytes);
            let files = self.recorder().map_or(0, |_| body.distance_to_end(FILES_BUFFER));
            self.sink.write(|sink| body.write(rows, sink))?;
            if let Sink::File(_, Some(recorder)) = &mut self.sink {
                recorder
                    .ranges
                    .extend(self.pending.children[0].children[0].blob_ranges(recorder.len - files));
            }
            self.pending.truncate(0);
        }
        Ok(())
    }

    /// What has been written to memory since the last call.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        if let Sink::Memory(bytes) = &mut self.sink { std::mem::take(bytes) } else { Vec::new() }
    }

    /// Ends the stream, and gives its rows and bytes of data.
    pub fn finish(&mut self) -> Result<(usize, usize)> {
        self.flush()?;
        self.sink.write(|sink| sink.write_all(&ipc::END))?;
        Ok(self.written)
    }
}

/// Adds those of each column's chosen rows that lie at `places`.
fn push_stored(pending: &mut Builder, columns: &[(&Column, Rows<'_>)], places: Range<usize>) -> Result<()> {
    push_columns(pending, places.start, places.len(), |position, builder| {
        let (column, rows) = columns[position];
        let runs = column.runs(rows.slice(places.clone()))?;
        runs.into_iter().try_for_each(|(node, range)| builder.push_run(node, range))
    })
}

/// `push` adds `count` rows to one column; `first` numbers them for messages.
fn push_columns(
    pending: &mut Builder,
    first: usize,
    count: usize,
    push: impl Fn(usize, &mut Builder) -> Result<()>,
) -> Result<()> {
    for (position, builder) in pending.children.iter_mut().enumerate() {
        push(position, builder).map_err(|error| {
            let rows = if count == 1 {
                format!("row {first}")
            } else {
                format!("rows {first} to {}", first + count - 1)
            };
            error.about(&format!("{rows}, column {:?}", builder.field.name))
        })?;
    }
    pending.len += count;
    Ok(())
}

impl Sink {
    fn file(path: &Path, recorder: Option<Box<RangeRecorder>>) -> Result<Self> {
        Ok(Self::File(File::options().write(true).open(path)?, recorder))
    }

    fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
        match self {
            Self::Memory(bytes) => write(bytes)?,
            Self::File(file, recorder) => {
                let mut buffered =
                    BufWriter::with_capacity(32 << 10, Recording(file, recorder.as_deref_mut()));
                write(&mut buffered).and_then(|()| buffered.flush())?;
            }
        }
        Ok(())
    }

    fn len(&mut self) -> Result<u64> {
        match self {
            Self::Memory(bytes) => Ok(bytes.len() as u64),
            Self::File(file, _) => Ok(file.stream_position()?),
        }
    }

    fn truncate(&mut self, len: u64) -> Result<()> {
        match self {
            Self::Memory(bytes) => bytes.truncate(len as usize),
            Self::File(file, _) => {
                file.set_len(len).and_then(|()| file.seek(SeekFrom::Start(len)).map(drop))?
            }
        }
        Ok(())
    }
}
