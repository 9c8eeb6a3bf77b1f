//! The draws for one clip: its speed, its dither, its masks and its time warp.

use std::ops::Range;

use serde::Deserialize;
use stoker_runtime::random::Stream;
use stoker_runtime::{Error, Result};

use crate::Settings;

/// As `stoker.audio` has checked it, with each struct's fields in a list.
#[derive(Debug, Clone, Deserialize)]
pub struct Augmentation {
    speed: Option<Speed>,
    masks: Vec<Masks>,
    /// The most frames by which a warp moves one, or 0.
    time_warp: u64,
}

#[derive(Debug, Clone, Deserialize)]
struct Speed {
    min_rate: f64,
    max_rate: f64,
    discrete: bool,
    p: f64,
}

/// The limits of a mask's extent, both included; without them it covers that axis.
#[derive(Debug, Clone, Deserialize)]
struct Masks {
    number: usize,
    rows: Option<[u32; 2]>,
    frames: Option<[u32; 2]>,
    /// Takes the place of the most frames, as a share of the clip's.
    share: Option<f64>,
}

/// For rows and for frames: the start in 2^32nds of the clip's own, and the extent.
#[derive(Debug, Clone, Copy)]
pub struct Mask(pub [[u32; 2]; 2]);

#[derive(Debug, Clone)]
pub struct Draw {
    /// How many times as long the clip becomes.
    pub stretch: f64,
    pub dither_seed: u64,
    pub masks: Vec<Mask>,
    /// A frame, and the place that it is moved to.
    pub warp: Option<[usize; 2]>,
}

impl Default for Draw {
    fn default() -> Self {
        Self { stretch: 1.0, dither_seed: 0, masks: Vec::new(), warp: None }
    }
}

impl Augmentation {
    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(|cause| Error::argument(cause.to_string()))
    }

    /// For a clip of so many `samples`, which is not slowed beyond `most_samples`.
    pub fn draw(&self, mut stream: Stream, settings: &Settings, samples: usize, most_samples: f64) -> Draw {
        let (dither_seed, chance, share) = (stream.next_u64(), stream.unit(), stream.unit());
        let stretch = match self.speed.as_ref().filter(|speed| chance < speed.p) {
            None => 1.0,
            Some(speed) if speed.discrete => [speed.min_rate, 1.0, speed.max_rate][(3.0 * share) as usize],
            Some(speed) => speed.min_rate + (speed.max_rate - speed.min_rate) * share,
        };
        // One sample is in hand for rounding.
        let stretch = stretch.min(((most_samples - 1.0) / samples as f64).max(1.0));
        let frames = settings.frames((samples as f64 * stretch).ceil() as usize) as u64;
        let mut along = |limits: Option<[u32; 2]>| match limits {
            Some([least, most]) => {
                [stream.next_u64() as u32, least + stream.below(u64::from(most - least) + 1) as u32]
            }
            None => [0, i32::MAX as u32],
        };
        let kinds = self.masks.iter().flat_map(|kind| std::iter::repeat_n(kind, kind.number));
        let of_clip = |kind: &Masks| match kind.frames.zip(kind.share) {
            Some(([least, _], share)) => Some([least, least.max((share * frames as f64) as u32)]),
            None => kind.frames,
        };
        let masks = kinds.map(|kind| Mask([along(kind.rows), along(of_clip(kind))])).collect();
        let warp = (self.time_warp > 0 && frames > 2 * self.time_warp + 2).then(|| {
            let least = 1 + stream.below(frames - 2 * self.time_warp - 2);
            [least + self.time_warp, least + stream.below(2 * self.time_warp + 1)].map(|frame| frame as usize)
        });
        Draw { stretch, dither_seed, masks, warp }
    }
}

impl Mask {
    pub(crate) fn within(self, sides: [usize; 2]) -> [Range<usize>; 2] {
        [0, 1].map(|axis| {
            let ([share, extent], side) = (self.0[axis], sides[axis]);
            let start = ((u128::from(share) * side as u128) >> 32) as usize;
            start..start.saturating_add(extent as usize).min(side)
        })
    }
}
