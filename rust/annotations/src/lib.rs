//! Reads the labels of a data set into columns: a [`Table`] of images, or a [`speech::Manifest`] of clips.
//!
//! A format is one entry of `formats::ALL`. Its reader finds files and splits through `discover`, reads them
//! through `text`, and fills a `table::builder::Builder`.
#![forbid(unsafe_code)]

mod discover;
mod formats;
pub mod pack;
mod problem;
mod scan;
pub mod speech;
mod table;
mod text;

pub use discover::twins::training_twin;
pub use formats::{CocoIndex, given};
pub use problem::{Problem, Severity};
pub use scan::{Annotations, Options, scan};
pub use table::inspect::inspect;
pub use table::{Columns, Row, Table, frames};
