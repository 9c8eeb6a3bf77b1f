//! Image codecs and pixel kernels. Nothing here knows of randomness or labels.
//!
//! A kernel is single-threaded and writes into its caller's image. Its result is the same at every
//! SIMD level, so floats are never fused or reordered.

pub mod codec;
mod matrix;
mod pixels;

pub use matrix::Matrix;
pub use pixels::{Image, Shape, View};
