//! Weighted sums of uint8 rows in 16-bit fixed point, which is twice as wide as floats and needs no conversion.

/// Rows are summed this many values at a time.
pub const BLOCK: usize = 128;
/// A widened level has this many bits after the point.
pub const FRACTION: u32 = 7;

/// Where a row starts in the values, and its weight in units of 2^-15.
pub type Tap = (usize, i16);

/// `weights` in units of `2^-bits`. Rounding their running total keeps their sum.
pub fn quantised(weights: impl Iterator<Item = f64>, bits: u32) -> impl Iterator<Item = i16> {
    // Adding this leaves no room for a fraction, and is quicker than a call of `round_ties_even`.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let (mut total, mut before) = (0.0, ROUNDER);
    weights.map(move |weight| {
        total += weight;
        let after = total * f64::from(1 << bits) + ROUNDER;
        (after - std::mem::replace(&mut before, after)) as i16
    })
}

#[inline(always)]
pub fn widen(row: &[u8], values: &mut [i16]) {
    values.iter_mut().zip(row).for_each(|(value, &level)| *value = i16::from(level) << FRACTION);
}

#[inline(always)]
pub fn product(value: i16, weight: i16) -> i16 {
    ((i32::from(value) * i32::from(weight) + (1 << 14)) >> 15) as i16
}

/// Writes `(start + sum) >> shift`, clipped. Each tap's row must reach to the end of a block. The wait for memory
/// hides behind the arithmetic if `upcoming`, which the caller reads next, is fetched on the way.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn sum_to_levels(values: &[i16], taps: &[Tap], start: i16, shift: u32, upcoming: &[u8], row: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = stoker_runtime::simd::level().as_avx512() {
        return avx512::sum_to_levels(token, values, taps, start, shift, upcoming, row);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = stoker_runtime::simd::level().as_avx2() {
        return avx2::sum_to_levels(avx2, values, taps, start, shift, upcoming, row);
    }
    for (index, block) in row.chunks_mut(BLOCK).enumerate() {
        let sums = sum_block(&values[index * BLOCK..], taps, start);
        block.iter_mut().zip(sums).for_each(|(level, sum)| *level = (sum >> shift).clamp(0, 255) as u8);
    }
}

fn sum_block(values: &[i16], taps: &[Tap], start: i16) -> [i16; BLOCK] {
    let mut sums = [start; BLOCK];
    for &(first, weight) in taps {
        for (sum, &value) in sums.iter_mut().zip(&values[first..][..BLOCK]) {
            *sum = sum.wrapping_add(product(value, weight));
        }
    }
    sums
}

/// Fetches the bytes from `at` on of a row that is about to be read, and of the `next` that is to be written.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn fetch<const LEN: usize>(upcoming: &[u8], next: *const u8, at: usize) {
    use stoker_runtime::buffer::prefetch;
    let lines = (0..LEN / 64).map(|line| at + 64 * line);
    if at < upcoming.len() {
        lines.clone().for_each(|line| prefetch(upcoming.as_ptr().wrapping_add(line)));
    }
    lines.for_each(|line| prefetch(next.wrapping_add(line)));
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{BLOCK, Tap};

    #[inline]
    #[target_feature(enable = "avx2")]
    fn sum_block(values: &[i16], at: usize, taps: &[Tap], start: i16) -> [__m256i; BLOCK / 16] {
        let mut sums = [_mm256_set1_epi16(start); BLOCK / 16];
        for &(first, weight) in taps {
            let (row, weight) =
                (values[at + first..at + first + BLOCK].as_chunks::<16>().0, _mm256_set1_epi16(weight));
            for (sum, &part) in sums.iter_mut().zip(row) {
                *sum = _mm256_add_epi16(*sum, _mm256_mulhrs_epi16(bytemuck::cast(part), weight));
            }
        }
        sums
    }

    fearless_simd::kernel!(
        pub fn sum_to_levels(
            avx2: Avx2,
            values: &[i16],
            taps: &[Tap],
            start: i16,
            shift: u32,
            upcoming: &[u8],
            row: &mut [u8],
        ) {
            let shift = _mm_cvtsi32_si128(shift as i32);
            let next = row.as_ptr_range().end;
            let (blocks, tail) = row.as_chunks_mut::<BLOCK>();
            let mut last = [0; BLOCK];
            for (index, block) in blocks.iter_mut().chain((!tail.is_empty()).then_some(&mut last)).enumerate()
            {
                super::fetch::<BLOCK>(upcoming, next, index * BLOCK);
                let sums = sum_block(values, index * BLOCK, taps, start);
                for (part, &[low, high]) in block.as_chunks_mut::<32>().0.iter_mut().zip(sums.as_chunks().0) {
                    let packed =
                        _mm256_packus_epi16(_mm256_sra_epi16(low, shift), _mm256_sra_epi16(high, shift));
                    *part = bytemuck::cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(packed));
                }
            }
            tail.copy_from_slice(&last[..tail.len()]);
        }
    );
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{BLOCK, Tap};

    #[inline]
    #[target_feature(enable = "avx512bw")]
    fn levels<const LEN: usize>(values: &[i16], taps: &[Tap], start: i16, shift: u32) -> [u8; LEN] {
        let (mut sums, mut levels) = ([_mm512_set1_epi16(start); 2 * BLOCK / 32], [0; LEN]);
        for &(first, weight) in taps {
            let (row, weight) = (values[first..first + LEN].as_chunks::<32>().0, _mm512_set1_epi16(weight));
            for (sum, &part) in sums.iter_mut().zip(row) {
                *sum = _mm512_add_epi16(*sum, _mm512_mulhrs_epi16(cast(part), weight));
            }
        }
        let (shift, order) = (_mm512_set1_epi16(shift as i16), _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7));
        for (part, &[low, high]) in levels.as_chunks_mut::<64>().0.iter_mut().zip(sums.as_chunks().0) {
            let packed = _mm512_packus_epi16(_mm512_srav_epi16(low, shift), _mm512_srav_epi16(high, shift));
            *part = cast(_mm512_permutexvar_epi64(order, packed));
        }
        levels
    }

    fearless_simd::kernel!(
        /// Two blocks at a time share the work of finding a tap's row.
        pub fn sum_to_levels(
            avx512: Avx512,
            values: &[i16],
            taps: &[Tap],
            start: i16,
            shift: u32,
            upcoming: &[u8],
            row: &mut [u8],
        ) {
            let next = row.as_ptr_range().end;
            let (pairs, rest) = row.as_chunks_mut::<{ 2 * BLOCK }>();
            for (index, pair) in pairs.iter_mut().enumerate() {
                super::fetch::<{ 2 * BLOCK }>(upcoming, next, 2 * index * BLOCK);
                *pair = levels(&values[2 * index * BLOCK..], taps, start, shift);
            }
            for (index, block) in (2 * pairs.len()..).zip(rest.chunks_mut(BLOCK)) {
                block.copy_from_slice(
                    &levels::<BLOCK>(&values[index * BLOCK..], taps, start, shift)[..block.len()],
                );
            }
        }
    );
}
