//! A stable argsort of each row. A key's leading bits and its position share one word. Those of short
//! rows go through a sorting network, and others are sorted by radix. Keys that tie in their leading bits are then compared.

use fearless_simd::dispatch;
use rayon::prelude::*;
use stoker_runtime::cancel::{Interrupt, checkpoint};
use stoker_runtime::{Error, ErrorKind, Pool, Result, simd};

use crate::network::{self, Columns, LONGEST, ROWS};
use crate::view::{Dtype, Scratch, Wide};
use crate::{SHARED_FROM, View};

/// About so many elements are one thread's turn.
const PIECE: usize = 1 << 14;

/// Orders as its value does. The zeros are equal, and so are all NaNs, which come last.
trait Key: Wide + Ord {
    fn least(self, other: Self) -> Self;
    fn most(self, other: Self) -> Self;
    fn above(self, least: Self) -> u64;
    /// The low half of `above`, without its `dropped` lowest bits.
    fn digits(self, least: Self, dropped: u32) -> u32;
}

macro_rules! key {
    ($name:ident, $signed:ty, $unsigned:ty, $float:ty) => {
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(transparent)]
        struct $name($signed);

        impl Wide for $name {
            inlined! {
                fn holds_as_it_is(dtype: Dtype) -> bool { (dtype.kind, dtype.width) == (b'i', size_of::<Self>()) }
                fn signed(value: i64) -> Self { Self(value as $signed) }
                fn unsigned(value: u64) -> Self { Self(value as $signed ^ <$signed>::MIN) }
                fn single(value: f32) -> Self { Self::of_float(value as $float) }
                fn float(value: f64) -> Self { Self::of_float(value as $float) }
            }
        }

        impl Key for $name {
            inlined! {
                fn least(self, other: Self) -> Self { Self(self.0.min(other.0)) }
                fn most(self, other: Self) -> Self { Self(self.0.max(other.0)) }
                fn above(self, least: Self) -> u64 { self.0.wrapping_sub(least.0) as $unsigned as u64 }
                fn digits(self, least: Self, dropped: u32) -> u32 { (self.0.wrapping_sub(least.0) as $unsigned >> dropped) as u32 }
            }
        }

        impl $name {
            #[inline(always)]
            fn of_float(value: $float) -> Self {
                let magnitude = value.abs().to_bits() as $signed;
                Self(if value.is_nan() { <$signed>::MAX } else if value < 0.0 { -magnitude } else { magnitude })
            }
        }
    };
}

key!(Narrow, i32, u32, f32);
key!(Broad, i64, u64, f64);

#[derive(Default)]
struct Sorter {
    words: Vec<u64>,
    spare: Vec<u64>,
    short: Vec<u32>,
    columns: Box<Columns>,
}

/// Fills `target` with positions of `width` bytes, for each row along the last axis. No axis may be empty.
pub fn argsort(
    view: &View<'_>,
    width: usize,
    target: &mut [u8],
    threads: usize,
    interrupt: Interrupt<'_>,
) -> Result<()> {
    let sort = if view.dtype.width <= 4 { sort::<Narrow> } else { sort::<Broad> };
    sort(view, width, target, threads, interrupt)
}

fn sort<K: Key>(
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
    let piece = |(scratch, sorter): &mut (Scratch<K>, Sorter), (number, target): (usize, &mut [u8])| {
        let together = if len <= LONGEST { ROWS } else { 1 };
        for (row, target) in
            (number * rows..).step_by(together).zip(target.chunks_mut(together * len * width))
        {
            let keys = flat.read(0, row * len, target.len() / width, scratch);
            if len <= LONGEST {
                sorter.sort_short(keys, len, width, target);
            } else {
                write(sorter.sort_long(keys)?, |word| word as u32, width, target);
            }
        }
        Ok(())
    };
    if flat.len() < SHARED_FROM / 64 {
        let mut state = Default::default();
        return target
            .chunks_mut(rows * len * width)
            .enumerate()
            .try_for_each(|numbered| piece(&mut state, numbered));
    }
    Pool::resident(threads)?.run(interrupt, |cancel| {
        let pieces = target.par_chunks_mut(rows * len * width).enumerate();
        pieces.try_for_each_init(Default::default, |state, numbered| cancel.scope(|| piece(state, numbered)))
    })
}

#[inline(always)]
fn write<T: Copy>(words: &[T], position: impl Fn(T) -> u32, width: usize, target: &mut [u8]) {
    macro_rules! each {
        ($type:ty) => {
            for (bytes, &word) in target.as_chunks_mut().0.iter_mut().zip(words) {
                *bytes = (position(word) as $type).to_ne_bytes();
            }
        };
    }
    match width {
        1 => each!(u8),
        2 => each!(u16),
        4 => each!(u32),
        _ => each!(u64),
    }
}

/// The least key, and the bits that the others need above it.
#[inline(always)]
fn range<K: Key>(keys: &[K]) -> (K, u32) {
    let (least, most) =
        keys.iter().fold((keys[0], keys[0]), |(least, most), &key| (key.least(least), key.most(most)));
    (least, 64 - most.above(least).leading_zeros())
}

impl Sorter {
    /// Of up to eight rows of `len`.
    fn sort_short<K: Key>(&mut self, keys: &[K], len: usize, width: usize, target: &mut [u8]) {
        let padded = len.next_power_of_two().max(ROWS);
        let (shift, mut is_rounded) = (padded.ilog2(), [false; ROWS]);
        let position = move |word: u32| word & (padded as u32 - 1);
        self.short.resize(ROWS * padded, 0);
        dispatch!(simd::level(), simd => {
            for ((keys, words), is_rounded) in keys.chunks(len).zip(self.short.chunks_mut(padded)).zip(&mut is_rounded) {
                let (least, bits) = range(keys);
                let dropped = (bits + shift).saturating_sub(32);
                for ((word, key), position) in words.iter_mut().zip(keys).zip(0..) {
                    *word = key.digits(least, dropped) << shift | position;
                }
                words[len..].fill(u32::MAX);
                *is_rounded = dropped > 0;
            }
            network::sort(simd, &mut self.short, &mut self.columns);
            let rows = keys.chunks(len).zip(self.short.chunks_mut(padded)).zip(target.chunks_mut(len * width));
            for (((keys, words), target), is_rounded) in rows.zip(is_rounded) {
                let (words, ties) = (&mut words[..len], |a: &u32, b: &u32| a >> shift == b >> shift);
                if is_rounded && words.iter().zip(&words[1..]).fold(false, |any, (a, b)| any | ties(a, b)) {
                    for tied in words.chunk_by_mut(ties).filter(|tied| tied.len() > 1) {
                        tied.sort_by_key(|&word| keys[position(word) as usize]);
                    }
                }
                write(words, position, width, target);
            }
        });
    }

    /// The positions are in the lower halves.
    fn sort_long<K: Key>(&mut self, keys: &[K]) -> Result<&[u64]> {
        self.words.resize(keys.len(), 0);
        self.spare.resize(keys.len(), 0);
        let (bits, dropped) = dispatch!(simd::level(), _simd => {
            let (least, bits) = range(keys);
            let dropped = bits.saturating_sub(32);
            for (position, (word, key)) in self.words.iter_mut().zip(keys).enumerate() {
                *word = u64::from(key.digits(least, dropped)) << 32 | position as u64;
            }
            (bits - dropped, dropped)
        });
        match bits {
            ..=8 => self.by_digits::<256, 1>()?,
            9..=16 => self.by_digits::<256, 2>()?,
            17..=22 => self.by_digits::<2048, 2>()?,
            _ => self.by_digits::<2048, 3>()?,
        }
        if dropped > 0 {
            for tied in self.words.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|tied| tied.len() > 1) {
                checkpoint()?;
                tied.sort_by_key(|&word| keys[word as u32 as usize]);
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
            let spare = &mut self.spare[..];
            for words in self.words.chunks(PIECE) {
                checkpoint()?;
                for &word in words {
                    let next = &mut starts[digit(word, place)];
                    spare[*next as usize] = word;
                    *next += 1;
                }
            }
            std::mem::swap(&mut self.words, &mut self.spare);
        }
        Ok(())
    }
}
