//! What a kind of loader must provide.

use stoker_runtime::{Buffer, Result};

use crate::StageClock;

pub trait Task: Send + Sync + 'static {
    /// What a sample has besides its bytes in the batch's buffer.
    type Extra: Send + 'static;

    /// The names of the stages that [`Task::load`] reports, in order.
    const STAGES: &'static [&'static str];

    fn sample_bytes(&self) -> usize;

    /// For a batch. It is called on the consumer's thread.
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
    ) -> Result<Self::Extra>;

    /// What the user should be told about a sample that was loaded. It names the sample's file.
    fn warning(_: &Self::Extra) -> Option<&str> {
        None
    }

    /// The number by which users know the sample, where a task takes only some of a data set.
    fn public_index(&self, index: u64) -> u64 {
        index
    }
}
