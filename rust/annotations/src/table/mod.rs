//! The typed views of a data set of images.

pub mod classes;
pub mod classification;
pub mod detection;
pub mod frames;
pub mod targets;
