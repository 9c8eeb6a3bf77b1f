//! The one engine behind every loader. A sample is a pure function of (data set, index, seed, epoch) and
//! an epoch's order is a keyed permutation, so a loader's whole state is a position.

mod batch;
mod engine;
pub mod tasks;

pub use batch::{Array, Batch, Column, Columns};
pub use engine::bad_samples::{BadSample, Budget};
pub use engine::epoch::{Batches, Receipt};
pub use engine::sampling::{Blocks, Sampling};
pub use engine::schedule::{Dealing, Sharding, Step};
pub use engine::stats::{Report, StageClock};
pub use engine::{Loader, Settings};
pub use tasks::{Request, Task};
