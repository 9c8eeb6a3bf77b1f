//! The channels and the depth in which a loader decodes its files.
//!
//! Plans are always drawn for uint8. A 16-bit file is decoded to deep levels, which are float32 from 0 to 255, and its
//! plan is changed to fit. Wherever those have to become bytes, the user is told.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use stoker_augment::Plan;
use stoker_image::Dtype;
use stoker_image::codec::Header;
use stoker_image::geometry::letterbox::Canvas;
use stoker_runtime::Result;

pub struct Decoding {
    channels: usize,
    gives_floats: bool,
    /// The epoch's first loss of bits. The next ones will be the same.
    loss: OnceLock<String>,
    has_warned: AtomicBool,
}

/// What takes the result of a plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Taker {
    /// The loader's own pass, or native steps.
    Loader,
    Python,
    /// It is stacked as it is.
    Batch,
}

impl Decoding {
    pub fn of(canvas: &Canvas) -> Self {
        Self::new(canvas.channels, canvas.dtype.is_float())
    }

    pub(crate) fn new(channels: usize, gives_floats: bool) -> Self {
        Self { channels, gives_floats, loss: OnceLock::new(), has_warned: false.into() }
    }

    pub(crate) fn header(&self, bytes: &[u8], file: &Path) -> Result<Header> {
        let header = Header::of_bytes(bytes)?.with_channels(self.channels);
        if header.is_deep && !self.gives_floats {
            self.note(file, || "this loader's images are uint8, or go to the GPU as uint8".into());
        }
        Ok(if header.is_deep && self.gives_floats { header.with_dtype(Dtype::F32) } else { header })
    }

    /// `plan` as it has to be for pixels of `dtype`.
    pub(crate) fn adapted(&self, mut plan: Plan, dtype: Dtype, taker: Taker, file: &Path) -> Plan {
        if plan.dtype != dtype
            && let Some(place) = plan.deepen(taker != Taker::Loader)
        {
            self.note(file, || match (plan.steps.get(place), taker) {
                (Some(step), _) => format!("a step ({}) works on 8 bits", step.name().replace('_', " ")),
                (None, Taker::Python) => {
                    "a step in Python gets uint8, unless an earlier one makes floats".into()
                }
                (None, _) => "the transform gives uint8, unless a step makes floats".into(),
            });
        }
        plan
    }

    fn note(&self, file: &Path, cause: impl FnOnce() -> String) {
        self.loss.get_or_init(|| {
            format!(
                "{}: this image, and any other of 16 bits, keeps only 8, since {}",
                file.display(),
                cause()
            )
        });
    }

    /// It is given once.
    pub(crate) fn warning(&self) -> Option<String> {
        self.loss.get().filter(|_| !self.has_warned.swap(true, Ordering::Relaxed)).cloned()
    }
}
