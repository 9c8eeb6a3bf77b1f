//! Opening and verifying a pack.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_runtime::cancel::checkpoint;
use stoker_runtime::limits::MAX_ANNOTATION_BYTES;
use stoker_runtime::{Error, ErrorKind, Progress, Result, files, mapped, overlap};
use stoker_source::blobs::{Addressing, LocalFiles, Shard, Shards};
use stoker_source::columns::{Columns, SharedBytes};
use stoker_source::{Source, paths};

use crate::contents::{damaged, spelled_checksum};
use crate::{CONTENTS_FILE, Contents, INDEX_FILE, PLAN_FILE, file_checksum};

const REMEDY: &str = "copy it again, or run the same `stoker pack` again";

pub struct Pack {
    pub folder: PathBuf,
    pub contents: Contents,
}

/// Whether `path` is a pack or its contents file, even if the pack is unfinished or has lost that file.
pub fn is_pack(path: &Path) -> bool {
    path.ends_with(CONTENTS_FILE)
        || [CONTENTS_FILE, PLAN_FILE, INDEX_FILE]
            .iter()
            .any(|name| path.join(name).symlink_metadata().is_ok())
}

impl Pack {
    /// Reads the contents file, and nothing else.
    pub fn read(path: &Path) -> Result<Self> {
        let mut folder = paths::absolute(path)?;
        if folder.ends_with(CONTENTS_FILE) {
            folder.pop();
        }
        let file = folder.join(CONTENTS_FILE);
        let text = match files::retrying(|| files::read(&file, &MAX_ANNOTATION_BYTES)) {
            Err(error) if error.kind() == ErrorKind::NotFound && folder.join(PLAN_FILE).exists() => {
                let message = "the pack is unfinished; run the same `stoker pack` again to finish it";
                return Err(Error::malformed(message).in_file(folder));
            }
            Err(error) if error.kind() == ErrorKind::NotFound && folder.join(INDEX_FILE).exists() => {
                let message = "it is missing; copy it again, or pack into a new folder";
                return Err(Error::new(ErrorKind::NotFound, message).in_file(file));
            }
            text => text?,
        };
        Ok(Self { contents: Contents::from_json(&text).map_err(|error| error.in_file(file))?, folder })
    }

    /// Checks the index, and that every shard is there at its size. A blob's checksum is checked when it is read.
    pub fn open(&self) -> Result<Source> {
        let (columns, shards) = self.index()?.ok_or_else(|| self.damaged_index())?;
        Source::new(columns, shards).ok_or_else(|| self.damaged_index())
    }

    /// The error for columns that do not make sense as labels.
    pub fn damaged_index(&self) -> Error {
        Error::malformed(format!("the index is damaged; {REMEDY}")).in_file(self.folder.join(INDEX_FILE))
    }

    /// The error for a kind of data that no reader knows.
    pub fn unknown_kind(&self) -> Error {
        damaged(format!("the kind is {:?}", self.contents.kind)).in_file(self.folder.join(CONTENTS_FILE))
    }

    /// Reads the whole pack, and lists the files whose checksums fail and the samples that lack a file.
    pub fn verify(&self, progress: &Progress) -> Result<Vec<Error>> {
        let mut faults = Vec::new();
        if let Some((_, shards)) = self.index()? {
            let (mut absent, total) = (shards.absent(), self.contents.shards.iter().map(|shard| shard.rows));
            if let Some(first) = absent.next() {
                let (count, total) = (1 + absent.count(), total.fold(0, u64::saturating_add));
                let message =
                    format!("no file was packed for {count} of {total} samples; the first is sample {first}");
                faults.push(Error::malformed(message).in_file(&self.folder));
            }
        } else {
            faults.push(self.damaged_index());
        }
        let others =
            self.contents.other_checksums.iter().map(|(name, sum)| (name, sum, "the file is missing or"));
        let shards = self.contents.shards.iter().map(|shard| (&shard.file, &shard.checksum, "the shard is"));
        progress.expect((others.len() + shards.len()) as u64);
        for (name, stated, subject) in others.chain(shards) {
            checkpoint()?;
            let file = self.folder.join(name);
            if !file.exists() || file_checksum(&file)? != *stated {
                let message = format!("{subject} damaged; the same `stoker pack` mends it");
                faults.push(Error::malformed(message).in_file(file));
            }
            progress.advance(1);
        }
        Ok(faults)
    }

    /// Reads the index, and looks at no shard. Gives `None` if it is damaged.
    pub fn columns(&self) -> Result<Option<Columns>> {
        let file = self.folder.join(INDEX_FILE);
        let stored = SharedBytes::from(required(&file, "index", || mapped::map(&file))?);
        Ok(match &self.contents.legacy {
            _ if spelled_checksum(&stored) != self.contents.index_checksum => None,
            Some(old) => old.columns(&self.contents.kind, &stored),
            None => Columns::from_bytes(&stored),
        })
    }

    /// Gives `None` if the index is damaged.
    fn index(&self) -> Result<Option<(Columns, Shards)>> {
        let columns = self.columns()?;
        let examine = |number: usize| {
            let shard = &self.contents.shards[number];
            let file = self.folder.join(&shard.file);
            let size = required(&file, "shard", || Ok(file.metadata()?.len()))?;
            if size != shard.size {
                let message =
                    format!("the shard is damaged: it has {size} bytes, not {}; {REMEDY}", shard.size);
                return Err(Error::malformed(message).in_file(file));
            }
            Ok(Shard { name: file, size })
        };
        // Of several faults the first is named, whichever thread meets it.
        let shards = overlap::map(self.contents.shards.len(), |number| match examine(number) {
            Err(error) if error.is_transient() => Err(error),
            outcome => Ok(outcome),
        })?;
        let storage = Arc::new(LocalFiles::new(shards.into_iter().collect::<Result<_>>()?));
        Ok(columns.and_then(|columns| {
            Shards::new(storage, Addressing::Pack, &columns).map(|shards| (columns, shards))
        }))
    }
}

/// Runs `open` on a file that a pack cannot do without.
fn required<T>(file: &Path, noun: &str, open: impl FnMut() -> Result<T>) -> Result<T> {
    let explain = |error: Error| match error.kind() {
        ErrorKind::NotFound => Error::new(ErrorKind::NotFound, format!("the {noun} is missing; {REMEDY}")),
        _ => error,
    };
    files::retrying(open).map_err(|error| explain(error).in_file(file))
}
