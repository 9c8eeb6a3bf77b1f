//! Images in memory: their shapes, dtypes and borders, and ways to read and write their rows.

pub(crate) mod band;
pub(crate) mod border;
pub(crate) mod dtype;
pub mod last_pass;
pub mod padded;
pub(crate) mod pixels;
pub mod planar;
pub mod planes;
pub mod real;
pub(crate) mod streaming;
