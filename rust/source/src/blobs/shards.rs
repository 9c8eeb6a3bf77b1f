//! Blobs that are ranges of bytes in a few large files.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use stoker_runtime::{Buffer, Error, ErrorKind, Result, files};
use twox_hash::XxHash3_64;

use super::Blobs;
use crate::columns::{ColumnKey, Columns, Numbers, SAMPLE};

/// Each blob's shard, its start and length in that, and its checksum. A start of 0 marks a blob that is absent.
pub const BLOB_RANGES: ColumnKey<[u64; 4]> = ColumnKey::new("blob_ranges", SAMPLE);
/// The same of each class map.
pub const MAP_RANGES: ColumnKey<[u64; 4]> = ColumnKey::new("map_ranges", SAMPLE);

pub fn checksum(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

pub struct Shards {
    files: Vec<PathBuf>,
    ranges: Numbers<[u64; 4]>,
    map_ranges: Option<Numbers<[u64; 4]>>,
}

impl Shards {
    /// Takes each shard's file and size. Gives `None` unless `columns` has ranges that all lie within those.
    pub fn new(shards: Vec<(PathBuf, u64)>, columns: &Columns) -> Option<Self> {
        let fits = |&[shard, start, len, _]: &[u64; 4]| {
            shards.get(shard as usize).is_some_and(|&(_, size)| start.saturating_add(len) <= size)
        };
        let ranges = columns.get(BLOB_RANGES).filter(|ranges| ranges.iter().all(fits))?;
        let map_ranges = columns.get(MAP_RANGES);
        map_ranges.as_ref().is_none_or(|ranges| ranges.iter().all(fits)).then_some(())?;
        Some(Self { files: shards.into_iter().map(|(file, _)| file).collect(), ranges, map_ranges })
    }

    /// The numbers of the blobs that are absent.
    pub fn absent(&self) -> impl Iterator<Item = usize> {
        self.ranges.iter().enumerate().filter(|(_, [_, start, ..])| *start == 0).map(|(index, _)| index)
    }
}

impl Blobs for Shards {
    fn read(&self, index: usize, name: &Path) -> Result<Buffer> {
        self.read_start(index, name, u64::MAX)
    }

    fn read_start(&self, index: usize, name: &Path, count: u64) -> Result<Buffer> {
        self.read_range(self.ranges[index], name, count)
    }

    fn read_map(&self, index: usize, name: &Path) -> Result<Buffer> {
        self.read_range(self.map_ranges.as_ref().map_or([0; 4], |ranges| ranges[index]), name, u64::MAX)
    }
}

impl Shards {
    fn read_range(&self, [shard, start, len, stated]: [u64; 4], name: &Path, count: u64) -> Result<Buffer> {
        if start == 0 {
            let absent = Error::new(ErrorKind::NotFound, "it could not be read when the pack was made");
            return Err(absent.in_file(name));
        }
        let shard = &self.files[shard as usize];
        let read = || {
            let (mut file, mut bytes) = (files::open(shard)?.0, Buffer::new(len.min(count) as usize)?);
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut bytes)?;
            if len <= count && checksum(&bytes) != stated {
                return Err(Error::malformed("the shard is damaged: a checksum fails"));
            }
            Ok(bytes)
        };
        read().map_err(|error| error.about(&name.display().to_string()).in_file(shard))
    }
}
