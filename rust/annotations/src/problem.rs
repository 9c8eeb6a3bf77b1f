//! What a scan could not use, or had to guess.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use stoker_runtime::Error;

/// A value, or the cause for which its box or entry is left out.
pub type Checked<T> = std::result::Result<T, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// Nothing was lost, but something was guessed or looks wrong.
    Warning,
    /// A box or an image was left out.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub file: PathBuf,
    /// The line, counted from 1.
    pub line: Option<u64>,
    pub message: String,
    pub severity: Severity,
}

impl Problem {
    #[cold]
    pub fn error(file: &Path, line: Option<u64>, message: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line, message: message.into(), severity: Severity::Error }
    }

    pub fn of_error(error: &Error) -> Self {
        Self::error(error.file().unwrap_or(Path::new("")), error.line(), error.message())
    }

    pub fn warning(file: &Path, line: Option<u64>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(file, line, message) }
    }
}

/// A fault of the storage is no problem of the data, and is given back. Leaving a file out for it would give each
/// rank and each run other samples.
impl TryFrom<Error> for Problem {
    type Error = Error;

    fn try_from(error: Error) -> Result<Self, Error> {
        if error.is_transient() {
            return Err(error);
        }
        Ok(Self::of_error(&error))
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)
    }
}

/// A value from a file, in quotes and short enough for a message.
pub fn quoted(value: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 160;
    let value = value.as_ref();
    let ellipsis = if value.len() > SHOWN { "..." } else { "" };
    format!("{:?}{ellipsis}", String::from_utf8_lossy(&value[..value.len().min(SHOWN)]))
}

pub fn no_image_called(stem: &[u8]) -> String {
    format!(
        "there is no image called {}; if it lies elsewhere, pass root= (image_root= in stoker.detection.scan)",
        quoted(stem)
    )
}
