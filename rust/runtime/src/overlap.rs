//! Work on many files that hides slow storage. It runs on the current pool for as long as it computes, and what is left
//! moves to many threads once it is seen to wait.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::{Pool, Result};

/// So many waits overlap.
const THREADS: usize = 64;
/// An item that takes less has not waited for anything that more threads would hide.
const SLOW: Duration = Duration::from_micros(300);
/// After so many items that have waited, the storage counts as slow.
const ENOUGH: usize = 3;

thread_local! {
    /// Asking for a thread's CPU time is a system call, so that is done only for the item after a slow one.
    static WAS_SLOW: Cell<bool> = const { Cell::new(false) };
}

/// The numbers of the items of one run. It ends early when the rest is to move to more threads.
pub struct Items<'a> {
    left: Range<usize>,
    /// How many items have waited, if that is still watched.
    waits: Option<&'a AtomicUsize>,
    /// When the current item began, by the clock and perhaps by the CPU.
    began: Option<(Instant, Option<Duration>)>,
}

impl Iterator for Items<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let Some(waits) = self.waits else { return self.left.next() };
        let now = Instant::now();
        if let Some((began, computed)) = self.began.take() {
            let taken = now - began;
            WAS_SLOW.set(taken > SLOW);
            if taken > SLOW && computed.is_some_and(|before| 4 * cpu_time().saturating_sub(before) < taken) {
                waits.fetch_add(1, Ordering::Relaxed);
            }
        }
        let item = (waits.load(Ordering::Relaxed) < ENOUGH).then(|| self.left.next())??;
        self.began = Some((now, WAS_SLOW.get().then(cpu_time)));
        Some(item)
    }
}

#[cfg(target_os = "linux")]
fn cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Here every slow item counts as one that waits.
#[cfg(not(target_os = "linux"))]
fn cpu_time() -> Duration {
    Duration::ZERO
}

/// Gives `work` the items up to `count`, in runs of at most `longest`, each of which it must take to its end. The
/// results are in order. Where the runs end depends on timing, so nothing else may depend on that.
pub fn in_runs<T: Send>(
    count: usize,
    longest: usize,
    work: impl Fn(&mut Items<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let split = |Range { start, end }, len: usize| {
        (start..end).step_by(len).map(move |first: usize| first..end.min(first + len))
    };
    let run = |left: Range<usize>, waits| {
        let (first, mut items) = (left.start, Items { left, waits, began: None });
        work(&mut items).map(|result| ((first, result), items.left))
    };
    let (waits, runs) = (AtomicUsize::new(0), Vec::from_iter(split(0..count, longest)));
    let watched = |items| run(items, Some(&waits));
    // Outside our pools, rayon would start its global one.
    let (mut done, left): (Vec<_>, Vec<_>) = if runs.len() < 2 || rayon::current_thread_index().is_none() {
        runs.into_iter().map(watched).collect::<Result<_>>()?
    } else {
        runs.into_par_iter().with_max_len(1).map(watched).collect::<Result<_>>()?
    };
    if let count @ 1.. = left.iter().map(Range::len).sum::<usize>() {
        let len = (count / (8 * THREADS)).clamp(1, longest);
        let runs = Vec::from_iter(left.into_iter().flat_map(|items| split(items, len)));
        let rest = runs.into_par_iter().with_max_len(1).map(|items| Ok(run(items, None)?.0));
        done.extend(Pool::shared(THREADS)?.rayon()?.install(|| rest.collect::<Result<Vec<_>>>())?);
        done.sort_by_key(|&(first, _)| first);
    }
    Ok(done.into_iter().map(|(_, result)| result).collect())
}

/// The results of `work` for the items up to `count`, in order.
pub fn map<T: Send>(count: usize, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let longest = (count / (4 * THREADS)).clamp(1, 256);
    let runs = in_runs(count, longest, |items| items.map(&work).collect::<Result<Vec<T>>>())?;
    Ok(runs.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_that_wait_move_to_more_threads_and_keep_their_order() {
        let wait = |item| {
            std::thread::sleep(Duration::from_millis(5));
            Ok((item, rayon::current_num_threads()))
        };
        let done = Pool::shared(2).unwrap().run(&mut || false, |_| map(700, wait)).unwrap();
        assert!(done.iter().map(|&(item, _)| item).eq(0..700));
        assert!(done.iter().filter(|&&(_, threads)| threads == THREADS).count() > 600);
    }
}
