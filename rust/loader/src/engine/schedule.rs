//! Which samples a rank takes at each step. All ranks walk one order and share each step of it, so the
//! samples consumed are always its first so many, whatever the world size.

use std::str::FromStr;
use std::sync::Arc;

use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::{Error, Result};

use crate::engine::buckets;
use crate::engine::order::Permutation;
use crate::engine::sampling::{BlockOrder, Sampling, drawn_by_weight};

#[derive(Debug, Clone, Copy)]
pub struct Sharding {
    /// Those of an epoch, and those of the data set.
    pub samples: u64,
    pub population: u64,
    pub batch_size: u64,
    pub rank: u64,
    pub world_size: u64,
    pub drop_last: bool,
    pub dealing: Dealing,
}

/// How a step's samples are divided among the ranks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dealing {
    /// One to each rank in turn. In the last step only a rank that would get nothing gets padding.
    RoundRobin,
    /// The same, but the last step is padded to one size on all ranks, as gathering tensors requires.
    RoundRobinEven,
    /// A run of the same length to each rank. Gathered by rank, the samples are in order and the padding is last.
    Contiguous,
}

impl FromStr for Dealing {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "round_robin" => Ok(Self::RoundRobin),
            "round_robin_even" => Ok(Self::RoundRobinEven),
            "contiguous" => Ok(Self::Contiguous),
            _ => Err(Error::argument(format!("there is no dealing called {name:?}"))),
        }
    }
}

impl Sharding {
    pub(crate) fn check(self) -> Result<()> {
        let Self { rank, world_size, .. } = self;
        if self.samples == 0 {
            return Err(Error::argument("the data set has no samples"));
        }
        if self.batch_size == 0 {
            return Err(Error::argument("batch_size must be 1 or more"));
        }
        if rank >= world_size {
            return Err(Error::argument(format!(
                "rank {rank} does not exist when world_size is {world_size}"
            )));
        }
        Ok(())
    }

    /// For batches that hold each sample so often. An epoch keeps its number of steps, and so has fewer samples.
    pub fn with_repeats(self, repeats: u64) -> Self {
        let batch_size = self.batch_size.div_ceil(repeats.max(1));
        let (steps, left) = (self.samples / self.batch_size.max(1), self.samples % self.batch_size.max(1));
        // A last step that is not full must stay so, or `drop_last` would keep it.
        let last = left.div_ceil(repeats.max(1)).min(batch_size.saturating_sub(1).max(1));
        Self { samples: steps * batch_size + last, batch_size, ..self }
    }

    /// The samples that all ranks together take in a full step.
    pub(crate) fn stride(self) -> u64 {
        self.batch_size.saturating_mul(self.world_size)
    }

    pub fn steps_left(self, consumed: u64) -> u64 {
        let left = self.samples - consumed;
        if self.drop_last { left / self.stride() } else { left.div_ceil(self.stride()) }
    }

    /// The samples consumed after one more step.
    pub(crate) fn after_step(self, consumed: u64) -> u64 {
        consumed.saturating_add(self.stride()).min(self.samples)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub index: u64,
    /// The sample's place in the order of the epoch.
    pub position: u64,
    /// False for padding.
    pub valid: bool,
}

/// One rank's part of one step.
pub struct Step {
    pub schedule: Schedule,
    /// The samples that all ranks have consumed before this step. It tells steps apart, and is the same on every rank.
    pub consumed: u64,
    pub slots: Vec<Slot>,
}

#[derive(Debug, Clone)]
pub struct Schedule {
    pub sharding: Sharding,
    pub seed: u64,
    pub epoch: u64,
    order: Order,
    /// See [`Sampling::totals`].
    totals: Option<Arc<[f64]>>,
}

#[derive(Debug, Clone)]
enum Order {
    AsListed,
    /// That of the first pass over the data set. A longer epoch has another for each pass.
    Shuffled(Permutation),
    Weighted(Arc<[f64]>),
    Bucketed(Arc<[u64]>),
    ByBlocks(Arc<BlockOrder>),
}

impl Schedule {
    /// `bucket` is as in [`super::state::Position`].
    pub fn new(
        sharding: Sharding,
        shuffle: bool,
        sampling: &Sampling,
        bucket: Option<u64>,
        seed: u64,
        epoch: u64,
    ) -> Self {
        let key = Key::new(seed, epoch, Purpose::Order);
        let stream = shuffle.then(|| key.stream(0, 0));
        let order = match (sampling.lengths.as_deref().zip(bucket), &sampling.totals, stream) {
            (Some((lengths, size)), _, stream) => {
                Order::Bucketed(buckets::order(lengths, size as usize, stream).into())
            }
            (None, Some(totals), _) => Order::Weighted(totals.clone()),
            (None, None, Some(stream)) => Order::Shuffled(Permutation::new(sharding.population, stream)),
            (None, None, None) => Order::AsListed,
        };
        let plain = Self { sharding, seed, epoch, order, totals: sampling.totals.clone() };
        match (&plain.order, &sampling.blocks, bucket) {
            (Order::Shuffled(_) | Order::Weighted(_), Some(blocks), Some(runs)) => {
                let draw = |position| plain.index_at(position);
                let order =
                    BlockOrder::new(blocks, sharding.samples, runs, key, plain.may_repeat().then_some(&draw));
                Self { order: Order::ByBlocks(order.into()), ..plain }
            }
            _ => plain,
        }
    }

    /// Whether the epoch may have a sample more than once.
    pub fn may_repeat(&self) -> bool {
        match &self.order {
            Order::ByBlocks(order) => order.may_repeat,
            order => matches!(order, Order::Weighted(_)) || self.sharding.samples > self.sharding.population,
        }
    }

    /// Whether samples that lie together in the storage come close together.
    pub fn follows_storage(&self) -> bool {
        matches!(self.order, Order::AsListed | Order::ByBlocks(_))
    }

    /// The sample at this place in the order of the epoch.
    pub fn index_at(&self, position: u64) -> u64 {
        let (population, key) =
            (self.sharding.population, || Key::new(self.seed, self.epoch, Purpose::Order));
        match &self.order {
            Order::AsListed => position % population,
            Order::Shuffled(order) if position < population => order.at(position),
            Order::Shuffled(_) => {
                Permutation::new(population, key().stream(position / population, 0)).at(position % population)
            }
            Order::Weighted(totals) => drawn_by_weight(totals, key(), position),
            Order::Bucketed(order) => order[position as usize],
            Order::ByBlocks(order) => order.at(position),
        }
    }

    /// This rank's part of the step that follows `consumed` samples. It is never empty, so that every rank
    /// takes the step.
    pub fn slots(&self, consumed: u64) -> Vec<Slot> {
        let Sharding { samples, rank, world_size, dealing, .. } = self.sharding;
        let end = self.sharding.after_step(consumed);
        let largest = (end - consumed).div_ceil(world_size);
        // A rank's blocks are those of the positions that round robin deals it. Only a last step has padding, which must come last.
        let keeps_blocks = matches!(self.order, Order::ByBlocks(_)) && largest * world_size == end - consumed;
        let (first, step, count) = match if keeps_blocks { Dealing::RoundRobin } else { dealing } {
            Dealing::RoundRobin => {
                (rank, world_size, (end - consumed).saturating_sub(rank).div_ceil(world_size).max(1))
            }
            Dealing::RoundRobinEven => (rank, world_size, largest),
            Dealing::Contiguous => (rank * largest, 1, largest),
        };
        (0..count)
            .map(|number| consumed + first + number * step)
            .map(|place| Slot {
                index: self.index_at(place % samples),
                position: place % samples,
                valid: place < end,
            })
            .collect()
    }

    /// The samples to try, in order, in place of the bad sample `index`. A weight of 0 keeps a sample out of these too.
    pub fn stand_ins(&self, index: u64) -> impl Iterator<Item = u64> {
        let samples = self.sharding.population;
        let order =
            Permutation::new(samples, Key::new(self.seed, self.epoch, Purpose::StandIn).stream(index, 0));
        let totals = self.totals.clone();
        let has_weight = move |sample: usize| {
            totals
                .as_ref()
                .is_none_or(|totals| totals[sample] > totals[..sample].last().copied().unwrap_or(0.0))
        };
        (0..samples)
            .map(move |position| order.at(position))
            .filter(move |&other| other != index && has_weight(other as usize))
    }
}
