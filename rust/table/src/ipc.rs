//! The framing of a stream's messages.

use std::borrow::Cow;
use std::io::{self, Write};

use polars_arrow_format::ipc::planus::{self, ReadAsRoot};
use polars_arrow_format::ipc::{self as format, MessageHeader, MessageHeaderRef, MessageRef};
use stoker_runtime::{Error, ErrorKind, Result};

const MARK: [u8; 4] = [0xFF; 4];
pub const END: [u8; 8] = [0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0];

/// A record batch on its way to a file. The buffers go there from where they lie.
#[derive(Default)]
pub struct Body<'a> {
    nodes: Vec<format::FieldNode>,
    places: Vec<format::Buffer>,
    buffers: Vec<Cow<'a, [u8]>>,
    len: usize,
    /// As pyarrow's `nbytes` counts them.
    pub data_bytes: usize,
}

impl<'a> Body<'a> {
    pub fn node(&mut self, len: usize, nulls: usize) {
        self.nodes.push(format::FieldNode { length: len as i64, null_count: nulls as i64 });
    }

    /// `uncounted` is for the last of the offsets.
    pub fn buffer(&mut self, bytes: Cow<'a, [u8]>, uncounted: usize) {
        self.places.push(format::Buffer { offset: self.len as i64, length: bytes.len() as i64 });
        self.len += bytes.len().next_multiple_of(8);
        self.data_bytes += bytes.len() - uncounted;
        self.buffers.push(bytes);
    }

    /// How far before the body's end a buffer starts.
    pub fn distance_to_end(&self, buffer: usize) -> usize {
        self.len - self.places[buffer].offset as usize
    }

    pub fn write(self, rows: usize, sink: &mut dyn Write) -> io::Result<()> {
        let batch = format::RecordBatch {
            length: rows as i64,
            nodes: Some(self.nodes),
            buffers: Some(self.places),
            compression: None,
            variadic_buffer_counts: None,
        };
        write_header(MessageHeader::RecordBatch(batch.into()), self.len, sink)?;
        self.buffers.iter().try_for_each(|buffer| write_padded(buffer, sink))
    }
}

fn write_padded(bytes: &[u8], sink: &mut dyn Write) -> io::Result<()> {
    sink.write_all(bytes)?;
    sink.write_all(&[0; 8][..bytes.len().next_multiple_of(8) - bytes.len()])
}

pub fn write_header(header: MessageHeader, body_len: usize, sink: &mut dyn Write) -> io::Result<()> {
    let message = format::Message {
        version: format::MetadataVersion::V5,
        header: Some(header),
        body_length: body_len as i64,
        custom_metadata: None,
    };
    let mut builder = planus::Builder::new();
    let bytes = builder.finish(&message, None);
    sink.write_all(&MARK)?;
    sink.write_all(&(bytes.len().next_multiple_of(8) as u32).to_le_bytes())?;
    write_padded(bytes, sink)
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::malformed(format!("it is damaged: {cause}"))
}

pub fn unsupported(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{what} cannot be read"))
}

/// The message at `place`, which is moved past it, and where its body lies; None at the end marker.
pub fn next<'a>(
    bytes: &'a [u8],
    place: &mut usize,
) -> Result<Option<(MessageHeaderRef<'a>, std::ops::Range<usize>)>> {
    let start = *place;
    let mut take = |count: usize| {
        let range = *place..place.saturating_add(count);
        *place = range.end;
        (range.end <= bytes.len()).then_some(range).ok_or_else(|| {
            Error::malformed(format!(
                "it is truncated: it ends after {} bytes, with no end marker",
                bytes.len()
            ))
        })
    };
    match bytes[start..] {
        [0xFF, 0xFF, 0xFF, 0xFF, ..] => {}
        [b'A', b'R', b'R', b'O', b'W', b'1', ..] if start == 0 => return Err(unsupported("a Feather file")),
        [b'P', b'A', b'R', b'1', ..] if start == 0 => {
            return Err(Error::malformed("it is Parquet, not Arrow"));
        }
        [_, _, _, _, ..] if start == 0 => return Err(Error::malformed("it is not an Arrow stream")),
        [_, _, _, _, ..] => return Err(damaged(format_args!("no message starts at byte {start}"))),
        _ => {}
    }
    let len = u32::from_le_bytes(bytes[take(8)?].as_chunks().0[1]);
    if len == 0 {
        return Ok(None);
    }
    let message = MessageRef::read_as_root(&bytes[take(len as usize)?]).map_err(damaged)?;
    let body = take(message.body_length().map_err(damaged)? as usize)?;
    Ok(Some((message.header().map_err(damaged)?.ok_or_else(|| damaged("a message is empty"))?, body)))
}
