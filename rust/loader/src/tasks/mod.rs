//! What a kind of loader must provide, and the kinds that there are.

pub mod classification;
pub mod detection;
pub mod images;
mod mixing;
pub mod speech;

use stoker_runtime::{Buffer, Result};

use crate::{Columns, StageClock};

pub trait Task: Send + Sync + 'static {
    /// What a sample has besides its bytes in the batch's buffer.
    type Sample: Send + 'static;

    /// The names of the stages that [`Task::load`] reports, in order.
    const STAGES: &'static [&'static str];

    fn sample_bytes(&self) -> usize;

    /// The memory for a batch. It is called on the consumer's thread.
    fn buffer(&self, len: usize) -> Result<Buffer> {
        Buffer::new(len)
    }

    /// Writes all of `output`. The result depends on `seed`, `epoch` and `index` alone, and an error
    /// names the sample's file.
    fn load(
        &self,
        seed: u64,
        epoch: u64,
        index: u64,
        output: &mut [u8],
        clock: &mut StageClock,
    ) -> Result<Self::Sample>;

    /// Makes the batch's columns from its buffer and its samples. The engine adds `indices` and `valid`.
    fn collate(&self, data: Buffer, samples: Vec<Self::Sample>) -> Result<Columns>;

    /// What the user should be told about a sample that was loaded. It names the sample's file.
    fn warning(_: &Self::Sample) -> Option<&str> {
        None
    }

    /// The number by which users know the sample, where a task takes only some of a data set.
    fn public_index(&self, index: u64) -> u64 {
        index
    }
}
