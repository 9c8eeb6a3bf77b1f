//! Reading bits, the highest first. Past the end come ones, so that no loop needs a check; `so_far` tells afterwards.

/// A word that starts at any bit has at least this many.
const SURE: u32 = 57;

#[derive(Clone)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    place: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, place: 0 }
    }

    /// The bytes that were read, unless more were than there are.
    pub fn so_far(&self) -> Option<&'a [u8]> {
        self.bytes.get(..self.place.div_ceil(8))
    }

    pub fn align(&mut self) {
        self.place = self.place.next_multiple_of(8);
    }

    #[inline(always)]
    fn word(&self) -> u64 {
        let start = self.place / 8;
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => u64::from_be_bytes(bytes),
            None => last_word(self.bytes, start),
        };
        word << (self.place % 8)
    }

    /// Up to 32.
    #[inline(always)]
    pub fn take(&mut self, count: u32) -> u32 {
        let value = self.word() >> 1 >> (63 - count);
        self.place += count as usize;
        value as u32
    }

    #[inline(always)]
    pub fn signed(&mut self, count: u32) -> i32 {
        (self.take(count) as i32).wrapping_shl(32 - count).wrapping_shr(32 - count)
    }

    /// The zeros before the next one.
    #[inline(always)]
    pub fn unary(&mut self) -> u32 {
        let start = self.place;
        loop {
            let zeros = self.word().leading_zeros().min(SURE);
            self.place += zeros as usize;
            if zeros < SURE {
                self.place += 1;
                return (self.place - 1 - start) as u32;
            }
        }
    }

    /// Rice codes with `low` plain bits each.
    #[inline(always)]
    pub fn rice(&mut self, low: u32, values: &mut [i32]) {
        // A copy stays in registers.
        let mut local = self.clone();
        match low {
            ..=6 => local.rice_in_groups::<5>(low, values),
            7..=9 => local.rice_in_groups::<4>(low, values),
            10..=14 => local.rice_in_groups::<3>(low, values),
            _ => local.rice_in_groups::<2>(low, values),
        }
        *self = local;
        values.iter_mut().for_each(|value| *value = (*value as u32 >> 1) as i32 ^ -(*value & 1));
    }

    /// Takes a group from one word, in the hope that it fits, and else goes over it again.
    #[inline(always)]
    fn rice_in_groups<const GROUP: usize>(&mut self, low: u32, values: &mut [i32]) {
        let (groups, rest) = values.as_chunks_mut::<GROUP>();
        for group in groups {
            let (mut word, mut total) = (self.word(), 0);
            for value in group.iter_mut() {
                let zeros = word.leading_zeros();
                let length = zeros + low + 1;
                // The code's closing one is among these bits, and counts as one more zero would.
                *value = (word.wrapping_shr(64u32.wrapping_sub(length)) as u32)
                    .wrapping_add(zeros.wrapping_sub(1) << low) as i32;
                (word, total) = (word.wrapping_shl(length), total + length);
            }
            if total <= SURE {
                self.place += total as usize;
            } else {
                self.rice_one_by_one(low, group);
            }
        }
        self.rice_one_by_one(low, rest);
    }

    #[inline(always)]
    fn rice_one_by_one(&mut self, low: u32, values: &mut [i32]) {
        for value in values {
            *value = (self.unary() << low | self.take(low)) as i32;
        }
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|index| bytes.get(start + index).copied().unwrap_or(u8::MAX)))
}
