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

/// Below this size the system allocator does well by itself.
const POOLED_FROM: usize = 16 << 10;
/// A buffer up to the last of these sizes is a block of a huge page, which it shares with others of its size.
const BLOCKS: [usize; 6] = [24 << 10, 32 << 10, 48 << 10, 64 << 10, 96 << 10, 128 << 10];
const HUGE_PAGE: usize = 2 << 20;
/// Mappings of this size are batches, of which few are in use at a time.
const OUTGROWN_FROM: usize = 16 << 20;

/// Initialised bytes of unspecified value. A new one is aligned to 16 or better.
pub struct Buffer {
    storage: Storage,
    len: usize,
}

enum Storage {
    Heap(Vec<u128>),
    Pooled(MmapMut),
    Part(Part),
    /// With the index of its size.
    Block(Part, usize),
    Foreign(Box<dyn Foreign>),
}

/// Memory from another allocator, such as CUDA's pinned pages. It stays in place when its holder moves.
pub trait Foreign: Send + Sync {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
}

/// What nobody holds, oldest first.
#[derive(Default)]
struct Idle {
    mappings: VecDeque<MmapMut>,
    blocks: [Vec<Part>; BLOCKS.len()],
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

    /// A large mapping that is a little too small for `len`. Where batches vary in size, a new mapping takes the place of
    /// one such, or they would fill the pool unused.
    fn take_outgrown(&mut self, len: usize) -> Option<MmapMut> {
        let outgrown = (len / 2).max(OUTGROWN_FROM)..len;
        let position = self.mappings.iter().position(|mapping| outgrown.contains(&mapping.len()))?;
        self.mappings.remove(position).inspect(|mapping| self.bytes -= mapping.len())
    }

    fn take_block(&mut self, size: usize) -> Option<Part> {
        self.blocks[size].pop().inspect(|_| self.bytes -= BLOCKS[size])
    }

    /// Gives the block back if there is no room. Blocks may take half of it, so that they do not crowd out mappings.
    fn put_block(&mut self, block: Part, size: usize, cap: usize) -> Option<Part> {
        let held: usize = self.blocks.iter().zip(BLOCKS).map(|(blocks, len)| blocks.len() * len).sum();
        if held + BLOCKS[size] > cap / 2 || self.bytes + BLOCKS[size] > cap {
            return Some(block);
        }
        self.bytes += BLOCKS[size];
        self.blocks[size].push(block);
        None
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

/// Asks the CPU to fetch the cache line of `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// For a loop that streams through memory: fetches what it will read a little after `values`.
#[inline(always)]
pub fn prefetch_ahead<T>(values: &[T]) {
    for line in (0..size_of_val(values)).step_by(64) {
        prefetch(values.as_ptr().cast::<u8>().wrapping_add(1024 + line));
    }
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
        if let Some(size) = BLOCKS.iter().position(|&block| len <= block) {
            return Ok(Self { storage: Storage::Block(new_block(size)?, size), len });
        }
        let refused = || Error::new(ErrorKind::Memory, format!("cannot allocate {len} bytes"));
        if len > usize::MAX / 4 {
            return Err(refused());
        }
        let recycled = lock(IDLE.get()).take(len);
        let mapping = match recycled {
            Some(mapping) => mapping,
            None => {
                // It is unmapped after the lock has been released.
                let outgrown = lock(IDLE.get()).take_outgrown(len);
                drop(outgrown);
                let mapping = MmapMut::map_anon(capacity_for(len)).map_err(|_| refused())?;
                // Only advice: it fails where the kernel has no huge pages.
                #[cfg(target_os = "linux")]
                let _ = mapping.advise(memmap2::Advice::HugePage);
                mapping
            }
        };
        Ok(Self { storage: Storage::Pooled(mapping), len })
    }

    pub fn foreign(memory: Box<dyn Foreign>) -> Self {
        Self { len: memory.bytes().len(), storage: Storage::Foreign(memory) }
    }

    /// Splits into `count` equal parts that different threads can fill.
    pub fn split(self, count: usize) -> (Whole, Vec<Self>) {
        let len = self.len / count.max(1);
        let (owner, parts) = self.parts(count, len);
        (Whole(owner), parts.map(|part| Self { storage: Storage::Part(part), len }).collect())
    }

    fn parts(mut self, count: usize, len: usize) -> (Arc<Self>, impl Iterator<Item = Part>) {
        assert!(count * len <= self.len);
        let (base, owner) = (self.as_mut_ptr(), Arc::new(self));
        (
            owner.clone(),
            (0..count)
                .map(move |index| Part { _owner: owner.clone(), start: base.wrapping_add(index * len) }),
        )
    }
}

fn new_block(size: usize) -> Result<Part> {
    let recycled = lock(IDLE.get()).take_block(size);
    if let Some(block) = recycled {
        return Ok(block);
    }
    let mut blocks: Vec<Part> =
        Buffer::new(HUGE_PAGE)?.parts(HUGE_PAGE / BLOCKS[size], BLOCKS[size]).1.collect();
    let first = blocks.pop().ok_or_else(|| Error::new(ErrorKind::Internal, "a page holds no block"))?;
    // `first` keeps the page, so no mapping is dropped under the lock.
    let mut idle = lock(IDLE.get());
    blocks.into_iter().for_each(|block| drop(idle.put_block(block, size, POOL_BYTES.get() as usize)));
    Ok(first)
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.storage {
            Storage::Heap(words) => &bytemuck::cast_slice(words)[..self.len],
            Storage::Pooled(mapping) => &mapping[..self.len],
            Storage::Foreign(memory) => memory.bytes(),
            // SAFETY: see `Part`.
            Storage::Part(part) | Storage::Block(part, _) => unsafe {
                std::slice::from_raw_parts(part.start, self.len)
            },
        }
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.storage {
            Storage::Heap(words) => &mut bytemuck::cast_slice_mut(words)[..self.len],
            Storage::Pooled(mapping) => &mut mapping[..self.len],
            Storage::Foreign(memory) => memory.bytes_mut(),
            // SAFETY: see `Part`.
            Storage::Part(part) | Storage::Block(part, _) => unsafe {
                std::slice::from_raw_parts_mut(part.start, self.len)
            },
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let cap = POOL_BYTES.get() as usize;
        match std::mem::replace(&mut self.storage, Storage::Heap(Vec::new())) {
            Storage::Pooled(mapping) => lock(IDLE.get()).put(mapping, cap),
            Storage::Block(block, size) => {
                // Dropped after the lock, since the last block of a page returns that to the pool.
                let _refused = lock(IDLE.get()).put_block(block, size, cap);
            }
            Storage::Heap(_) | Storage::Part(_) | Storage::Foreign(_) => {}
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
    fn only_a_large_mapping_of_nearly_the_size_is_outgrown() {
        let mut idle = Idle::default();
        for megabytes in [10, 18, 30, 50] {
            idle.put(MmapMut::map_anon(megabytes << 20).unwrap(), usize::MAX);
        }
        let outgrown =
            [12, 40, 40].map(|megabytes| idle.take_outgrown(megabytes << 20).map(|m| m.len() >> 20));
        assert_eq!((outgrown, idle.bytes >> 20), ([None, Some(30), None], 78));
    }

    #[test]
    fn blocks_do_not_overlap() {
        let filled = |level: u8| {
            let mut block = Buffer::new(40_000).unwrap();
            block.fill(level);
            block
        };
        let blocks: Vec<Buffer> = (0..100).map(filled).collect();
        assert!(blocks.iter().zip(0..).all(|(block, level)| block.iter().all(|&byte| byte == level)));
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
