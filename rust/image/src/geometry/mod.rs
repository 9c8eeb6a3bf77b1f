//! Kernels that move pixels: flips, crops, pads, resizes and warps.

mod deep_canvas;
pub mod letterbox;
pub(crate) mod matrix;
pub mod pad;
pub mod paste;
pub mod polygon;
pub mod pool;
pub mod rearrange;
pub mod resize;
pub mod turn;
pub mod warp;
