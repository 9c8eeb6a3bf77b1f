//! Kernels that change colours and leave each pixel in its place.

pub mod deep;
pub mod enhance;
pub mod histogram;
pub mod hsv;
pub mod jitter;
pub mod kmeans;
pub mod lookup;
pub mod mix;
pub mod spaces;
