//! A part of a clip, as noise to add to another.

use stoker_audio::{Samples, Segment};
use stoker_runtime::Result;

use super::{Clip, Manifest, measure_segment};

impl Manifest {
    /// So many `seconds` of the entry's clip, or all of a shorter one. They start at this `share` of the places that
    /// they could.
    pub fn load_part(&self, entry: usize, rate: u32, seconds: f64, share: f64) -> Result<Samples> {
        let Clip { segment, may_be_whole, .. } = self.clip_in_blob(entry);
        self.with_blob(entry, |blob| {
            let (whole, _) = measure_segment(blob, segment, may_be_whole)?;
            let offset = segment.offset + (whole - seconds).max(0.0) * share;
            let part = Segment { offset, duration: Some(whole.min(seconds)), ..segment };
            Ok(stoker_audio::load(blob, Some(rate), part)?.samples)
        })
    }
}
