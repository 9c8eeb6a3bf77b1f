//! Byte buffers, of which the large ones are recycled: a fresh mapping costs a page fault per page,
//! which takes longer than filling it.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use memmap2::MmapMut;

use crate::limits::POOL_BYTES;
use crate::process::{PerProcess, lock};
use crate::{Error, ErrorKind, Result};

/// Below this size the system allocator recycles memory well by itself.
const POOLED_FROM: usize = 128 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// Initialised bytes of unspecified value. A new one is aligned to 16 or better.
pub struct Buffer {
    storage: Storage,
    len: usize,
}

enum Storage {
    Heap(Vec<u128>),
    Pooled(MmapMut),
    Part(Part),
}

/// Mappings that nobody holds, oldest first.
#[derive(Default)]
struct Idle {
    mappings: VecDeque<MmapMut>,
    bytes: usize,
}

static IDLE: PerProcess<Mutex<Idle>> = PerProcess::new();

impl Idle {
    /// The most recently returned fit, as it is the likeliest to be in cache.
    fn take(&mut self, len: usize) -> Option<MmapMut> {
        let fitting = len..=2 * capacity_for(len);
        let position = self.mappings.iter().rposition(|mapping| fitting.contains(&mapping.len()))?;
        self.mappings.remove(position).inspect(|mapping| self.bytes -= mapping.len())
    }

    fn put(&mut self, mapping: MmapMut, cap: usize) {
        if mapping.len() <= cap {
            self.bytes += mapping.len();
            self.mappings.push_back(mapping);
        }
        while self.bytes > cap
            && let Some(oldest) = self.mappings.pop_front()
        {
            self.bytes -= oldest.len();
        }
    }
}

/// Rounds up, so that images of nearly the same size share mappings.
fn capacity_for(len: usize) -> usize {
    if len < HUGE_PAGE { len.next_power_of_two() } else { len.next_multiple_of(HUGE_PAGE) }
}

/// How many bytes wait in the pool for reuse.
pub fn idle_bytes() -> usize {
    lock(IDLE.get()).bytes
}

impl Buffer {
    pub fn new(len: usize) -> Result<Self> {
        if len < POOLED_FROM {
            return Ok(Self { storage: Storage::Heap(vec![0; len.div_ceil(16)]), len });
        }
        let refused = || Error::new(ErrorKind::Memory, format!("cannot allocate {len} bytes"));
        if len > usize::MAX / 4 {
            return Err(refused());
        }
        let recycled = lock(IDLE.get()).take(len);
        let mapping = match recycled {
            Some(mapping) => mapping,
            None => {
                let mapping = MmapMut::map_anon(capacity_for(len)).map_err(|_| refused())?;
                // Only advice: it fails where the kernel has no huge pages.
                #[cfg(target_os = "linux")]
                let _ = mapping.advise(memmap2::Advice::HugePage);
                mapping
            }
        };
        Ok(Self { storage: Storage::Pooled(mapping), len })
    }

    /// Splits into `count` equal parts that different threads can fill.
    pub fn split(mut self, count: usize) -> (Whole, Vec<Self>) {
        let len = self.len / count.max(1);
        let base = self.as_mut_ptr();
        let owner = Arc::new(self);
        let part = |index| Part { _owner: owner.clone(), start: base.wrapping_add(index * len) };
        let parts = (0..count).map(|index| Self { storage: Storage::Part(part(index)), len }).collect();
        (Whole(owner), parts)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.storage {
            Storage::Heap(words) => &bytemuck::cast_slice(words)[..self.len],
            Storage::Pooled(mapping) => &mapping[..self.len],
            // SAFETY: see `Part`.
            Storage::Part(part) => unsafe { std::slice::from_raw_parts(part.start, self.len) },
        }
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.storage {
            Storage::Heap(words) => &mut bytemuck::cast_slice_mut(words)[..self.len],
            Storage::Pooled(mapping) => &mut mapping[..self.len],
            // SAFETY: see `Part`.
            Storage::Part(part) => unsafe { std::slice::from_raw_parts_mut(part.start, self.len) },
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Storage::Pooled(mapping) = std::mem::replace(&mut self.storage, Storage::Heap(Vec::new())) {
            lock(IDLE.get()).put(mapping, POOL_BYTES.get() as usize);
        }
    }
}

/// A buffer whose parts are out being filled.
pub struct Whole(Arc<Buffer>);

impl Whole {
    /// The buffer, provided that every part has been dropped.
    pub fn join(self) -> Option<Buffer> {
        Arc::into_inner(self.0)
    }
}

/// Sole access to one stretch of a buffer. The parts of a buffer lie inside it and do not overlap,
/// `_owner` keeps its heap block or mapping alive and in place, and `Whole` gives no access meanwhile.
struct Part {
    _owner: Arc<Buffer>,
    start: *mut u8,
}

// SAFETY: a part is the only way to its bytes, like a `&mut [u8]`.
unsafe impl Send for Part {}
// SAFETY: as above.
unsafe impl Sync for Part {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_buffer_is_reused_only_after_its_drop() {
        let first = Buffer::new(37 << 20).unwrap();
        let address = first.as_ptr();
        let second = Buffer::new(37 << 20).unwrap();
        assert_ne!(second.as_ptr(), address);
        drop(first);
        assert_eq!(Buffer::new(37 << 20).unwrap().as_ptr(), address);
    }

    #[test]
    fn the_pool_keeps_to_its_cap() {
        let mut idle = Idle::default();
        for megabytes in [1, 2, 1, 9] {
            idle.put(MmapMut::map_anon(megabytes << 20).unwrap(), 3 << 20);
        }
        assert_eq!(idle.mappings.iter().map(|m| m.len() >> 20).collect::<Vec<_>>(), [2, 1]);
        assert_eq!(idle.bytes, 3 << 20);
    }

    #[test]
    fn parts_fill_the_whole() {
        let (whole, parts) = Buffer::new(6).unwrap().split(3);
        for (mut part, value) in parts.into_iter().zip(1..) {
            part.fill(value);
        }
        assert_eq!(*whole.join().unwrap(), [1, 1, 2, 2, 3, 3]);
    }

    #[test]
    fn the_whole_is_withheld_while_a_part_is_out() {
        let (whole, _parts) = Buffer::new(6).unwrap().split(3);
        assert!(whole.join().is_none());
    }

    #[test]
    fn an_absurd_size_is_an_error() {
        assert_eq!(Buffer::new(1 << 60).err().unwrap().kind(), ErrorKind::Memory);
    }
}
