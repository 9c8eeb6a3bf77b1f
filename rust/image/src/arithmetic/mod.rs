//! Arithmetic on rows of values, which several kernels share.

pub(crate) mod fixed;
pub(crate) mod rows;
pub(crate) mod short_sums;
