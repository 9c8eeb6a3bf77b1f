//! The pack format: a folder of Arrow shards, an index of columns that says where each sample's bytes lie in them,
//! and a JSON file of [`Contents`] that vouches for both.
//!
//! A pack does not know what its columns mean, and stores those that its source has. The shards are ordinary Arrow
//! streams, which `stoker.pack` writes and nothing here parses.
#![forbid(unsafe_code)]

mod contents;
mod index;
pub mod legacy;
mod read;

pub use contents::{Contents, Shard, file_checksum};
pub use index::index_bytes;
pub use read::{Pack, is_pack};

/// This file is written last, so a folder that has it is whole.
pub const CONTENTS_FILE: &str = "stoker-pack.json";
/// This file is written first and removed last, so it marks a pack that is unfinished.
pub const PLAN_FILE: &str = "stoker-packing.json";
pub const INDEX_FILE: &str = "stoker-pack.index";
pub const VERSION: u64 = 3;
