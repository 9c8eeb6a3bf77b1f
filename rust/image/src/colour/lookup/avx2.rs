//! Look-up with byte shuffles, each of which holds 16 entries and gives 0 for a negative index.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Method, Table};

type Block = [u8; 32];

fearless_simd::kernel!(
    /// Takes the methods that the compiler does not vectorise well.
    pub fn apply(avx2: Avx2, method: Method<'_>, source: Option<&[Block]>, target: &mut [Block]) {
        match method {
            Method::Scale { whole, fraction } => scale(whole, fraction, source, target),
            // Finding the lines takes as long as looking up some hundred blocks.
            Method::Look(table) => match (target.len() >= 512).then(|| Lines::of(table)).flatten() {
                Some(lines) => lines.look(source, target),
                None => look(table, source, target),
            },
            Method::Shift { .. } | Method::Bits { .. } => unreachable!("the compiler vectorises these"),
        }
    }
);

#[inline]
#[target_feature(enable = "avx2")]
fn each(source: Option<&[Block]>, target: &mut [Block], change: impl Fn(__m256i) -> __m256i) {
    match source {
        Some(source) => {
            for (to, from) in target.iter_mut().zip(source) {
                *to = cast(change(cast(*from)));
            }
        }
        None => {
            for block in target {
                *block = cast(change(cast(*block)));
            }
        }
    }
}

/// `whole` is at most 127, so that the products stay positive.
#[target_feature(enable = "avx2")]
fn scale(whole: u8, fraction: u16, source: Option<&[Block]>, target: &mut [Block]) {
    let (whole, fraction, zero) =
        (_mm256_set1_epi16(whole.into()), _mm256_set1_epi16(fraction as i16), _mm256_setzero_si256());
    each(source, target, |levels| {
        // Given sight of the factor, LLVM widens it outside the loop and then multiplies in 32 bits.
        let fraction = *std::hint::black_box(&fraction);
        let times =
            |words| _mm256_add_epi16(_mm256_mullo_epi16(words, whole), _mm256_mulhi_epu16(words, fraction));
        _mm256_packus_epi16(
            times(_mm256_unpacklo_epi8(levels, zero)),
            times(_mm256_unpackhi_epi8(levels, zero)),
        )
    });
}

/// Lowering the index by 16 at each step makes a value collect every row up to its own, so rows are stored
/// as XOR differences.
#[target_feature(enable = "avx2")]
fn look(table: &Table, source: Option<&[Block]>, target: &mut [Block]) {
    let rows: [__m128i; 16] = cast(*table);
    let mut steps = [_mm256_setzero_si256(); 16];
    for (index, step) in steps.iter_mut().enumerate() {
        let row = if index % 8 == 0 { rows[index] } else { _mm_xor_si128(rows[index], rows[index - 1]) };
        *step = _mm256_broadcastsi128_si256(row);
    }
    for (number, block) in target.iter_mut().enumerate() {
        let mut low: __m256i = cast(*source.map_or(&*block, |source| &source[number]));
        let mut high = _mm256_xor_si256(low, _mm256_set1_epi8(i8::MIN));
        let mut found = _mm256_setzero_si256();
        for index in 0..8 {
            found = _mm256_xor_si256(found, _mm256_shuffle_epi8(steps[index], low));
            found = _mm256_xor_si256(found, _mm256_shuffle_epi8(steps[index + 8], high));
            low = _mm256_subs_epi8(low, _mm256_set1_epi8(16));
            high = _mm256_subs_epi8(high, _mm256_set1_epi8(16));
        }
        *block = cast(found);
    }
}

/// A smooth rising table, exactly, at half the work: each row of 16 is a line, plus one where a bit says so.
/// The first row, where curves bend most, is kept as it is.
#[derive(Default)]
struct Lines {
    first: [u8; 16],
    starts: [u8; 16],
    /// The slope of each row's line, with 6 bits of fraction.
    slopes: [u8; 16],
    /// For either half of each row.
    bits: [[u8; 16]; 2],
}

impl Lines {
    fn of(table: &Table) -> Option<Self> {
        let rows = table.as_chunks::<16>().0;
        let mut lines = Self { first: rows[0], ..Self::default() };
        for (number, row) in rows.iter().enumerate().skip(1) {
            let chord = (i16::from(row[15]) - i16::from(row[0])) * 64 / 15;
            let (slope, start, excess) =
                [0, 1, -1, 2, -2, 3, -3, 4, -4, 6, -6].into_iter().find_map(|change| {
                    let slope = (chord + change).clamp(0, 255);
                    let rest: [i16; 16] =
                        std::array::from_fn(|x| i16::from(row[x]) - ((slope * x as i16) >> 6));
                    let start = rest.into_iter().fold(i16::MAX, i16::min);
                    rest.iter()
                        .all(|rest| rest - start <= 1)
                        .then(|| (slope, start, rest.map(|rest| (rest - start) as u16)))
                })?;
            (lines.slopes[number], lines.starts[number]) = (slope as u8, start as u8);
            [lines.bits[0][number], lines.bits[1][number]] =
                excess.iter().rfold(0, |bits, bit| bits << 1 | bit).to_le_bytes();
        }
        Some(lines)
    }

    #[target_feature(enable = "avx2")]
    fn look(&self, source: Option<&[Block]>, target: &mut [Block]) {
        let twice = |row: [u8; 16]| _mm256_broadcastsi128_si256(cast(row));
        let (first, starts, slopes) = (twice(self.first), twice(self.starts), twice(self.slopes));
        let (early, late, masks) =
            (twice(self.bits[0]), twice(self.bits[1]), _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64));
        let (nibble, even) = (_mm256_set1_epi8(15), _mm256_set1_epi16(0x00FF));
        each(source, target, |levels| {
            let (row, column) =
                (_mm256_and_si256(_mm256_srli_epi16::<4>(levels), nibble), _mm256_and_si256(levels, nibble));
            let slope = _mm256_shuffle_epi8(slopes, row);
            let evens = _mm256_srli_epi16::<6>(_mm256_maddubs_epi16(slope, _mm256_and_si256(even, column)));
            let odds = _mm256_slli_epi16::<2>(_mm256_maddubs_epi16(slope, _mm256_andnot_si256(even, column)));
            let line =
                _mm256_add_epi8(_mm256_shuffle_epi8(starts, row), _mm256_blendv_epi8(odds, evens, even));
            let is_late = _mm256_cmpgt_epi8(column, _mm256_set1_epi8(7));
            let bits =
                _mm256_blendv_epi8(_mm256_shuffle_epi8(early, row), _mm256_shuffle_epi8(late, row), is_late);
            let mask = _mm256_shuffle_epi8(masks, column);
            let found = _mm256_sub_epi8(line, _mm256_cmpeq_epi8(_mm256_and_si256(bits, mask), mask));
            _mm256_or_si256(
                found,
                _mm256_shuffle_epi8(first, _mm256_adds_epu8(levels, _mm256_set1_epi8(0x70))),
            )
        });
    }
}
