//! Stopping work early, for Ctrl-C and for dropped loaders.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use crate::{Error, ErrorKind, Result};

/// Asked by a waiting thread, several times a second, whether the user wants to stop.
pub type Interrupt<'a> = &'a mut dyn FnMut() -> bool;

pub const POLL_INTERVAL: Duration = Duration::from_millis(25);

#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

thread_local! {
    static CURRENT: RefCell<Option<Cancel>> = const { RefCell::new(None) };
}

impl Cancel {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Runs `work` with this token behind [`checkpoint`], so that kernels need no argument for it.
    pub fn scope<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        let outer = CURRENT.replace(Some(self.clone()));
        let result = crate::catch_panic(work);
        CURRENT.set(outer);
        result
    }
}

/// Fails once the enclosing [`Cancel::scope`] is cancelled. Cheap enough to call for every row.
#[inline]
pub fn checkpoint() -> Result<()> {
    CURRENT.with_borrow(|current| current.as_ref().map_or(Ok(()), Cancel::check))
}

/// Waits for a message, and gives up when `interrupt` says so.
pub fn receive<T>(receiver: &Receiver<T>, interrupt: Interrupt<'_>) -> Result<T> {
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(message) => return Ok(message),
            Err(RecvTimeoutError::Timeout) if interrupt() => return Err(Error::interrupted()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::new(ErrorKind::Internal, "a worker ended without a result"));
            }
        }
    }
}

/// Runs `work`, which cannot be interrupted, on a thread of its own. It is left to itself once this thread's work is
/// cancelled, or `check` fails.
pub fn abandonable<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
    check: impl Fn() -> Result<()>,
) -> Result<T> {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::Builder::new()
        .name("stoker-wait".into())
        .spawn(move || drop(sender.send(crate::catch_panic(work))))?;
    loop {
        if let Ok(result) = receiver.recv_timeout(POLL_INTERVAL) {
            return result;
        }
        checkpoint().and_then(|()| check())?;
    }
}
