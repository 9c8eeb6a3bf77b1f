//! The loader and its epochs: what is delivered when, and what is remembered of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use stoker_runtime::cancel::Interrupt;
use stoker_runtime::process::{Unforked, lock};
use stoker_runtime::{Buffer, Error, ErrorKind, Pool, Result};

use crate::bad_samples::give_up;
use crate::prefetch::{Outcome, Prefetcher};
use crate::schedule::Schedule;
use crate::state::{Position, State};
use crate::stats::Stats;
use crate::{BadSample, Budget, Report, Sharding, Task};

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

pub struct Loader {
    settings: Settings,
    /// Of each sample, if steps are to hold samples of like length.
    lengths: Option<Arc<[f64]>>,
    /// Never held while waiting, so a signal handler can save the state.
    progress: Mutex<Progress>,
}

struct Progress {
    seed: u64,
    /// Where the next iteration starts.
    upcoming: Position,
    /// What the saved state says.
    latest: Position,
    /// Counts iterations and jumps; an iteration moves `latest` only while it is the newest of them.
    turn: u64,
    stats: Stats,
    bad: BTreeMap<u64, Error>,
    /// Keeps the threads between epochs.
    pool: Option<Arc<Pool>>,
}

pub struct Batch<E> {
    /// The samples, back to back.
    pub data: Buffer,
    pub extras: Vec<E>,
    pub indices: Vec<i64>,
    /// False for padding and stand-ins, which repeat a sample that is counted elsewhere.
    pub valid: Vec<bool>,
    /// Those that this loader has not met before.
    pub new_bad_samples: Vec<BadSample>,
}

impl Loader {
    pub fn new(
        settings: Settings,
        lengths: Option<Arc<[f64]>>,
        seed: u64,
        stages: &[&'static str],
    ) -> Result<Arc<Self>> {
        settings.sharding.check()?;
        let (start, stats) = (Position::default(), Stats::new(stages));
        let progress = Progress {
            seed,
            upcoming: start,
            latest: start,
            turn: 0,
            stats,
            bad: BTreeMap::new(),
            pool: None,
        };
        Ok(Arc::new(Self { settings, lengths, progress: Mutex::new(progress) }))
    }

    pub fn batches_per_epoch(&self) -> u64 {
        self.settings.sharding.steps_left(0)
    }

    pub fn seed(&self) -> u64 {
        lock(&self.progress).seed
    }

    /// Naming the epoch that a loaded state is in keeps the place in it.
    pub fn set_epoch(&self, epoch: u64) {
        let mut progress = lock(&self.progress);
        let position = Some(progress.upcoming).filter(|upcoming| upcoming.epoch == epoch);
        progress.jump(position.unwrap_or(Position::start_of(epoch)));
    }

    fn state(&self) -> State {
        let Settings { sharding, shuffle, fingerprint, .. } = self.settings;
        let progress = lock(&self.progress);
        State::new(progress.seed, self.with_bucket(progress.latest), shuffle, sharding.samples, fingerprint)
    }

    fn with_bucket(&self, position: Position) -> Position {
        let bucket = position.bucket.unwrap_or(self.settings.sharding.stride());
        Position { bucket: self.lengths.is_some().then_some(bucket), ..position }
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
        lock(&self.progress).stats.report(self.settings.threads)
    }

    pub fn bad_samples(&self) -> Vec<BadSample> {
        lock(&self.progress)
            .bad
            .iter()
            .map(|(&index, error)| BadSample { index, error: error.clone() })
            .collect()
    }

    /// Starts the upcoming epoch, or the rest of it, and moves on to the next.
    pub fn start<T: Task>(self: &Arc<Self>, task: T) -> Epoch<T> {
        let mut progress = lock(&self.progress);
        let position = self.with_bucket(progress.upcoming);
        progress.jump(position);
        progress.upcoming = Position::start_of(position.epoch.wrapping_add(1));
        Epoch {
            loader: self.clone(),
            task: Arc::new(task),
            schedule: Schedule::new(
                self.settings.sharding,
                self.settings.shuffle,
                self.lengths.as_deref().zip(position.bucket),
                progress.seed,
                position.epoch,
            ),
            turn: progress.turn,
            consumed: position.consumed,
            bucket: position.bucket,
            bad: BTreeSet::new(),
            last_delivery: None,
            prefetcher: None,
            failure: None,
        }
    }

    fn prefetch_depth(&self) -> usize {
        let Settings { sharding, threads, prefetch, .. } = self.settings;
        prefetch.unwrap_or(1 + (2 * threads).div_ceil(sharding.batch_size as usize)).max(1)
    }
}

impl Progress {
    fn jump(&mut self, position: Position) {
        (self.upcoming, self.latest) = (position, position);
        self.turn += 1;
    }
}

/// One iteration. Dropping it cancels the work under way.
pub struct Epoch<T: Task> {
    loader: Arc<Loader>,
    task: Arc<T>,
    schedule: Schedule,
    turn: u64,
    consumed: u64,
    bucket: Option<u64>,
    bad: BTreeSet<u64>,
    last_delivery: Option<Instant>,
    prefetcher: Option<Unforked<Prefetcher<T>>>,
    /// Repeated on every later call, so that a failed epoch cannot pass for a finished one.
    failure: Option<Error>,
}

impl<T: Task> Epoch<T> {
    pub fn next(&mut self, interrupt: Interrupt<'_>) -> Result<Option<Batch<T::Extra>>> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if self.schedule.sharding.steps_left(self.consumed) == 0 {
            self.prefetcher = None;
            self.record(Position::start_of(self.schedule.epoch.wrapping_add(1)));
            return Ok(None);
        }
        self.deliver(interrupt).map(Some).inspect_err(|error| {
            // After Ctrl-C the cores should fall idle; another call would start the work again.
            self.prefetcher = None;
            self.failure = Some(error.clone()).filter(|error| error.kind() != ErrorKind::Interrupted);
        })
    }

    fn deliver(&mut self, interrupt: Interrupt<'_>) -> Result<Batch<T::Extra>> {
        let asked = Instant::now();
        let (data, outcomes) = loop {
            // A forked child has none of the threads, so it starts afresh from where it stands.
            match self.prefetcher.as_mut().and_then(Unforked::get_mut) {
                Some(prefetcher) => break prefetcher.next(interrupt)?,
                None => self.start_prefetching()?,
            }
        };
        let batch = self.assemble(data, outcomes)?;
        let now = Instant::now();
        let since_previous = self.last_delivery.replace(now).map(|previous| now - previous);
        lock(&self.loader.progress).stats.add_batch(now - asked, since_previous);
        self.consumed = self.schedule.sharding.after_step(self.consumed);
        self.record(Position { epoch: self.schedule.epoch, consumed: self.consumed, bucket: self.bucket });
        Ok(batch)
    }

    fn start_prefetching(&mut self) -> Result<()> {
        let pool = Pool::shared(self.loader.settings.threads)?;
        lock(&self.loader.progress).pool = Some(pool.clone());
        let depth = self.loader.prefetch_depth();
        let prefetcher =
            Prefetcher::new(self.task.clone(), self.schedule.clone(), pool, depth, self.consumed);
        self.prefetcher = Some(Unforked::new(prefetcher));
        Ok(())
    }

    /// Failures are counted here, in the batch's order, so that threads cannot change where an epoch ends.
    fn assemble(&mut self, data: Buffer, outcomes: Vec<Outcome<T::Extra>>) -> Result<Batch<T::Extra>> {
        let budget = self.loader.settings.budget.resolve(self.schedule.sharding);
        let mut progress = lock(&self.loader.progress);
        let mut batch = Batch {
            data,
            extras: Vec::new(),
            indices: Vec::new(),
            valid: Vec::new(),
            new_bad_samples: Vec::new(),
        };
        for Outcome { slot, failures, loaded, clock } in outcomes {
            for failure in &failures {
                if progress.bad.insert(failure.index, failure.error.clone()).is_none() {
                    batch.new_bad_samples.push(failure.clone());
                }
            }
            let (index, extra) = loaded?;
            self.bad.extend(failures.iter().map(|failure| failure.index));
            if let Some(latest) = failures.last().filter(|_| self.bad.len() as u64 > budget) {
                let summary = format!(
                    "more than {budget} samples could not be loaded in this epoch; mend them, or raise \
                     the loader's max_bad_samples"
                );
                return Err(give_up(&summary, &latest.error));
            }
            progress.stats.add_sample(&clock);
            batch.extras.push(extra);
            batch.indices.push(index as i64);
            batch.valid.push(slot.valid && failures.is_empty());
        }
        Ok(batch)
    }

    fn record(&self, position: Position) {
        let mut progress = lock(&self.loader.progress);
        if progress.turn == self.turn {
            progress.latest = position;
        }
    }
}
