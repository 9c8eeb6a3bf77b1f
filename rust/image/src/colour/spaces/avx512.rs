//! Grey, and the levels of light, with byte permutations.

use std::arch::x86_64::*;

use bytemuck::cast;

use crate::buffer::planes::avx512::apart;

/// For each byte of 64 pixels, its pixel.
const TRIPLES: [[u8; 64]; 3] = {
    let (mut orders, mut byte) = ([[0; 64]; 3], 0);
    while byte < 192 {
        orders[byte / 64][byte % 64] = (byte / 3) as u8;
        byte += 1;
    }
    orders
};

/// The low byte of each word of two vectors.
const LOW_BYTES: [u8; 64] = {
    let (mut order, mut word) = ([0; 64], 0);
    while word < 64 {
        order[word] = 2 * word as u8;
        word += 1;
    }
    order
};

fearless_simd::kernel!(
    /// The arithmetic is that of AVX2.
    pub fn grey(avx512: Avx512, source: &[[u8; 192]], is_bgr: bool, target: &mut [[u8; 192]]) {
        let (red, blue) = ([[76, 52], [70, 35]], [[29, 98], [23, 0]]);
        let pairs = |[high, low]: [[u8; 2]; 2]| [_mm512_set1_epi16(cast(high)), _mm512_set1_epi16(cast(low))];
        let (first, last) = if is_bgr { (pairs(blue), pairs(red)) } else { (pairs(red), pairs(blue)) };
        let weigh = |a, b| {
            let part = |part: usize| {
                _mm512_add_epi16(_mm512_maddubs_epi16(a, first[part]), _mm512_maddubs_epi16(b, last[part]))
            };
            let sum = _mm512_add_epi16(part(0), _mm512_srli_epi16::<7>(part(1)));
            _mm512_srli_epi16::<8>(_mm512_add_epi16(sum, _mm512_set1_epi16(128)))
        };
        for (to, from) in target.iter_mut().zip(source) {
            stoker_runtime::buffer::prefetch_ahead(from);
            let [r, g, b] = apart(from);
            let grey = _mm512_packus_epi16(
                weigh(_mm512_unpacklo_epi8(r, g), _mm512_unpacklo_epi8(b, g)),
                weigh(_mm512_unpackhi_epi8(r, g), _mm512_unpackhi_epi8(b, g)),
            );
            let third = |third: usize| _mm512_permutexvar_epi8(cast(TRIPLES[third]), grey);
            *to = cast([third(0), third(1), third(2)]);
        }
    }
);

/// A table of 4096 entries that rises by at most one at a time, in a form that fits in registers.
pub struct Staircase {
    /// For each 16 entries, the first, and a bit for each of them that is higher than the one before.
    starts: [u8; 256],
    rises: [[u8; 256]; 2],
}

impl Staircase {
    pub fn new(table: &[u8; 4096]) -> Self {
        let rows = table.as_chunks::<16>().0;
        let rises =
            |row: usize| (1..16).map(|x| u16::from(rows[row][x] - rows[row][x - 1]) << x).sum::<u16>();
        Self {
            starts: std::array::from_fn(|row| rows[row][0]),
            rises: [0, 1].map(|half| std::array::from_fn(|row| rises(row).to_le_bytes()[half])),
        }
    }
}

fearless_simd::kernel!(
    /// Only the low 12 bits of a step count.
    pub fn climb(avx512: Avx512, stairs: &Staircase, steps: &[[u16; 64]], levels: &mut [[u8; 64]]) {
        // For each place in a row, the bits up to it in either half.
        let masks: [[u8; 16]; 2] = [
            [1, 3, 7, 15, 31, 63, 127, 255, 255, 255, 255, 255, 255, 255, 255, 255],
            [0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 7, 15, 31, 63, 127, 255],
        ];
        for (levels, &steps) in levels.iter_mut().zip(steps) {
            let [first, second]: [__m512i; 2] = cast(steps);
            let low_bytes = |first, second| _mm512_permutex2var_epi8(first, cast(LOW_BYTES), second);
            let rows = low_bytes(_mm512_srli_epi16::<4>(first), _mm512_srli_epi16::<4>(second));
            let places = _mm512_and_si512(low_bytes(first, second), _mm512_set1_epi8(15));
            let look = |table: [u8; 256]| {
                let [a, b, c, d]: [__m512i; 4] = cast(table);
                let (low, high) =
                    (_mm512_permutex2var_epi8(a, rows, b), _mm512_permutex2var_epi8(c, rows, d));
                _mm512_mask_blend_epi8(_mm512_movepi8_mask(rows), low, high)
            };
            let risen = |half: usize| {
                let mask = _mm512_shuffle_epi8(cast([masks[half]; 4]), places);
                _mm512_popcnt_epi8(_mm512_and_si512(look(stairs.rises[half]), mask))
            };
            *levels = cast(_mm512_add_epi8(look(stairs.starts), _mm512_add_epi8(risen(0), risen(1))));
        }
    }
);
