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
use crate::{BadSample, Budget, Dealing, Report, Sharding, Task};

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
    /// Of each sample, if steps are to hold samples of like length.
    lengths: Option<Arc<[f64]>>,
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

pub struct Batch<E> {
    /// The samples, back to back.
    pub data: Buffer,
    pub extras: Vec<E>,
    pub indices: Vec<i64>,
    /// False for padding and stand-ins, which repeat a sample that is counted elsewhere.
    pub valid: Vec<bool>,
    /// About bad and doubtful samples that this loader has not met before.
    pub warnings: Vec<String>,
}

impl Loader {
    pub fn new(
        settings: Settings,
        lengths: Option<Arc<[f64]>>,
        seed: u64,
        stages: &[&'static str],
    ) -> Result<Arc<Self>> {
        settings.sharding.check()?;
        let progress = Progress {
            settings,
            seed,
            upcoming: Position::default(),
            latest: (seed, Position::default()),
            jumps: 0,
            furthest: 0,
            stats: Stats::new(stages),
            bad: BTreeMap::new(),
            warned: BTreeSet::new(),
            pool: None,
        };
        Ok(Arc::new(Self { lengths, progress: Mutex::new(progress) }))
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
        lock(&self.progress).settings.sharding.steps_left(0)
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
        (epoch, consumed, progress.settings.sharding.steps_left(consumed))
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
        let (sharding, upcoming) = (progress.settings.sharding, progress.upcoming);
        let skipped = steps.saturating_mul(sharding.stride()).min(sharding.samples);
        progress.jump(Position { consumed: upcoming.consumed.max(skipped), ..upcoming });
    }

    fn state(&self) -> State {
        let progress = lock(&self.progress);
        let (Settings { sharding, shuffle, fingerprint, .. }, (seed, position)) =
            (progress.settings, progress.latest);
        State::new(seed, self.with_bucket(position, sharding), shuffle, sharding.samples, fingerprint)
    }

    fn with_bucket(&self, position: Position, sharding: Sharding) -> Position {
        let bucket = position.bucket.unwrap_or(sharding.stride());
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
    pub fn start<T: Task>(self: &Arc<Self>, task: T) -> Epoch<T> {
        let mut progress = lock(&self.progress);
        let settings = progress.settings;
        let position = self.with_bucket(progress.upcoming, settings.sharding);
        progress.latest = (progress.seed, position);
        progress.upcoming = Position::start_of(position.epoch.wrapping_add(1));
        Epoch {
            loader: self.clone(),
            task: Arc::new(task),
            settings,
            schedule: Schedule::new(
                settings.sharding,
                settings.shuffle,
                self.lengths.as_deref().zip(position.bucket),
                progress.seed,
                position.epoch,
            ),
            jumps: progress.jumps,
            consumed: position.consumed,
            bucket: position.bucket,
            bad: BTreeSet::new(),
            last_delivery: None,
            prefetcher: None,
            has_ended: false,
            failure: None,
        }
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

/// One iteration. Dropping it cancels the work under way.
pub struct Epoch<T: Task> {
    loader: Arc<Loader>,
    task: Arc<T>,
    settings: Settings,
    schedule: Schedule,
    /// The loader's count of jumps when this iteration began.
    jumps: u64,
    consumed: u64,
    bucket: Option<u64>,
    bad: BTreeSet<u64>,
    last_delivery: Option<Instant>,
    prefetcher: Option<Unforked<Prefetcher<T>>>,
    has_ended: bool,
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
            if !std::mem::replace(&mut self.has_ended, true) {
                self.record(Position::start_of(self.schedule.epoch.wrapping_add(1)), false);
            }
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
        let position = Position { epoch: self.schedule.epoch, consumed: self.consumed, bucket: self.bucket };
        self.record(position, since_previous.is_none());
        Ok(batch)
    }

    fn start_prefetching(&mut self) -> Result<()> {
        let pool = Pool::shared(self.settings.threads)?;
        lock(&self.loader.progress).pool = Some(pool.clone());
        let depth = self.settings.prefetch_depth();
        let prefetcher =
            Prefetcher::new(self.task.clone(), self.schedule.clone(), pool, depth, self.consumed);
        self.prefetcher = Some(Unforked::new(prefetcher));
        Ok(())
    }

    /// Failures are counted here, in the batch's order, so that threads cannot change where an epoch ends.
    fn assemble(&mut self, data: Buffer, outcomes: Vec<Outcome<T::Extra>>) -> Result<Batch<T::Extra>> {
        let budget = self.settings.budget.resolve(self.schedule.sharding);
        let mut progress = lock(&self.loader.progress);
        let mut batch =
            Batch { data, extras: Vec::new(), indices: Vec::new(), valid: Vec::new(), warnings: Vec::new() };
        for Outcome { slot, failures, loaded, clock } in outcomes {
            for failure in &failures {
                if progress.bad.insert(failure.index, failure.error.clone()).is_none() {
                    batch.warnings.push(format!("{} (sample {} is replaced)", failure.error, failure.index));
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
            batch.warnings.extend(T::warning(&extra).and_then(|text| progress.new_warning(index, text)));
            progress.stats.add_sample(&clock);
            batch.extras.push(extra);
            batch.indices.push(index as i64);
            batch.valid.push(slot.valid && failures.is_empty());
        }
        Ok(batch)
    }

    /// Makes this the iteration that the state describes, and that the next one follows. So a peek at one batch from
    /// inside a loop costs no epoch, while loops that run side by side repeat none.
    fn record(&self, position: Position, is_first_batch: bool) {
        let (mut progress, epoch) = (lock(&self.loader.progress), self.schedule.epoch);
        progress.latest = (self.schedule.seed, position);
        if progress.jumps == self.jumps {
            let furthest = progress.furthest.max(epoch);
            progress.upcoming = Position::start_of(furthest.wrapping_add(1));
            if !is_first_batch {
                progress.furthest = furthest;
            }
        }
    }
}
