//! Arrow IPC streams: rows are written into column buffers, and read from mapped files.

mod blob_ranges;
mod builder;
mod bytes;
mod column;
mod field;
mod gather;
mod ipc;
mod node;
mod number;
mod schema;
mod stream;
#[cfg(test)]
mod tests;
mod value;
mod writer;

pub use blob_ranges::{BlobRange, RangeRecorder};
pub use column::{Column, Part, Rows};
pub use field::{Field, Kind};
pub use gather::{Run, Stack};
pub use node::{Cell, Node};
pub use number::{Number, Scalar};
pub use stream::Stream;
pub use value::{Dense, Value, View};
pub use writer::{Pause, Writer};
