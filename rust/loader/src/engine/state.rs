//! Where a loader stands, and the saved form of that.

use serde::{Deserialize, Serialize};
use stoker_runtime::{Error, ErrorKind, Result};

/// Covers the fields below, and also the order and the draws that a seed gives.
const VERSION: u64 = 1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub epoch: u64,
    /// By all ranks together.
    pub consumed: u64,
    /// How many samples of like length go together in an epoch that has begun, how many milliseconds its batches hold,
    /// or among how many ranks its blocks were divided. It holds on another world size too.
    pub bucket: Option<u64>,
}

impl Position {
    pub fn start_of(epoch: u64) -> Self {
        Self { epoch, consumed: 0, bucket: None }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct State {
    version: u64,
    pub seed: u64,
    epoch: u64,
    consumed: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bucket: Option<u64>,
    shuffle: bool,
    samples: u64,
    fingerprint: String,
}

impl State {
    pub fn new(
        seed: u64,
        Position { epoch, consumed, bucket }: Position,
        shuffle: bool,
        samples: u64,
        fingerprint: u64,
    ) -> Self {
        Self {
            version: VERSION,
            seed,
            epoch,
            consumed,
            bucket,
            shuffle,
            samples,
            fingerprint: format!("{fingerprint:016x}"),
        }
    }

    pub fn position(&self) -> Position {
        Position {
            epoch: self.epoch,
            consumed: self.consumed,
            bucket: self.bucket.filter(|_| self.consumed > 0),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Reads a state, provided that it is for the same data and order as `current`.
    pub fn from_json(text: &str, current: &Self) -> Result<Self> {
        let refuse =
            |cause: String| Error::new(ErrorKind::State, format!("cannot resume from this state: {cause}"));
        let foreign =
            |cause: serde_json::Error| refuse(format!("it is not what state_dict() gives: {cause}"));
        let fields: serde_json::Value = serde_json::from_str(text).map_err(foreign)?;
        if let Some(version) = fields["version"].as_u64().filter(|&version| version != VERSION) {
            return Err(refuse(format!(
                "its version is {version}, and this stoker reads {VERSION}; upgrade stoker"
            )));
        }
        let saved = Self::deserialize(fields).map_err(foreign)?;
        if saved.shuffle != current.shuffle {
            let (then, now) = if saved.shuffle { ("True", "False") } else { ("False", "True") };
            return Err(refuse(format!(
                "it was saved with train or shuffle={then}, and this loader has train or shuffle={now}"
            )));
        }
        if (saved.samples, &saved.fingerprint) != (current.samples, &current.fingerprint) {
            return Err(refuse(format!(
                "it is for other data ({} samples, fingerprint {}) than this loader's ({} samples, fingerprint {})",
                saved.samples, saved.fingerprint, current.samples, current.fingerprint
            )));
        }
        if saved.bucket.is_some() != current.bucket.is_some() || saved.bucket == Some(0) {
            return Err(refuse("it was saved with another setting of bucket than this loader's".into()));
        }
        if saved.consumed > saved.samples {
            return Err(refuse(format!("it has consumed {} of {} samples", saved.consumed, saved.samples)));
        }
        Ok(saved)
    }
}
