//! Reading whole files without hanging on a pipe or swallowing a huge one.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

use crate::cancel::{self, Interrupt};
use crate::limits::Limit;
use crate::{Buffer, Error, ErrorKind, Result, pool};

/// The pauses double from the first, and add up to about five seconds.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const RETRIES: u32 = 8;

/// Runs `work` again for as long as it meets a passing fault of the storage, and gives that fault if it does not pass.
pub fn retrying<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    for retry in 0..RETRIES {
        match work() {
            Err(error) if error.is_worth_a_retry() => {}
            outcome => return outcome,
        }
        let end = Instant::now() + FIRST_PAUSE * (1 << retry);
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            cancel::checkpoint()?;
            std::thread::sleep(left.min(cancel::POLL_INTERVAL));
        }
    }
    work().map_err(|error| if error.is_worth_a_retry() { error.after_tries(RETRIES + 1) } else { error })
}

/// Opens a regular file, and gives its length.
pub fn open(path: &Path) -> Result<(File, u64)> {
    let mut options = OpenOptions::new();
    // Opening a named pipe would otherwise wait for a writer for ever.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let failed = |cause: io::Error| Error::from(cause).in_file(path);
    let file = options.read(true).open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    if !metadata.is_file() {
        return Err(Error::new(ErrorKind::Io, "not a regular file").in_file(path));
    }
    Ok((file, metadata.len()))
}

pub fn read(path: &Path, limit: &Limit) -> Result<Buffer> {
    let (mut file, len) = open(path)?;
    let mut read_all = || -> Result<Buffer> {
        limit.check(len, format_args!("a file of {len} bytes"))?;
        let mut bytes = Buffer::new(len as usize)?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    };
    read_all().map_err(|error| error.in_file(path))
}

/// Each file's size, and when it was last changed in nanoseconds since 1970; zeros for one that is not there.
pub fn stats(paths: &[PathBuf], threads: usize, interrupt: Interrupt<'_>) -> Result<Vec<[i64; 2]>> {
    let mut found = vec![[0; 2]; paths.len()];
    pool::share(threads, interrupt, paths.chunks(64).zip(found.chunks_mut(64)), |(), (paths, found)| {
        paths.iter().zip(found).for_each(|(path, found)| *found = stat(path));
    })?;
    Ok(found)
}

/// One of [`stats`].
pub fn stat(path: &Path) -> [i64; 2] {
    let Ok(metadata) = path.metadata() else { return [0; 2] };
    let since = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    [metadata.len() as i64, since.unwrap_or_default().as_nanos() as i64]
}
