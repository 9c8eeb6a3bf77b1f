//! The typed views of a data set of images.

pub mod classes;
pub mod classification;
pub mod corners;
pub mod detection;
pub mod frames;
pub mod ids;
pub mod keypoints;
pub mod outlines;
pub mod runs;
pub mod segmentation;
pub mod targets;
pub mod wanted;
