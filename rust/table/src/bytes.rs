//! Growing buffers from the pool, as a fresh allocation costs more in page faults than the copy into it.

use stoker_runtime::{Buffer, Result};

#[derive(Default)]
pub struct Bytes {
    buffer: Option<Buffer>,
    len: usize,
}

impl Bytes {
    /// Adds `count` bytes of unspecified value, and gives them.
    #[inline(always)]
    pub fn grow(&mut self, count: usize) -> Result<&mut [u8]> {
        let (start, end) = (self.len, self.len.saturating_add(count));
        if self.buffer.as_ref().is_none_or(|buffer| buffer.len() < end) {
            self.reserve(end)?;
        }
        self.len = end;
        Ok(self.buffer.as_deref_mut().map_or(&mut [], |buffer| &mut buffer[start..end]))
    }

    #[cold]
    fn reserve(&mut self, least: usize) -> Result<()> {
        let ample = if least < 1 << 20 { 8 * least } else { self.len.saturating_mul(2) };
        let mut larger = Buffer::new(least.max(ample))?;
        larger[..self.len].copy_from_slice(self);
        self.buffer = Some(larger);
        Ok(())
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.grow(bytes.len()).map(|target| target.copy_from_slice(bytes))
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.buffer.as_deref().map_or(&[], |buffer| &buffer[..self.len])
    }
}

/// Arrow's bitmap of one flag for each byte of `flags`.
pub fn pack(flags: &[u8]) -> Vec<u8> {
    let byte = |flags: &[u8]| flags.iter().rfold(0, |byte, &flag| byte << 1 | u8::from(flag != 0));
    flags.chunks(8).map(byte).collect()
}
