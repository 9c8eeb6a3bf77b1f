//! Reads the annotations of a detection data set into one columnar [`Table`].
//!
//! A format is one entry of `formats::ALL`. Its reader finds files through `disk` and `locate`, reads
//! them through `text` or `json`, leaves the choice of a split to `splits`, and fills a `builder::Builder`.
#![forbid(unsafe_code)]

mod builder;
mod disk;
mod formats;
pub mod frames;
pub mod given;
mod inspect;
mod json;
mod lines;
mod locate;
mod lookalikes;
mod numbering;
pub mod pack;
mod paths;
mod problem;
mod saved;
mod scan;
mod small_files;
mod source;
pub mod speech;
pub mod speech_stats;
mod splits;
mod strings;
mod table;
mod text;
mod twins;
mod words;
mod xml;

pub use formats::CocoIndex;
pub use inspect::inspect;
pub use problem::{Problem, Severity};
pub use scan::{Annotations, Options, scan};
pub use table::{Columns, Row, Table};
pub use twins::training_twin;
