//! A bitonic sort of eight rows at once, one in each SIMD lane, so that no comparison needs a shuffle.

use fearless_simd::{prelude::*, u32x8};

pub const ROWS: usize = 8;
pub const LONGEST: usize = 1024;

/// For each place, the words of the eight rows.
#[repr(align(64))]
pub struct Columns([[u32; ROWS]; LONGEST]);

impl Default for Columns {
    fn default() -> Self {
        Self([[0; ROWS]; LONGEST])
    }
}

/// `words` holds eight rows, whose length is a power of two from 8 to `LONGEST`.
#[inline(always)]
pub fn sort<S: Simd>(simd: S, words: &mut [u32], columns: &mut Columns) {
    let (len, words) = (words.len() / ROWS, words.as_chunks_mut::<ROWS>().0);
    for (block, target) in columns.0[..len].as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
        transpose(simd, |row| words[row * len / ROWS + block], |place, column| target[place] = column);
    }
    for level in 1..=len.ilog2() {
        // Three rounds of comparisons are made in registers for each pass over the memory.
        let mut left = level;
        while left > 0 {
            let rounds = (left - 1) % 3 + 1;
            left -= rounds;
            match rounds {
                1 => merge::<S, 2>(simd, columns, len, 1 << level, 1 << left),
                2 => merge::<S, 4>(simd, columns, len, 1 << level, 1 << left),
                _ => merge::<S, 8>(simd, columns, len, 1 << level, 1 << left),
            }
        }
    }
    for (block, source) in columns.0[..len].as_chunks::<ROWS>().0.iter().enumerate() {
        transpose(simd, |place| source[place], |row, sorted| words[row * len / ROWS + block] = sorted);
    }
}

/// Orders each `COUNT` places that lie `gap` apart: upwards in the even stretches of `size`, and downwards in the odd.
#[inline(always)]
fn merge<S: Simd, const COUNT: usize>(simd: S, columns: &mut Columns, len: usize, size: usize, gap: usize) {
    for group in 0..len / COUNT {
        let lowest = (group & !(gap - 1)) * COUNT + (group & (gap - 1));
        let (first, step) =
            if lowest & size == 0 { (lowest, gap) } else { (lowest + (COUNT - 1) * gap, gap.wrapping_neg()) };
        let place = |number: usize| first.wrapping_add(step.wrapping_mul(number)) % LONGEST;
        let mut held = [u32x8::splat(simd, 0); COUNT];
        for (number, vector) in held.iter_mut().enumerate() {
            *vector = u32x8::load_array_ref(simd, &columns.0[place(number)]);
        }
        for round in (0..COUNT.ilog2()).rev() {
            for pair in 0..COUNT / 2 {
                let low = 2 * pair - pair % (1 << round);
                let high = low + (1 << round);
                (held[low], held[high]) = (held[low].min(held[high]), held[low].max(held[high]));
            }
        }
        for (number, vector) in held.iter().enumerate() {
            vector.store_array(&mut columns.0[place(number)]);
        }
    }
}

#[inline(always)]
fn transpose<S: Simd>(
    simd: S,
    read: impl Fn(usize) -> [u32; ROWS],
    mut write: impl FnMut(usize, [u32; ROWS]),
) {
    let mut held = [u32x8::splat(simd, 0); ROWS];
    for (number, vector) in held.iter_mut().enumerate() {
        *vector = u32x8::load_array(simd, read(number));
    }
    for _ in 0..3 {
        let before = held;
        for pair in 0..ROWS / 2 {
            (held[2 * pair], held[2 * pair + 1]) = before[pair].interleave(before[pair + ROWS / 2]);
        }
    }
    for (number, vector) in held.iter().enumerate() {
        write(number, vector.to_array());
    }
}
