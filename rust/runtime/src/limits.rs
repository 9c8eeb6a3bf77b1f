//! Bounds on what a file or an argument may ask for, checked before memory is taken.

use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::process::positive_setting;
use crate::{Error, ErrorKind, Result};

pub struct Limit {
    pub name: &'static str,
    value: AtomicU64,
}

/// Pixels in one image, decoded or made by an augmenter. The largest phone cameras take 200 million.
pub static MAX_PIXELS: Limit = Limit::new("max_pixels", 1 << 28);
pub static MAX_IMAGE_BYTES: Limit = Limit::new("max_image_bytes", 1 << 30);
/// Bytes in one annotation file. The largest public ones hold about 5 GB.
pub static MAX_ANNOTATION_BYTES: Limit = Limit::new("max_annotation_bytes", 16 << 30);
/// Samples in one clip, after resampling: 18 hours at 16 kHz.
pub static MAX_AUDIO_SAMPLES: Limit = Limit::new("max_audio_samples", 1 << 30);
/// Bytes that all threads together use for the large images that they are working on; see [`crate::budget`].
pub static DECODING_BYTES: Limit = Limit::new("decoding_bytes", 1 << 30);
/// Bytes of unused buffers that are kept for reuse.
pub static POOL_BYTES: Limit = Limit::new("pool_bytes", 1 << 30);

pub static ALL: &[&Limit] =
    &[&MAX_PIXELS, &MAX_IMAGE_BYTES, &MAX_ANNOTATION_BYTES, &MAX_AUDIO_SAMPLES, &DECODING_BYTES, &POOL_BYTES];

impl Limit {
    const fn new(name: &'static str, default: u64) -> Self {
        Self { name, value: AtomicU64::new(default) }
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.value.load(Ordering::Relaxed)
    }

    pub fn set(&self, value: u64) {
        self.value.store(value, Ordering::Relaxed);
    }

    fn variable(&self) -> String {
        format!("STOKER_{}", self.name.to_uppercase())
    }

    /// Refuses an `amount` over the limit; `what` describes it for the message.
    #[inline]
    pub fn check(&self, amount: u64, what: impl Display) -> Result<()> {
        if amount <= self.get() { Ok(()) } else { Err(self.refusal(&what)) }
    }

    fn refusal(&self, what: &dyn Display) -> Error {
        let (name, value, variable) = (self.name, self.get(), self.variable());
        let remedy = format!("if that is meant, raise it with stoker.set_limits({name}=...) or {variable}");
        Error::new(ErrorKind::Limit, format!("{what} is over the limit {name} = {value}; {remedy}"))
    }
}

pub fn named(name: &str) -> Result<&'static Limit> {
    ALL.iter().copied().find(|limit| limit.name == name).ok_or_else(|| {
        let names: Vec<_> = ALL.iter().map(|limit| limit.name).collect();
        Error::argument(format!("there is no limit called {name:?}; there are {}", names.join(", ")))
    })
}

/// Applies `STOKER_MAX_PIXELS` and its kin.
pub fn read_environment() -> Result<()> {
    for limit in ALL {
        if let Some(value) = positive_setting(&limit.variable())? {
            limit.set(value);
        }
    }
    Ok(())
}
