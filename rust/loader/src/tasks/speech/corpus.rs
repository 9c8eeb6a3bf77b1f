//! Which entries of a manifest a loader uses, and how long they are.

use std::ops::RangeInclusive;
use std::sync::Arc;

use stoker_annotations::speech::{Clip, Manifest};
use stoker_runtime::{Cancel, Error, Result, files};
use stoker_source::walk;

use crate::engine::bad_samples::is_fault_of_sample;

pub struct Corpus {
    pub manifest: Arc<Manifest>,
    /// None if it uses all.
    entries: Option<Vec<usize>>,
    /// In seconds, if they were asked for; NaN for a file that cannot be read.
    pub durations: Option<Arc<[f64]>>,
    /// The entries that are within the limits, and are left out for lasting longer than a batch can hold.
    pub too_long: Vec<(usize, f64)>,
}

impl Corpus {
    /// With `limits`, durations that the manifest does not state are read from the files, on the current pool. A file
    /// that cannot be read stays, so that the loader reports it. With `keeps_untranscribed`, entries without a
    /// transcript keep their places in the order, as bad samples.
    pub fn select(
        manifest: Arc<Manifest>,
        limits: Option<RangeInclusive<f64>>,
        longest: f64,
        keeps_untranscribed: bool,
        cancel: &Cancel,
    ) -> Result<Self> {
        let clip_of = if keeps_untranscribed { Manifest::listed_clip } else { Manifest::clip };
        let stated = |(entry, clip): (usize, Clip)| (entry, clip.duration.unwrap_or(f64::NAN));
        let usable =
            || (0..manifest.len()).filter_map(|entry| Some((entry, clip_of(&manifest, entry)?))).map(stated);
        if limits.is_none()
            && usable().filter(|&(_, seconds)| seconds.is_nan() || seconds <= longest).count()
                == manifest.len()
        {
            return Ok(Self { manifest, entries: None, durations: None, too_long: Vec::new() });
        }
        let mut timed = Vec::from_iter(usable());
        if let Some(limits) = &limits {
            let measure = |entry| match cancel.scope(|| files::retrying(|| manifest.measure(entry))) {
                Err(error) if !is_fault_of_sample(&error) => Err(error),
                measured => Ok(measured.unwrap_or(f64::NAN)),
            };
            let unknown =
                Vec::from_iter(timed.iter().filter(|(_, seconds)| seconds.is_nan()).map(|&(entry, _)| entry));
            let measured = walk::map(&manifest.source, &unknown, measure)?;
            timed
                .iter_mut()
                .filter(|(_, seconds)| seconds.is_nan())
                .zip(measured)
                .for_each(|(clip, seconds)| clip.1 = seconds);
            timed.retain(|(_, seconds)| seconds.is_nan() || limits.contains(seconds));
        }
        let too_long = Vec::from_iter(timed.extract_if(.., |&mut (_, seconds)| seconds > longest));
        let (entries, durations): (Vec<_>, Vec<_>) = timed.into_iter().unzip();
        if entries.is_empty() {
            let (least, most) =
                limits.map_or((0.0, longest), |limits| (*limits.start(), longest.min(*limits.end())));
            return Err(Error::argument(format!("no clip lasts from {least} to {most} seconds")));
        }
        Ok(Self { manifest, entries: Some(entries), durations: limits.map(|_| durations.into()), too_long })
    }

    pub fn count(&self) -> usize {
        self.entries.as_ref().map_or(self.manifest.len(), Vec::len)
    }

    pub fn entry(&self, index: usize) -> usize {
        self.entries.as_ref().map_or(index, |entries| entries[index])
    }

    pub fn fingerprint(&self) -> u64 {
        self.manifest.fingerprint((0..self.count()).map(|index| self.entry(index)))
    }
}
