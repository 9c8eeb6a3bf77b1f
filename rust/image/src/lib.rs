//! Image codecs and pixel kernels. Nothing here knows of randomness or labels.
//!
//! A kernel is single-threaded and writes into its caller's image. Its result is the same at every
//! SIMD level, so floats are never fused or reordered. Kernels that only move pixels treat them as bytes,
//! and so are exact for every dtype; those that compute have a path for `u8` and one through [`real`].

mod band;
pub mod bilateral;
pub mod blur;
mod border;
pub mod codec;
pub mod convolve;
mod dtype;
pub mod edges;
pub mod enhance;
mod fixed;
pub mod histogram;
pub mod hsv;
pub mod kmeans;
pub mod letterbox;
pub mod lookup;
pub mod mask;
mod matrix;
pub mod mean_shift;
pub mod median;
pub mod pad;
mod pixels;
pub mod planes;
pub mod pool;
pub mod real;
pub mod rearrange;
pub mod resize;
mod rows;
pub mod segments;
mod short_sums;
pub mod spaces;
mod streaming;
pub mod turn;
pub mod warp;

pub use border::Border;
pub use dtype::Dtype;
pub use matrix::Matrix;
pub use pixels::{Image, Shape, View};
