//! Reading ahead on threads that only wait, so that slow storage does not idle those that compute.
//!
//! A loader says which samples come next. Whoever needs one first reads it, be that a thread of these or the worker
//! itself, so reading ahead can change no result. On a fast disk the workers do all of it, and no thread is started.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use stoker_runtime::cancel::{POLL_INTERVAL, checkpoint};
use stoker_runtime::process::lock;
use stoker_runtime::{Buffer, Result, catch_panic};

use crate::Source;
use crate::blobs::{Blob, copy_of};
use crate::cache::Cache;

/// With so many reads under way, 20 ms for each allow 3,200 a second.
const MOST_THREADS: usize = 64;
/// Blocks are large, and a few fill any network.
const MOST_THREADS_FOR_BLOCKS: usize = 8;
const SLOW_READ: Duration = Duration::from_millis(1);

/// What is read at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Unit {
    Blob { index: usize, is_map: bool },
    Block(u64),
}

#[derive(Clone)]
enum Progress {
    Expected,
    Reading,
    Read(Result<Arc<Buffer>>),
}

struct Entry {
    /// The index of one of its blobs, and whether that is a map.
    blob: (usize, bool),
    /// The last step that needs it.
    step: u64,
    /// What it counts against the budget.
    bytes: u64,
    progress: Progress,
}

#[derive(Default)]
struct State {
    entries: HashMap<Unit, Entry>,
    /// The units that nobody has taken up, in the order of their first use. Some may have been taken up since.
    queue: VecDeque<Unit>,
    /// Each use in its order, for letting go.
    uses: VecDeque<(u64, Unit)>,
    bytes: u64,
    threads: usize,
    idle: usize,
    /// A bit for each of the latest reads, which is set if that was slow.
    slow_reads: u16,
    is_closed: bool,
}

struct Shared {
    source: Source,
    settings: Settings,
    state: Mutex<State>,
    has_work: Condvar,
    has_read: Condvar,
}

#[derive(Clone)]
pub struct Settings {
    pub cache: Option<Arc<Cache>>,
    /// Whether the order keeps the samples of a block close together, so that whole blocks are worth reading.
    pub reads_blocks: bool,
    /// What may be held, beyond what the workers are waiting for.
    pub most_bytes: u64,
}

/// Its threads end with it.
pub struct Fetcher(Arc<Shared>);

thread_local! {
    static CURRENT: RefCell<Option<Arc<Shared>>> = const { RefCell::new(None) };
}

impl Fetcher {
    pub fn new(source: Source, settings: Settings) -> Self {
        let (has_work, has_read) = Default::default();
        Self(Arc::new(Shared { source, settings, state: Mutex::default(), has_work, has_read }))
    }

    /// Steps are numbered in ascending order.
    pub fn expect(&self, step: u64, indices: impl Iterator<Item = usize>) {
        let (shared, mut state) = (&self.0, lock(&self.0.state));
        for blob in indices.flat_map(|index| shared.source.blobs_of(index)) {
            let (unit, bytes) = shared.unit_of(blob);
            state.uses.push_back((step, unit));
            if let Some(entry) = state.entries.get_mut(&unit) {
                entry.step = step;
                continue;
            }
            state.entries.insert(
                unit,
                Entry { blob: (blob.index, blob.is_map), step, bytes, progress: Progress::Expected },
            );
            state.queue.push_back(unit);
        }
        shared.rouse(&mut state);
    }

    /// Lets go of what no step after this one needs.
    pub fn release(&self, step: u64) {
        let mut state = lock(&self.0.state);
        while let Some(&(_, unit)) = state.uses.front().filter(|(used, _)| *used <= step) {
            state.uses.pop_front();
            if state.entries.get(&unit).is_some_and(|entry| entry.step <= step) {
                let held =
                    state.entries.remove(&unit).filter(|entry| !matches!(entry.progress, Progress::Expected));
                state.bytes -= held.map_or(0, |entry| entry.bytes);
            }
        }
        self.0.rouse(&mut state);
    }

    /// While `work` runs, this thread's reads of the source go through the fetcher.
    pub fn scope<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Some(self.0.clone()));
        let result = work();
        CURRENT.set(outer);
        result
    }

    pub fn close(&self) {
        lock(&self.0.state).is_closed = true;
        self.0.has_work.notify_all();
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        self.close();
    }
}

fn current(source: &Source) -> Option<Arc<Shared>> {
    CURRENT.with_borrow(|current| {
        current.clone().filter(|shared| Arc::ptr_eq(&shared.source.blobs, &source.blobs))
    })
}

pub(crate) fn read(source: &Source, blob: Blob<'_>) -> Result<Buffer> {
    current(source).map_or_else(|| source.blobs.read(blob), |shared| shared.read(blob))
}

/// Whether a blob that could be read from its file is better taken from the fetcher. Some are, to see how fast reads are.
pub(crate) fn is_better_fetched(source: &Source, index: usize) -> bool {
    current(source).is_some_and(|shared| {
        let state = lock(&shared.state);
        let is_expected = state.entries.contains_key(&Unit::Blob { index, is_map: false });
        is_expected && (shared.settings.cache.is_some() || state.slow_reads != 0 || index.is_multiple_of(4))
    })
}

impl State {
    /// The next unit that is still expected.
    fn next(&mut self) -> Option<Unit> {
        while !matches!(
            self.entries.get(self.queue.front()?),
            Some(Entry { progress: Progress::Expected, .. })
        ) {
            self.queue.pop_front();
        }
        self.queue.front().copied()
    }
}

impl Shared {
    /// A blob's size is known only once it is read.
    fn unit_of(&self, blob: Blob<'_>) -> (Unit, u64) {
        match self.source.blobs.block(blob).filter(|block| self.settings.reads_blocks || !block.is_divisible)
        {
            Some(block) => (Unit::Block(block.number), block.bytes),
            None => (Unit::Blob { index: blob.index, is_map: blob.is_map }, 0),
        }
    }

    /// The unit that a thread of these should take up now.
    fn next_ahead(&self, state: &mut State) -> Option<Unit> {
        let is_wanted = |unit: &Unit| matches!(unit, Unit::Block(_)) || state.slow_reads.count_ones() >= 2;
        let next = state.queue.front().copied().filter(is_wanted).is_some();
        state.next().filter(|_| next && state.bytes < self.settings.most_bytes && !state.is_closed)
    }

    /// Wakes or starts one thread, which rouses the next.
    fn rouse(self: &Arc<Self>, state: &mut State) {
        let Some(unit) = self.next_ahead(state) else { return };
        if state.idle > 0 {
            self.has_work.notify_one();
        } else if state.threads
            < if matches!(unit, Unit::Block(_)) { MOST_THREADS_FOR_BLOCKS } else { MOST_THREADS }
        {
            let shared = self.clone();
            // Where no thread can be started, the workers read for themselves.
            state.threads += usize::from(
                std::thread::Builder::new().name("stoker-fetch".into()).spawn(move || shared.serve()).is_ok(),
            );
        }
    }

    fn serve(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        while !state.is_closed {
            if let Some(unit) = self.next_ahead(&mut state) {
                drop(self.take_up(state, unit));
                state = lock(&self.state);
            } else {
                state.idle += 1;
                state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle -= 1;
            }
        }
    }

    fn load(&self, unit: Unit, blob: Blob<'_>) -> Result<Buffer> {
        let (blobs, is_block) = (&self.source.blobs, matches!(unit, Unit::Block(_)));
        let read = || if is_block { blobs.read_block(blob) } else { blobs.read(blob) };
        match &self.settings.cache {
            Some(cache) => cache.get_or_read(unit, || blobs.version(blob, is_block), read),
            None => read(),
        }
    }

    /// Reads an expected unit, and keeps the result for the others that need it.
    fn take_up(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        unit: Unit,
    ) -> Option<Result<Arc<Buffer>>> {
        let entry = state.entries.get_mut(&unit)?;
        let ((index, is_map), bytes) = (entry.blob, entry.bytes);
        entry.progress = Progress::Reading;
        state.bytes += bytes;
        self.rouse(&mut state);
        drop(state);
        let start = Instant::now();
        let result = catch_panic(|| self.load(unit, self.source.blob(index, is_map))).map(Arc::new);
        let (is_slow, mut guard) = (start.elapsed() > SLOW_READ, lock(&self.state));
        let state = &mut *guard;
        state.slow_reads = state.slow_reads << 1 | u16::from(is_slow);
        if let Some(entry) =
            state.entries.get_mut(&unit).filter(|entry| matches!(entry.progress, Progress::Reading))
        {
            // A fault that may pass is not kept, so that the worker's retries reach the storage.
            let may_pass = result.as_ref().is_err_and(|error| error.is_transient());
            let held = result.as_ref().map_or(0, |bytes| bytes.len() as u64);
            state.bytes = state.bytes - entry.bytes + held;
            (entry.bytes, entry.progress) = (held, Progress::Read(result.clone()));
            if may_pass {
                state.entries.remove(&unit);
            }
        }
        self.rouse(state);
        self.has_read.notify_all();
        Some(result)
    }

    fn read(self: &Arc<Self>, blob: Blob<'_>) -> Result<Buffer> {
        let (unit, _) = self.unit_of(blob);
        let bytes = loop {
            let state = lock(&self.state);
            match state.entries.get(&unit).map(|entry| entry.progress.clone()) {
                Some(Progress::Read(result)) => break result?,
                Some(Progress::Reading) => drop(self.has_read.wait_timeout(state, POLL_INTERVAL)),
                Some(Progress::Expected) => match self.take_up(state, unit) {
                    Some(result) => break result?,
                    None => continue,
                },
                // It is a stand-in or a mosaic's partner, for which no whole block is worth reading.
                None => {
                    drop(state);
                    return self.load(Unit::Blob { index: blob.index, is_map: blob.is_map }, blob);
                }
            }
            checkpoint()?;
        };
        if matches!(unit, Unit::Block(_)) { self.source.blobs.cut(blob, &bytes) } else { copy_of(&bytes) }
    }
}
