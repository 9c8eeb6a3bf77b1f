//! Reads the labels of a data set into the columns of a [`stoker_source::Source`], and gives typed views of those:
//! a [`DetectionTable`], a [`ClassTable`] or a [`speech::Manifest`].
//!
//! A kind of source is one entry of `scan::READERS`, a detection format one of `formats::ALL`, and a target one of
//! `table::targets::Targets`. A reader finds files and splits through `discover`, and reads them through `text`.
#![forbid(unsafe_code)]

mod classification;
mod discover;
mod formats;
mod problem;
mod scan;
pub mod speech;
mod table;
mod text;

pub use classification::ClassTable;
pub use discover::twins::training_twin;
pub use formats::{CocoIndex, given};
pub use problem::{Problem, Severity};
pub use scan::{CLASSES, Kind, Labels, Options, Scanned, scan};
pub use table::inspect::inspect;
pub use table::{DetectionTable, Row, frames, set_shrunk_boxes};
pub use text::quick_paths;
