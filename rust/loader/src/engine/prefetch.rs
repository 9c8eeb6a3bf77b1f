//! Batches under way on the pool. Samples are queued one by one, in order, and each is written straight
//! into its batch's buffer.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use stoker_runtime::buffer::Whole;
use stoker_runtime::cancel::{self, Interrupt};
use stoker_runtime::process::lock;
use stoker_runtime::random::derive_seed;
use stoker_runtime::{Buffer, Cancel, Error, ErrorKind, Pool, Result, budget, files};
use stoker_source::fetch::{self, Fetcher};

use crate::engine::bad_samples::{BadSample, give_up, is_fault_of_sample};
use crate::engine::schedule::{Schedule, Slot};
use crate::{Columns, Loader, Request, StageClock, Step, Task};

/// Giving up after this many failures in a row keeps a wholly bad data set from being read to its end.
const MAX_STAND_INS: usize = 256;

/// So many samples of a rank are fetched ahead of those that are being loaded, within so many bytes.
const LOOKAHEAD: u64 = 256;
const FETCHED_BYTES: u64 = 256 << 20;

/// How one place in a batch was filled.
pub struct Outcome {
    pub slot: Slot,
    /// The slot's sample first, then the stand-ins that failed too.
    pub failures: Vec<BadSample>,
    /// The index that was loaded in the end.
    pub loaded: Result<u64>,
    pub warning: Option<String>,
    pub clock: StageClock,
}

pub struct Finished {
    pub outcomes: Vec<Outcome>,
    /// An error if one of the outcomes is.
    pub columns: Result<Columns>,
}

/// Shared by a batch's jobs. The last to finish collates it, so the consumer is woken once and has no work left.
struct Collector<T: Task> {
    step: Step,
    buffer: Whole,
    places: Mutex<Vec<Option<Filled<T>>>>,
    done: mpsc::Sender<Finished>,
}

type Filled<T> = (Outcome, Option<<T as Task>::Sample>);

fn lost() -> Error {
    Error::new(ErrorKind::Internal, "internal error, please report it: a batch was lost")
}

struct Work<T> {
    task: Arc<T>,
    schedule: Schedule,
    cancel: Cancel,
    fetcher: Fetcher,
    /// Once retries have not helped one sample the epoch is lost, and the others need not wait out theirs.
    storage_is_down: AtomicBool,
}

pub struct Prefetcher<T: Task> {
    work: Arc<Work<T>>,
    pool: Arc<Pool>,
    depth: usize,
    /// The samples consumed once everything in `queue` has been.
    queued: u64,
    /// Each batch comes with the samples consumed before it.
    queue: VecDeque<(u64, mpsc::Receiver<Finished>)>,
    /// The samples consumed after the last step that the fetcher knows of, and how far past `queued` that should be.
    announced: u64,
    lookahead: u64,
}

impl<T: Task> Prefetcher<T> {
    pub fn new(
        task: Arc<T>,
        schedule: Schedule,
        loader: &Loader,
        pool: Arc<Pool>,
        depth: usize,
        consumed: u64,
    ) -> Self {
        // A block stays for as long as a window of the order needs it, while the next window's are on their way.
        let blocks = loader.sampling.blocks.as_ref().filter(|_| schedule.follows_storage());
        let most_bytes = blocks.map_or(FETCHED_BYTES, |blocks| FETCHED_BYTES.max(2 * blocks.window_bytes));
        let lookahead = blocks
            .map_or(LOOKAHEAD, |blocks| LOOKAHEAD.max(blocks.window))
            .saturating_mul(schedule.sharding.world_size);
        let settings =
            fetch::Settings { cache: loader.cache.clone(), reads_blocks: blocks.is_some(), most_bytes };
        let fetcher = Fetcher::new(task.source().clone(), settings);
        let work = Arc::new(Work {
            task,
            schedule,
            cancel: Cancel::default(),
            fetcher,
            storage_is_down: AtomicBool::new(false),
        });
        Self { work, pool, depth, queued: consumed, queue: VecDeque::new(), announced: consumed, lookahead }
    }

    /// The next batch, of which there must be one.
    pub fn next(&mut self, interrupt: Interrupt<'_>) -> Result<Finished> {
        self.top_up()?;
        let (step, receiver) = self.queue.front().ok_or_else(lost)?;
        let finished = cancel::receive(receiver, interrupt)?;
        self.work.fetcher.release(*step);
        self.queue.pop_front();
        self.top_up()?;
        Ok(finished)
    }

    fn top_up(&mut self) -> Result<()> {
        let Work { task, schedule, fetcher, .. } = &*self.work;
        while self.queue.len() < self.depth && schedule.steps_left(self.queued) > 0 {
            while self.announced <= self.queued.saturating_add(self.lookahead)
                && schedule.steps_left(self.announced) > 0
            {
                fetcher.expect(
                    self.announced,
                    schedule.slots(self.announced).iter().filter_map(|slot| task.blob_to_fetch(slot.index)),
                );
                self.announced = schedule.after_steps(self.announced, 1);
            }
            let step = Step {
                schedule: schedule.clone(),
                consumed: self.queued,
                slots: schedule.slots(self.queued),
            };
            let count = step.slots.len();
            let (buffer, parts) = task.buffer(task.sample_bytes(&step).saturating_mul(count))?.split(count);
            let (done, receiver) = mpsc::channel();
            let places = Mutex::new((0..count).map(|_| None).collect());
            let collectors = std::iter::repeat_n(Arc::new(Collector { step, buffer, places, done }), count);
            for (place, (collector, part)) in collectors.zip(parts).enumerate() {
                let work = self.work.clone();
                self.pool.spawn(move || {
                    let filled = work.fill(&collector.step, place, part);
                    lock(&collector.places)[place] = Some(filled);
                    if let Some(collector) = Arc::into_inner(collector) {
                        work.finish(collector);
                    }
                })?;
            }
            self.queue.push_back((self.queued, receiver));
            self.queued = schedule.after_steps(self.queued, 1);
        }
        Ok(())
    }
}

impl<T: Task> Drop for Prefetcher<T> {
    fn drop(&mut self) {
        self.work.cancel.request();
        self.work.fetcher.close();
    }
}

impl<T: Task> Work<T> {
    fn finish(&self, Collector { step, buffer, places, done }: Collector<T>) {
        let (mut outcomes, samples): (Vec<_>, Vec<_>) = lock(&places).drain(..).flatten().unzip();
        let mut clock = StageClock::start(T::STAGES.len());
        let columns = self.cancel.scope(|| {
            let (data, samples) = buffer.join().zip(samples.into_iter().collect()).ok_or_else(lost)?;
            self.task.collate(&step, data, samples)
        });
        clock.lap(T::STAGES.len() - 1);
        outcomes[0].clock.add(&clock);
        // Nobody listens once the epoch has been abandoned.
        let _ = done.send(Finished { outcomes, columns });
    }

    fn fill(&self, step: &Step, place: usize, mut part: Buffer) -> Filled<T> {
        let (Schedule { seed, epoch, .. }, slot) = (&self.schedule, step.slots[place]);
        let mut clock = StageClock::start(T::STAGES.len());
        let mut failures: Vec<BadSample> = Vec::new();
        let mut stand_ins = self.schedule.stand_ins(slot.index, step.slots.len()).take(MAX_STAND_INS);
        let mut index = slot.index;
        let seed = if self.schedule.may_repeat() { derive_seed(*seed, slot.position) } else { *seed };
        let loaded = loop {
            let request = Request { seed, epoch: *epoch, index, position: slot.position, step };
            let mut load = || budget::scope(|| self.task.load(request, &mut part, &mut clock));
            let is_patient = !self.storage_is_down.load(Ordering::Relaxed);
            let attempt = || if is_patient { files::retrying(load) } else { load() };
            match self.fetcher.scope(|| self.cancel.scope(attempt)) {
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
                result => break result,
            }
        };
        let warning = loaded.as_ref().ok().and_then(T::warning).map(str::to_owned);
        let (loaded, sample) = match loaded {
            Ok(sample) => (Ok(self.task.public_index(index)), Some(sample)),
            Err(error) => (Err(error), None),
        };
        (Outcome { slot, failures, loaded, warning, clock }, sample)
    }
}
