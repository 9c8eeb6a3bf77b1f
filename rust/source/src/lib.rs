//! Where a data set's bytes lie.
#![forbid(unsafe_code)]

pub mod folders;
pub mod paths;
pub mod strings;
