//! Reading many small files, where system calls are most of the cost.
//!
//! Sparing some of those calls makes a whole scan over 5% faster. Batching them through io_uring is no faster still.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use stoker_image::codec::Header;
use stoker_runtime::limits::MAX_ANNOTATION_BYTES;
use stoker_runtime::{Error, Result};
use stoker_source::folders::Entry;

use crate::text::quick_paths::SMALL_FILES;
use crate::text::{self, Text};

/// Larger files take the usual way, on which the calls no longer matter.
const SMALL: usize = 32 << 10;
const PAGE: usize = 4 << 10;
/// Holds the header of most images that have no thumbnail.
const IMAGE_START: usize = 1 << 10;

/// Opens files by name within a folder that it keeps open, which spares walking the path each time, and
/// trusts the listing about their kind, which spares a `stat`. Whatever fails is tried again the usual
/// way, for its error.
#[derive(Default)]
pub struct SmallFiles {
    bytes: Vec<u8>,
    #[cfg(target_os = "linux")]
    folder: Option<(std::path::PathBuf, rustix::fd::OwnedFd)>,
    /// Only a file's owner may ask to leave its access time alone.
    #[cfg(target_os = "linux")]
    not_owner: bool,
}

impl SmallFiles {
    #[cfg(target_os = "linux")]
    fn open(&mut self, entry: Entry<'_>) -> Option<File> {
        use rustix::fs::{Mode, OFlags, open, openat};

        let path = &entry.folder.path;
        if self.folder.as_ref().is_none_or(|(open, _)| open.as_os_str() != path.as_os_str()) {
            self.folder =
                Some((path.clone(), open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?));
        }
        let no_time = if self.not_owner { OFlags::empty() } else { OFlags::NOATIME };
        let opened = openat(
            &self.folder.as_ref()?.1,
            entry.name(),
            OFlags::CLOEXEC | OFlags::NONBLOCK | no_time,
            Mode::empty(),
        );
        self.not_owner |= opened.as_ref().is_err_and(|&cause| cause == rustix::io::Errno::PERM);
        opened.ok().map(File::from)
    }

    #[cfg(not(target_os = "linux"))]
    fn open(&mut self, entry: Entry<'_>) -> Option<File> {
        File::open(entry.path()).ok()
    }

    /// Reads until `most` bytes or the end, and gives the count.
    fn fill(&mut self, entry: Entry<'_>, most: usize) -> Option<usize> {
        let mut file = (entry.is_regular() && SMALL_FILES.is_on()).then(|| self.open(entry))??;
        self.bytes.resize(SMALL, 0);
        let mut len = 0;
        while len < most {
            let count = file.read(&mut self.bytes[len..most]).ok()?;
            len += count;
            // A regular file gives less than was asked only at its end. Network and user-space file
            // systems bend that rule, but not below a page.
            if count < PAGE {
                break;
            }
        }
        Some(len)
    }

    /// `path` is that of `entry`.
    pub fn text(&mut self, entry: Entry<'_>, path: &Path) -> Result<Text<'_>> {
        match self.fill(entry, SMALL).filter(|&len| len < SMALL && len as u64 <= MAX_ANNOTATION_BYTES.get()) {
            Some(len) => text::decode(&self.bytes[..len]).map_err(|error: Error| error.in_file(path)),
            None => text::read(path, &mut self.bytes),
        }
    }

    pub fn image_header(&mut self, entry: Entry<'_>, path: &Path) -> Result<Header> {
        let start = self.fill(entry, IMAGE_START).map(|len| &self.bytes[..len]);
        start.and_then(header_in).map_or_else(|| Header::of_file(path), Ok)
    }
}

/// The header of an image of which only the `start` is at hand, if no orientation can come later. That holds for a JPEG
/// once its scan has begun.
pub fn header_in(start: &[u8]) -> Option<Header> {
    let is_whole = start.starts_with(b"\xFF\xD8") && memchr::memmem::find(start, b"\xFF\xDA").is_some();
    is_whole.then(|| Header::of_bytes(start).ok())?
}
