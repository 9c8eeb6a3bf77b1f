//! Batches that are bounded by their seconds, which are their count of clips times the longest, and not by a count.
//!
//! Their sizes are the same in every epoch and on every world size. So an epoch always has as many steps, and a
//! position in its order is enough to resume.

use std::ops::Range;

use stoker_runtime::random::Stream;

/// At least this share of a batch is its clips, and the rest padding.
const FILL: f64 = 0.92;

/// The samples of an epoch in their order, and where each batch ends among them.
#[derive(Debug, Default)]
pub struct Timed {
    pub order: Vec<u64>,
    pub ends: Vec<u64>,
}

impl Timed {
    /// No batch has samples of two `windows`, and those of one follow each other. Without a `stream`, the longest
    /// samples of each come first.
    pub fn new(
        lengths: &[f64],
        seconds: f64,
        mut windows: Vec<Vec<u64>>,
        mut stream: Option<Stream>,
    ) -> Self {
        let mut timed = Self::default();
        stream.iter_mut().for_each(|stream| stream.shuffle(&mut windows));
        for mut samples in windows {
            let length = |&index: &u64| planned(lengths[index as usize], seconds);
            samples.sort_by(|a, b| length(b).total_cmp(&length(a)));
            let sorted = Vec::from_iter(samples.iter().map(length));
            let mut batches = cut(&sorted, seconds);
            if let Some(stream) = &mut stream {
                buckets(&sorted, &batches)
                    .into_iter()
                    .for_each(|bucket| stream.shuffle(&mut samples[bucket]));
                stream.shuffle(&mut batches);
            }
            for batch in batches {
                timed.order.extend(&samples[batch]);
                timed.ends.push(timed.order.len() as u64);
            }
        }
        timed
    }

    /// The same order in smaller batches, for an epoch that is resumed with fewer `seconds` than it began with.
    pub fn within(mut self, lengths: &[f64], seconds: f64) -> Self {
        let (mut start, mut ends) = (0, Vec::new());
        for &end in &self.ends {
            let batch = self.order[start as usize..end as usize].iter();
            let longest = batch.map(|&index| planned(lengths[index as usize], seconds)).fold(0.0, f64::max);
            ends.extend((start..end).step_by(most(longest, seconds)).skip(1).chain([end]));
            start = end;
        }
        self.ends = ends;
        self
    }

    /// The ends of the batches that are left.
    pub fn after(&self, consumed: u64) -> &[u64] {
        &self.ends[self.ends.partition_point(|&end| end <= consumed)..]
    }
}

/// A clip whose length is not known is a batch of its own, since whatever stands in for it may be long.
fn planned(length: f64, seconds: f64) -> f64 {
    if length > 0.0 { length } else { seconds }
}

fn most(longest: f64, seconds: f64) -> usize {
    ((seconds / longest) as usize).max(1)
}

/// `sorted` goes from the longest to the shortest.
fn cut(sorted: &[f64], seconds: f64) -> Vec<Range<usize>> {
    let (mut batches, mut start) = (Vec::new(), 0);
    while let Some(&longest) = sorted.get(start) {
        let mut spare = 0.0;
        let fits = |&&length: &&f64| {
            spare += length - FILL * longest;
            spare >= 0.0
        };
        let end = start + sorted[start..].iter().take(most(longest, seconds)).take_while(fits).count().max(1);
        batches.push(start..end);
        start = end;
    }
    batches
}

/// Runs of batches whose samples can change places: they are of one size, and nearly of one length.
fn buckets(sorted: &[f64], batches: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut buckets: Vec<(usize, Range<usize>)> = Vec::new();
    for batch in batches {
        match buckets.last_mut() {
            Some((size, bucket))
                if *size == batch.len() && sorted[batch.end - 1] >= FILL * sorted[bucket.start] =>
            {
                bucket.end = batch.end;
            }
            _ => buckets.push((batch.len(), batch.clone())),
        }
    }
    buckets.into_iter().map(|(_, bucket)| bucket).collect()
}
