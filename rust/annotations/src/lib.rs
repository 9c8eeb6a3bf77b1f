//! Reads the annotations of a detection data set into one columnar [`Table`].

mod paths;
mod strings;
mod table;

pub use table::{Row, Table};
