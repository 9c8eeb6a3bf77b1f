//! The bits of a scan. Its escapes are removed beforehand, so that reading needs no branch.

use stoker_runtime::{Buffer, Result};

use super::huffman::{Huffman, Pairs, QUICK_BITS, Skip, Skips, Symbol};
use super::{cut_short, damaged};

/// A block, with room behind it for any advance, which is never used but saves the checks.
pub type Roomy = [i16; 64 + 256];

/// A scan's data without escapes and restart markers.
pub struct Entropy {
    bytes: Buffer,
    /// Where each stretch between restart markers ends.
    ends: Vec<usize>,
    /// The first stretch whose marker is out of sequence, which shows that an interval was lost or repeated.
    first_misplaced: Option<usize>,
}

impl Entropy {
    /// Takes the scan at the start of `rest`, and leaves `rest` at the marker that ends it.
    pub fn take(rest: &mut &[u8]) -> Result<Self> {
        let mut bytes = Buffer::new(rest.len() + 8)?;
        let (mut len, mut ends, mut first_misplaced) = (0, Vec::new(), None);
        loop {
            #[cfg(target_arch = "x86_64")]
            if let Some(token) = stoker_runtime::simd::level().as_avx512() {
                len += unescape(token, rest, &mut bytes[len..]);
            }
            let plain = memchr::memchr(0xFF, rest).unwrap_or(rest.len());
            bytes[len..][..plain].copy_from_slice(&rest[..plain]);
            len += plain;
            *rest = &rest[plain..];
            *rest = match *rest {
                [_, 0xFF, ..] => &rest[1..],
                [_, 0x00, after @ ..] => {
                    bytes[len] = 0xFF;
                    len += 1;
                    after
                }
                [_, marker @ 0xD0..=0xD7, after @ ..] => {
                    if usize::from(marker - 0xD0) != ends.len() % 8 {
                        first_misplaced.get_or_insert(ends.len() + 1);
                    }
                    ends.push(len);
                    after
                }
                _ => break,
            };
        }
        ends.push(len);
        // A recycled buffer must not decide which error a damaged file gets.
        bytes[len..][..8].fill(0);
        Ok(Self { bytes, ends, first_misplaced })
    }

    /// The `index`th stretch between restart markers.
    #[inline(always)]
    pub fn stretch(&self, index: usize) -> Result<Bits<'_>> {
        if self.first_misplaced == Some(index) {
            return Err(damaged("its restart markers are out of sequence"));
        }
        let end = self.ends.get(index).ok_or_else(cut_short)?;
        let bytes = &self.bytes[if index == 0 { 0 } else { self.ends[index - 1] }..end + 8];
        let mut bits = Bits { bytes, next: 0, window: 0, count: 0 };
        bits.refill();
        Ok(bits)
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// Moves whole vectors from `rest` to `target` until one holds a marker, and gives the number of bytes written.
    fn unescape(avx512: Avx512, rest: &mut &[u8], target: &mut [u8]) -> usize {
        use std::arch::x86_64::*;

        let (source, mut read, mut written) = (*rest, 0, 0);
        // Whether the first byte is the zero of an escape in the vector before.
        let mut carried = 0;
        while let Some(bytes) = source.get(read..read + 65) {
            let (here, next) =
                (bytemuck::pod_read_unaligned(&bytes[..64]), bytemuck::pod_read_unaligned(&bytes[1..]));
            let escapes = _mm512_cmpeq_epi8_mask(here, _mm512_set1_epi8(-1));
            if _mm512_mask_test_epi8_mask(escapes, next, next) != 0 {
                break;
            }
            let kept = !(escapes << 1 | carried);
            target[written..written + 64]
                .copy_from_slice(&bytemuck::cast::<_, [u8; 64]>(_mm512_maskz_compress_epi8(kept, here)));
            (read, written, carried) = (read + 64, written + kept.count_ones() as usize, escapes >> 63);
        }
        *rest = &source[read + carried as usize..];
        written
    }
);

/// Reads on past the end, so the caller must ask [`Bits::overran`] before it trusts what it read.
pub struct Bits<'a> {
    /// The coded data, followed by 8 bytes to spare.
    bytes: &'a [u8],
    next: usize,
    /// The next bit is the highest. Between calls at least [`QUICK_BITS`] are valid.
    window: u64,
    count: u32,
}

impl Bits<'_> {
    #[inline(always)]
    pub fn overran(&self) -> bool {
        self.next * 8 - self.count as usize > (self.bytes.len() - 8) * 8
    }

    /// Leaves 56 valid bits or more.
    #[inline(always)]
    fn refill(&mut self) {
        if self.bytes.len().checked_sub(8).is_some_and(|last| self.next <= last) {
            let word = &self.bytes[self.next..self.next + 8];
            self.window |= u64::from_be_bytes(bytemuck::pod_read_unaligned(word)) >> self.count;
        }
        self.next += (self.count as usize ^ 63) >> 3;
        self.count |= 56;
    }

    #[inline(always)]
    fn skip(&mut self, count: u32) {
        self.window <<= count;
        self.count -= count;
    }

    /// `count` is at most 16.
    #[inline(always)]
    pub fn read(&mut self, count: u32) -> u32 {
        self.refill();
        let bits = (self.window >> 32 >> (32 - count)) as u32;
        self.skip(count);
        bits
    }

    /// The next symbol and the value that follows it, which is meaningless if its size is 0. `None` for
    /// bits that are no code.
    #[inline(always)]
    pub fn symbol(&mut self, table: &Huffman) -> Option<(Symbol, i32)> {
        // Looking up before the refill keeps the refill off the chain from one symbol to the next.
        let mut symbol = table.quick(self.window);
        self.refill();
        if symbol.code_length() == 0 {
            symbol = table.long(self.window)?;
        }
        let value = symbol.value(self.window);
        self.skip(symbol.length());
        Some((symbol, value))
    }

    /// Puts AC coefficients in `block`, from after `index`, for as long as `pairs` knows them and they
    /// stop short of the last place. Gives the index of the last one, or 63 after the end of the block.
    #[inline(always)]
    pub fn pairs(&mut self, pairs: &Pairs, mut index: usize, block: &mut Roomy) -> usize {
        let look_up = |window: u64| &pairs[(window >> (64 - QUICK_BITS)) as usize];
        let mut pair = look_up(self.window);
        let mut length = pair.length();
        'refills: loop {
            self.refill();
            for _ in 0..3 {
                let last = index + pair.advance();
                if last >= 63 {
                    break 'refills;
                }
                let (first, second) = (pair.first(), pair.second_value(self.window));
                self.skip(length);
                // Before the stores: many virtual machines make a load wait for earlier stores' addresses.
                pair = look_up(self.window);
                length = pair.length();
                block[index + first.0] = first.1;
                block[last] = second;
                index = last;
            }
        }
        let (advance, value) = pair.first();
        if pair.ends_block() && index + advance < 63 {
            self.skip(length);
            block[index + advance] = value;
            return 63;
        }
        index
    }

    /// As [`Bits::pairs`], for coefficients that nobody needs.
    #[inline(always)]
    pub fn pass_over(&mut self, skips: &Skips, mut index: usize) -> usize {
        let skip = loop {
            let skip = skips[(self.window >> (64 - QUICK_BITS)) as usize];
            self.refill();
            if index + skip.advance() >= 63 {
                break skip;
            }
            self.skip(skip.length());
            index += skip.advance();
        };
        if (Skip::END..Skip::END + 63).contains(&(index + skip.advance())) {
            self.skip(skip.length());
            return 63;
        }
        index
    }

    /// Adds the next DC difference to `predictor`.
    #[inline(always)]
    pub fn dc(&mut self, table: &Huffman, predictor: &mut i32) -> Option<i32> {
        let (symbol, difference) = self.symbol(table)?;
        *predictor = predictor.wrapping_add(if symbol.size() == 0 { 0 } else { difference });
        (symbol.run() == 0).then_some(*predictor)
    }
}
