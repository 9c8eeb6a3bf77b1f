//! Crossing from Python into the cores: the GIL, Ctrl-C, panics and errors.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Error, ErrorKind, Progress, Result, catch_panic};

/// The exception of `stoker.errors` that stands for `error`.
pub fn exception(error: Error) -> PyErr {
    if let Some(raised) = error.raised::<PyErr>() {
        return Python::attach(|py| raised.clone_ref(py));
    }
    let class = match error.kind() {
        ErrorKind::Argument => "ArgumentError",
        ErrorKind::Malformed => "DataError",
        ErrorKind::Unsupported => "UnsupportedError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::NotFound => "NotFoundError",
        ErrorKind::Permission => "AccessError",
        ErrorKind::Io => "FileError",
        ErrorKind::Memory => "OutOfMemoryError",
        ErrorKind::State => "StateError",
        ErrorKind::BadSamples => "BadSamplesError",
        ErrorKind::Internal => "InternalError",
        ErrorKind::Interrupted => return PyKeyboardInterrupt::new_err(()),
    };
    let exception = raise(class, error.to_string());
    match error.errno() {
        Some(errno) => {
            Python::attach(|py| exception.value(py).setattr("errno", errno).err()).unwrap_or(exception)
        }
        None => exception,
    }
}

/// An exception of `stoker.errors`.
pub fn raise(class: &str, message: String) -> PyErr {
    Python::attach(|py| {
        let made = py.import("stoker.errors").and_then(|errors| errors.call_method1(class, (message,)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

pub fn type_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().name().map(|name| name.to_string()).unwrap_or_default()
}

/// Runs `work` without the GIL. While it waits, it lets Python's signal handlers run through the
/// `Interrupt`; what a handler raises is what the caller gets.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Interrupt<'_>) -> Result<T> + Send,
) -> PyResult<T> {
    polling(py, |_| Ok(()), work)
}

/// Like [`detached`], and calls `show(done, total)` while it waits.
pub fn with_progress<T: Send>(
    show: &Bound<'_, PyAny>,
    work: impl FnOnce(&Progress, Interrupt<'_>) -> Result<T> + Send,
) -> PyResult<T> {
    let (py, show, progress) = (show.py(), show.as_unbound(), &Progress::default());
    polling(py, |py| show.call1(py, progress.counts()).map(drop), |interrupt| work(progress, interrupt))
}

fn polling<T: Send>(
    py: Python<'_>,
    poll: impl Fn(Python<'_>) -> PyResult<()> + Sync,
    work: impl FnOnce(Interrupt<'_>) -> Result<T> + Send,
) -> PyResult<T> {
    let mut raised = None;
    let result = py.detach(|| {
        let mut interrupt = || {
            raised = Python::try_attach(|py| py.check_signals().and_then(|()| poll(py)).err()).flatten();
            raised.is_some()
        };
        catch_panic(|| work(&mut interrupt))
    });
    raised.map_or_else(|| result.map_err(exception), Err)
}
