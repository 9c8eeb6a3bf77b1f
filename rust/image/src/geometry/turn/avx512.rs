//! Quarter turns of RGB in squares of 16 pixels, which are widened to words and transposed.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};
use stoker_runtime::buffer::prefetch;

use super::BAND;
use crate::buffer::planes::avx512::THREE_OF_FOUR;

/// For each direction, the bytes that widen 16 pixels to words: from right to left, and from left to right.
const WIDEN: [[u8; 64]; 2] = {
    let (mut orders, mut byte) = ([[0; 64]; 2], 0);
    while byte < 64 {
        orders[0][byte] = ((15 - byte / 4) * 3 + byte % 4) as u8;
        orders[1][byte] = (byte / 4 * 3 + byte % 4) as u8;
        byte += 1;
    }
    orders
};

fearless_simd::kernel!(
    /// As [`super::turn_triples`], for a source of at least 16 rows.
    pub fn turn_triples(
        avx512: Avx512,
        data: &[u8],
        size: [usize; 2],
        clockwise: bool,
        top: usize,
        band: &mut [u8],
    ) -> usize {
        let ([height, width], widen) = (size, cast(WIDEN[usize::from(clockwise)]));
        let first = 3 * if clockwise { top } else { width - top - BAND };
        let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
        // The last square overlaps the one before.
        for x in (0..height).step_by(BAND).map(|x| x.min(height - BAND)) {
            let mut lines = [_mm512_setzero_si512(); BAND];
            for (index, line) in lines.iter_mut().enumerate() {
                let start = 3 * width * if clockwise { height - 1 - x - index } else { x + index } + first;
                let bytes = &data[start..start + 3 * BAND];
                // No prefetcher follows a column, so ask for what a later band reads of this row.
                prefetch(bytes.as_ptr().wrapping_offset(if clockwise { 128 } else { -80 }));
                let pixels = _mm512_castsi256_si512(pod_read_unaligned(&bytes[..32]));
                *line = _mm512_permutexvar_epi8(
                    widen,
                    _mm512_inserti32x4::<2>(pixels, pod_read_unaligned(&bytes[32..])),
                );
            }
            // No prefetcher follows sixteen rows of the target at once, so ask for a part of its next band.
            let share = band.as_ptr_range().end.wrapping_add(3 * BAND * x);
            (0..3 * BAND * BAND / 64).for_each(|line| prefetch(share.wrapping_add(64 * line)));
            // Four perfect shuffles are a transposition.
            for _ in 0..4 {
                let before = lines;
                for index in 0..BAND / 2 {
                    lines[2 * index] =
                        _mm512_permutex2var_epi32(before[index], low, before[index + BAND / 2]);
                    lines[2 * index + 1] =
                        _mm512_permutex2var_epi32(before[index], high, before[index + BAND / 2]);
                }
            }
            for (y, words) in lines.into_iter().enumerate() {
                let bytes: [u8; 64] = cast(_mm512_permutexvar_epi8(cast(THREE_OF_FOUR), words));
                band[3 * (y * height + x)..][..3 * BAND].copy_from_slice(&bytes[..3 * BAND]);
            }
        }
        height
    }
);
