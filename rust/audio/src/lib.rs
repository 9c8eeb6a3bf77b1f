//! Audio: from files to mono samples, and from samples to the features that speech models take.
//!
//! Results are the same at every SIMD level, so floats are never fused or reordered.
#![forbid(unsafe_code)]

mod augmentation;
mod decode;
pub mod effects;
mod features;
mod fft;
mod front_end;
mod lanes;
mod log_mel;
pub mod mel;
mod moments;
mod resample;
mod samples;
mod settings;
mod standards;
#[cfg(test)]
mod tests;
mod trim;

pub use augmentation::{Augmentation, Draw, Mask};
pub use decode::{Audio, AudioFile, Segment, header, load, load_through, load_where_dali_errs, probe};
pub use features::{Features, Padding, stack};
pub use front_end::{FrontEnd, Padded};
pub use log_mel::{dither_noise, guard_and_floor};
pub use moments::RowMoments;
pub use resample::{Filter, resample};
pub use samples::{Samples, check_clip};
pub use settings::{Settings, Style};
