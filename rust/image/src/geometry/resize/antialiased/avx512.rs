//! Both passes on 64 bytes at a time. Across, one permutation fetches two taps for each of 16 levels.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::{BITS, GROUP};

/// The bytes that a permutation can choose from.
const WINDOW: usize = 64;
/// The levels that are summed together.
const LEVELS: usize = 16;

/// How each [`LEVELS`] of a resized row are made.
pub struct Blocks {
    /// Where the first window starts, and in it the places of each level's first two taps.
    windows: Vec<(u32, [[u16; 2]; LEVELS])>,
    /// For each block, the weights of each two taps in turn.
    weights: Vec<[[i16; 2]; LEVELS]>,
    /// From a window to that of the next two taps.
    step: u32,
}

impl Blocks {
    /// Each pixel has `count` taps from its start on, and `stride` weights. `None` if pixels lie too far apart.
    pub fn new(
        starts: &[usize],
        weights: &[i16],
        [count, stride]: [usize; 2],
        channels: usize,
    ) -> Option<Self> {
        let (pairs, blocks) = (count.div_ceil(2), (starts.len() * channels).div_ceil(LEVELS));
        let mut made = Self {
            windows: vec![Default::default(); blocks],
            weights: vec![Default::default(); blocks * pairs],
            step: 2 * channels as u32,
        };
        for (x, (&start, weights)) in starts.iter().zip(weights.chunks_exact(stride)).enumerate() {
            for channel in 0..channels {
                let (block, lane) = ((x * channels + channel) / LEVELS, (x * channels + channel) % LEVELS);
                let (first, places) = &mut made.windows[block];
                if lane == 0 {
                    *first = start.try_into().ok()?;
                }
                let place = start + channel - *first as usize;
                if place + channels >= WINDOW {
                    return None;
                }
                places[lane] = [place as u16, (place + channels) as u16];
                for (slots, &pair) in
                    made.weights[block * pairs..][..pairs].iter_mut().zip(weights.as_chunks().0)
                {
                    slots[lane] = pair;
                }
            }
        }
        Some(made)
    }
}

/// Rounds four vectors of sums, and packs them within each quarter.
#[inline]
#[target_feature(enable = "avx512bw")]
fn levels([a, b, c, d]: [__m512i; 4]) -> __m512i {
    let words = |a, b| _mm512_packs_epi32(_mm512_srai_epi32::<BITS>(a), _mm512_srai_epi32::<BITS>(b));
    _mm512_packus_epi16(words(a, b), words(c, d))
}

fearless_simd::kernel!(
    /// There is an even number of `rows`, and they have 64 bytes or more.
    pub fn down(avx512: Avx512, rows: &[&[u8]], weights: &[i16], target: &mut [u8]) {
        let (zero, last) = (_mm512_setzero_si512(), target.len() - 64);
        for x in (0..target.len().div_ceil(64)).map(|block| (64 * block).min(last)) {
            let mut sums = [_mm512_set1_epi32(1 << (BITS - 1)); 4];
            for ([upper, lower], &pair) in rows.as_chunks().0.iter().zip(weights.as_chunks::<2>().0) {
                let (upper, lower) =
                    (pod_read_unaligned(&upper[x..x + 64]), pod_read_unaligned(&lower[x..x + 64]));
                let (low, high) = (_mm512_unpacklo_epi8(upper, lower), _mm512_unpackhi_epi8(upper, lower));
                let quarters = [
                    _mm512_unpacklo_epi8(low, zero),
                    _mm512_unpackhi_epi8(low, zero),
                    _mm512_unpacklo_epi8(high, zero),
                    _mm512_unpackhi_epi8(high, zero),
                ];
                for (sum, quarter) in sums.iter_mut().zip(quarters) {
                    *sum = _mm512_dpwssd_epi32(*sum, quarter, _mm512_set1_epi32(cast(pair)));
                }
            }
            target[x..x + 64].copy_from_slice(&cast::<_, [u8; 64]>(levels(sums)));
        }
    }
);

fearless_simd::kernel!(
    /// Takes four rows at once. Those of `source` have a window to spare, and those of `target` end with a whole block.
    pub fn across(avx512: Avx512, source: &[u8], blocks: &Blocks, target: &mut [u8]) {
        const LOW_BYTES: u64 = 0x5555_5555_5555_5555;
        let (stride, target_stride) = (source.len() / GROUP, target.len() / GROUP);
        let row = |row: usize| &source[row * stride..][..stride];
        let rows = [row(0), row(1), row(2), row(3)];
        let by_rows = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
        let weights = blocks.weights.chunks_exact(blocks.weights.len() / blocks.windows.len());
        for (block, (&(mut start, places), pairs)) in blocks.windows.iter().zip(weights).enumerate() {
            let mut sums = [_mm512_set1_epi32(1 << (BITS - 1)); GROUP];
            for &pair in pairs {
                for (sum, row) in sums.iter_mut().zip(rows) {
                    let window = pod_read_unaligned(&row[start as usize..start as usize + WINDOW]);
                    let taps = _mm512_maskz_permutexvar_epi8(LOW_BYTES, cast(places), window);
                    *sum = _mm512_dpwssd_epi32(*sum, taps, cast(pair));
                }
                start += blocks.step;
            }
            let finished: [[u8; LEVELS]; GROUP] = cast(_mm512_permutexvar_epi32(by_rows, levels(sums)));
            for (row, finished) in finished.iter().enumerate() {
                target[row * target_stride + LEVELS * block..][..LEVELS].copy_from_slice(finished);
            }
        }
    }
);
