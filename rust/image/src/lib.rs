//! Image codecs and pixel kernels. Nothing here knows of randomness or labels.
//!
//! A kernel is single-threaded and writes into its caller's image. Its result is the same at every
//! SIMD level, so floats are never fused or reordered. Kernels that only move pixels treat them as bytes,
//! and so are exact for every dtype; those that compute have a path for `u8` and one through [`buffer::real`].

mod arithmetic;
pub mod buffer;
pub mod codec;
pub mod colour;
pub mod filter;
pub mod geometry;
pub mod raster;

pub use buffer::border::Border;
pub use buffer::dtype::Dtype;
pub use buffer::pixels::{Image, Shape, View};
pub use geometry::matrix::{Matrix, Projective};
