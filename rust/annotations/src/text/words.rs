//! Searching eight bytes at a time, for runs so short that a call to `memchr` would not pay.

const ONES: u64 = u64::MAX / 255;

/// Marks bytes under `bound`, which is at most 128. Only the first mark can be trusted.
#[inline(always)]
pub fn below(word: u64, bound: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(bound)) & !word & ONES << 7
}

#[inline(always)]
pub fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

/// The first byte from `from` on that `mark` marks. It must not mark 0xFF, which pads the last word.
#[inline(always)]
pub fn find(bytes: &[u8], mut from: usize, mark: impl Fn(u64) -> u64) -> Option<usize> {
    loop {
        let rest = bytes.get(from..)?;
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => rest.iter().rfold(u64::MAX, |word, &byte| word << 8 | u64::from(byte)),
        };
        match mark(word) {
            0 => from += 8,
            marks => return Some(from + marks.trailing_zeros() as usize / 8),
        }
    }
}
