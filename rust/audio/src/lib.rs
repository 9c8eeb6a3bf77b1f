//! Audio: from files to mono samples, and from samples to the features that Jasper's DALI graph gives.
//!
//! Results are the same at every SIMD level, so floats are never fused or reordered.
#![forbid(unsafe_code)]

mod augmentation;
mod decode;
mod features;
mod fft;
mod lanes;
mod log_mel;
pub mod mel;
mod moments;
mod resample;
mod samples;
#[cfg(test)]
mod tests;
mod trim;

pub use augmentation::{Augmentation, Draw, Mask};
pub use decode::{Audio, AudioFile, Segment, load, load_where_dali_errs, probe};
pub use features::{Features, Padding, stack};
pub use log_mel::{LogMel, Settings, dither_noise};
pub use moments::RowMoments;
pub use resample::resample;
pub use samples::{Samples, check_clip};
