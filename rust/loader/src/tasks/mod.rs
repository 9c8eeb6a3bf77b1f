//! What a kind of loader must provide, and the kinds that there are.

pub mod classification;
pub mod decoding;
pub mod detection;
pub mod fitting;
mod handover;
pub mod images;
pub mod instances;
pub mod labelled;
mod mixing;
pub mod pipeline;
pub mod segmentation;
pub mod speech;
pub mod stacking;
mod targets;
pub mod yolo;

use std::sync::Arc;

use stoker_runtime::{Buffer, Pool, Result};
use stoker_source::Source;

use crate::{Columns, StageClock, Step};

/// The sample that a task is to load.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// What the sample's own draws start from. It differs each time that an epoch takes the same sample.
    pub seed: u64,
    pub epoch: u64,
    /// That of the sample at `position`, or of a stand-in for it.
    pub index: u64,
    /// The place in the order of the epoch.
    pub position: u64,
    pub step: &'a Step,
}

pub trait Task: Send + Sync + 'static {
    /// What a sample has besides its bytes in the batch's buffer.
    type Sample: Send + 'static;

    /// The names of the stages that [`Task::load`] reports, in order.
    const STAGES: &'static [&'static str];

    fn source(&self) -> &Source;

    /// The sample's number in the source, if `load` reads all of its blob.
    fn blob_to_fetch(&self, index: u64) -> Option<usize> {
        Some(index as usize)
    }

    /// It is 0 if the size is known only once the samples are loaded; `collate` then makes the buffer.
    fn sample_bytes(&self, step: &Step) -> usize;

    /// The memory for a batch. It is called on the consumer's thread.
    fn buffer(&self, len: usize) -> Result<Buffer> {
        Buffer::new(len)
    }

    /// The threads that load the samples.
    fn pool(&self, threads: usize) -> Result<Arc<Pool>> {
        Pool::shared(threads)
    }

    /// Writes all of `output`. The result depends on the request alone, and an error names the sample's file.
    fn load(&self, request: Request<'_>, output: &mut [u8], clock: &mut StageClock) -> Result<Self::Sample>;

    /// Makes the batch's columns from its buffer and its samples. The engine adds `indices` and `valid`.
    /// It runs on the pool, and may spread its work over that.
    fn collate(&self, step: &Step, data: Buffer, samples: Vec<Self::Sample>) -> Result<Columns>;

    /// What the user should be told about a sample that was loaded. It names the sample's file.
    fn warning(_: &Self::Sample) -> Option<&str> {
        None
    }

    /// The number by which users know the sample, where a task takes only some of a data set.
    fn public_index(&self, index: u64) -> u64 {
        index
    }
}
