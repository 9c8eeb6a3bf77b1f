//! Reads the labels of a data set into the columns of a [`stoker_source::Source`], and gives typed views of those:
//! a [`DetectionTable`], a [`ClassTable`], a [`SegmentationTable`] or a [`speech::Manifest`].
//!
//! A kind of source is one entry of `readers::READERS`, a detection format one of `formats::ALL`, and a target one of
//! `table::targets::Targets`. A reader finds files and splits through `discover`, and reads them through `text`.
#![forbid(unsafe_code)]

mod discover;
mod formats;
mod inspect;
mod pickle;
mod problem;
mod readers;
mod scan;
mod scanned;
pub mod speech;
mod table;
mod text;

pub use discover::splits::choose_splits;
pub use discover::twins::training_twin;
pub use formats::{CocoIndex, given};
pub use inspect::inspect;
pub use problem::{Problem, Severity};
pub use readers::class_folders::of_classified_files;
pub use readers::corpora::is_corpus;
pub use readers::scan;
pub use scan::Options;
pub use scanned::{AnyTable, Kind, Scanned};
pub use table::classification::ClassTable;
pub use table::detection::{DetectionTable, Row, set_shrunk_boxes};
pub use table::frames;
pub use table::outlines::Outline;
pub use table::runs::moved as moved_runs;
pub use table::segmentation::{SegmentationTable, check_map_size};
pub use table::wanted::TargetSet;
pub use text::quick_paths;
