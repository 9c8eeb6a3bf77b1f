//! The loader: where it stands, and what it remembers from one iteration to the next.

pub mod bad_samples;
mod buckets;
pub mod epoch;
mod order;
mod prefetch;
pub mod sampling;
pub mod schedule;
mod state;
pub mod stats;
mod timed;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use stoker_runtime::process::lock;
use stoker_runtime::{Error, Pool, Result};
use stoker_source::cache::Cache;

use crate::{BadSample, Batches, Budget, Dealing, Report, Sharding, Task};
use epoch::Epoch;
use sampling::Sampling;
use schedule::Schedule;
use state::{Position, State};
use stats::Stats;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub sharding: Sharding,
    pub shuffle: bool,
    pub threads: usize,
    /// Batches under way; by default enough to keep every thread busy, and at least two.
    pub prefetch: Option<usize>,
    pub budget: Budget,
    pub fingerprint: u64,
}

/// A data set in which every annotation is in doubt would otherwise flood the terminal.
const MAX_WARNINGS: usize = 100;

pub struct Loader {
    sampling: Sampling,
    /// Those of all ranks in an epoch, if seconds bound them.
    timed_batches: Option<u64>,
    cache: Option<Arc<Cache>>,
    /// Never held while waiting, so a signal handler can save the state.
    progress: Mutex<Progress>,
}

struct Progress {
    /// What the next iteration runs with. One that is under way has a copy.
    settings: Settings,
    seed: u64,
    /// Where the next iteration starts.
    upcoming: Position,
    /// The seed and position that the saved state gives: those of the latest delivery, start or jump.
    latest: (u64, Position),
    /// Counts jumps. An iteration that began before one no longer decides which epoch comes next.
    jumps: u64,
    /// The highest epoch since the last jump that was more than peeked into.
    furthest: u64,
    stats: Stats,
    bad: BTreeMap<u64, Error>,
    /// The samples whose warning has been given.
    warned: BTreeSet<u64>,
    /// Keeps the threads between epochs.
    pool: Option<Arc<Pool>>,
}

impl Loader {
    pub fn new(
        mut settings: Settings,
        sampling: Sampling,
        cache: Option<Arc<Cache>>,
        stages: &[&'static str],
    ) -> Result<Arc<Self>> {
        settings.sharding.check()?;
        let Sharding { samples, population, .. } = settings.sharding;
        if sampling.lengths.is_some() && (sampling.totals.is_some() || samples != population) {
            return Err(Error::argument(
                "batches by length take each sample once, so weights and samples_per_epoch cannot apply",
            ));
        }
        settings.fingerprint =
            sampling.fingerprint(settings.fingerprint, settings.shuffle && sampling.lengths.is_none());
        let timed_batches = sampling.timed(None, None).map(|timed| timed.ends.len() as u64);
        // The mean size of a batch tells how many to prefetch.
        settings.sharding.batch_size =
            timed_batches.map_or(settings.sharding.batch_size, |count| samples / count);
        let progress = Progress {
            settings,
            seed: 0,
            upcoming: Position::default(),
            latest: (0, Position::default()),
            jumps: 0,
            furthest: 0,
            stats: Stats::new(stages),
            bad: BTreeMap::new(),
            warned: BTreeSet::new(),
            pool: None,
        };
        Ok(Arc::new(Self { sampling, timed_batches, cache, progress: Mutex::new(progress) }))
    }

    /// Says which rank this process is now, and how many threads it may use, for iterations that start later.
    pub fn set_process(&self, rank: u64, world_size: u64, threads: usize, dealing: Dealing) -> Result<()> {
        let settings = &mut lock(&self.progress).settings;
        let sharding = Sharding { rank, world_size, dealing, ..settings.sharding };
        sharding.check()?;
        *settings = Settings { sharding, threads, ..*settings };
        Ok(())
    }

    pub fn samples(&self) -> u64 {
        lock(&self.progress).settings.sharding.samples
    }

    pub fn batches_per_epoch(&self) -> u64 {
        let sharding = lock(&self.progress).settings.sharding;
        match self.timed_batches {
            Some(batches) => sharding.steps(batches, sharding.world_size),
            None => sharding.steps(sharding.samples, sharding.stride()),
        }
    }

    /// One whose steps end where those of the upcoming epoch do. Only by seconds does that depend on the order.
    fn upcoming_steps(&self, progress: &Progress) -> Schedule {
        let (Settings { sharding, shuffle, .. }, Position { epoch, bucket, .. }) =
            (progress.settings, progress.upcoming);
        let plain = Sampling::default();
        let sampling = if self.timed_batches.is_some() { &self.sampling } else { &plain };
        Schedule::new(sharding, shuffle, sampling, bucket, progress.seed, epoch)
    }

    pub fn seed(&self) -> u64 {
        lock(&self.progress).seed
    }

    /// Changes the seed of iterations that start later.
    pub fn set_seed(&self, seed: u64) {
        let mut progress = lock(&self.progress);
        let upcoming = progress.upcoming;
        progress.seed = seed;
        progress.jump(upcoming);
    }

    /// The epoch that the next iteration runs, the samples of it that are consumed, and the steps that are left.
    pub fn upcoming(&self) -> (u64, u64, u64) {
        let progress = lock(&self.progress);
        let Position { epoch, consumed, .. } = progress.upcoming;
        let steps = (consumed > 0).then(|| self.upcoming_steps(&progress).steps_left(consumed));
        drop(progress);
        (epoch, consumed, steps.unwrap_or_else(|| self.batches_per_epoch()))
    }

    /// Naming the epoch that a loaded state is in keeps the place in it.
    pub fn set_epoch(&self, epoch: u64) {
        let mut progress = lock(&self.progress);
        if progress.upcoming.epoch == epoch {
            // This is no jump, so a loop that is under way still decides what follows it. Trainers name an epoch even
            // for a peek.
            progress.latest = (progress.seed, progress.upcoming);
        } else {
            progress.jump(Position::start_of(epoch));
        }
    }

    /// Leaves out the first `steps` of the upcoming epoch. Those that a loaded state has consumed count among them.
    pub fn skip_steps(&self, steps: u64) {
        let mut progress = lock(&self.progress);
        let (skipped, upcoming) = (self.upcoming_steps(&progress).after_steps(0, steps), progress.upcoming);
        progress.jump(Position { consumed: upcoming.consumed.max(skipped), ..upcoming });
    }

    fn state(&self) -> State {
        let progress = lock(&self.progress);
        let (Settings { sharding, shuffle, fingerprint, .. }, (seed, position)) =
            (progress.settings, progress.latest);
        State::new(
            seed,
            self.with_bucket(position, sharding, shuffle),
            shuffle,
            sharding.samples,
            fingerprint,
        )
    }

    fn with_bucket(&self, position: Position, sharding: Sharding, shuffle: bool) -> Position {
        let afresh = match (&self.sampling.lengths, &self.sampling.blocks) {
            (Some(_), _) => self.sampling.batch_milliseconds.or(Some(sharding.stride())),
            (None, Some(_)) if shuffle => Some(sharding.world_size),
            _ => None,
        };
        Position { bucket: afresh.map(|afresh| position.bucket.unwrap_or(afresh)), ..position }
    }

    pub fn fingerprint(&self) -> u64 {
        lock(&self.progress).settings.fingerprint
    }

    pub fn save(&self) -> String {
        self.state().to_json()
    }

    pub fn restore(&self, json: &str) -> Result<()> {
        let state = State::from_json(json, &self.state())?;
        let mut progress = lock(&self.progress);
        progress.seed = state.seed;
        progress.jump(state.position());
        Ok(())
    }

    pub fn report(&self) -> Report {
        let progress = lock(&self.progress);
        progress.stats.report(progress.settings.threads)
    }

    pub fn bad_samples(&self) -> Vec<BadSample> {
        lock(&self.progress)
            .bad
            .iter()
            .map(|(&index, error)| BadSample { index, error: error.clone() })
            .collect()
    }

    /// Starts the upcoming epoch, or the rest of it, and moves on to the next.
    pub fn start<T: Task>(self: &Arc<Self>, task: T) -> Box<dyn Batches> {
        let mut progress = lock(&self.progress);
        let Settings { sharding, shuffle, .. } = progress.settings;
        let position = self.with_bucket(progress.upcoming, sharding, shuffle);
        progress.latest = (progress.seed, position);
        progress.upcoming = Position::start_of(position.epoch.wrapping_add(1));
        let schedule =
            Schedule::new(sharding, shuffle, &self.sampling, position.bucket, progress.seed, position.epoch);
        Box::new(Epoch::new(self.clone(), &progress, task, schedule, position))
    }
}

impl Settings {
    fn prefetch_depth(&self) -> usize {
        self.prefetch.unwrap_or(1 + (2 * self.threads).div_ceil(self.sharding.batch_size as usize)).max(1)
    }
}

impl Progress {
    fn jump(&mut self, position: Position) {
        (self.upcoming, self.latest) = (position, (self.seed, position));
        (self.jumps, self.furthest) = (self.jumps + 1, 0);
    }

    /// The text of a sample's warning, unless it was given before or there have been too many.
    fn new_warning(&mut self, index: u64, warning: &str) -> Option<String> {
        if self.warned.len() == MAX_WARNINGS || !self.warned.insert(index) {
            return None;
        }
        Some(match self.warned.len() {
            MAX_WARNINGS => {
                format!("{warning} (this is the last such warning; `stoker scan --deep` lists all)")
            }
            _ => warning.to_owned(),
        })
    }
}
