//! Both passes with AVX2. Across, a shuffle fetches two taps for each channel of one pixel.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::{BITS, GROUP};

const SHIFT: i32 = BITS as i32;

fearless_simd::kernel!(
    /// There is an even number of `rows`, and they have 32 bytes or more.
    pub fn down(avx2: Avx2, rows: &[&[u8]], weights: &[i16], target: &mut [u8]) {
        let (zero, last) = (_mm256_setzero_si256(), target.len() - 32);
        for x in (0..target.len()).step_by(32).map(|x| x.min(last)) {
            let mut sums = [_mm256_set1_epi32(1 << (SHIFT - 1)); 4];
            for ([upper, lower], &pair) in rows.as_chunks().0.iter().zip(weights.as_chunks::<2>().0) {
                let (upper, lower) =
                    (pod_read_unaligned(&upper[x..x + 32]), pod_read_unaligned(&lower[x..x + 32]));
                let (low, high) = (_mm256_unpacklo_epi8(upper, lower), _mm256_unpackhi_epi8(upper, lower));
                let quarters = [
                    _mm256_unpacklo_epi8(low, zero),
                    _mm256_unpackhi_epi8(low, zero),
                    _mm256_unpacklo_epi8(high, zero),
                    _mm256_unpackhi_epi8(high, zero),
                ];
                for (sum, quarter) in sums.iter_mut().zip(quarters) {
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(quarter, _mm256_set1_epi32(cast(pair))));
                }
            }
            let half = |first: usize| {
                _mm256_packs_epi32(
                    _mm256_srai_epi32::<SHIFT>(sums[first]),
                    _mm256_srai_epi32::<SHIFT>(sums[first + 1]),
                )
            };
            target[x..x + 32].copy_from_slice(&cast::<_, [u8; 32]>(_mm256_packus_epi16(half(0), half(2))));
        }
    }
);

fearless_simd::kernel!(
    /// Takes four rows of RGB at once, one in each half of two vectors. A pixel spills one byte into the next.
    pub fn across(avx2: Avx2, source: &[u8], starts: &[usize], weights: &[i16], target: &mut [u8]) {
        let (stride, target_stride) = (source.len() / GROUP, target.len() / GROUP);
        let rows = [0, 1, 2, 3].map(|row| &source[row * stride..][..stride]);
        let (upper, lower) = target.split_at_mut(2 * target_stride);
        let ((first, second), (third, fourth)) =
            (upper.split_at_mut(target_stride), lower.split_at_mut(target_stride));
        let mut targets = [first, second, third, &mut fourth[..target_stride]];
        let first_two: __m256i = cast([[0i8, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1]; 2]);
        let last_two: __m256i = cast([[6i8, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1]; 2]);
        let groups = weights.as_chunks::<GROUP>().0;
        for (x, (&start, groups)) in
            starts.iter().zip(groups.chunks_exact(groups.len() / starts.len())).enumerate()
        {
            let mut sums = [_mm256_set1_epi32(1 << (SHIFT - 1)); 2];
            for (number, &group) in groups.iter().enumerate() {
                let (pairs, at) = (cast::<_, [i32; 2]>(group), start + 3 * GROUP * number);
                for (half, sum) in sums.iter_mut().enumerate() {
                    let pixels = _mm256_set_m128i(
                        pod_read_unaligned(&rows[half + 2][at..at + 16]),
                        pod_read_unaligned(&rows[half][at..at + 16]),
                    );
                    let two = |places, pair| {
                        _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, places), _mm256_set1_epi32(pair))
                    };
                    *sum = _mm256_add_epi32(
                        *sum,
                        _mm256_add_epi32(two(first_two, pairs[0]), two(last_two, pairs[1])),
                    );
                }
            }
            let words =
                _mm256_packs_epi32(_mm256_srai_epi32::<SHIFT>(sums[0]), _mm256_srai_epi32::<SHIFT>(sums[1]));
            let pixels: [[u8; 4]; 8] = cast(_mm256_packus_epi16(words, words));
            for (row, pixel) in targets.iter_mut().zip([0, 1, 4, 5]) {
                row[3 * x..3 * x + 4].copy_from_slice(&pixels[pixel]);
            }
        }
    }
);
