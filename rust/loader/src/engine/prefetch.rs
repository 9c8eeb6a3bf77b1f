//! Batches under way on the pool. Samples are queued one by one, in order, and each is written straight
//! into its batch's buffer.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use stoker_runtime::buffer::Whole;
use stoker_runtime::cancel::{self, Interrupt};
use stoker_runtime::process::lock;
use stoker_runtime::{Buffer, Cancel, Error, ErrorKind, Pool, Result, files};

use crate::engine::bad_samples::{BadSample, give_up, is_fault_of_sample};
use crate::engine::schedule::{Schedule, Slot};
use crate::{StageClock, Task};

/// Giving up after this many failures in a row keeps a wholly bad data set from being read to its end.
const MAX_STAND_INS: usize = 256;

/// How one place in a batch was filled.
pub struct Outcome<E> {
    pub slot: Slot,
    /// The slot's own sample first, then the stand-ins that failed too.
    pub failures: Vec<BadSample>,
    /// The index that was loaded in the end.
    pub loaded: Result<(u64, E)>,
    pub clock: StageClock,
}

type Outcomes<E> = Vec<Option<Outcome<E>>>;

/// Shared by a batch's jobs. The last to finish drops it, so the consumer is woken once per batch.
struct Collector<E> {
    outcomes: Mutex<Outcomes<E>>,
    done: mpsc::Sender<Outcomes<E>>,
}

impl<E> Drop for Collector<E> {
    fn drop(&mut self) {
        // Nobody listens once the epoch has been abandoned.
        let _ = self.done.send(std::mem::take(&mut lock(&self.outcomes)));
    }
}

struct Work<T> {
    task: Arc<T>,
    schedule: Schedule,
    cancel: Cancel,
    /// Once retries have not helped one sample the epoch is lost, and the others need not wait out theirs.
    storage_is_down: AtomicBool,
}

pub struct Prefetcher<T: Task> {
    work: Arc<Work<T>>,
    pool: Arc<Pool>,
    depth: usize,
    /// The samples consumed once everything in `queue` has been.
    queued: u64,
    queue: VecDeque<(Whole, mpsc::Receiver<Outcomes<T::Sample>>)>,
}

impl<T: Task> Prefetcher<T> {
    pub fn new(task: Arc<T>, schedule: Schedule, pool: Arc<Pool>, depth: usize, consumed: u64) -> Self {
        let work = Arc::new(Work {
            task,
            schedule,
            cancel: Cancel::default(),
            storage_is_down: AtomicBool::new(false),
        });
        Self { work, pool, depth, queued: consumed, queue: VecDeque::new() }
    }

    /// The next batch, of which there must be one.
    pub fn next(&mut self, interrupt: Interrupt<'_>) -> Result<(Buffer, Vec<Outcome<T::Sample>>)> {
        let lost = || Error::new(ErrorKind::Internal, "internal error, please report it: a batch was lost");
        self.top_up()?;
        let outcomes = cancel::receive(&self.queue.front().ok_or_else(lost)?.1, interrupt)?;
        let buffer = self.queue.pop_front().and_then(|(whole, _)| whole.join());
        self.top_up()?;
        buffer.zip(outcomes.into_iter().collect()).ok_or_else(lost)
    }

    fn top_up(&mut self) -> Result<()> {
        let sharding = self.work.schedule.sharding;
        while self.queue.len() < self.depth && sharding.steps_left(self.queued) > 0 {
            let slots = self.work.schedule.slots(self.queued);
            let (whole, parts) = self
                .work
                .task
                .buffer(self.work.task.sample_bytes().saturating_mul(slots.len()))?
                .split(slots.len());
            let (done, receiver) = mpsc::channel();
            let collector =
                Arc::new(Collector { outcomes: Mutex::new(slots.iter().map(|_| None).collect()), done });
            for (place, (slot, part)) in slots.into_iter().zip(parts).enumerate() {
                let (work, collector) = (self.work.clone(), collector.clone());
                self.pool.spawn(move || {
                    let outcome = work.fill(slot, part);
                    lock(&collector.outcomes)[place] = Some(outcome);
                })?;
            }
            self.queue.push_back((whole, receiver));
            self.queued = sharding.after_step(self.queued);
        }
        Ok(())
    }
}

impl<T: Task> Drop for Prefetcher<T> {
    fn drop(&mut self) {
        self.work.cancel.request();
    }
}

impl<T: Task> Work<T> {
    fn fill(&self, slot: Slot, mut part: Buffer) -> Outcome<T::Sample> {
        let Schedule { seed, epoch, .. } = self.schedule;
        let mut clock = StageClock::start(T::STAGES.len());
        let mut failures: Vec<BadSample> = Vec::new();
        let mut stand_ins = self.schedule.stand_ins(slot.index).take(MAX_STAND_INS);
        let mut index = slot.index;
        let loaded = loop {
            let mut load = || self.task.load(seed, epoch, index, &mut part, &mut clock);
            let is_patient = !self.storage_is_down.load(Ordering::Relaxed);
            match self.cancel.scope(|| if is_patient { files::retrying(load) } else { load() }) {
                Err(error) if error.is_transient() => {
                    self.storage_is_down.store(true, Ordering::Relaxed);
                    break Err(error);
                }
                Err(error) if is_fault_of_sample(&error) => {
                    failures.push(BadSample { index: self.task.public_index(index), error: error.clone() });
                    match stand_ins.next() {
                        Some(other) => index = other,
                        None => {
                            break Err(give_up(
                                &format!("none of the {} samples tried can be loaded", failures.len()),
                                &error,
                            ));
                        }
                    }
                }
                result => break result.map(|sample| (self.task.public_index(index), sample)),
            }
        };
        Outcome { slot, failures, loaded, clock }
    }
}
