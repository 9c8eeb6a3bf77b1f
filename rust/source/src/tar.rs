//! Listing a tar archive. Its names are only ever text, and never a path to open.

use std::io::{self, Read};

use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result};

use crate::blobs::{Storage, StorageReader};
use crate::paths;
use crate::strings::Strings;
use crate::suffixes::{AUDIO_EXTENSIONS, IMAGE_EXTENSIONS, has_litter};

/// A larger member is no label.
const MOST_CONTENT: u64 = 1 << 20;
const RECORD: u64 = 512;

#[derive(Default)]
pub struct Members {
    pub names: Strings,
    /// The start and the length of each in the archive.
    pub spans: Vec<[u64; 2]>,
    /// The bytes of each that may be a label: what is small, and neither an image nor a clip.
    pub contents: Strings,
    /// The members that are links, and are left out.
    pub links: u64,
}

/// `least` is the fewest bytes that are worth a read.
pub fn members(storage: &dyn Storage, shard: usize, least: u64) -> Result<Members> {
    let (mut members, size) = (Members::default(), storage.shards()[shard].size);
    let mut archive = tar::Archive::new(StorageReader::new(storage, shard, least));
    let mut end = 0;
    let mut list = || -> io::Result<Option<Error>> {
        for entry in archive.entries_with_seek()? {
            checkpoint().map_err(io::Error::other)?;
            let mut entry = entry?;
            let (name, kind, start, len) = (
                entry.path_bytes().into_owned(),
                entry.header().entry_type(),
                entry.raw_file_position(),
                entry.size(),
            );
            end = start.saturating_add(len.next_multiple_of(RECORD));
            if kind.is_gnu_sparse() || start.saturating_add(len) > size {
                let cause = if kind.is_gnu_sparse() {
                    "is sparse; pack it again without --sparse"
                } else {
                    "reaches past the end: the archive is cut short"
                };
                return Ok(Some(Error::malformed(format!(
                    "its member {} {cause}",
                    String::from_utf8_lossy(&name)
                ))));
            }
            members.links += u64::from(kind.is_symlink() || kind.is_hard_link());
            let name = name.strip_prefix(b"./").unwrap_or(&name);
            if !(kind.is_file() || kind.is_contiguous()) || has_litter(name) {
                continue;
            }
            let suffix = name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
            let is_media =
                paths::is_among(suffix, IMAGE_EXTENSIONS) || paths::is_among(suffix, AUDIO_EXTENSIONS);
            let mut content = Vec::new();
            if !is_media && len <= MOST_CONTENT {
                entry.read_to_end(&mut content)?;
            }
            members.names.push(name);
            members.spans.push([start, len]);
            members.contents.push(&content);
        }
        Ok(None)
    };
    let fault = list().unwrap_or_else(|cause| {
        Some(cause.downcast::<Error>().unwrap_or_else(|_| {
            Error::malformed(format!(
                "it is no whole tar archive: the header at byte {end} is damaged or cut"
            ))
        }))
    });
    // An archive that was cut between two members lacks the empty record at its end.
    let fault = fault.or_else(|| {
        (end + RECORD > size).then(|| Error::malformed(format!("the archive is cut short after byte {end}")))
    });
    fault.map_or(Ok(members), |error| Err(error.in_file(&storage.shards()[shard].name)))
}
