//! One iteration over a loader: which batch comes next, and when it counts as delivered.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use stoker_runtime::cancel::Interrupt;
use stoker_runtime::process::{Unforked, lock};
use stoker_runtime::{Error, ErrorKind, Result};

use super::bad_samples::give_up;
use super::prefetch::{Finished, Outcome, Prefetcher};
use super::schedule::Schedule;
use super::state::Position;
use super::{Loader, Progress, Settings};
use crate::{Batch, Column, Task};

/// An iteration of any task. Dropping it cancels the work under way.
pub trait Batches: Send {
    /// The next batch, or `None` at the end of the epoch. The loader's state moves on only with the receipt.
    fn next(&mut self, interrupt: Interrupt<'_>) -> Result<(Option<Batch>, Receipt)>;
}

pub(super) struct Epoch<T: Task> {
    account: Arc<Account>,
    task: Arc<T>,
    settings: Settings,
    schedule: Schedule,
    position: Position,
    /// The batches that have been taken, whether or not they are delivered yet.
    taken: u64,
    bad: BTreeSet<u64>,
    prefetcher: Option<Unforked<Prefetcher<T>>>,
    /// Repeated on every later call, so that a failed epoch cannot pass for a finished one.
    failure: Option<Error>,
}

/// What an iteration's receipts share.
struct Account {
    loader: Arc<Loader>,
    seed: u64,
    epoch: u64,
    /// The loader's count of jumps when the iteration began.
    jumps: u64,
    /// The number and the time of the latest receipt that was redeemed.
    latest: Mutex<Option<(u64, Instant)>>,
}

/// Stands for a batch, or for the end of an epoch, that has left the engine and not yet reached the user. A stage in
/// Python may still be interrupted, and a trainer may fetch ahead.
pub struct Receipt {
    account: Arc<Account>,
    number: u64,
    position: Position,
    /// How long the batch was waited for; `None` for the end of the epoch.
    waited: Option<Duration>,
}

impl<T: Task> Epoch<T> {
    pub fn new(
        loader: Arc<Loader>,
        progress: &Progress,
        task: T,
        schedule: Schedule,
        position: Position,
    ) -> Self {
        let Schedule { seed, epoch, .. } = schedule;
        Self {
            account: Arc::new(Account {
                loader,
                seed,
                epoch,
                jumps: progress.jumps,
                latest: Mutex::default(),
            }),
            task: Arc::new(task),
            settings: progress.settings,
            schedule,
            position,
            taken: 0,
            bad: BTreeSet::new(),
            prefetcher: None,
            failure: None,
        }
    }

    fn take(&mut self, interrupt: Interrupt<'_>) -> Result<Batch> {
        let finished = loop {
            // A forked child has none of the threads, so it starts afresh from where it stands.
            match self.prefetcher.as_mut().and_then(Unforked::get_mut) {
                Some(prefetcher) => break prefetcher.next(interrupt)?,
                None => self.start_prefetching()?,
            }
        };
        self.account_for(finished)
    }

    fn start_prefetching(&mut self) -> Result<()> {
        let pool = self.task.pool(self.settings.threads)?;
        lock(&self.account.loader.progress).pool = Some(pool.clone());
        let (task, schedule, depth) =
            (self.task.clone(), self.schedule.clone(), self.settings.prefetch_depth());
        self.prefetcher = Some(Unforked::new(Prefetcher::new(
            task,
            schedule,
            &self.account.loader,
            pool,
            depth,
            self.position.consumed,
        )));
        Ok(())
    }

    /// Failures are counted here, in the batch's order, so that threads cannot change where an epoch ends.
    fn account_for(&mut self, Finished { outcomes, columns }: Finished) -> Result<Batch> {
        let budget = self.settings.budget.resolve(self.schedule.sharding);
        let mut progress = lock(&self.account.loader.progress);
        let (mut places, mut warnings) = (Vec::new(), Vec::new());
        for Outcome { slot, failures, loaded, warning, clock } in outcomes {
            for failure in &failures {
                if progress.bad.insert(failure.index, failure.error.clone()).is_none() {
                    warnings.push(format!("{} (sample {} is replaced)", failure.error, failure.index));
                }
            }
            let index = loaded?;
            self.bad.extend(failures.iter().map(|failure| failure.index));
            if let Some(latest) = failures.last().filter(|_| self.bad.len() as u64 > budget) {
                let summary = format!(
                    "more than {budget} samples could not be loaded in this epoch; mend them, or raise \
                     the loader's max_bad_samples"
                );
                return Err(give_up(&summary, &latest.error));
            }
            warnings.extend(warning.and_then(|text| progress.new_warning(index, &text)));
            progress.stats.add_sample(&clock);
            places.push((index as i64, slot.valid && failures.is_empty()));
        }
        drop(progress);
        let mut columns = columns?;
        columns.push(("indices", Column::dense(&places, |&(index, _)| index)?));
        // Padding and stand-ins repeat a sample that is counted elsewhere.
        columns.push(("valid", Column::dense(&places, |&(_, is_valid)| is_valid)?));
        Ok(Batch { columns, warnings })
    }
}

impl<T: Task> Batches for Epoch<T> {
    fn next(&mut self, interrupt: Interrupt<'_>) -> Result<(Option<Batch>, Receipt)> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let (account, number, asked) = (self.account.clone(), self.taken, Instant::now());
        if self.schedule.steps_left(self.position.consumed) == 0 {
            self.prefetcher = None;
            let position = Position::start_of(self.position.epoch.wrapping_add(1));
            return Ok((None, Receipt { account, number, position, waited: None }));
        }
        let batch = self.take(interrupt).inspect_err(|error| {
            // After Ctrl-C the cores should fall idle; another call would start the work again.
            self.prefetcher = None;
            // So it does after a user's exception, whose traceback comes to hold this iteration. If that were
            // kept here, out of the garbage collector's sight, neither would ever be freed.
            let is_final = error.kind() != ErrorKind::Interrupted && !error.was_raised();
            self.failure = is_final.then(|| error.clone());
        })?;
        self.taken += 1;
        self.position.consumed = self.schedule.after_steps(self.position.consumed, 1);
        Ok((Some(batch), Receipt { account, number, position: self.position, waited: Some(asked.elapsed()) }))
    }
}

impl Receipt {
    /// Makes this the iteration that the state describes, and that the next one follows. So a peek at one batch from
    /// inside a loop costs no epoch, while loops that run side by side repeat none.
    ///
    /// `last_stage` is the name and the time of what the consumer's thread still did to the batch.
    pub fn redeem(&self, last_stage: Option<(&str, Duration)>) {
        let Account { loader, seed, epoch, jumps, latest } = &*self.account;
        let (mut progress, mut latest, now) = (lock(&loader.progress), lock(latest), Instant::now());
        if let Some(waited) = self.waited {
            progress.stats.add_batch(waited, last_stage, latest.map(|(_, time)| now - time));
        }
        // Threads that share an iteration may redeem out of turn, and its end may be asked for again.
        if latest.is_some_and(|(number, _)| number >= self.number) {
            return;
        }
        *latest = Some((self.number, now));
        progress.latest = (*seed, self.position);
        if progress.jumps == *jumps {
            let furthest = progress.furthest.max(*epoch);
            progress.upcoming = Position::start_of(furthest.wrapping_add(1));
            let may_be_a_peek = self.number == 0 && self.waited.is_some();
            if !may_be_a_peek {
                progress.furthest = furthest;
            }
        }
    }
}
