//! The full-size transform with a whole block in two vectors. The factorisation is multiplied out, which changes no
//! sum, so that a multiply-add takes two lines at once. Permutations do the zigzag and both transpositions.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Block, ZIGZAG, fixed};

/// The lines that go through a multiply-add together: two pairs of even ones, then two of odd ones.
const PAIRS: [[usize; 2]; 4] = [[0, 4], [2, 6], [1, 3], [5, 7]];

/// For each of the first four samples, the weight of each line. The last four differ in the sign of the odd lines.
const WEIGHTS: [[i32; 8]; 4] = {
    let (one, shared, half) = (1 << 13, fixed(1.175875602), fixed(0.541196100));
    let (large, small) = (half + fixed(0.765366865), half - fixed(1.847759065));
    let (r37, r15) = (shared - fixed(1.961570560), shared - fixed(0.390180644));
    let (r17, r35) = (fixed(0.899976223), fixed(2.562915447));
    [
        [one, fixed(1.501321110) - r17 + r15, large, shared, one, r15, half, shared - r17],
        [one, shared, half, fixed(3.072711026) - r35 + r37, -one, shared - r35, small, r37],
        [one, r15, -half, shared - r35, -one, fixed(2.053119869) - r35 + r15, -small, shared],
        [one, shared - r17, -large, r37, one, shared, -half, fixed(0.298631336) - r17 + r37],
    ]
};

/// For samples 0 and 1, and then for 2 and 3, the weights of each pair. A sample has half a vector.
const FACTORS: [[[i16; 32]; 4]; 2] = {
    let (mut factors, mut index) = ([[[0; 32]; 4]; 2], 0);
    while index < 256 {
        let (two, pair, word) = (index / 128, index / 32 % 4, index % 32);
        factors[two][pair][word] = WEIGHTS[2 * two + word / 16][PAIRS[pair][word % 2]] as i16;
        index += 1;
    }
    factors
};

/// Where among its 64 words [`pass`] leaves a sample of a lane.
const fn place(sample: usize, lane: usize) -> usize {
    let (vector, mirrored) = if sample < 4 { (0, sample) } else { (1, 7 - sample) };
    32 * vector + 16 * (mirrored % 2) + 8 * (lane / 4) + 4 * (mirrored / 2) + lane % 4
}

/// The words that make up each pair of the first pass, in both halves of a vector. Its lanes are the columns in the order of
/// [`PAIRS`], so that it leaves the words of each pair of the second pass side by side.
const WORD_PICKS: [[u16; 32]; 4] = {
    let (mut picks, mut index) = ([[0; 32]; 4], 0);
    while index < 128 {
        let (pair, word) = (index / 32, index % 32);
        picks[pair][word] = ZIGZAG[PAIRS[pair][word % 2]][PAIRS[word / 4 % 4][word / 2 % 2]] as u16;
        index += 1;
    }
    picks
};

/// Where those pairs of the second pass lie.
const PAIR_PICKS: [[u32; 16]; 4] = {
    let (mut picks, mut index) = ([[0; 16]; 4], 0);
    while index < 64 {
        picks[index / 16][index % 16] = place(index % 8, index / 16 * 2) as u32 / 2;
        index += 1;
    }
    picks
};

/// Sorts the packed bytes of the second pass into rows.
const ROWS: [u8; 64] = {
    let (mut order, mut index) = ([0; 64], 0);
    while index < 64 {
        let word = place(index % 8, index / 8);
        order[index] = (word % 32 / 8 * 16 + word / 32 * 8 + word % 8) as u8;
        index += 1;
    }
    order
};

#[inline]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn pass<const SHIFT: u32>(pair: impl Fn(usize) -> __m512i, offset: i32) -> [__m512i; 2] {
    let (pairs, base) =
        ([pair(0), pair(1), pair(2), pair(3)], _mm512_set1_epi32((offset << SHIFT) + (1 << (SHIFT - 1))));
    let samples = |two: usize| {
        let add = |sum, pair: usize| _mm512_dpwssd_epi32(sum, pairs[pair], cast(FACTORS[two][pair]));
        let (even, odd) = (add(add(base, 0), 1), add(_mm512_madd_epi16(pairs[2], cast(FACTORS[two][2])), 3));
        (
            _mm512_srai_epi32::<SHIFT>(_mm512_add_epi32(even, odd)),
            _mm512_srai_epi32::<SHIFT>(_mm512_sub_epi32(even, odd)),
        )
    };
    let (outer, inner) = (samples(0), samples(1));
    [_mm512_packs_epi32(outer.0, inner.0), _mm512_packs_epi32(outer.1, inner.1)]
}

fearless_simd::kernel!(
    #[inline]
    pub fn transform(avx512: Avx512, block: &Block, quantisers: &Block, target: &mut [u8], stride: usize) {
        let (block, quantisers): ([__m512i; 2], [__m512i; 2]) = (cast(*block), cast(*quantisers));
        let values =
            [_mm512_mullo_epi16(block[0], quantisers[0]), _mm512_mullo_epi16(block[1], quantisers[1])];
        let [low, high] =
            pass::<11>(|pair| _mm512_permutex2var_epi16(values[0], cast(WORD_PICKS[pair]), values[1]), 0);
        let [low, high] =
            pass::<18>(|pair| _mm512_permutex2var_epi32(low, cast(PAIR_PICKS[pair]), high), 128);
        let rows: [[u8; 8]; 8] = cast(_mm512_permutexvar_epi8(cast(ROWS), _mm512_packus_epi16(low, high)));
        let mut rest = target;
        for row in &rows[..7] {
            let (line, below) = rest.split_at_mut(stride);
            line[..8].copy_from_slice(row);
            rest = below;
        }
        rest[..8].copy_from_slice(&rows[7]);
    }
);
