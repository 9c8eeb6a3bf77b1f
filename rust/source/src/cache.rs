//! Keeps what was fetched, in memory or in a folder, until it is full. Nothing is evicted: each epoch reads everything
//! once, so whatever made room would be missed just as soon.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::process::lock;
use stoker_runtime::{Buffer, Error, Result, files};
use twox_hash::XxHash3_128;

use crate::blobs::{checksum, copy_of};
use crate::fetch::Unit;

const SUFFIX: &str = "stoker-cached";
/// Other ranks fill the same folder, so it is measured again whenever this one has added such a share of the limit.
const SHARES: u64 = 64;

pub struct Cache {
    folder: Option<PathBuf>,
    most_bytes: u64,
    bytes: AtomicU64,
    /// What this process has written since the folder was last measured.
    unmeasured: AtomicU64,
    /// These take no more than their bytes, where a `Buffer` would be rounded up to its pool's sizes.
    held: Mutex<HashMap<Unit, Arc<[u8]>>>,
}

impl Cache {
    pub fn new(folder: Option<PathBuf>, most_bytes: u64) -> Result<Self> {
        if let Some(folder) = &folder {
            fs::create_dir_all(folder).map_err(|cause| Error::from(cause).in_file(folder))?;
        }
        // The first write measures the folder.
        Ok(Self {
            folder,
            most_bytes,
            bytes: 0.into(),
            unmeasured: most_bytes.into(),
            held: Mutex::default(),
        })
    }

    /// `version` is asked only by a folder.
    pub(crate) fn get_or_read(
        &self,
        unit: Unit,
        version: impl FnOnce() -> Option<String>,
        read: impl FnOnce() -> Result<Buffer>,
    ) -> Result<Buffer> {
        let Some(folder) = &self.folder else {
            let held = lock(&self.held).get(&unit).cloned();
            return held
                .map_or_else(|| read().inspect(|bytes| self.hold(unit, bytes)), |bytes| copy_of(&bytes));
        };
        let Some(version) = version() else { return read() };
        let file = folder.join(format!("{:032x}.{SUFFIX}", XxHash3_128::oneshot(version.as_bytes())));
        // A file ends with the checksum of the rest, so one that a crash has cut is read from its source again.
        if let Ok(stored) = files::read(&file, &MAX_IMAGE_BYTES)
            && let Some((bytes, stated)) = stored.split_last_chunk()
            && checksum(bytes) == u64::from_le_bytes(*stated)
        {
            return copy_of(bytes);
        }
        read().inspect(|bytes| self.store(file, bytes))
    }

    fn makes_room(&self, len: u64) -> bool {
        let add = |bytes: u64| Some(bytes + len).filter(|&total| total <= self.most_bytes);
        self.bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
    }

    fn hold(&self, unit: Unit, bytes: &[u8]) {
        if self.makes_room(bytes.len() as u64) {
            lock(&self.held).insert(unit, bytes.into());
        }
    }

    /// A disk that is full or read-only only makes the cache smaller.
    fn store(&self, file: PathBuf, bytes: &[u8]) {
        let (len, measuring) = (bytes.len() as u64 + 8, lock(&self.held));
        if self.unmeasured.load(Ordering::Relaxed) > self.most_bytes / SHARES {
            let entries = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
            let ours =
                entries.filter(|entry| entry.path().extension().is_some_and(|suffix| suffix == SUFFIX));
            self.bytes.fetch_max(
                ours.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum(),
                Ordering::Relaxed,
            );
            self.unmeasured.store(0, Ordering::Relaxed);
        }
        drop(measuring);
        if self.makes_room(len) {
            self.unmeasured.fetch_add(len, Ordering::Relaxed);
            let draft = file.with_extension(format!("{}.{SUFFIX}", std::process::id()));
            if fs::write(&draft, [bytes, &checksum(bytes).to_le_bytes()].concat())
                .and_then(|()| fs::rename(&draft, file))
                .is_err()
            {
                drop(fs::remove_file(draft));
            }
        }
    }
}
