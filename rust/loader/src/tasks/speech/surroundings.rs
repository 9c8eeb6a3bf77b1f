//! What a clip is heard in: a room, noise, and a gain.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use stoker_annotations::Problem;
use stoker_annotations::speech::Manifest;
use stoker_audio::{Samples, effects};
use stoker_runtime::process::lock;
use stoker_runtime::random::Stream;
use stoker_runtime::{Error, ErrorKind, Result};

use crate::engine::bad_samples::is_fault_of_sample;

/// No room echoes for longer, in seconds.
const LONGEST_RESPONSE: f64 = 10.0;
/// A clip of less power, which is 140 dB below full scale, is silent.
const SILENCE: f64 = 1e-14;
/// After so many clips in a row that cannot be used, the rest are taken to be no better.
const MOST_TRIES: usize = 64;

/// Clips of noise, or impulse responses.
pub struct Sounds {
    manifest: Arc<Manifest>,
    /// The file that lists them, if one does.
    list: Option<PathBuf>,
    /// Those that were found to be silent or broken, by their entries.
    problems: Mutex<BTreeMap<usize, Problem>>,
}

impl Sounds {
    pub fn new(manifest: Arc<Manifest>, list: Option<PathBuf>) -> Self {
        Self { manifest, list, problems: Mutex::default() }
    }

    pub fn problems(&self) -> Vec<Problem> {
        lock(&self.problems).values().cloned().collect()
    }

    /// A part that can be heard. One that falls in a pause gives way to the one that starts at the loudest sample.
    fn audible(&self, entry: usize, rate: u32, seconds: f64, share: f64) -> Result<Samples> {
        let part = self.manifest.load_part(entry, rate, seconds, share)?;
        if effects::power(&part) > SILENCE {
            return Ok(part);
        }
        let whole = self.manifest.load_part(entry, rate, f64::INFINITY, 0.0)?;
        let loudest =
            (0..whole.len()).max_by(|&a, &b| whole[a].abs().total_cmp(&whole[b].abs())).unwrap_or(0);
        let part =
            &whole[loudest.min(whole.len().saturating_sub(part.len()))..][..part.len().min(whole.len())];
        if effects::power(part) > SILENCE {
            Samples::copy_of(part)
        } else {
            Err(Error::malformed("it is silent"))
        }
    }

    /// The first that can be used, from the entry at this `place` on. Each that cannot is added to `warnings` once.
    fn pick(
        &self,
        place: f64,
        load: impl Fn(usize) -> Result<Samples>,
        warnings: &mut Vec<String>,
    ) -> Result<Samples> {
        let (count, mut latest) = (self.manifest.len(), String::from("none is listed"));
        let entries = (0..count).map(|step| ((place * count as f64) as usize + step) % count);
        for (entry, clip) in
            entries.filter_map(|entry| Some((entry, self.manifest.clip(entry)?))).take(MOST_TRIES)
        {
            let error = match load(entry) {
                Err(error) if is_fault_of_sample(&error) => error,
                outcome => return outcome,
            };
            let (path, cause) =
                (self.manifest.path(entry), format!("{}; another is used in its place", error.message()));
            let (problem, place) = match &self.list {
                Some(list) => (
                    Problem::error(list, Some(clip.line), format!("{}: {cause}", path.display())),
                    format!("{}:{}: ", list.display(), clip.line),
                ),
                None => (Problem::error(&path, None, cause.clone()), String::new()),
            };
            latest = format!("{place}{}: {}", path.display(), error.message());
            if lock(&self.problems).insert(entry, problem).is_none() {
                warnings.push(format!("{place}{}: {cause}", path.display()));
            }
        }
        Err(Error::new(
            ErrorKind::BadSamples,
            format!("no clip for noise or reverb can be used. The latest: {latest}"),
        ))
    }
}

/// Each has the chance that a clip gets it.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub reverb: Option<(Arc<Sounds>, f64)>,
    /// With the least and the most decibels by which the clip is louder than the noise.
    pub noise: Option<(Arc<Sounds>, [f64; 2], f64)>,
    /// The least and the most decibels.
    pub gain: Option<([f64; 2], f64)>,
}

impl Surroundings {
    pub fn is_empty(&self) -> bool {
        self.reverb.is_none() && self.noise.is_none() && self.gain.is_none()
    }

    pub fn apply(
        &self,
        mut samples: Samples,
        rate: u32,
        mut stream: Stream,
        warnings: &mut Vec<String>,
    ) -> Result<Samples> {
        // All are drawn, so that one effect does not move the draws of another.
        let [for_reverb, for_noise, for_gain, room, sound, start, snr, decibels] =
            [(); 8].map(|()| stream.unit());
        let between = |[least, most]: [f64; 2], share: f64| least + (most - least) * share;
        if let Some((rooms, _)) = self.reverb.as_ref().filter(|(_, chance)| for_reverb < *chance) {
            let response =
                rooms.pick(room, |entry| rooms.audible(entry, rate, LONGEST_RESPONSE, 0.0), warnings)?;
            samples = effects::reverberate(&samples, &response)?;
        }
        if let Some((sounds, limits, _)) = self.noise.as_ref().filter(|(.., chance)| for_noise < *chance) {
            let seconds = samples.len() as f64 / f64::from(rate);
            let noise = sounds.pick(
                sound,
                |entry| sounds.audible(entry, rate, seconds.max(0.01), start),
                warnings,
            )?;
            effects::add_noise(&mut samples, &noise, between(*limits, snr));
        }
        if let Some((limits, _)) = self.gain.filter(|&(_, chance)| for_gain < chance) {
            let factor = 10f64.powf(between(limits, decibels) / 20.0) as f32;
            samples.iter_mut().for_each(|sample| *sample *= factor);
        }
        Ok(samples)
    }
}
