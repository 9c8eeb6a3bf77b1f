//! The budget of bytes for decoding, which makes the threads of a process take turns at very large images.
//!
//! A thread gives back its share before it waits for another, so no two threads can wait for each other here.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::Result;
use crate::cancel::{POLL_INTERVAL, checkpoint};
use crate::limits::DECODING_BYTES;
use crate::process::{PerProcess, lock};

/// Up to this many bytes are not counted, so that ordinary images take no lock.
pub const UNCOUNTED: u64 = 16 << 20;
/// A user's step may hold a share while it waits for anything at all. After so long a standstill one more thread goes on.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Ledger {
    taken: u64,
    /// The first is served first, so that smaller images cannot starve a large one.
    queue: VecDeque<ThreadId>,
}

static LEDGER: PerProcess<(Mutex<Ledger>, Condvar)> = PerProcess::new();

thread_local! {
    /// This thread's share, or `None` outside a [`scope`].
    static SHARE: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Runs the `work` for one sample. What that takes is given back at its end, since steps copy what was decoded.
pub fn scope<T>(work: impl FnOnce() -> T) -> T {
    struct End(Option<u64>);
    impl Drop for End {
        fn drop(&mut self) {
            give_back(SHARE.replace(self.0));
        }
    }
    let outer = SHARE.replace(Some(0));
    give_back(outer);
    let _end = End(outer.map(|_| 0));
    work()
}

/// Waits until this thread may use `bytes`, in place of what it had. More than the budget is granted when nobody else
/// has a share. Outside a [`scope`] nothing is counted.
pub fn take(bytes: u64) -> Result<()> {
    if bytes <= UNCOUNTED || SHARE.get().is_none_or(|held| held >= bytes) {
        return Ok(());
    }
    give_back(SHARE.replace(Some(0)));
    let ((ledger, changed), own) = (LEDGER.get(), thread::current().id());
    let (mut ledger, mut since) = (lock(ledger), Instant::now());
    ledger.queue.push_back(own);
    let outcome = loop {
        let fits = ledger.taken == 0 || ledger.taken.saturating_add(bytes) <= DECODING_BYTES.get();
        if ledger.queue.front() != Some(&own) {
            since = Instant::now();
        } else if fits || since.elapsed() > PATIENCE {
            ledger.taken += bytes;
            SHARE.set(Some(bytes));
            break Ok(());
        }
        if let Err(error) = checkpoint() {
            break Err(error);
        }
        ledger = changed.wait_timeout(ledger, POLL_INTERVAL).unwrap_or_else(PoisonError::into_inner).0;
    };
    ledger.queue.retain(|&waiting| waiting != own);
    changed.notify_all();
    outcome
}

fn give_back(share: Option<u64>) {
    if let Some(bytes @ 1..) = share {
        let (ledger, changed) = LEDGER.get();
        let mut ledger = lock(ledger);
        // A forked child's ledger does not know of a share from before the fork.
        ledger.taken = ledger.taken.saturating_sub(bytes);
        changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cancel, ErrorKind};

    #[test]
    fn a_share_keeps_others_waiting_until_they_are_cancelled_or_it_ends() {
        let (too_much, cancel) = (2 * DECODING_BYTES.get(), Cancel::default());
        let other = |cancel: &Cancel| cancel.scope(|| scope(|| take(too_much)));
        thread::scope(|threads| {
            let patient = scope(|| {
                take(too_much).and_then(|()| take(too_much + 1)).unwrap();
                let cancelled = threads.spawn(|| other(&cancel));
                let patient = threads.spawn(|| other(&Cancel::default()));
                while lock(&LEDGER.get().0).queue.len() < 2 {
                    thread::yield_now();
                }
                cancel.request();
                assert_eq!(cancelled.join().unwrap().unwrap_err().kind(), ErrorKind::Interrupted);
                assert!(!patient.is_finished());
                patient
            });
            patient.join().unwrap().unwrap();
        });
        assert_eq!(lock(&LEDGER.get().0).taken, 0);
    }
}
