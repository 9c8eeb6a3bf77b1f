//! Luma and chroma to RGB with AVX-512. The arithmetic is that of AVX2.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::super::upsample::Rows;
use crate::buffer::planes::avx512::joined;

/// The pixels of a row whose chroma fills a vector.
pub const MIN_DOUBLED: usize = 128;

/// Takes 16-bit numbers, with chroma centred on zero.
#[inline]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn to_rgb(luma: __m512i, blue: __m512i, red: __m512i) -> [__m512i; 3] {
    let green = |both: __m512i| {
        let factors = _mm512_set1_epi32((65_536 - 46_802) << 16 | (65_536 - 22_554));
        _mm512_srai_epi32::<16>(_mm512_dpwssd_epi32(_mm512_set1_epi32(32_768), both, factors))
    };
    let green =
        _mm512_packs_epi32(green(_mm512_unpacklo_epi16(blue, red)), green(_mm512_unpackhi_epi16(blue, red)));
    let part = |chroma, factor| _mm512_mulhrs_epi16(chroma, _mm512_set1_epi16(factor));
    [
        _mm512_add_epi16(_mm512_add_epi16(luma, red), part(red, 13172)),
        _mm512_add_epi16(_mm512_sub_epi16(luma, red), green),
        _mm512_add_epi16(_mm512_add_epi16(luma, part(blue, -7471)), _mm512_add_epi16(blue, blue)),
    ]
}

/// The first and the last eight bytes of every 16, as 16-bit numbers.
#[inline]
#[target_feature(enable = "avx512bw")]
fn widen(bytes: &[u8]) -> [__m512i; 2] {
    let (bytes, zero) = (pod_read_unaligned(bytes), _mm512_setzero_si512());
    [_mm512_unpacklo_epi8(bytes, zero), _mm512_unpackhi_epi8(bytes, zero)]
}

/// 64 pixels, from components that are laid out as by [`widen`].
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vnni")]
fn pixels(luma: [__m512i; 2], blue: [__m512i; 2], red: [__m512i; 2]) -> [u8; 192] {
    let (low, high) = (to_rgb(luma[0], blue[0], red[0]), to_rgb(luma[1], blue[1], red[1]));
    let levels = |channel: usize| _mm512_packus_epi16(low[channel], high[channel]);
    joined([levels(0), levels(1), levels(2)])
}

fearless_simd::kernel!(
    /// The row has 64 pixels or more, and all are converted.
    pub fn convert(avx512: Avx512, rows: [&[u8]; 3], target: &mut [[u8; 3]]) -> usize {
        for block in 0..target.len().div_ceil(64) {
            let x = (64 * block).min(target.len() - 64);
            let chroma = |row: &[u8]| {
                let ([low, high], middle) = (widen(&row[x..x + 64]), _mm512_set1_epi16(128));
                [_mm512_sub_epi16(low, middle), _mm512_sub_epi16(high, middle)]
            };
            let pixels = pixels(widen(&rows[0][x..x + 64]), chroma(rows[1]), chroma(rows[2]));
            target[x..x + 64].as_flattened_mut().copy_from_slice(&pixels);
        }
        target.len()
    }
);

/// For 64 pixels that are laid out as by [`widen`], the nearest sample of chroma and the next nearest. The first pixel is an
/// even one, and then an odd one.
const NEIGHBOURS: [[[i8; 64]; 2]; 2] = {
    let (mut places, mut index) = ([[[0; 64]; 2]; 2], 0);
    while index < 128 {
        let (parity, pixel) = (index / 64, index % 64);
        let (half, word, x) = (pixel / 8 % 2, pixel / 16 * 8 + pixel % 8, (parity + pixel) as i8);
        places[parity][half][2 * word] = x / 2;
        places[parity][half][2 * word + 1] = x / 2 + 2 * (x % 2) - 1;
        index += 1;
    }
    places
};

fearless_simd::kernel!(
    /// Converts a row of [`MIN_DOUBLED`] pixels or more, whose chroma is smoothed to twice its width on the way.
    pub fn double_and_convert(avx512: Avx512, lumas: &[u8], chroma: [Rows<'_>; 2], target: &mut [u8]) {
        let (width, samples) = (target.len() / 3, chroma[0].near.len());
        for block in 0..width.div_ceil(64) {
            let x = (64 * block).min(width - 64);
            let start = (x / 2).saturating_sub(1).min(samples - 64);
            // The samples at the ends of the row stand for those beyond.
            let places = |half: usize| {
                let places =
                    _mm512_add_epi8(cast(NEIGHBOURS[x % 2][half]), _mm512_set1_epi8((x / 2 - start) as i8));
                _mm512_min_epi8(_mm512_max_epi8(places, _mm512_setzero_si512()), _mm512_set1_epi8(63))
            };
            let places = [places(0), places(1)];
            let doubled = |Rows { near, far, biases }: Rows<'_>| {
                let bias = |pixel: usize| biases[pixel % 2] as i16 - 16 * 128;
                let bias = _mm512_set1_epi32(cast([bias(x), bias(x + 1)]));
                let half = |places: __m512i| {
                    let weighed = |row: &[u8], weights: [i8; 2]| {
                        let pairs =
                            _mm512_permutexvar_epi8(places, pod_read_unaligned(&row[start..start + 64]));
                        _mm512_maddubs_epi16(pairs, _mm512_set1_epi16(cast(weights)))
                    };
                    let sum = _mm512_add_epi16(weighed(near, [9, 3]), weighed(far, [3, 1]));
                    _mm512_srai_epi16::<4>(_mm512_add_epi16(sum, bias))
                };
                [half(places[0]), half(places[1])]
            };
            let pixels = pixels(widen(&lumas[x..x + 64]), doubled(chroma[0]), doubled(chroma[1]));
            target[3 * x..3 * x + 192].copy_from_slice(&pixels);
        }
    }
);
