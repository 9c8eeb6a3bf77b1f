//! Kernels that compute each pixel from its neighbourhood.

pub mod bilateral;
pub mod blur;
pub mod convolve;
pub mod edges;
pub mod mean_shift;
pub mod median;
