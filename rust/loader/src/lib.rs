//! The one engine behind every loader. A sample is a pure function of (data set, index, seed, epoch) and
//! an epoch's order is a keyed permutation, so a loader's whole state is a position.

mod bad_samples;
mod buckets;
pub mod classification;
pub mod detection;
mod engine;
mod mixing;
mod order;
pub mod pictures;
mod prefetch;
mod schedule;
pub mod speech;
mod state;
mod stats;
mod task;

pub use bad_samples::{BadSample, Budget};
pub use engine::{Batch, Epoch, Loader, Settings};
pub use schedule::{Dealing, Sharding};
pub use stats::{Report, StageClock};
pub use task::Task;
