//! The index of a pack: mapped columns, and where each sample's bytes lie in the shards.
//!
//! The file is a row of sections, each its length in 8 bytes and then its bytes, padded to 8. The first holds the
//! places; what follows depends on the kind of pack.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use stoker_runtime::mapped::{self, Mapping};
use stoker_runtime::{Buffer, Error, ErrorKind, Result, files};
use twox_hash::XxHash3_64;

/// The shard, the start and length in it, and the checksum. The start is 0 for a file that could not be packed.
type Place = [u64; 4];

#[derive(Debug)]
pub struct Index {
    file: PathBuf,
    mapping: Mapping,
    sections: Vec<Range<usize>>,
    /// With their sizes.
    shards: Vec<(PathBuf, u64)>,
}

impl PartialEq for Index {
    fn eq(&self, other: &Self) -> bool {
        self.file == other.file
    }
}

pub fn checksum(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

/// Whether `offsets` cut `len` items into `count` consecutive runs.
pub(crate) fn divides(offsets: &[u64], count: usize, len: usize) -> bool {
    offsets.len() == count + 1 && (offsets[0], offsets[count]) == (0, len as u64) && offsets.is_sorted()
}

impl Index {
    /// `widths` has the size of an item for each section after the places.
    pub(crate) fn open(
        file: &Path,
        stated: u64,
        shards: Vec<(PathBuf, u64)>,
        widths: &[usize],
    ) -> Result<Self> {
        let mapping = mapped::map(file).map_err(|error| error.in_file(file))?;
        let mut index = Self { file: file.into(), mapping, sections: Vec::new(), shards };
        index.check(checksum(&index.mapping) == stated)?;
        let mut place = 0;
        for width in [size_of::<Place>()].iter().chain(widths) {
            let len = index
                .mapping
                .get(place..place + 8)
                .map_or(usize::MAX, |len| bytemuck::pod_read_unaligned::<u64>(len) as usize);
            let section = place + 8..len.saturating_add(place + 8);
            index.check(section.end <= index.mapping.len() && len % width == 0)?;
            place = section.end.next_multiple_of(8);
            index.sections.push(section);
        }
        let fits = |&[shard, start, len, _]: &Place| {
            index.shards.get(shard as usize).is_some_and(|&(_, size)| start.saturating_add(len) <= size)
        };
        index.check(index.places().iter().all(fits))?;
        Ok(index)
    }

    pub(crate) fn check(&self, is_sound: bool) -> Result<()> {
        let damaged =
            || Error::malformed("the pack's index is damaged; pack the data again").in_file(&self.file);
        is_sound.then_some(()).ok_or_else(damaged)
    }

    fn places(&self) -> &[Place] {
        bytemuck::cast_slice(&self.mapping[self.sections[0].clone()])
    }

    pub(crate) fn len(&self) -> usize {
        self.places().len()
    }

    pub(crate) fn section<T: Pod>(&self, number: usize) -> &[T] {
        bytemuck::cast_slice(&self.mapping[self.sections[1 + number].clone()])
    }

    /// One of the strings whose bytes are the section `number`, and whose offsets are the next.
    pub(crate) fn string(&self, number: usize, index: usize) -> &[u8] {
        let offsets = self.section::<u64>(number + 1);
        &self.section(number)[offsets[index] as usize..offsets[index + 1] as usize]
    }

    pub(crate) fn holds_strings(&self, number: usize) -> bool {
        divides(self.section(number + 1), self.len(), self.section::<u8>(number).len())
    }

    /// Up to `count` bytes from the start of the sample `index`. No checksum vouches for them.
    pub(crate) fn read_start(&self, index: usize, count: u64) -> Result<Vec<u8>> {
        let [shard, start, len, _] = self.places()[index];
        let (mut file, mut bytes) =
            (files::open(&self.shards[shard as usize].0)?.0, Vec::with_capacity(count as usize));
        file.seek(SeekFrom::Start(start))?;
        file.take(len.min(count)).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The bytes of the sample `index`, which were the file `name`.
    pub(crate) fn read(&self, index: usize, name: &Path) -> Result<Buffer> {
        let [shard, start, len, stated] = self.places()[index];
        if start == 0 {
            return Err(
                Error::new(ErrorKind::NotFound, "it could not be read when the pack was made").in_file(name)
            );
        }
        let shard = &self.shards[shard as usize].0;
        let read = || {
            let (mut file, mut bytes) = (files::open(shard)?.0, Buffer::new(len as usize)?);
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut bytes)?;
            let is_intact = checksum(&bytes) == stated;
            is_intact
                .then_some(bytes)
                .ok_or_else(|| Error::malformed("the shard is damaged: a checksum fails"))
        };
        read().map_err(|error| error.about(&name.display().to_string()).in_file(shard))
    }
}
