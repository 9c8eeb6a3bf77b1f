//! Which samples a rank takes at each step. All ranks walk one order and share each step of it, so the
//! samples consumed are always its first so many, whatever the world size.

use std::str::FromStr;
use std::sync::Arc;

use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::{Error, Result};

use crate::engine::buckets;
use crate::engine::order::Permutation;
use crate::engine::sampling::{BlockOrder, Sampling, drawn_by_weight};
use crate::engine::timed::Timed;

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

    /// The steps that take `count` samples or batches, of which each takes `per_step`.
    pub(crate) fn steps(self, count: u64, per_step: u64) -> u64 {
        if self.drop_last { count / per_step } else { count.div_ceil(per_step) }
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
    /// A step is a batch for each rank.
    Timed(Arc<Timed>, Sampling),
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
        if let Some(timed) = sampling.timed(bucket, stream.clone()) {
            return Self {
                sharding,
                seed,
                epoch,
                totals: None,
                order: Order::Timed(timed.into(), sampling.clone()),
            };
        }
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
        match &self.order {
            Order::Timed(_, sampling) => sampling.whole_blocks().is_some(),
            order => matches!(order, Order::AsListed | Order::ByBlocks(_)),
        }
    }

    pub fn steps_left(&self, consumed: u64) -> u64 {
        match &self.order {
            Order::Timed(timed, _) => {
                self.sharding.steps(timed.after(consumed).len() as u64, self.sharding.world_size)
            }
            _ => self.sharding.steps(self.sharding.samples - consumed, self.sharding.stride()),
        }
    }

    /// The samples consumed after so many more steps.
    pub fn after_steps(&self, consumed: u64, steps: u64) -> u64 {
        let Order::Timed(timed, _) = &self.order else {
            return consumed
                .saturating_add(steps.saturating_mul(self.sharding.stride()))
                .min(self.sharding.samples);
        };
        let ends = timed.after(consumed);
        ends[..ends.len().min(steps.saturating_mul(self.sharding.world_size) as usize)]
            .last()
            .map_or(consumed, |&end| end)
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
            Order::Timed(timed, _) => timed.order[position as usize],
        }
    }

    /// This rank's part of the step that follows `consumed` samples. It is never empty, so that every rank
    /// takes the step.
    pub fn slots(&self, consumed: u64) -> Vec<Slot> {
        let Sharding { samples, rank, world_size, dealing, .. } = self.sharding;
        let end = self.after_steps(consumed, 1);
        if let Order::Timed(timed, _) = &self.order {
            let (start, slot) = (rank.checked_sub(1), |position, valid| Slot {
                index: self.index_at(position),
                position,
                valid,
            });
            let ends = timed.after(consumed);
            return match ends.get(rank as usize) {
                Some(&end) => (start.map_or(consumed, |before| ends[before as usize])..end)
                    .map(|place| slot(place, true))
                    .collect(),
                None => vec![slot(end - 1, false)],
            };
        }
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

    /// The samples to try, in order, in place of the bad sample `index` in a batch of `count`. Where seconds bound the
    /// batch, those that fit come first. A weight of 0 keeps a sample out of these too.
    pub fn stand_ins(&self, index: u64, count: usize) -> impl Iterator<Item = u64> {
        let samples = self.sharding.population;
        let order =
            Permutation::new(samples, Key::new(self.seed, self.epoch, Purpose::StandIn).stream(index, 0));
        let has_weight = move |sample: usize| {
            self.totals
                .as_ref()
                .is_none_or(|totals| totals[sample] > totals[..sample].last().copied().unwrap_or(0.0))
        };
        let others = (0..samples)
            .map(move |position| order.at(position))
            .filter(move |&other| other != index && has_weight(other as usize));
        let fits = move |&other: &u64| match &self.order {
            Order::Timed(_, Sampling { lengths: Some(lengths), batch_milliseconds: Some(most), .. }) => {
                1e3 * lengths[other as usize] * count as f64 <= *most as f64
            }
            _ => true,
        };
        others.clone().filter(fits).chain(others.filter(move |other| !fits(other)))
    }
}
