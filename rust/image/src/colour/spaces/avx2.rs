//! Grey and HSV on bytes and 16-bit words, which the compiler does not find by itself.

use std::arch::x86_64::*;

use bytemuck::cast;

use crate::buffer::planes::Planes;
use crate::buffer::planes::avx2::{each, in_order, load};

/// For each byte of 16 pixels, its pixel.
const TRIPLES: [[u8; 32]; 3] = {
    let (mut shuffles, mut index) = ([[0; 32]; 3], 0);
    while index < 96 {
        shuffles[index / 32][index % 32] = ((index / 32 * 16 + index % 16) / 3) as u8;
        index += 1;
    }
    shuffles
};

fearless_simd::kernel!(
    /// Each weight of 15 bits is split into two bytes, and green's between red's pair and blue's.
    pub fn grey(avx2: Avx2, source: &[[u8; 96]], is_bgr: bool, target: &mut [[u8; 96]]) {
        let (red, blue) = ([[76, 52], [70, 35]], [[29, 98], [23, 0]]);
        let pairs = |[high, low]: [[u8; 2]; 2]| {
            [_mm256_set1_epi16(i16::from_le_bytes(high)), _mm256_set1_epi16(i16::from_le_bytes(low))]
        };
        let (first, last) = if is_bgr { (pairs(blue), pairs(red)) } else { (pairs(red), pairs(blue)) };
        let weigh = |a, b| {
            let part = |part: usize| {
                _mm256_add_epi16(_mm256_maddubs_epi16(a, first[part]), _mm256_maddubs_epi16(b, last[part]))
            };
            let sum = _mm256_add_epi16(part(0), _mm256_srli_epi16::<7>(part(1)));
            _mm256_srli_epi16::<8>(_mm256_add_epi16(sum, _mm256_set1_epi16(128)))
        };
        for (to, from) in target.iter_mut().zip(source) {
            let [r, g, b] = load(from);
            let grey = _mm256_packus_epi16(
                weigh(_mm256_unpacklo_epi8(r, g), _mm256_unpacklo_epi8(b, g)),
                weigh(_mm256_unpackhi_epi8(r, g), _mm256_unpackhi_epi8(b, g)),
            );
            let lane = |lane: usize| _mm256_shuffle_epi8(grey, cast(TRIPLES[lane]));
            *to = in_order([lane(0), lane(1), lane(2)]);
        }
    }
);

#[inline]
#[target_feature(enable = "avx2")]
fn bytes(value: u8) -> __m256i {
    _mm256_set1_epi8(value as i8)
}

/// The rounded quotients of two pairs of 32-bit words, packed to 16 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn quotients(low: [__m256i; 2], high: [__m256i; 2]) -> __m256i {
    let quotient = |[a, b]: [__m256i; 2]| {
        _mm256_cvtps_epi32(_mm256_div_ps(_mm256_cvtepi32_ps(a), _mm256_cvtepi32_ps(b)))
    };
    _mm256_packs_epi32(quotient(low), quotient(high))
}

fearless_simd::kernel!(
    pub fn to_hsv(avx2: Avx2, planes: &mut Planes) {
        let zero = _mm256_setzero_si256();
        // Signed numbers go to the high half of a word, which scales both sides of a division alike.
        let signed = |a, b| {
            quotients(
                [_mm256_unpacklo_epi16(zero, a), _mm256_unpacklo_epi16(zero, b)],
                [_mm256_unpackhi_epi16(zero, a), _mm256_unpackhi_epi16(zero, b)],
            )
        };
        let unsigned = |a, b| {
            quotients(
                [_mm256_unpacklo_epi16(a, zero), _mm256_unpacklo_epi16(b, zero)],
                [_mm256_unpackhi_epi16(a, zero), _mm256_unpackhi_epi16(b, zero)],
            )
        };
        each(planes, |[r, g, b]| {
            let value = _mm256_max_epu8(r, _mm256_max_epu8(g, b));
            let spread = _mm256_sub_epi8(value, _mm256_min_epu8(r, _mm256_min_epu8(g, b)));
            let (is_red, is_green) = (_mm256_cmpeq_epi8(value, r), _mm256_cmpeq_epi8(value, g));
            let choose =
                |red, green, blue| _mm256_blendv_epi8(_mm256_blendv_epi8(blue, green, is_green), red, is_red);
            let (after, before) = (choose(g, b, r), choose(b, r, g));
            // Where a divisor is raised from 0, the dividend is 0 as well.
            let (some_spread, some_value) =
                (_mm256_max_epu8(spread, bytes(1)), _mm256_max_epu8(value, bytes(1)));
            let turn =
                |pairs, spread| signed(_mm256_maddubs_epi16(pairs, _mm256_set1_epi16(-30 << 8 | 30)), spread);
            let turn = _mm256_packs_epi16(
                turn(_mm256_unpacklo_epi8(after, before), _mm256_unpacklo_epi8(some_spread, zero)),
                turn(_mm256_unpackhi_epi8(after, before), _mm256_unpackhi_epi8(some_spread, zero)),
            );
            let share = |spread, value| unsigned(_mm256_mullo_epi16(spread, _mm256_set1_epi16(255)), value);
            let saturation = _mm256_packus_epi16(
                share(_mm256_unpacklo_epi8(spread, zero), _mm256_unpacklo_epi8(some_value, zero)),
                share(_mm256_unpackhi_epi8(spread, zero), _mm256_unpackhi_epi8(some_value, zero)),
            );
            let sector = choose(_mm256_blendv_epi8(zero, bytes(180), turn), bytes(60), bytes(120));
            [_mm256_add_epi8(sector, turn), saturation, value]
        });
    }
);

fearless_simd::kernel!(
    pub fn from_hsv(avx2: Avx2, planes: &mut Planes) {
        let zero = _mm256_setzero_si256();
        each(planes, |[hue, saturation, value]| {
            let hue = _mm256_min_epu8(hue, _mm256_sub_epi8(hue, bytes(180)));
            // Negated, so that the loss is rounded up.
            let slope = |s, v| {
                _mm256_sub_epi16(zero, _mm256_mulhi_epu16(_mm256_mullo_epi16(s, v), _mm256_set1_epi16(17544)))
            };
            let low = slope(_mm256_unpacklo_epi8(saturation, zero), _mm256_unpacklo_epi8(value, zero));
            let high = slope(_mm256_unpackhi_epi8(saturation, zero), _mm256_unpackhi_epi8(value, zero));
            let fade = |away| {
                let away = _mm256_min_epu8(away, bytes(30));
                let loss = |slope, away| {
                    _mm256_sub_epi16(zero, _mm256_mulhi_epi16(slope, _mm256_slli_epi16::<5>(away)))
                };
                let (low, high) = (
                    loss(low, _mm256_unpacklo_epi8(away, zero)),
                    loss(high, _mm256_unpackhi_epi8(away, zero)),
                );
                _mm256_sub_epi8(value, _mm256_packus_epi16(low, high))
            };
            let (above, below) =
                (|edge| _mm256_subs_epu8(hue, bytes(edge)), |edge| _mm256_subs_epu8(bytes(edge), hue));
            [
                fade(_mm256_min_epu8(above(30), below(150))),
                fade(_mm256_or_si256(above(90), below(30))),
                fade(_mm256_or_si256(above(150), below(90))),
            ]
        });
    }
);
