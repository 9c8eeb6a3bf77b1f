//! Speech: from a clip's file to its features.

mod corpus;
mod surroundings;

use std::sync::Arc;

use stoker_audio::{Augmentation, Draw, Features, FrontEnd, Padding, Samples};
use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::{Buffer, Error, ErrorKind, Result};
use stoker_source::Source;

pub use self::corpus::Corpus;
pub use self::surroundings::{Sounds, Surroundings};
use crate::{Array, Column, Columns, Request, StageClock, Step, Task};

const DECODE: usize = 0;
const FEATURES: usize = 1;

#[derive(Clone)]
pub struct Speech {
    pub corpus: Arc<Corpus>,
    pub front_end: Arc<FrontEnd>,
    pub channel: Option<u32>,
    /// Speed perturbation slows no clip beyond so many seconds.
    pub longest: f64,
    pub augmentation: Augmentation,
    pub surroundings: Surroundings,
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
    /// With the label, and any warning.
    type Sample = (i64, Loaded, String);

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
        let (front_end, key) = (&self.front_end, Key::new(seed, epoch, Purpose::Augment));
        let placed = |error: Error| error.in_file(manifest.path(entry));
        let rate = front_end.settings.sample_rate;
        let mut samples =
            manifest.load_channel(entry, Some(rate), self.channel, front_end.settings.filter())?.samples;
        clock.lap(DECODE);
        front_end
            .check_count(samples.len())
            .map_err(|error| placed(error.about(&format!("line {} of its list", clip.line))))?;
        let most = self.longest * f64::from(rate);
        let mut draw =
            self.augmentation.draw(key.stream(entry as u64, 0), &front_end.settings, samples.len(), most);
        let mut warnings = Vec::new();
        if !self.surroundings.is_empty() {
            if draw.stretch != 1.0 {
                samples = front_end
                    .stretched(&samples, std::mem::replace(&mut draw.stretch, 1.0))
                    .map_err(placed)?;
            }
            samples = self.surroundings.apply(samples, rate, key.stream(entry as u64, 1), &mut warnings)?;
            stoker_audio::check_clip(&samples).map_err(placed)?;
        }
        let loaded = match self.output {
            Output::Features(_) => front_end.compute(&samples, draw).map(Loaded::Features),
            Output::Samples => {
                let count = (samples.len() as f64 * draw.stretch).ceil() as usize;
                front_end.check_count(count).map(|()| Loaded::Samples(samples, draw))
            }
            Output::TrimmedSamples => front_end
                .prepare(&samples, draw.stretch)
                .map(|samples| Loaded::Samples(samples, Draw { stretch: 1.0, ..draw })),
        };
        clock.lap(FEATURES);
        Ok((clip.label, loaded.map_err(placed)?, warnings.join("\n")))
    }

    fn warning((.., warning): &Self::Sample) -> Option<&str> {
        Some(warning.as_str()).filter(|warning| !warning.is_empty())
    }

    fn collate(&self, _: &Step, _: Buffer, clips: Vec<Self::Sample>) -> Result<Columns> {
        let labels = ("labels", Column::dense(&clips, |(label, ..)| *label)?);
        let (mut features, mut samples, mut draws) = (Vec::new(), Vec::new(), Vec::new());
        for (_, loaded, _) in clips {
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
                (
                    "warps",
                    Column::dense(&draws, |(_, draw)| {
                        draw.warp.unwrap_or_default().map(|frame| frame as i64)
                    })?,
                ),
                labels,
            ]);
        };
        let (data, shape) = stoker_audio::stack(&Vec::from_iter(&features), padding, None)?;
        Ok(vec![
            ("features", Column::Dense(Array { dtype: "float32", shape, data })),
            ("lengths", Column::dense(&features, |clip| clip.columns() as i64)?),
            labels,
        ])
    }

    fn public_index(&self, index: u64) -> u64 {
        self.corpus.entry(index as usize) as u64
    }
}
