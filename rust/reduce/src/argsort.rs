//! A stable argsort of each row. A key's leading bits and its position share one word, which is sorted by radix.

use fearless_simd::dispatch;
use rayon::prelude::*;
use stoker_runtime::cancel::{Interrupt, checkpoint};
use stoker_runtime::{Error, ErrorKind, Pool, Result, simd};

use crate::view::{Dtype, Scratch, Wide};
use crate::{SHARED_FROM, View};

/// About so many elements are one thread's turn.
const PIECE: usize = 1 << 14;
/// Shorter rows are sorted by comparison.
const RADIX_FROM: usize = 48;

/// Orders as its value does. The zeros are equal, and so are all NaNs, which come last.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
struct Key(i64);

impl Wide for Key {
    fn holds_as_it_is(dtype: Dtype) -> bool {
        (dtype.kind, dtype.width) == (b'i', 8)
    }

    #[inline(always)]
    fn signed(value: i64) -> Self {
        Self(value)
    }

    #[inline(always)]
    fn unsigned(value: u64) -> Self {
        Self(value as i64 ^ i64::MIN)
    }

    #[inline(always)]
    fn float(value: f64) -> Self {
        let magnitude = value.abs().to_bits() as i64;
        Self(if value.is_nan() {
            i64::MAX
        } else if value < 0.0 {
            -magnitude
        } else {
            magnitude
        })
    }

    #[inline(always)]
    fn single(value: f32) -> Self {
        let magnitude = value.abs().to_bits() as i32;
        Self(
            if value.is_nan() {
                i32::MAX
            } else if value < 0.0 {
                -magnitude
            } else {
                magnitude
            }
            .into(),
        )
    }
}

#[derive(Default)]
struct Sorter {
    words: Vec<u64>,
    spare: Vec<u64>,
}

/// Fills `target` with positions of `width` bytes, for each row along the last axis. No axis may be empty.
pub fn argsort(
    view: &View<'_>,
    width: usize,
    target: &mut [u8],
    threads: usize,
    interrupt: Interrupt<'_>,
) -> Result<()> {
    let (len, flat) = (view.axes.last().map_or(1, |axis| axis.0), view.along(view.axes.iter().copied()));
    if len > u32::MAX as usize {
        return Err(Error::new(
            ErrorKind::Limit,
            format!("a row of {len} is too long to sort; the most is 2^32 - 1"),
        ));
    }
    let rows = (PIECE / len).max(1);
    let piece = |(scratch, sorter): &mut (Scratch<Key>, Sorter), (number, target): (usize, &mut [u8])| {
        for (row, target) in (number * rows..).zip(target.chunks_mut(len * width)) {
            let words = sorter.sort(flat.read(0, row * len, len, scratch))?;
            dispatch!(simd::level(), _simd => match width {
                1 => write::<1>(words, target),
                2 => write::<2>(words, target),
                4 => write::<4>(words, target),
                _ => write::<8>(words, target),
            });
        }
        Ok(())
    };
    if flat.len() < SHARED_FROM / 64 {
        let mut state = Default::default();
        return target.chunks_mut(rows * len * width).enumerate().try_for_each(|own| piece(&mut state, own));
    }
    Pool::resident(threads)?.run(interrupt, |cancel| {
        let pieces = target.par_chunks_mut(rows * len * width).enumerate();
        pieces.try_for_each_init(Default::default, |state, own| cancel.scope(|| piece(state, own)))
    })
}

#[inline(always)]
fn write<const WIDTH: usize>(words: &[u64], target: &mut [u8]) {
    for (position, &word) in target.as_chunks_mut::<WIDTH>().0.iter_mut().zip(words) {
        position.copy_from_slice(&u64::from(word as u32).to_le_bytes()[..WIDTH]);
    }
}

impl Sorter {
    /// The positions are in the lower halves.
    fn sort(&mut self, keys: &[Key]) -> Result<&[u64]> {
        self.words.resize(keys.len(), 0);
        let (bits, dropped) = dispatch!(simd::level(), _simd => {
            let (least, most) = keys.iter().fold((i64::MAX, i64::MIN), |(least, most), key| (least.min(key.0), most.max(key.0)));
            let bits = 64 - most.wrapping_sub(least).leading_zeros();
            let dropped = bits.saturating_sub(32);
            for (position, (word, key)) in self.words.iter_mut().zip(keys).enumerate() {
                *word = key.0.wrapping_sub(least) as u64 >> dropped << 32 | position as u64;
            }
            (bits - dropped, dropped)
        });
        if keys.len() < RADIX_FROM {
            self.words.sort_unstable();
        } else {
            self.spare.resize(keys.len(), 0);
            // A digit has at most about as many values as the row has keys.
            match (bits, keys.len()) {
                (..=6, _) => self.by_digits::<64, 1>()?,
                (..=8, _) => self.by_digits::<256, 1>()?,
                (..=12, _) => self.by_digits::<64, 2>()?,
                (..=16, _) => self.by_digits::<256, 2>()?,
                (..=22, 4096..) => self.by_digits::<2048, 2>()?,
                (..=24, _) => self.by_digits::<256, 3>()?,
                (_, 4096..) => self.by_digits::<2048, 3>()?,
                _ => self.by_digits::<256, 4>()?,
            }
        }
        if dropped > 0 {
            for tied in self.words.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|tied| tied.len() > 1) {
                tied.sort_by_key(|&word| keys[word as u32 as usize].0);
            }
        }
        Ok(&self.words)
    }

    fn by_digits<const BASE: usize, const DIGITS: usize>(&mut self) -> Result<()> {
        let digit = |word: u64, place: usize| (word >> (32 + place as u32 * BASE.ilog2())) as usize % BASE;
        let mut starts = [[0_u32; BASE]; DIGITS];
        for &word in &self.words {
            (0..DIGITS).for_each(|place| starts[place][digit(word, place)] += 1);
        }
        let mut totals = [0; DIGITS];
        for value in 0..BASE {
            for (starts, total) in starts.iter_mut().zip(&mut totals) {
                *total += std::mem::replace(&mut starts[value], *total);
            }
        }
        for (place, starts) in starts.iter_mut().enumerate() {
            checkpoint()?;
            let spare = &mut self.spare[..];
            for &word in &self.words {
                let next = &mut starts[digit(word, place)];
                spare[*next as usize] = word;
                *next += 1;
            }
            std::mem::swap(&mut self.words, &mut self.spare);
        }
        Ok(())
    }
}
