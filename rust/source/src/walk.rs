//! One pass over some samples in a given order, outside a loader: to check them, or to pack them.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use stoker_runtime::{Buffer, Result, files, overlap};

use crate::Source;
use crate::fetch::{Fetcher, Settings};

/// So many samples are fetched ahead, within so many bytes.
const LOOKAHEAD: usize = 256;
const FETCHED_BYTES: u64 = 64 << 20;
/// So many samples are worked on together.
const ROUND: usize = 64;

pub struct Walk {
    source: Source,
    indices: Vec<usize>,
    fetcher: Fetcher,
    /// How many of `indices` the fetcher knows of.
    announced: AtomicUsize,
}

impl Walk {
    pub fn new(source: &Source, indices: Vec<usize>) -> Self {
        let settings = Settings { cache: None, reads_blocks: true, most_bytes: FETCHED_BYTES };
        Self {
            source: source.clone(),
            indices,
            fetcher: Fetcher::new(source.clone(), settings),
            announced: 0.into(),
        }
    }

    /// Lets go of the samples before `place`, and reads ahead of it.
    fn advance(&self, place: usize) {
        let end = self.indices.len().min(place + LOOKAHEAD);
        for ahead in self.announced.fetch_max(end, Ordering::Relaxed)..end {
            // A file of its own may be a long recording, of which a decoder reads only a part.
            let index = (!self.is_file(ahead)).then(|| self.indices[ahead]);
            self.fetcher.expect(ahead as u64, index.into_iter());
        }
        place.checked_sub(1).into_iter().for_each(|before| self.fetcher.release(before as u64));
    }

    /// Whether the sample at `place` in the pass is a file of its own.
    pub fn is_file(&self, place: usize) -> bool {
        self.source.local_file(self.indices[place]).is_some()
    }

    /// Whether it lies on this machine's disks, which answer soon.
    pub fn is_on_disk(&self, place: usize) -> bool {
        self.source.path(self.indices[place]).is_absolute()
    }

    /// The file or the class map of the sample at `place` in the pass. Places should be asked for in ascending order.
    pub fn read(&self, place: usize, is_map: bool) -> Result<Buffer> {
        let (source, index) = (&self.source, self.indices[place]);
        self.advance(place);
        self.fetcher
            .scope(|| files::retrying(|| if is_map { source.read_map(index) } else { source.read(index) }))
    }
}

/// The result of `work` for each of `indices`, on the current pool. What it reads of `source` is fetched once.
pub fn map<T: Send>(
    source: &Source,
    indices: &[usize],
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if indices.iter().all(|&index| source.block(index).is_none()) {
        return overlap::map(indices.len(), |place| work(indices[place]));
    }
    let (walk, mut results) = (Walk::new(source, indices.to_vec()), Vec::new());
    for round in indices.chunks(ROUND) {
        walk.advance(results.len());
        let done = round.par_iter().map(|&index| walk.fetcher.scope(|| work(index)));
        results.extend(done.collect::<Result<Vec<_>>>()?);
    }
    Ok(results)
}
