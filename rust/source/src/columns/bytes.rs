//! The memory of a column, which is a vector or a part of a mapped file.

use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use stoker_runtime::mapped::Mapping;

trait Memory: Send + Sync {
    fn bytes(&self) -> &[u8];
}

impl<T: Pod + Send + Sync> Memory for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}

impl Memory for Mapping {
    fn bytes(&self) -> &[u8] {
        self
    }
}

/// Bytes that never change, and that clones and slices share.
#[derive(Clone)]
pub struct SharedBytes {
    memory: Arc<dyn Memory>,
    range: Range<usize>,
}

impl SharedBytes {
    /// A copy that is aligned for every dtype.
    pub fn copy_of(bytes: &[u8]) -> Self {
        let mut words = vec![0_u64; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self { memory: Arc::new(words), range: 0..bytes.len() }
    }

    /// Gives `None` if the part does not lie within these bytes.
    pub fn slice(&self, start: usize, len: usize) -> Option<Self> {
        let end = start.checked_add(len).filter(|&end| end <= self.range.len())?;
        Some(Self { memory: self.memory.clone(), range: self.range.start + start..self.range.start + end })
    }
}

impl<T: Pod + Send + Sync> From<Vec<T>> for SharedBytes {
    fn from(values: Vec<T>) -> Self {
        Self { range: 0..size_of_val(&*values), memory: Arc::new(values) }
    }
}

impl From<Mapping> for SharedBytes {
    fn from(mapping: Mapping) -> Self {
        Self { range: 0..mapping.len(), memory: Arc::new(mapping) }
    }
}

impl Deref for SharedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory.bytes()[self.range.clone()]
    }
}
