//! State that must not cross a `fork`, and settings from the environment.

use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::{Error, Result};

/// A static with a fresh value in each process. A forked child never touches its parent's value, whose
/// locks may be held by threads that the child does not have.
pub struct PerProcess<T>(OnceLock<Box<Generation<T>>>);

struct Generation<T> {
    process: u32,
    value: T,
    descendant: PerProcess<T>,
}

impl<T: Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get(&self) -> &T {
        let process = std::process::id();
        let mut slot = self;
        loop {
            let fresh = || Box::new(Generation { process, value: T::default(), descendant: Self::new() });
            let generation = slot.0.get_or_init(fresh);
            if generation.process == process {
                return &generation.value;
            }
            slot = &generation.descendant;
        }
    }
}

impl<T: Default> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// A value that only the process that made it may use or drop. A forked child leaks its copy.
pub struct Unforked<T> {
    process: u32,
    value: Option<T>,
}

impl<T> Unforked<T> {
    pub fn new(value: T) -> Self {
        Self { process: std::process::id(), value: Some(value) }
    }

    /// `None` in a forked child.
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.process == std::process::id())
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.value.as_mut().filter(|_| self.process == std::process::id())
    }
}

impl<T> Drop for Unforked<T> {
    fn drop(&mut self) {
        if self.get().is_none() {
            let _ = ManuallyDrop::new(self.value.take());
        }
    }
}

/// Locks `mutex` even after a panic: our locks guard no invariant that spans statements.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The value of the environment variable `name`; a blank one counts as unset.
pub fn setting(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn positive_setting(name: &str) -> Result<Option<u64>> {
    let parse = |text: String| match text.parse() {
        Ok(number) if number > 0 => Ok(number),
        _ => Err(Error::argument(format!("{name} is {text:?}; set it to a whole number of 1 or more"))),
    };
    setting(name).map(parse).transpose()
}
