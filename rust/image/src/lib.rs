//! Image codecs and pixel kernels. Nothing here knows of randomness or labels.
//!
//! A kernel is single-threaded and writes into its caller's image. Its result is the same at every
//! SIMD level, so floats are never fused or reordered.

pub mod blur;
mod border;
pub mod codec;
pub mod hsv;
pub mod letterbox;
pub mod lookup;
mod matrix;
pub mod pad;
mod pixels;
pub mod rearrange;
pub mod resize;
mod rows;
mod streaming;
pub mod warp;

pub use border::Border;
pub use matrix::Matrix;
pub use pixels::{Image, Shape, View};
