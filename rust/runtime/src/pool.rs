//! The private rayon pool. Rayon's global one cannot be rebuilt, so it would hang in a forked child.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::{Duration, Instant};

use crate::cancel::{self, Cancel, Interrupt};
use crate::process::{PerProcess, Unforked, lock};
use crate::{Error, ErrorKind, Result};

pub(crate) const MAX_THREADS: usize = 1024;

/// Does `work` for each of many short `items`, with a state for each thread. The caller is one of the threads, so a
/// job of a few microseconds does not wait for others to wake.
pub fn share<S: Default, T>(
    threads: usize,
    interrupt: Interrupt<'_>,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut S, T) + Sync,
) -> Result<()> {
    let (items, busy) = (Mutex::new(Some(items)), AtomicUsize::new(0));
    let next = || lock(&items).as_mut()?.next();
    let mut lead = || {
        let (mut state, mut polled) = (S::default(), Instant::now());
        while let Some(item) = next() {
            work(&mut state, item);
            if polled.elapsed() > cancel::POLL_INTERVAL {
                if interrupt() {
                    *lock(&items) = None;
                    return Err(Error::interrupted());
                }
                polled = Instant::now();
            }
        }
        Ok(())
    };
    if threads == 1 {
        return lead();
    }
    Pool::resident(threads)?.rayon()?.in_place_scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|_| {
                let mut state = S::default();
                busy.fetch_add(1, Ordering::Relaxed);
                std::iter::from_fn(next).for_each(|item| work(&mut state, item));
                busy.fetch_sub(1, Ordering::Relaxed);
            });
        }
        let (outcome, ended) = (lead(), Instant::now());
        // The last items take less time than being put to sleep and woken.
        while busy.load(Ordering::Relaxed) > 0 && ended.elapsed() < Duration::from_micros(100) {
            std::hint::spin_loop();
        }
        outcome
    })
}

pub struct Pool {
    threads: usize,
    rayon: Unforked<rayon::ThreadPool>,
}

#[derive(Default)]
struct Registry {
    live: Vec<Weak<Pool>>,
    resident: Option<Arc<Pool>>,
}

static REGISTRY: PerProcess<Mutex<Registry>> = PerProcess::new();

fn builder(threads: usize) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|index| format!("stoker-{index}"))
        // Without a handler rayon aborts the process; the waiter sees a closed channel instead.
        .panic_handler(|_| {})
}

impl Pool {
    /// This process's pool of that size. Its threads end when its last holder lets go.
    pub fn shared(threads: usize) -> Result<Arc<Self>> {
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::argument(format!("threads must be from 1 to {MAX_THREADS}, not {threads}")));
        }
        let mut registry = lock(REGISTRY.get());
        registry.live.retain(|pool| pool.strong_count() > 0);
        if let Some(pool) = registry.live.iter().filter_map(Weak::upgrade).find(|p| p.threads == threads) {
            return Ok(pool);
        }
        let pool = Self::built(threads, builder(threads).build())?;
        registry.live.push(Arc::downgrade(&pool));
        Ok(pool)
    }

    /// A pool of its own, for each of whose threads `start` is given what that thread is to run.
    pub fn on_threads_of(
        threads: usize,
        mut start: impl FnMut(Box<dyn FnOnce() + Send>) -> io::Result<()>,
    ) -> Result<Arc<Self>> {
        Self::built(
            threads,
            builder(threads).spawn_handler(|thread| start(Box::new(|| thread.run()))).build(),
        )
    }

    fn built(
        threads: usize,
        rayon: std::result::Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>,
    ) -> Result<Arc<Self>> {
        let rayon = rayon
            .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start {threads} threads: {cause}")))?;
        Ok(Arc::new(Self { threads, rayon: Unforked::new(rayon) }))
    }

    /// Like [`Pool::shared`], but kept alive, so that short calls do not start threads each time.
    pub fn resident(threads: usize) -> Result<Arc<Self>> {
        let pool = Self::shared(threads)?;
        lock(REGISTRY.get()).resident = Some(pool.clone());
        Ok(pool)
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn rayon(&self) -> Result<&rayon::ThreadPool> {
        self.rayon.get().ok_or_else(|| Error::new(ErrorKind::Internal, "a pool was used across a fork"))
    }

    /// Queues `work`; work starts in the order in which it was queued.
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) -> Result<()> {
        self.rayon()?.spawn_fifo(work);
        Ok(())
    }

    /// Runs `work` on the pool, where rayon's parallel iterators use its threads, while this thread
    /// listens to `interrupt`. `work` must check its token often: it may borrow, so we wait for it.
    pub fn run<T: Send>(
        &self,
        interrupt: Interrupt<'_>,
        work: impl FnOnce(&Cancel) -> Result<T> + Send,
    ) -> Result<T> {
        let cancel = &Cancel::default();
        let (sender, receiver) = mpsc::channel();
        self.rayon()?.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(cancel.scope(|| work(cancel)))));
            cancel::receive(&receiver, interrupt).inspect_err(|_| cancel.request())?
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holders_share_a_pool_until_the_last_lets_go() {
        let (first, second) = (Pool::shared(3).unwrap(), Pool::shared(3).unwrap());
        assert!(Arc::ptr_eq(&first, &second));
        let watcher = Arc::downgrade(&first);
        drop((first, second));
        assert!(watcher.upgrade().is_none());
    }

    #[test]
    fn work_sees_the_pool() {
        let pool = Pool::shared(5).unwrap();
        assert_eq!(pool.run(&mut || false, |_| Ok(rayon::current_num_threads())).unwrap(), 5);
    }

    #[test]
    fn an_interrupt_reaches_checkpoints() {
        let endless = |_: &Cancel| -> Result<()> {
            loop {
                cancel::checkpoint()?;
            }
        };
        let error = Pool::shared(1).unwrap().run(&mut || true, endless).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Interrupted);
    }

    #[test]
    fn a_panic_comes_back_as_an_error() {
        let error = Pool::shared(1).unwrap().run::<()>(&mut || false, |_| panic!("oops")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Internal);
    }
}
