//! Among 16 pixels, which fill three lanes, no two bytes of a channel have the same place in their lane.
//! So a blend collects a channel, and a shuffle sorts it.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{BLOCK, Planes};

/// The channels of 32 pixels.
pub type Channels = [__m256i; 3];

/// Masks of every third place, then for each channel the places of its pixels, then the reverse.
const PATTERNS: [[[u8; 32]; 3]; 3] = {
    let (mut patterns, mut index) = ([[[0; 32]; 3]; 3], 0);
    while index < 96 {
        let (channel, lane, pixel) = (index / 32, index & 16, index % 16);
        let place = (3 * pixel + channel) % 16;
        patterns[0][channel][lane + pixel] = if pixel % 3 == channel { 255 } else { 0 };
        patterns[1][channel][lane + pixel] = place as u8;
        patterns[2][channel][lane + place] = pixel as u8;
        index += 1;
    }
    patterns
};

#[inline]
#[target_feature(enable = "avx2")]
pub fn load(pixels: &[u8; 96]) -> Channels {
    let ([thirds, places, _], lanes): ([Channels; 3], [__m128i; 6]) = (cast(PATTERNS), cast(*pixels));
    let a = _mm256_set_m128i(lanes[3], lanes[0]);
    let b = _mm256_set_m128i(lanes[4], lanes[1]);
    let c = _mm256_set_m128i(lanes[5], lanes[2]);
    let channel = |channel: usize| {
        let mixed = _mm256_blendv_epi8(a, b, thirds[(channel + 2) % 3]);
        _mm256_shuffle_epi8(_mm256_blendv_epi8(mixed, c, thirds[(channel + 1) % 3]), places[channel])
    };
    [channel(0), channel(1), channel(2)]
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn pixels(channels: Channels) -> [u8; 96] {
    let [thirds, _, order]: [Channels; 3] = cast(PATTERNS);
    let placed = |channel: usize| _mm256_shuffle_epi8(channels[channel], order[channel]);
    let (r, g, b) = (placed(0), placed(1), placed(2));
    let lane = |lane: usize| {
        _mm256_blendv_epi8(_mm256_blendv_epi8(r, g, thirds[(4 - lane) % 3]), b, thirds[2 - lane])
    };
    in_order([lane(0), lane(1), lane(2)])
}

/// Puts 32 pixels in order, given the three lanes of each 16 of them.
#[inline]
#[target_feature(enable = "avx2")]
pub fn in_order([a, b, c]: [__m256i; 3]) -> [u8; 96] {
    cast([
        _mm256_permute2x128_si256::<0x20>(a, b),
        _mm256_blend_epi32::<0x0F>(a, c),
        _mm256_permute2x128_si256::<0x31>(b, c),
    ])
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn each(planes: &mut Planes, change: impl Fn(Channels) -> Channels) {
    let [first, second, third] = planes;
    let (first, second, third) =
        (first.as_chunks_mut::<32>().0, second.as_chunks_mut::<32>().0, third.as_chunks_mut::<32>().0);
    for ((a, b), c) in first.iter_mut().zip(second).zip(third) {
        [*a, *b, *c] = cast(change([cast(*a), cast(*b), cast(*c)]));
    }
}

fearless_simd::kernel!(
    pub fn split(avx2: Avx2, source: &[u8; 3 * BLOCK], planes: &mut Planes) {
        for (index, group) in source.as_chunks().0.iter().enumerate() {
            for (plane, channel) in planes.iter_mut().zip(load(group)) {
                plane.as_chunks_mut::<32>().0[index] = cast(channel);
            }
        }
    }
);

fearless_simd::kernel!(
    pub fn join(avx2: Avx2, planes: &Planes, target: &mut [u8; 3 * BLOCK]) {
        for (index, group) in target.as_chunks_mut().0.iter_mut().enumerate() {
            let channel = |channel: usize| cast(planes[channel].as_chunks::<32>().0[index]);
            *group = pixels([channel(0), channel(1), channel(2)]);
        }
    }
);
