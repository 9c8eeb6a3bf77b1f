//! Paths as bytes, so that they can be stored and compared without an allocation each.

use std::path::Path;

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

#[cfg(unix)]
pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes))
}

#[cfg(not(unix))]
pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or("\u{FFFD}"))
}

/// What follows the last separator, of either kind.
pub fn file_name(path: &[u8]) -> &[u8] {
    &path[memchr::memrchr2(b'/', b'\\', path).map_or(0, |at| at + 1)..]
}
