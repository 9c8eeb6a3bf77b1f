//! Taking pixels of three channels apart, since arithmetic vectorises over planes and not over pixels.

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

pub const BLOCK: usize = 256;
pub type Planes = [[u8; BLOCK]; 3];

/// Lets `change` rewrite `target` block by block, starting from `source`, or from `target` if there is none.
pub fn change(source: Option<&[u8]>, target: &mut [u8], mut change: impl FnMut(&mut Planes)) -> Result<()> {
    let mut planes = [[0; BLOCK]; 3];
    for (number, block) in target.chunks_mut(3 * BLOCK).enumerate() {
        if number % 64 == 0 {
            checkpoint()?;
        }
        split(source.map_or(block, |source| &source[3 * BLOCK * number..][..block.len()]), &mut planes);
        change(&mut planes);
        join(&planes, block);
    }
    Ok(())
}

/// Rewrites each pixel. `pixel` must be inlined for the loop to vectorise.
#[inline(always)]
pub fn each([first, second, third]: &mut Planes, pixel: impl Fn([u8; 3]) -> [u8; 3]) {
    for x in 0..BLOCK {
        [first[x], second[x], third[x]] = pixel([first[x], second[x], third[x]]);
    }
}

/// `pixels` holds at most a block.
pub fn split(pixels: &[u8], planes: &mut Planes) {
    #[cfg(target_arch = "x86_64")]
    if let (Some(avx2), Ok(pixels)) = (stoker_runtime::simd::level().as_avx2(), pixels.try_into()) {
        return avx2::split(avx2, pixels, planes);
    }
    for (x, pixel) in pixels.as_chunks().0.iter().enumerate().take(BLOCK) {
        [planes[0][x], planes[1][x], planes[2][x]] = *pixel;
    }
}

pub fn join(planes: &Planes, pixels: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if let (Some(avx2), Ok(pixels)) = (stoker_runtime::simd::level().as_avx2(), (&mut *pixels).try_into()) {
        return avx2::join(avx2, planes, pixels);
    }
    for (x, pixel) in pixels.as_chunks_mut().0.iter_mut().enumerate().take(BLOCK) {
        *pixel = [planes[0][x], planes[1][x], planes[2][x]];
    }
}

/// Among 16 pixels, which fill three lanes, no two bytes of a channel have the same place in their lane.
/// So a blend collects a channel, and a shuffle sorts it.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{BLOCK, Planes};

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

    fearless_simd::kernel!(
        pub fn split(avx2: Avx2, pixels: &[u8; 3 * BLOCK], planes: &mut Planes) {
            let [thirds, places, _]: [[__m256i; 3]; 3] = cast(PATTERNS);
            for (index, group) in pixels.as_chunks::<96>().0.iter().enumerate() {
                let lanes: [__m128i; 6] = cast(*group);
                let a = _mm256_set_m128i(lanes[3], lanes[0]);
                let b = _mm256_set_m128i(lanes[4], lanes[1]);
                let c = _mm256_set_m128i(lanes[5], lanes[2]);
                for channel in 0..3 {
                    let mixed = _mm256_blendv_epi8(a, b, thirds[(channel + 2) % 3]);
                    let mixed = _mm256_blendv_epi8(mixed, c, thirds[(channel + 1) % 3]);
                    planes[channel].as_chunks_mut::<32>().0[index] =
                        cast(_mm256_shuffle_epi8(mixed, places[channel]));
                }
            }
        }
    );

    fearless_simd::kernel!(
        pub fn join(avx2: Avx2, planes: &Planes, pixels: &mut [u8; 3 * BLOCK]) {
            let [thirds, _, order]: [[__m256i; 3]; 3] = cast(PATTERNS);
            for (index, group) in pixels.as_chunks_mut::<96>().0.iter_mut().enumerate() {
                let placed = |channel: usize| {
                    _mm256_shuffle_epi8(cast(planes[channel].as_chunks::<32>().0[index]), order[channel])
                };
                let (r, g, b) = (placed(0), placed(1), placed(2));
                let lane = |lane: usize| {
                    _mm256_blendv_epi8(_mm256_blendv_epi8(r, g, thirds[(4 - lane) % 3]), b, thirds[2 - lane])
                };
                let (a, b, c) = (lane(0), lane(1), lane(2));
                *group = cast([
                    _mm256_permute2x128_si256::<0x20>(a, b),
                    _mm256_blend_epi32::<0x0F>(a, c),
                    _mm256_permute2x128_si256::<0x31>(b, c),
                ]);
            }
        }
    );
}
