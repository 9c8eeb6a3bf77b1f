//! Kernels that paint regions of an image.

pub mod mask;
pub mod regions;
pub mod segments;
