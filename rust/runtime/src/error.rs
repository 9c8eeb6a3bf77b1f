//! The one error type. Its kind picks the Python exception; its text names file, line and cause.

use std::any::Any;
use std::fmt;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The caller passed a value that cannot work.
    Argument,
    /// A file breaks the rules of its format.
    Malformed,
    /// A file is valid, but of a kind that we do not read.
    Unsupported,
    /// A size is over one of [`crate::limits`].
    Limit,
    NotFound,
    Permission,
    Io,
    Memory,
    /// A saved state does not fit the loader.
    State,
    /// More samples failed than the budget allows.
    BadSamples,
    Interrupted,
    /// A bug of ours.
    Internal,
}

/// Boxed, so that a `Result` stays small on hot paths.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    file: Option<PathBuf>,
    line: Option<u64>,
    errno: Option<i32>,
    /// Whether retries have been spent on it, so that a caller further out does not spend more.
    was_retried: bool,
    message: String,
    /// What a user's own code has raised.
    raised: Option<Arc<dyn Any + Send + Sync>>,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            file: None,
            line: None,
            errno: None,
            was_retried: false,
            message: message.into(),
            raised: None,
        }))
    }

    pub fn argument(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Argument, message)
    }

    /// Carries what a user's own code has raised back to the caller. It is no fault of a sample.
    pub fn raising(raised: impl Any + Send + Sync) -> Self {
        let mut error = Self::argument("a step in Python has failed");
        error.0.raised = Some(Arc::new(raised));
        error
    }

    pub fn was_raised(&self) -> bool {
        self.0.raised.is_some()
    }

    pub fn raised<T: Any>(&self) -> Option<&T> {
        self.0.raised.as_ref()?.downcast_ref()
    }

    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, message)
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// Names the file, unless a deeper call already did.
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.0.file.get_or_insert_with(|| file.as_ref().to_owned());
        self
    }

    /// Names the line, counted from 1.
    pub fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Puts `subject` before the cause.
    pub fn about(mut self, subject: &str) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The operating system's code, if the error is its own.
    pub fn errno(&self) -> Option<i32> {
        self.0.errno
    }

    /// Whether the storage failed and not the file, so that the same read may succeed later or on another rank.
    pub fn is_transient(&self) -> bool {
        #[cfg(unix)]
        const LASTING: &[i32] = &[libc::ELOOP, libc::ENAMETOOLONG, libc::EISDIR, libc::ENXIO];
        // ERROR_INVALID_NAME and ERROR_FILENAME_EXCED_RANGE.
        #[cfg(not(unix))]
        const LASTING: &[i32] = &[123, 206];
        self.kind() == ErrorKind::Io && self.errno().is_some_and(|errno| !LASTING.contains(&errno))
    }

    pub(crate) fn is_worth_a_retry(&self) -> bool {
        self.is_transient() && !self.0.was_retried
    }

    pub(crate) fn after_tries(mut self, tries: u32) -> Self {
        self.0.was_retried = true;
        self.about(&format!("the storage failed {tries} times in a row"))
    }

    /// The cause, without file and line.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file(), self.line()) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let mut converted = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
                Self::new(ErrorKind::NotFound, "no such file or folder")
            }
            io::ErrorKind::PermissionDenied => Self::new(ErrorKind::Permission, "permission denied"),
            io::ErrorKind::UnexpectedEof => Self::malformed("the file ends too early"),
            io::ErrorKind::OutOfMemory => Self::new(ErrorKind::Memory, "out of memory"),
            _ => Self::new(ErrorKind::Io, error.to_string()),
        };
        converted.0.errno = error.raw_os_error();
        converted
    }
}

/// Runs `work`, and turns a panic into an [`ErrorKind::Internal`] error.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
        Err(Error::new(ErrorKind::Internal, format!("internal error, please report it: {text}")))
    })
}

/// Stops panics from printing, since [`catch_panic`] reports them. `STOKER_BACKTRACE=1` keeps the trace.
pub fn silence_panics() {
    if std::env::var_os("STOKER_BACKTRACE").is_none() {
        panic::set_hook(Box::new(|_| {}));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_names_the_innermost_file_and_the_line() {
        let error = Error::malformed("bad row").at_line(3).in_file("a.txt").in_file("folder");
        assert_eq!(error.to_string(), "a.txt:3: bad row");
    }

    #[test]
    fn a_panic_becomes_an_error() {
        let error = catch_panic::<()>(|| panic!("row {}", 7)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Internal);
        assert!(error.message().ends_with("row 7"));
    }
}
