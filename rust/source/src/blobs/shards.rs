//! Blobs that lie in a few large files.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Buffer, Error, ErrorKind, Result};
use twox_hash::XxHash3_64;

use super::{Blob, Blobs, Block, Storage, copy_of};
use crate::columns::{ColumnKey, Columns, Numbers, SAMPLE};

/// Each blob's shard, its start and length in that, and its checksum. A start of 0 marks a blob that is absent.
pub const BLOB_RANGES: ColumnKey<[u64; 4]> = ColumnKey::new("blob_ranges", SAMPLE);
/// The same of each class map.
pub const MAP_RANGES: ColumnKey<[u64; 4]> = ColumnKey::new("map_ranges", SAMPLE);
/// The shard, the start and the length of each block, in ascending order. Only storage whose reads are dear has them.
pub const BLOCKS: ColumnKey<[u64; 3]> = ColumnKey::new("blocks", "block");

/// What an object is taken to hold if its server has not been asked.
const USUAL_BYTES: u64 = 100_000;

pub fn checksum(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

/// What the numbers of a range mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    /// Bytes, which the checksum vouches for.
    Pack,
    Bytes,
    /// Whatever the storage finds a blob by, such as the number of a member of an archive.
    Opaque,
    /// The start counts the items of a shard from 1. The storage gives only a whole shard, which is a block: the
    /// count of its items, and where each starts and the last ends, as 64 bits each; and then the items.
    Items,
}

impl std::str::FromStr for Addressing {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all =
            [("pack", Self::Pack), ("bytes", Self::Bytes), ("opaque", Self::Opaque), ("items", Self::Items)];
        all.into_iter()
            .find(|known| known.0 == name)
            .map(|known| known.1)
            .ok_or_else(|| Error::argument(format!("there is no addressing {name:?}")))
    }
}

pub struct Shards {
    storage: Arc<dyn Storage>,
    addressing: Addressing,
    ranges: Numbers<[u64; 4]>,
    map_ranges: Option<Numbers<[u64; 4]>>,
    blocks: Option<Numbers<[u64; 3]>>,
    /// The shard of items that was read last, for whoever reads them in order without a loader.
    latest: Mutex<Option<(u64, Arc<Buffer>)>>,
    /// For each shard its mark, and the number of the last of its items that is in use.
    summaries: OnceLock<Vec<(u64, u64)>>,
}

impl Shards {
    /// Gives `None` unless `columns` has ranges that all lie within the shards of `storage`.
    pub fn new(storage: Arc<dyn Storage>, addressing: Addressing, columns: &Columns) -> Option<Self> {
        let counts_bytes = matches!(addressing, Addressing::Pack | Addressing::Bytes);
        let shards = storage.shards();
        let fits = |range: &[u64]| {
            shards
                .get(range[0] as usize)
                .is_some_and(|shard| !counts_bytes || range[1].saturating_add(range[2]) <= shard.size)
        };
        let (ranges, map_ranges, blocks) =
            (columns.get(BLOB_RANGES)?, columns.get(MAP_RANGES), columns.get(BLOCKS));
        let all_fit =
            ranges.iter().chain(map_ranges.iter().flat_map(|ranges| ranges.iter())).all(|range| fits(range))
                && blocks.iter().flat_map(|blocks| blocks.iter()).all(|block| fits(block));
        all_fit.then(|| Self {
            storage,
            addressing,
            ranges,
            map_ranges,
            blocks,
            latest: Mutex::default(),
            summaries: OnceLock::new(),
        })
    }

    /// The numbers of the blobs that are absent.
    pub fn absent(&self) -> impl Iterator<Item = usize> {
        self.ranges.iter().enumerate().filter(|(_, [_, start, ..])| *start == 0).map(|(index, _)| index)
    }

    fn range(&self, blob: Blob<'_>) -> [u64; 4] {
        if blob.is_map {
            self.map_ranges.as_ref().map_or([0; 4], |ranges| ranges[blob.index])
        } else {
            self.ranges[blob.index]
        }
    }

    /// The number of the blob's block, with its shard, its start and its length.
    fn span(&self, blob: Blob<'_>) -> Option<(u64, [u64; 3])> {
        let [shard, start, len, _] = self.range(blob);
        if self.addressing == Addressing::Items {
            return Some((shard, [shard, 0, self.storage.shards()[shard as usize].size]));
        }
        let blocks = self.blocks.as_ref()?;
        let number = blocks.partition_point(|block| (block[0], block[1]) <= (shard, start)).checked_sub(1)?;
        let span @ [its_shard, first, count] = blocks[number];
        (its_shard == shard && start + len <= first + count).then_some((number as u64, span))
    }

    /// Names the blob and its shard in any error of `work`.
    fn placed(&self, blob: Blob<'_>, work: impl FnOnce([u64; 4]) -> Result<Buffer>) -> Result<Buffer> {
        let range @ [shard, start, ..] = self.range(blob);
        if start == 0 {
            let cause = if self.addressing == Addressing::Pack {
                "it could not be read when the pack was made"
            } else {
                "it has no bytes"
            };
            return Err(Error::new(ErrorKind::NotFound, cause).in_file(self.describe(blob)));
        }
        work(range).map_err(|error| {
            error.about(&blob.name.display().to_string()).in_file(&self.storage.shards()[shard as usize].name)
        })
    }

    fn summarise(&self) -> Vec<(u64, u64)> {
        let mut summaries =
            Vec::from_iter((0..self.storage.shards().len()).map(|shard| (self.storage.mark(shard), 1)));
        for &[shard, start, ..] in
            self.ranges.iter().chain(self.map_ranges.iter().flat_map(|ranges| ranges.iter()))
        {
            let (_, last) = &mut summaries[shard as usize];
            *last = start.max(*last);
        }
        summaries
    }

    fn verified(&self, bytes: Buffer, stated: u64) -> Result<Buffer> {
        if self.addressing == Addressing::Pack && checksum(&bytes) != stated {
            return Err(Error::malformed("the shard is damaged: a checksum fails"));
        }
        Ok(bytes)
    }
}

impl Blobs for Shards {
    fn read(&self, blob: Blob<'_>) -> Result<Buffer> {
        self.read_start(blob, u64::MAX)
    }

    fn read_start(&self, blob: Blob<'_>, count: u64) -> Result<Buffer> {
        if self.addressing == Addressing::Items {
            // Nothing waits for the lock, which a fork may have caught held.
            let (shard, latest) =
                (self.range(blob)[0], self.latest.try_lock().ok().and_then(|latest| latest.clone()));
            let block = match latest.filter(|(number, _)| *number == shard) {
                Some((_, block)) => block,
                None => Arc::new(self.read_block(blob)?),
            };
            self.latest.try_lock().into_iter().for_each(|mut latest| *latest = Some((shard, block.clone())));
            return self.cut(blob, &block);
        }
        self.placed(blob, |[shard, start, len, stated]| {
            if self.addressing != Addressing::Pack {
                MAX_IMAGE_BYTES.check(len, format_args!("a file of {len} bytes"))?;
            }
            let is_part = count < len && self.addressing != Addressing::Opaque;
            let bytes =
                self.storage.read(shard as usize, start, if is_part { count } else { len }, blob.name)?;
            if is_part { Ok(bytes) } else { self.verified(bytes, stated) }
        })
    }

    fn describe(&self, blob: Blob<'_>) -> PathBuf {
        match self.storage.shards().get(self.range(blob)[0] as usize) {
            Some(shard) if self.addressing != Addressing::Pack => {
                shard.name.join(blob.name.strip_prefix("/").unwrap_or(blob.name))
            }
            _ => blob.name.to_owned(),
        }
    }

    fn block(&self, blob: Blob<'_>) -> Option<Block> {
        self.span(blob).map(|(number, [_, _, bytes])| Block {
            number,
            bytes,
            is_divisible: self.addressing != Addressing::Items,
        })
    }

    fn read_block(&self, blob: Blob<'_>) -> Result<Buffer> {
        let Some((_, [shard, start, len])) = self.span(blob) else { return self.read(blob) };
        let read = self.storage.read(shard as usize, start, len, blob.name);
        read.map_err(|error| error.in_file(&self.storage.shards()[shard as usize].name))
    }

    fn cut(&self, blob: Blob<'_>, block: &[u8]) -> Result<Buffer> {
        self.placed(blob, |[_, start, len, stated]| {
            let word =
                |place: u64| Some(u64::from_le_bytes(*block.get(8 * place as usize..)?.first_chunk()?));
            let edges = match self.span(blob) {
                Some(_) if self.addressing == Addressing::Items => {
                    word(0).filter(|&count| start <= count).and_then(|count| {
                        Some([word(start)?, word(start + 1)?].map(|edge| edge + 8 * (count + 2)))
                    })
                }
                span => span.map(|(_, [_, first, _])| [start - first, start - first + len]),
            };
            let bytes = edges.and_then(|[first, end]| block.get(first as usize..end as usize));
            self.verified(
                copy_of(
                    bytes.ok_or_else(|| Error::malformed("the shard has changed since it was scanned"))?,
                )?,
                stated,
            )
        })
    }

    fn stat(&self, blob: Blob<'_>) -> [i64; 2] {
        let range @ [shard, start, len, _] = self.range(blob);
        let (mark, items) = self.summaries.get_or_init(|| self.summarise())[shard as usize];
        let bytes = match self.addressing {
            Addressing::Items => self.storage.shards()[shard as usize].size / items,
            Addressing::Opaque if len == 0 => USUAL_BYTES,
            _ => len,
        };
        let mark = XxHash3_64::oneshot_with_seed(mark, bytemuck::cast_slice(&range));
        if start == 0 { [0; 2] } else { [bytes as i64, mark as i64] }
    }

    fn version(&self, blob: Blob<'_>, of_block: bool) -> Option<String> {
        let [shard, start, len, _] = self.range(blob);
        let part = match self.span(blob).filter(|_| of_block) {
            Some((_, span)) => format!("{span:?}"),
            None => format!("{start} {len} {:?}", blob.name),
        };
        Some(format!("{} {part}", self.storage.version(shard as usize)?))
    }
}
