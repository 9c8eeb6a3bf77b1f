//! Where a loader's time goes.

use std::time::{Duration, Instant};

use serde::Serialize;

/// The consumer is the bottleneck when it waits for less than this share of the time.
const NEGLIGIBLE_WAIT: f64 = 0.05;

/// The stage of a user's own steps, which is reported only if there are any.
pub(crate) const PYTHON: &str = "python";

/// Times the stages of one sample.
pub struct StageClock {
    last: Instant,
    spent: Vec<Duration>,
}

impl StageClock {
    pub fn start(stages: usize) -> Self {
        Self { last: Instant::now(), spent: vec![Duration::ZERO; stages] }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.spent.iter_mut().zip(&other.spent).for_each(|(total, spent)| *total += *spent);
    }

    /// Charges the time since the last lap to `stage`.
    pub fn lap(&mut self, stage: usize) {
        let now = Instant::now();
        self.spent[stage] += now - std::mem::replace(&mut self.last, now);
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Waiting {
    elapsed: Duration,
    waited: Duration,
}

#[derive(Debug)]
pub struct Stats {
    stages: Vec<(&'static str, Duration)>,
    /// A stage that runs on the consumer's thread, such as the upload to a GPU.
    last_stage: Option<(String, Duration)>,
    samples: u64,
    batches: u64,
    all: Waiting,
    /// Without each epoch's first batch, for which any consumer must wait.
    steady: Waiting,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub samples: u64,
    pub batches: u64,
    pub threads: usize,
    pub elapsed_seconds: f64,
    pub wait_seconds: f64,
    pub samples_per_second: f64,
    /// Summed over threads.
    #[serde(serialize_with = "as_map")]
    pub stage_seconds: Vec<(String, f64)>,
    pub bottleneck: Option<String>,
}

fn as_map<S: serde::Serializer>(pairs: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().cloned())
}

impl Report {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Stats {
    pub fn new(stages: &[&'static str]) -> Self {
        let stages = stages.iter().map(|&name| (name, Duration::ZERO)).collect();
        Self {
            stages,
            last_stage: None,
            samples: 0,
            batches: 0,
            all: Waiting::default(),
            steady: Waiting::default(),
        }
    }

    pub fn add_sample(&mut self, clock: &StageClock) {
        self.samples += 1;
        self.stages.iter_mut().zip(&clock.spent).for_each(|((_, total), spent)| *total += *spent);
    }

    /// `since_previous` is `None` for an epoch's first batch.
    pub fn add_batch(
        &mut self,
        mut waited: Duration,
        last_stage: Option<(&str, Duration)>,
        since_previous: Option<Duration>,
    ) {
        if let Some((name, spent)) = last_stage {
            self.last_stage.get_or_insert_with(|| (name.to_owned(), Duration::ZERO)).1 += spent;
            waited += spent;
        }
        self.batches += 1;
        self.all.waited += waited;
        self.all.elapsed += since_previous.unwrap_or(waited);
        if let Some(elapsed) = since_previous {
            self.steady.waited += waited;
            self.steady.elapsed += elapsed;
        }
    }

    pub fn report(&self, threads: usize) -> Report {
        let elapsed_seconds = self.all.elapsed.as_secs_f64();
        let mut stage_seconds =
            Vec::from_iter(self.stages.iter().map(|&(name, spent)| (name.to_owned(), spent.as_secs_f64())));
        stage_seconds.retain(|(name, seconds)| name != PYTHON || *seconds > 0.0);
        let mut slowest = self.stages.iter().max_by_key(|(_, spent)| *spent).map(|&(name, _)| name);
        if let Some((name, spent)) = &self.last_stage {
            match stage_seconds.iter_mut().find(|(other, _)| other == name) {
                Some((_, seconds)) => *seconds += spent.as_secs_f64(),
                None => stage_seconds.push((name.clone(), spent.as_secs_f64())),
            }
            // The other stages run side by side, so this one is measured against the wait for them.
            if *spent * 2 > self.all.waited {
                slowest = Some(name);
            }
        }
        let keeps_up = self.steady.waited < self.steady.elapsed.mul_f64(NEGLIGIBLE_WAIT);
        Report {
            samples: self.samples,
            batches: self.batches,
            threads,
            elapsed_seconds,
            wait_seconds: self.all.waited.as_secs_f64(),
            samples_per_second: self.samples as f64 / elapsed_seconds.max(1e-9),
            stage_seconds,
            bottleneck: if keeps_up { Some("consumer") } else { slowest.filter(|_| self.batches > 0) }
                .map(str::to_owned),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After an epoch of two batches. All times are in milliseconds, and those of one batch.
    fn bottleneck(stages: [u64; 2], waited: u64, upload: u64, step: u64) -> Option<String> {
        let (mut stats, time) = (Stats::new(&["read", "decode"]), Duration::from_millis);
        for since_previous in [None, Some(time(waited + upload + step))] {
            stats.add_sample(&StageClock { last: Instant::now(), spent: stages.map(time).into() });
            stats.add_batch(time(waited), Some(("upload", time(upload))), since_previous);
        }
        stats.report(1).bottleneck
    }

    #[test]
    fn the_bottleneck_is_the_consumer_or_else_the_slowest_stage() {
        assert_eq!(Stats::new(&["read"]).report(1).bottleneck, None);
        assert_eq!(bottleneck([1, 9], 3, 1, 100).unwrap(), "consumer");
        assert_eq!(bottleneck([1, 9], 9, 1, 100).unwrap(), "decode");
        assert_eq!(bottleneck([9, 1], 9, 1, 100).unwrap(), "read");
        assert_eq!(bottleneck([1, 9], 2, 8, 100).unwrap(), "upload");
    }
}
