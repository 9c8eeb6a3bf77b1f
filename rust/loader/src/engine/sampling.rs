//! Orders other than a plain shuffle: by weights, of another length than the data set, and by blocks.

use std::hash::Hasher;
use std::sync::Arc;

use stoker_runtime::random::{Key, Stream};
use stoker_runtime::{Error, Result};
use stoker_source::blobs::Block;
use twox_hash::XxHash3_64;

use crate::engine::order::Permutation;
use crate::engine::timed::Timed;

/// The samples of so many bytes of blocks are shuffled together.
const WINDOW_BYTES: u64 = 128 << 20;
const MOST_IN_WINDOW: u64 = 1 << 16;

/// The samples of a data set whose reads are dear, grouped by the block that holds them.
#[derive(Debug)]
pub struct Blocks {
    /// The samples in the order of their blocks, unless that is the order that they have.
    members: Option<Arc<[u64]>>,
    /// Where each block's samples start among those, and where the last one's end.
    starts: Vec<u64>,
    /// How many samples are shuffled together.
    pub window: u64,
    /// What a window's blocks take. A block may be larger than a window is meant to be.
    pub window_bytes: u64,
    /// Whether a sample can also be read without its block.
    is_divisible: bool,
}

impl Blocks {
    /// `None` if no sample lies in a block. One that lies in none is a group of its own.
    pub fn of(count: u64, block_of: impl Fn(u64) -> Option<Block>) -> Option<Self> {
        (0..count).step_by(count.div_ceil(1024).max(1) as usize).find_map(&block_of)?;
        let key = |index: u64| block_of(index).map_or((1, index), |block| (0, block.number));
        Some(Self::grouped(count, None, &block_of).unwrap_or_else(|| {
            let mut members = Vec::from_iter(0..count);
            members.sort_by_cached_key(|&index| key(index));
            Self::grouped(count, Some(members.into()), &block_of).expect("they are sorted")
        }))
    }

    /// `None` unless the samples are in the order of their blocks.
    fn grouped(
        count: u64,
        members: Option<Arc<[u64]>>,
        block_of: impl Fn(u64) -> Option<Block>,
    ) -> Option<Self> {
        let (mut starts, mut bytes, mut largest, mut last) = (Vec::new(), 0, 0, None);
        let mut is_divisible = true;
        for place in 0..count {
            let index = members.as_ref().map_or(place, |members| members[place as usize]);
            let block = block_of(index);
            let key = Some(block.map_or((1, index), |block| (0, block.number)));
            if key < last {
                return None;
            } else if key > last {
                starts.push(place);
                is_divisible &= block.is_none_or(|block| block.is_divisible);
                let size = block.map_or(0, |block| block.bytes);
                (bytes, largest, last) = (bytes + size, size.max(largest), key);
            }
        }
        starts.push(count);
        let window = (u128::from(count) * u128::from(WINDOW_BYTES) / u128::from(bytes.max(1)))
            .clamp(1, MOST_IN_WINDOW.into());
        Some(Self {
            members,
            starts,
            window: window as u64,
            window_bytes: WINDOW_BYTES.max(largest),
            is_divisible,
        })
    }

    fn member(&self, place: u64) -> u64 {
        self.members.as_ref().map_or(place, |members| members[place as usize])
    }

    /// The same blocks, in which each sample stands as often as `counts` says.
    fn repeated(&self, counts: &[u32]) -> Self {
        let (mut members, mut starts) = (Vec::new(), vec![0]);
        for ends in self.starts.windows(2) {
            let samples = (ends[0]..ends[1]).map(|place| self.member(place));
            members.extend(
                samples.flat_map(|index| std::iter::repeat_n(index, counts[index as usize] as usize)),
            );
            starts.push(members.len() as u64);
        }
        Self { members: Some(members.into()), starts, ..*self }
    }
}

/// How the samples of an epoch are chosen and ordered, beyond what the settings say.
#[derive(Debug, Clone, Default)]
pub struct Sampling {
    /// Of each sample, if steps are to hold samples of like length.
    pub lengths: Option<Arc<[f64]>>,
    /// What bounds a batch in place of its count, if anything; see [`super::timed`]. It goes with `lengths`.
    pub batch_milliseconds: Option<u64>,
    /// The running total of the samples' weights, if they are drawn with replacement.
    pub totals: Option<Arc<[f64]>>,
    pub blocks: Option<Arc<Blocks>>,
}

impl Sampling {
    pub fn running_totals(weights: impl Iterator<Item = f64>) -> Result<Arc<[f64]>> {
        let mut total = 0.0;
        let add = |weight| {
            total += weight;
            total
        };
        let totals: Arc<[f64]> = weights.map(add).collect();
        totals
            .last()
            .filter(|total| total.is_finite() && **total > 0.0)
            .ok_or_else(|| Error::argument("the weights of the samples add up to 0, or to too much"))?;
        Ok(totals)
    }

    /// The blocks that batches by seconds keep to: those whose samples cannot be read one by one.
    pub(crate) fn whole_blocks(&self) -> Option<&Blocks> {
        self.blocks.as_deref().filter(|blocks| !blocks.is_divisible && self.batch_milliseconds.is_some())
    }

    /// The batches of an epoch that began with the bound `milliseconds`, if seconds bound them.
    pub(crate) fn timed(&self, milliseconds: Option<u64>, stream: Option<Stream>) -> Option<Timed> {
        let (lengths, now) = self.lengths.as_deref().zip(self.batch_milliseconds)?;
        let (count, blocks, then) = (lengths.len() as u64, self.whole_blocks(), milliseconds.unwrap_or(now));
        let samples =
            Vec::from_iter((0..count).map(|place| blocks.map_or(place, |blocks| blocks.member(place))));
        let windows = samples.chunks(blocks.map_or(count, |blocks| blocks.window) as usize).map(Vec::from);
        let timed = Timed::new(lengths, then as f64 / 1e3, windows.collect(), stream);
        Some(if now < then { timed.within(lengths, now as f64 / 1e3) } else { timed })
    }

    /// A state holds only for the same weights, and for the same blocks if those decide the order.
    pub(crate) fn fingerprint(&self, of_data: u64, shuffle: bool) -> u64 {
        // The bound itself may change, and is kept in the state.
        let of_data = if self.batch_milliseconds.is_some() { !of_data } else { of_data };
        let blocks = self.blocks.as_deref().filter(|_| shuffle).or(self.whole_blocks());
        let mut hasher = XxHash3_64::with_seed(of_data);
        hasher.write(bytemuck::cast_slice(self.totals.as_deref().unwrap_or_default()));
        blocks.iter().for_each(|blocks| {
            hasher.write(bytemuck::cast_slice(&[&blocks.starts[..], &[blocks.window]].concat()))
        });
        if self.totals.is_none() && blocks.is_none() { of_data } else { hasher.finish() }
    }
}

pub(crate) fn drawn_by_weight(totals: &[f64], key: Key, position: u64) -> u64 {
    let mark = key.stream(position, 1).unit() * totals[totals.len() - 1];
    totals.partition_point(|&total| total <= mark).min(totals.len() - 1) as u64
}

/// The blocks are shuffled and cut into one run for each rank, so that a block is read by one rank, or two. Each run is
/// then shuffled a window at a time.
#[derive(Debug)]
pub(crate) struct BlockOrder {
    blocks: Arc<Blocks>,
    /// For each block in its new place: its number, and where its samples start.
    shuffled: Vec<(usize, u64)>,
    samples: u64,
    /// The ranks that the epoch began with. The position p belongs to the run p modulo this.
    runs: u64,
    key: Key,
    pub may_repeat: bool,
}

impl BlockOrder {
    /// `with_replacement` gives the sample at each position, if some are to come more than once.
    pub fn new(
        blocks: &Arc<Blocks>,
        samples: u64,
        runs: u64,
        key: Key,
        with_replacement: Option<&dyn Fn(u64) -> u64>,
    ) -> Self {
        let blocks = with_replacement.map_or(blocks.clone(), |draw| {
            let mut counts = vec![0; blocks.starts[blocks.starts.len() - 1] as usize];
            (0..samples).for_each(|position| counts[draw(position) as usize] += 1);
            Arc::new(blocks.repeated(&counts))
        });
        let (mut numbers, mut start) = (Vec::from_iter(0..blocks.starts.len() - 1), 0);
        Stream::shuffle(&mut key.stream(0, 2), &mut numbers);
        let place = |number: usize| {
            let first = start;
            start += blocks.starts[number + 1] - blocks.starts[number];
            (number, first)
        };
        Self {
            shuffled: numbers.into_iter().map(place).collect(),
            blocks,
            samples,
            runs,
            key,
            may_repeat: with_replacement.is_some(),
        }
    }

    pub fn at(&self, position: u64) -> u64 {
        let (run, place, window) = (position % self.runs, position / self.runs, self.blocks.window);
        let (least, longer) = (self.samples / self.runs, self.samples % self.runs);
        let (run_start, before) = (run * least + run.min(longer), place / window * window);
        let len = window.min(least + u64::from(run < longer) - before);
        let at = run_start
            + before
            + Permutation::new(len, self.key.stream(run_start + before, 3)).at(place - before);
        let (number, start) = self.shuffled[self.shuffled.partition_point(|&(_, start)| start <= at) - 1];
        self.blocks.member(self.blocks.starts[number] + at - start)
    }
}

#[cfg(test)]
mod tests {
    use stoker_runtime::random::Purpose;

    use super::*;

    fn block_of(index: u64) -> Option<Block> {
        Some(Block { number: index % 50, bytes: WINDOW_BYTES / 4, is_divisible: true })
    }

    #[test]
    fn every_sample_comes_once_and_few_blocks_are_shared_by_ranks() {
        let blocks = Arc::new(Blocks::of(1003, block_of).unwrap());
        for runs in [1, 2, 7] {
            let order = BlockOrder::new(&blocks, 1003, runs, Key::new(1, 0, Purpose::Order), None);
            let mut indices = Vec::from_iter((0..1003).map(|position| order.at(position)));
            let reads: std::collections::HashSet<_> =
                indices.iter().zip(0..).map(|(index, position)| (index % 50, position % runs)).collect();
            assert!(reads.len() < 50 + runs as usize);
            indices.sort_unstable();
            assert!(indices.into_iter().eq(0..1003));
        }
    }
}
