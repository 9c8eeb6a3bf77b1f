//! Samples that cannot be loaded: which errors count, and how many an epoch may have.

use stoker_runtime::{Error, ErrorKind};

use crate::Sharding;

#[derive(Debug, Clone)]
pub struct BadSample {
    pub index: u64,
    pub error: Error,
}

/// Whether `error` is the fault of one sample, so that another may do better.
pub fn is_fault_of_sample(error: &Error) -> bool {
    use ErrorKind::{Io, Limit, Malformed, NotFound, Permission, Unsupported};
    matches!(error.kind(), Malformed | Unsupported | Limit | NotFound | Permission | Io)
        && !error.is_transient()
}

/// How many bad samples one rank may meet in one epoch.
#[derive(Debug, Clone, Copy)]
pub enum Budget {
    /// A twentieth of the rank's share, but at least 16, unless that is over half of it.
    Default,
    Count(u64),
}

impl Budget {
    pub(crate) fn resolve(self, sharding: Sharding) -> u64 {
        let share = sharding.samples.div_ceil(sharding.world_size);
        match self {
            Self::Default => (share / 20).max(16).min(share / 2).max(1),
            Self::Count(count) => count,
        }
    }
}

/// The error that ends an epoch. It names the file of the `latest` failure, and its cause.
pub fn give_up(summary: &str, latest: &Error) -> Error {
    Error::new(ErrorKind::BadSamples, format!("{summary}. The latest: {latest}"))
}
