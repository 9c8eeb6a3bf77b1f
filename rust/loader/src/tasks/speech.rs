//! Speech: from a clip's file to its features.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;
use stoker_annotations::speech::{Clip, Manifest};
use stoker_audio::{Augmentation, Draw, Features, LogMel, Padding, Samples};
use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::{Buffer, Cancel, Error, ErrorKind, Result, files};
use stoker_source::Source;

use crate::{Array, Column, Columns, Request, StageClock, Step, Task};

const DECODE: usize = 0;
const FEATURES: usize = 1;

/// The entries of a manifest that a loader uses.
pub struct Corpus {
    pub manifest: Arc<Manifest>,
    /// None if it uses all.
    entries: Option<Vec<usize>>,
    /// In seconds, if they were asked for; NaN for a file that cannot be read.
    pub durations: Option<Arc<[f64]>>,
}

fn usable(
    manifest: &Manifest,
    clip_of: fn(&Manifest, usize) -> Option<Clip>,
) -> impl ParallelIterator<Item = (usize, Clip)> {
    (0..manifest.len()).into_par_iter().filter_map(move |entry| Some((entry, clip_of(manifest, entry)?)))
}

impl Corpus {
    /// With `limits`, durations that the manifest does not state are read from the files, on the current pool. A file
    /// that cannot be read stays, so that the loader reports it. With `keeps_untranscribed`, entries without a
    /// transcript keep their places in the order, as bad samples.
    pub fn select(
        manifest: Arc<Manifest>,
        limits: Option<RangeInclusive<f64>>,
        keeps_untranscribed: bool,
        cancel: &Cancel,
    ) -> Result<Self> {
        let clip_of = if keeps_untranscribed { Manifest::listed_clip } else { Manifest::clip };
        let Some(limits) = limits else {
            let has_gaps = usable(&manifest, clip_of).count() < manifest.len();
            let entries = has_gaps.then(|| usable(&manifest, clip_of).map(|(entry, _)| entry).collect());
            return Ok(Self { entries, manifest, durations: None });
        };
        let duration = |entry| match cancel.scope(|| files::retrying(|| manifest.measure(entry))) {
            Err(error) if error.is_transient() => Err(error),
            measured => Ok(measured.unwrap_or(f64::NAN)),
        };
        let timed: Vec<(usize, f64)> = usable(&manifest, clip_of)
            .map(|(entry, clip)| Ok((entry, clip.duration.map_or_else(|| duration(entry), Ok)?)))
            .collect::<Result<_>>()?;
        let (entries, durations): (Vec<_>, Vec<_>) =
            timed.into_iter().filter(|(_, seconds)| seconds.is_nan() || limits.contains(seconds)).unzip();
        cancel.check()?;
        if entries.is_empty() {
            return Err(Error::argument(format!(
                "no clip lasts from {} to {} seconds",
                limits.start(),
                limits.end()
            )));
        }
        Ok(Self { manifest, entries: Some(entries), durations: Some(durations.into()) })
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

#[derive(Clone)]
pub struct Speech {
    pub corpus: Arc<Corpus>,
    pub log_mel: Arc<LogMel>,
    pub augmentation: Augmentation,
    pub output: Output,
}

/// How far the task takes a clip.
#[derive(Clone, Copy)]
pub enum Output {
    Features(Padding),
    /// The samples and what was drawn for them, from which another backend makes the features.
    Samples,
    /// The same, but with the speed perturbed and the silence trimmed already.
    TrimmedSamples,
}

pub enum Loaded {
    Features(Features),
    Samples(Samples, Draw),
}

impl Task for Speech {
    type Sample = (i64, Loaded);

    /// `decode` reads, and resamples to the features' rate.
    const STAGES: &'static [&'static str] = &["decode", "features"];

    fn source(&self) -> &Source {
        &self.corpus.manifest.source
    }

    fn blob_to_fetch(&self, index: u64) -> Option<usize> {
        Some(self.corpus.entry(index as usize)).filter(|&entry| self.corpus.manifest.needs_whole_blob(entry))
    }

    /// A batch's size is known only when its longest clip is.
    fn sample_bytes(&self, _: &Step) -> usize {
        0
    }

    fn load(
        &self,
        Request { seed, epoch, index, .. }: Request<'_>,
        _: &mut [u8],
        clock: &mut StageClock,
    ) -> Result<Self::Sample> {
        let (manifest, entry) = (&self.corpus.manifest, self.corpus.entry(index as usize));
        let clip = manifest
            .listed_clip(entry)
            .ok_or_else(|| Error::new(ErrorKind::Internal, "an entry has no clip"))?;
        let (path, rate) = (manifest.path(entry), self.log_mel.settings.sample_rate);
        let samples = manifest.load(entry, Some(rate))?.samples;
        clock.lap(DECODE);
        let draw = self.augmentation.draw(Key::new(seed, epoch, Purpose::Augment).stream(entry as u64, 0));
        let loaded = match self.output {
            Output::Features(_) => self.log_mel.compute(&samples, draw).map(Loaded::Features),
            Output::Samples => Ok(Loaded::Samples(samples, draw)),
            Output::TrimmedSamples => self
                .log_mel
                .prepare(&samples, draw.stretch)
                .map(|samples| Loaded::Samples(samples, Draw { stretch: 1.0, ..draw })),
        };
        clock.lap(FEATURES);
        Ok((clip.label, loaded.map_err(|error| error.in_file(&path))?))
    }

    fn collate(&self, _: &Step, _: Buffer, clips: Vec<Self::Sample>) -> Result<Columns> {
        let labels = ("labels", Column::dense(&clips, |(label, _)| *label)?);
        let (mut features, mut samples, mut draws) = (Vec::new(), Vec::new(), Vec::new());
        for (_, loaded) in clips {
            match loaded {
                Loaded::Features(clip) => features.push(clip),
                Loaded::Samples(clip, draw) => {
                    samples.push(Array {
                        dtype: "float32",
                        shape: vec![clip.len()],
                        data: clip.into_buffer(),
                    });
                    draws.push((Vec::from_iter(draw.masks.iter().map(|mask| mask.0)), draw));
                }
            }
        }
        let Output::Features(padding) = self.output else {
            return Ok(vec![
                ("samples", Column::Ragged(samples)),
                ("dither_seeds", Column::dense(&draws, |(_, draw)| draw.dither_seed)?),
                ("stretches", Column::dense(&draws, |(_, draw)| draw.stretch)?),
                ("masks", Column::ragged(&draws, |(masks, _)| masks)?),
                labels,
            ]);
        };
        let (data, shape) = stoker_audio::stack(&Vec::from_iter(&features), padding, None)?;
        Ok(vec![
            ("features", Column::Dense(Array { dtype: "float32", shape: shape.into(), data })),
            ("lengths", Column::dense(&features, |clip| clip.columns() as i64)?),
            labels,
        ])
    }

    fn public_index(&self, index: u64) -> u64 {
        self.corpus.entry(index as usize) as u64
    }
}
