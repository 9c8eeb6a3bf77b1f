//! Permutations that take 64 pixels apart and join them, and that widen the channels of 16 for arithmetic.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::{BLOCK, Planes};

/// For each byte of three vectors, its place in three others: first to split pixels, then to join them.
const PLACES: [[[u8; 64]; 3]; 2] = {
    let (mut places, mut byte) = ([[[0; 64]; 3]; 2], 0);
    while byte < 192 {
        places[0][byte % 3][byte / 3] = byte as u8;
        places[1][byte / 64][byte % 64] = (byte % 3 * 64 + byte / 3) as u8;
        byte += 1;
    }
    places
};

/// Where each byte of 16 pixels lies once their channels have been packed.
const PACKED: [u8; 64] = {
    let (mut places, mut byte) = ([0; 64], 0);
    while byte < 48 {
        places[byte] = (byte / 12 * 16 + byte % 3 * 4 + byte / 3 % 4) as u8;
        byte += 1;
    }
    places
};

/// The permutation that drops the last of every four bytes.
pub const THREE_OF_FOUR: [u8; 64] = {
    let (mut order, mut byte) = ([0; 64], 0);
    while byte < 48 {
        order[byte] = (byte / 3 * 4 + byte % 3) as u8;
        byte += 1;
    }
    order
};

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn permuted([first, second, third]: [__m512i; 3], places: [u8; 64]) -> __m512i {
    let places = cast(places);
    let from_two = _mm512_permutex2var_epi8(first, places, second);
    _mm512_mask_permutexvar_epi8(from_two, _mm512_movepi8_mask(places), places, third)
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
pub fn joined(channels: [__m512i; 3]) -> [u8; 192] {
    let [first, second, third] = PLACES[1];
    cast([permuted(channels, first), permuted(channels, second), permuted(channels, third)])
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
pub fn apart(pixels: &[u8; 192]) -> [__m512i; 3] {
    let (pixels, [first, second, third]) = (cast(*pixels), PLACES[0]);
    [permuted(pixels, first), permuted(pixels, second), permuted(pixels, third)]
}

/// The channels of the first 16 pixels of `bytes`, of which there are 64, as 32-bit numbers.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
pub fn widened(bytes: &[u8]) -> [__m512i; 3] {
    let reds = _mm512_setr_epi32(0, 3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 33, 36, 39, 42, 45);
    let channel = |channel| {
        let places = _mm512_add_epi32(reds, _mm512_set1_epi32(channel));
        _mm512_maskz_permutexvar_epi8(0x1111_1111_1111_1111, places, pod_read_unaligned(bytes))
    };
    [channel(0), channel(1), channel(2)]
}

/// Gives the bytes that it has done, which are all but the last few pixels. `change` gives levels of at most 255.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
pub fn each_widened(
    source: &[u8],
    target: &mut [u8],
    change: impl Fn([__m512i; 3]) -> [__m512i; 3],
) -> usize {
    let mut done = 0;
    while let (Some(from), Some(to)) = (source.get(done..done + 64), target.get_mut(done..done + 64)) {
        let [red, green, blue] = change(widened(from));
        let bytes = _mm512_packus_epi16(_mm512_packus_epi32(red, green), _mm512_packus_epi32(blue, blue));
        to.copy_from_slice(&cast::<_, [u8; 64]>(_mm512_permutexvar_epi8(cast(PACKED), bytes)));
        done += 48;
    }
    done
}

fearless_simd::kernel!(
    pub fn split(avx512: Avx512, source: &[u8; 3 * BLOCK], planes: &mut Planes) {
        for (index, &group) in source.as_chunks::<192>().0.iter().enumerate() {
            for (plane, places) in planes.iter_mut().zip(PLACES[0]) {
                plane.as_chunks_mut::<64>().0[index] = cast(permuted(cast(group), places));
            }
        }
    }
);

fearless_simd::kernel!(
    pub fn join(avx512: Avx512, planes: &Planes, target: &mut [u8; 3 * BLOCK]) {
        for (index, group) in target.as_chunks_mut::<192>().0.iter_mut().enumerate() {
            let channel = |channel: usize| cast(planes[channel].as_chunks::<64>().0[index]);
            *group = joined([channel(0), channel(1), channel(2)]);
        }
    }
);
