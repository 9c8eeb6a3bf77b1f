//! Symphonia takes some failed reads for the end of a file, or for damage in it. A fault of the storage would then
//! shorten a clip or make it a bad sample, so each is noted here, and overrules whatever the decoder made of it.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use stoker_runtime::{Error, Result};
use symphonia::core::io::MediaSource;

thread_local!(static FAULT: Cell<Option<i32>> = const { Cell::new(None) });

pub struct WatchedFile {
    pub file: File,
    pub len: u64,
}

/// Runs `decode`, which reads the file at `path` on this thread. Errors name that file.
pub fn watching<T>(path: &Path, decode: impl FnOnce() -> Result<T>) -> Result<T> {
    FAULT.set(None);
    let outcome = decode();
    let fault = FAULT.take().map(|errno| Error::from(io::Error::from_raw_os_error(errno)));
    fault.map_or(outcome, Err).map_err(|error| error.in_file(path))
}

impl Read for WatchedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect_err(|cause| {
            if cause.kind() != io::ErrorKind::Interrupted {
                FAULT.set(cause.raw_os_error());
            }
        })
    }
}

impl Seek for WatchedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

impl MediaSource for WatchedFile {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.len)
    }
}
