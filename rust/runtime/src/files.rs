//! Reading whole files without hanging on a pipe or swallowing a huge one.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

use crate::limits::Limit;
use crate::{Buffer, Error, ErrorKind, Result};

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
