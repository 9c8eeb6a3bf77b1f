//! One RGB pixel at a time, with two of its rows in a vector.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::{BITS, SUBPIXELS, Weights};
use crate::View;

const SHIFT: i32 = 2 * BITS as i32;

fearless_simd::kernel!(
    /// Leaves to `at_edge` the pixels whose taps do not all lie in the source, which is RGB.
    pub fn row(
        avx2: Avx2,
        source: View<'_>,
        weights: &Weights,
        positions: [&[i32]; 2],
        at_edge: &dyn Fn(i32, i32, &mut [u8]),
        target: &mut [u8],
    ) {
        let (shape, data) = (source.shape(), source.data());
        let (stride, room) = (shape.row_len(), shape.width.saturating_sub(3));
        let first_two: __m256i = cast([[0i8, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1]; 2]);
        let last_two: __m256i = cast([[6i8, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1]; 2]);
        let spreads: [__m256i; 2] = cast([[0; 4], [1; 4], [2; 4], [3i32; 4]]);
        for ((pixel, &x), &y) in target.as_chunks_mut::<3>().0.iter_mut().zip(positions[0]).zip(positions[1])
        {
            let [left, top] = [x, y].map(|subpixel| ((subpixel >> SUBPIXELS.ilog2()) - 1) as u32 as usize);
            let Some(block) = data
                .get(top * stride + 3 * left..)
                .and_then(|rest| rest.get(..3 * stride + 16))
                .filter(|_| left < room)
            else {
                at_edge(x, y, pixel);
                continue;
            };
            let [across, down] = [x, y].map(|subpixel| &weights[(subpixel & (SUBPIXELS - 1)) as usize]);
            let across = cast::<_, [i32; 2]>(*across).map(|pair| _mm256_set1_epi32(pair));
            let down = _mm256_castsi128_si256(_mm_cvtepi16_epi32(_mm_cvtsi64_si128(cast(*down))));
            let two_rows = |half: usize| {
                let row = |row: usize| pod_read_unaligned(&block[row * stride..row * stride + 16]);
                let pixels = _mm256_set_m128i(row(2 * half + 1), row(2 * half));
                let lines = _mm256_add_epi32(
                    _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, first_two), across[0]),
                    _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, last_two), across[1]),
                );
                _mm256_mullo_epi32(lines, _mm256_permutevar8x32_epi32(down, spreads[half]))
            };
            let halves = _mm256_add_epi32(two_rows(0), two_rows(1));
            let sums = _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves));
            let words = _mm_packs_epi32(_mm_srai_epi32::<SHIFT>(sums), sums);
            let [red, green, blue, _] = _mm_cvtsi128_si32(_mm_packus_epi16(words, words)).to_le_bytes();
            *pixel = [red, green, blue];
        }
    }
);
