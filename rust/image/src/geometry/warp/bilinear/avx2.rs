//! Bilinear RGB sampling with AVX2: one 8-byte load fetches two neighbours, and two integer
//! multiply-adds weigh all four.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::ops::Range;

use stoker_runtime::buffer::prefetch;

use super::{Grid, LANES, Planes, RUN, SUBPIXELS, Window};
use crate::Shape;

fearless_simd::kernel!(
    pub fn sample(
        avx2: Avx2,
        window: &Window<'_>,
        grid: &Grid,
        blocks: Range<usize>,
        origin: [f32; 2],
        planes: Planes<'_>,
    ) {
        assert!(window.suits_vectors);
        let shape @ Shape { height, width, .. } = window.source.shape();
        let above = window.source.data().as_ptr();
        // The lower load starts two bytes early, so that it ends inside the image at the last pixel too.
        let below = above.wrapping_add(shape.row_len() - 2);

        let ahead = above.wrapping_offset(grid.ahead(shape.row_len()));

        // Each half holds two loads. These bring their red and green pairs to the front and the blue
        // pairs behind, the lower row's in the places that the upper row leaves for them.
        let sort_above = _mm256_broadcastsi128_si256(_mm_setr_epi8(
            0, 3, 1, 4, 8, 11, 9, 12, 2, 5, -1, -1, 10, 13, -1, -1,
        ));
        let sort_below = _mm256_broadcastsi128_si256(_mm_setr_epi8(
            3, 6, 2, 5, 11, 14, 10, 13, -1, -1, 4, 7, -1, -1, 12, 15,
        ));
        let both_bytes =
            _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12));
        let strides = _mm256_set1_epi32(3);
        let row_len = _mm256_set1_epi32(shape.row_len() as i32);

        let locate = |terms: [f32; LANES], axis: usize, side: usize| {
            let position = _mm256_add_ps(bytemuck::cast(terms), _mm256_set1_ps(origin[axis]));
            let position = _mm256_max_ps(position, _mm256_set1_ps(window.low[axis]));
            let position = _mm256_cvttps_epi32(_mm256_min_ps(position, _mm256_set1_ps(window.high[axis])));
            let pixel =
                _mm256_min_epu32(_mm256_srli_epi32::<7>(position), _mm256_set1_epi32(side as i32 - 2));
            (pixel, _mm256_sub_epi32(position, _mm256_slli_epi32::<7>(pixel)))
        };
        let fetch = |base: *const u8, offsets: &[u32; LANES], order: __m256i| {
            // SAFETY: `locate` keeps the column at most `width - 2` and the row at most `height - 2`,
            // whatever its input. So the upper load ends by byte 2 of the row below, and the lower one
            // ends with the right-hand pixel.
            let load = |lane: usize| unsafe {
                _mm256_set1_epi64x(base.add(offsets[lane] as usize).cast::<i64>().read_unaligned())
            };
            let four = |lane: usize| {
                let low = _mm256_blend_epi32::<0b1100>(load(lane), load(lane + 1));
                let high = _mm256_blend_epi32::<0b1100_0000>(load(lane + 4), load(lane + 5));
                _mm256_castsi256_ps(_mm256_shuffle_epi8(_mm256_blend_epi32::<0b1111_0000>(low, high), order))
            };
            let (first, second) = (four(0), four(2));
            let front = _mm256_castps_si256(_mm256_shuffle_ps::<0b0100_0100>(first, second));
            [front, _mm256_castps_si256(_mm256_shuffle_ps::<0b1110_1110>(first, second))]
        };
        // The multiply takes its weights unsigned and its pixels signed, so pixels go in less 128.
        let weigh = |corners: __m256i, across: __m256i, down: __m256i| -> [f32; LANES] {
            let rows = _mm256_maddubs_epi16(across, _mm256_xor_si256(corners, _mm256_set1_epi8(i8::MIN)));
            let sum = _mm256_add_epi32(
                _mm256_madd_epi16(rows, down),
                _mm256_set1_epi32(128 * SUBPIXELS * SUBPIXELS),
            );
            bytemuck::cast(_mm256_cvtepi32_ps(sum))
        };

        let [reds, greens, blues] = planes;
        let mut outputs = reds.iter_mut().zip(greens.iter_mut()).zip(blues.iter_mut());
        let mut located = [([0u32; LANES], _mm256_setzero_si256(), _mm256_setzero_si256()); RUN];
        for (xs, ys) in
            grid.xs[blocks.clone()].chunks(located.len()).zip(grid.ys[blocks].chunks(located.len()))
        {
            for ((&x, &y), slot) in xs.iter().zip(ys).zip(&mut located) {
                let ((column, right), (row, lower)) = (locate(x, 0, width), locate(y, 1, height));
                let offsets =
                    _mm256_add_epi32(_mm256_mullo_epi32(row, row_len), _mm256_mullo_epi32(column, strides));
                prefetch(ahead.wrapping_add(_mm256_cvtsi256_si32(offsets) as usize));
                // (f ^ 255) + 129 is 128 - f in a byte.
                let across =
                    _mm256_xor_si256(_mm256_shuffle_epi8(right, both_bytes), _mm256_set1_epi16(0x00FF));
                let across = _mm256_add_epi8(across, _mm256_set1_epi16(0x0081));
                let upper = _mm256_sub_epi32(_mm256_set1_epi32(SUBPIXELS), lower);
                *slot =
                    (bytemuck::cast(offsets), across, _mm256_or_si256(upper, _mm256_slli_epi32::<16>(lower)));
            }
            for (&(ref offsets, across, down), ((red, green), blue)) in
                located[..xs.len()].iter().zip(&mut outputs)
            {
                let [red_green, blue_above] = fetch(above, offsets, sort_above);
                let [green_red, blue_below] = fetch(below, offsets, sort_below);
                let up = _mm256_or_si256(_mm256_srli_epi32::<16>(down), _mm256_slli_epi32::<16>(down));
                *red = weigh(_mm256_blend_epi16::<0b1010_1010>(red_green, green_red), across, down);
                *green = weigh(_mm256_blend_epi16::<0b1010_1010>(green_red, red_green), across, up);
                *blue = weigh(_mm256_or_si256(blue_above, blue_below), across, down);
            }
        }
    }
);
