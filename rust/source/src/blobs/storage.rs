//! Reading ranges of bytes from large files, wherever those lie.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use stoker_runtime::process::{PerProcess, lock};
use stoker_runtime::{Buffer, Error, Result, files};

/// So many shards stay open in a process, which is a quarter of the usual limit on open files.
const MOST_OPEN: usize = 256;

#[derive(Debug, Clone)]
pub struct Shard {
    /// Its path or its address.
    pub name: PathBuf,
    pub size: u64,
}

pub trait Storage: Send + Sync {
    fn shards(&self) -> &[Shard];

    /// What `start` and `len` count is up to the storage, which also gets the `name` of the blob.
    fn read(&self, shard: usize, start: u64, len: u64, name: &Path) -> Result<Buffer>;

    /// See [`super::Blobs::version`].
    fn version(&self, shard: usize) -> Option<String>;

    /// A number that changes when the shard does, as far as that can be told.
    fn mark(&self, shard: usize) -> u64 {
        super::checksum(self.version(shard).unwrap_or_default().as_bytes())
    }
}

pub struct LocalFiles {
    shards: Vec<Shard>,
    /// It tells this one's open files from those of a later look at the same paths, which may have been replaced.
    identity: Arc<()>,
}

struct OpenShard {
    owner: std::sync::Weak<()>,
    shard: usize,
    file: Arc<File>,
}

/// The one that was used last is at the back.
static OPEN: PerProcess<Mutex<VecDeque<OpenShard>>> = PerProcess::new();

impl LocalFiles {
    pub fn new(shards: Vec<Shard>) -> Self {
        Self { shards, identity: Arc::default() }
    }

    fn is_mine(&self, open: &OpenShard) -> bool {
        open.owner.as_ptr() == Arc::as_ptr(&self.identity)
    }

    fn take_open(&self, shard: usize) -> Option<Arc<File>> {
        let mut open = lock(OPEN.get());
        let place = open.iter().rposition(|entry| entry.shard == shard && self.is_mine(entry))?;
        let entry = open.remove(place)?;
        open.push_back(entry);
        open.back().map(|entry| entry.file.clone())
    }

    fn open(&self, shard: usize) -> Result<Arc<File>> {
        if let Some(file) = self.take_open(shard) {
            return Ok(file);
        }
        let file = Arc::new(files::open(&self.shards[shard].name)?.0);
        let mut open = lock(OPEN.get());
        open.retain(|entry| entry.shard != shard || !self.is_mine(entry));
        open.push_back(OpenShard { owner: Arc::downgrade(&self.identity), shard, file: file.clone() });
        let oldest = if open.len() > MOST_OPEN { open.pop_front() } else { None };
        // Closing may wait for the network, so the lock goes first.
        drop((open, oldest));
        Ok(file)
    }
}

impl Drop for LocalFiles {
    fn drop(&mut self) {
        lock(OPEN.get()).retain(|entry| !self.is_mine(entry));
    }
}

impl Storage for LocalFiles {
    fn shards(&self) -> &[Shard] {
        &self.shards
    }

    fn read(&self, shard: usize, start: u64, len: u64, _: &Path) -> Result<Buffer> {
        let (file, mut bytes) = (self.open(shard)?, Buffer::new(len as usize)?);
        read_exact_at(&file, &mut bytes, start).map_err(|cause| {
            // A handle that has gone stale would fail every retry.
            lock(OPEN.get()).retain(|entry| entry.shard != shard || !self.is_mine(entry));
            Error::from(cause)
        })?;
        Ok(bytes)
    }

    fn version(&self, shard: usize) -> Option<String> {
        file_version(&self.shards[shard].name)
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, start)
}

#[cfg(windows)]
fn read_exact_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    let count = std::os::windows::fs::FileExt::seek_read(file, bytes, start)?;
    if count == bytes.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

pub(super) fn file_version(file: &Path) -> Option<String> {
    let metadata = file.metadata().ok()?;
    Some(format!("{file:?} {} {:?}", metadata.len(), metadata.modified().ok()?))
}

/// A shard as a file, which is read at least `least` bytes at a time.
pub struct StorageReader<'a> {
    storage: &'a dyn Storage,
    shard: usize,
    least: u64,
    position: u64,
    /// The bytes that were read last, and where they start.
    held: Option<(u64, Buffer)>,
}

impl<'a> StorageReader<'a> {
    pub fn new(storage: &'a dyn Storage, shard: usize, least: u64) -> Self {
        Self { storage, shard, least, position: 0, held: None }
    }

    fn size(&self) -> u64 {
        self.storage.shards()[self.shard].size
    }
}

impl Read for StorageReader<'_> {
    /// The storage's own error is the payload of the one that this gives.
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let (position, left) = (self.position, self.size().saturating_sub(self.position));
        if left == 0 {
            return Ok(0);
        }
        let holds = |(start, bytes): &(u64, Buffer)| (*start..start + bytes.len() as u64).contains(&position);
        let (start, bytes) = match self.held.take().filter(holds) {
            Some(held) => self.held.insert(held),
            None => {
                let read = || self.storage.read(self.shard, position, self.least.min(left), Path::new(""));
                self.held.insert((position, files::retrying(read).map_err(io::Error::other)?))
            }
        };
        let count = (&bytes[(position - *start) as usize..]).read(target)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for StorageReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.size().checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
