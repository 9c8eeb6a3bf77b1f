//! An open stream. Opening reads only the headers, and checks that each buffer is there and long enough.

use std::ops::Range;
use std::path::{Path, PathBuf};

use polars_arrow_format::ipc::{BufferRef, FieldNodeRef, MessageHeaderRef, RecordBatchRef};
use stoker_runtime::{Error, Result, catch_panic, mapped};

use crate::ipc::{self, damaged, unsupported};
use crate::{Field, Kind, Number, schema};

pub struct Stream {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    pub(crate) name: PathBuf,
    /// As one struct.
    pub columns: Field,
    /// The JSON that `datasets` keeps in the schema.
    pub features: Option<String>,
    /// Each as one struct, and none empty.
    pub(crate) batches: Vec<Array>,
}

/// Where the buffers of a field lie in the stream.
#[derive(Default)]
pub struct Array {
    pub len: usize,
    /// Empty if nothing is null.
    pub validity: Range<usize>,
    pub offsets: Range<usize>,
    pub values: Range<usize>,
    pub children: Vec<Array>,
}

impl Stream {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(mapped::map(path).map_err(|error| error.in_file(path))?, path)
    }

    /// `name` is for messages.
    pub fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static, name: &Path) -> Result<Self> {
        let parse = || {
            let (all, mut place) = (bytes.as_ref(), 0);
            let Some((MessageHeaderRef::Schema(header), _)) = ipc::next(all, &mut place)? else {
                return Err(damaged("it does not start with a schema"));
            };
            let ((columns, features), mut batches) = (schema::decode(header)?, Vec::new());
            while let Some((header, body)) = ipc::next(all, &mut place)? {
                let MessageHeaderRef::RecordBatch(header) = header else {
                    return Err(damaged("a message after the schema is not a batch of rows"));
                };
                batches.push(batch(header, body, &columns)?);
            }
            if place < all.len() {
                return Err(damaged(format_args!("{} bytes follow its end marker", all.len() - place)));
            }
            batches.retain(|batch| batch.len > 0);
            Ok((columns, features, batches))
        };
        let parsed = catch_panic(|| Ok(parse())).unwrap_or_else(|_| Err(damaged("a header cannot be read")));
        let (columns, features, batches) = parsed.map_err(|error| error.in_file(name))?;
        Ok(Self { bytes: Box::new(bytes), name: name.into(), columns, features, batches })
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    pub fn rows(&self) -> usize {
        self.batches.iter().map(|batch| batch.len).sum()
    }
}

struct Parts<N, B> {
    nodes: N,
    buffers: B,
    body: Range<usize>,
}

fn misfit() -> Error {
    damaged("a batch does not fit the schema")
}

/// No file holds more, and products with a width stay far from overflow.
fn length(stated: i64) -> Result<usize> {
    (0..1 << 40).contains(&stated).then_some(stated as usize).ok_or_else(misfit)
}

fn batch(header: RecordBatchRef<'_>, body: Range<usize>, columns: &Field) -> Result<Array> {
    if header.compression().map_err(damaged)?.is_some() {
        return Err(unsupported("a compressed batch"));
    }
    let mut parts = Parts {
        nodes: header.nodes().map_err(damaged)?.into_iter().flatten(),
        buffers: header.buffers().map_err(damaged)?.into_iter().flatten(),
        body,
    };
    let len = length(header.length().map_err(damaged)?)?;
    let children: Vec<_> =
        columns.children.iter().map(|field| parts.array(field, len)).collect::<Result<_>>()?;
    if parts.nodes.next().is_some() || parts.buffers.next().is_some() || children.iter().any(|c| c.len != len)
    {
        return Err(misfit());
    }
    Ok(Array { len, children, ..Array::default() })
}

impl<'a, N: Iterator<Item = FieldNodeRef<'a>>, B: Iterator<Item = BufferRef<'a>>> Parts<N, B> {
    fn buffer(&mut self, least: usize) -> Result<Range<usize>> {
        let buffer = self.buffers.next().ok_or_else(misfit)?;
        let start = self.body.start + length(buffer.offset())?;
        let range = start..start + length(buffer.length())?;
        (range.len() >= least && range.end <= self.body.end).then_some(range).ok_or_else(misfit)
    }

    fn array(&mut self, field: &Field, least: usize) -> Result<Array> {
        let node = self.nodes.next().ok_or_else(misfit)?;
        let len = length(node.length()).ok().filter(|&len| len >= least).ok_or_else(misfit)?;
        let mut array = Array { len, ..Array::default() };
        if field.kind != Kind::Null && node.null_count() == 0 {
            self.buffer(0)?;
        } else if field.kind != Kind::Null {
            array.validity = self.buffer(len.div_ceil(8))?;
        }
        if let width @ 1.. = field.kind.offset_width() {
            array.offsets = self.buffer(if len == 0 { 0 } else { (len + 1) * width })?;
        }
        if field.kind.has_values() {
            array.values = self.buffer(match field.kind {
                Kind::Bool => len.div_ceil(8),
                Kind::Opaque { width, .. } => len.saturating_mul(width),
                _ => len * field.number().map_or(0, Number::width),
            })?;
        }
        let each = match field.kind {
            Kind::FixedList(size) => size,
            Kind::Struct => 1,
            _ => 0,
        };
        let children = field.children.iter().map(|child| self.array(child, len.saturating_mul(each)));
        Ok(Array { children: children.collect::<Result<_>>()?, ..array })
    }
}
