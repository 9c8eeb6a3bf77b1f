//! Paths as bytes, so that they can be stored and compared without an allocation each.

use std::cmp::Ordering;
use std::path::{Component, Path, PathBuf};

use stoker_runtime::{Error, Result};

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

/// A file name's stem, and its extension without the dot.
pub fn split_extension(name: &[u8]) -> (&[u8], &[u8]) {
    name.iter().rposition(|&byte| byte == b'.').map_or((name, &[]), |dot| (&name[..dot], &name[dot + 1..]))
}

pub fn stem(name: &[u8]) -> &[u8] {
    split_extension(name).0
}

/// Whether `name` is one of `names`, in any case.
pub fn is_among(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|other| name.eq_ignore_ascii_case(other.as_bytes()))
}

pub fn has_extension(name: &[u8], extensions: &[&str]) -> bool {
    is_among(split_extension(name).1, extensions)
}

pub fn last(path: &Path) -> &[u8] {
    path.file_name().map_or(&[], |name| name.as_encoded_bytes())
}

/// An absolute path without `..`. Links are kept, since their names may be what pairs images with
/// labels, except before a `..`, where only the disk knows the parent.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    let failed = |cause| Error::from(cause).in_file(path);
    let mut result = PathBuf::new();
    for component in std::path::absolute(path).map_err(failed)?.components() {
        if component == Component::ParentDir {
            if result.is_symlink() {
                result = result.canonicalize().map_err(failed)?;
            }
            result.pop();
        } else {
            result.push(component);
        }
    }
    Ok(result)
}

/// The order in which Python sorts paths, and so torchvision and EasyCV their files. It is that of the bytes, except
/// that a byte which is not UTF-8 counts as a surrogate.
pub fn python_order(a: &[u8], b: &[u8]) -> Ordering {
    fn code_points(bytes: &[u8]) -> impl Iterator<Item = u32> {
        bytes.utf8_chunks().flat_map(|chunk| {
            let escaped = chunk.invalid().iter().map(|&byte| 0xDC00 + u32::from(byte));
            chunk.valid().chars().map(u32::from).chain(escaped)
        })
    }
    if a.is_ascii() || b.is_ascii() { a.cmp(b) } else { code_points(a).cmp(code_points(b)) }
}
