//! The way by which native threads enter Python. It closes before the interpreter shuts down, since a thread that is
//! ended there would abort the process.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use stoker_runtime::process::PerProcess;

/// How long the interpreter's exit waits for the threads that are inside.
const PATIENCE: Duration = Duration::from_secs(5);

static IS_CLOSED: AtomicBool = AtomicBool::new(false);
static INSIDE: PerProcess<AtomicUsize> = PerProcess::new();

thread_local! {
    /// The thread that shuts down still runs the user's own exit handlers.
    static HAS_CLOSED: Cell<bool> = const { Cell::new(false) };
}

/// Gives `None` once the interpreter is shutting down.
pub fn enter<T>(work: impl FnOnce(Python<'_>) -> T) -> Option<T> {
    let inside = INSIDE.get();
    inside.fetch_add(1, SeqCst);
    let result = (!IS_CLOSED.load(SeqCst) || HAS_CLOSED.get()).then(|| Python::try_attach(work));
    inside.fetch_sub(1, SeqCst);
    result.flatten()
}

#[pyfunction]
fn close_gate(py: Python<'_>) {
    HAS_CLOSED.set(true);
    IS_CLOSED.store(true, SeqCst);
    let deadline = Instant::now() + PATIENCE;
    py.detach(|| {
        while INSIDE.get().load(SeqCst) > 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    });
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.py().import("atexit")?.call_method1("register", (wrap_pyfunction!(close_gate, module)?,)).map(drop)
}
