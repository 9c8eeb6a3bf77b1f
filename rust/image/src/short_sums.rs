//! Weighted means of uint8 rows with weights of one byte, which need no widening and take two rows an instruction.

const BLOCK: usize = 128;

/// Where a row starts in the levels, and its weight, negated: a signed byte holds -128 but not 128.
pub type Tap = (usize, i8);

/// Writes each sum times `scale / 2^15`, rounded. The weights have one sign, and add up to -128 at most.
#[inline]
pub fn mean(levels: &[u8], taps: &[[Tap; 2]], scale: i16, row: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = stoker_runtime::simd::level().as_avx2().filter(|_| row.len() >= BLOCK) {
        return match taps.len() {
            2 => avx2::mean_of_few::<2>(avx2, levels, taps, scale, row),
            3 => avx2::mean_of_few::<3>(avx2, levels, taps, scale, row),
            4 => avx2::mean_of_few::<4>(avx2, levels, taps, scale, row),
            _ => avx2::mean(avx2, levels, taps, scale, row),
        };
    }
    for (index, block) in row.chunks_mut(BLOCK).enumerate() {
        let mut sums = [0; BLOCK];
        for &(first, weight) in taps.as_flattened() {
            let terms = &levels[index * BLOCK + first..][..block.len()];
            sums.iter_mut().zip(terms).for_each(|(sum, &level)| *sum += i16::from(level) * i16::from(weight));
        }
        block.iter_mut().zip(sums).for_each(|(level, sum)| *level = crate::fixed::product(sum, scale) as u8);
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{BLOCK, Tap};

    /// Two rows of `len` levels, and their weights.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn pair<'a>(
        levels: &'a [u8],
        &[(first, a), (second, b)]: &[Tap; 2],
        len: usize,
    ) -> ([&'a [u8]; 2], __m256i) {
        ([&levels[first..][..len], &levels[second..][..len]], _mm256_set1_epi16(bytemuck::cast([a, b])))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn write<'a>(pairs: impl Iterator<Item = ([&'a [u8]; 2], __m256i)> + Clone, scale: i16, row: &mut [u8]) {
        let (scale, len) = (_mm256_set1_epi16(scale), row.len());
        // The last block overlaps the one before.
        for at in (0..len.div_ceil(BLOCK)).map(|block| (block * BLOCK).min(len - BLOCK)) {
            let mut sums = [[_mm256_setzero_si256(); 2]; BLOCK / 32];
            for ([first, second], weights) in pairs.clone() {
                let (first, second) =
                    (first[at..at + BLOCK].as_chunks::<32>().0, second[at..at + BLOCK].as_chunks::<32>().0);
                for (([low, high], &a), &b) in sums.iter_mut().zip(first).zip(second) {
                    let (a, b) = (bytemuck::cast(a), bytemuck::cast(b));
                    *low = _mm256_add_epi16(*low, _mm256_maddubs_epi16(_mm256_unpacklo_epi8(a, b), weights));
                    *high =
                        _mm256_add_epi16(*high, _mm256_maddubs_epi16(_mm256_unpackhi_epi8(a, b), weights));
                }
            }
            for (part, [low, high]) in row[at..at + BLOCK].as_chunks_mut::<32>().0.iter_mut().zip(sums) {
                *part = bytemuck::cast(_mm256_packus_epi16(
                    _mm256_mulhrs_epi16(low, scale),
                    _mm256_mulhrs_epi16(high, scale),
                ));
            }
        }
    }

    fearless_simd::kernel!(
        pub fn mean(avx2: Avx2, levels: &[u8], taps: &[[Tap; 2]], scale: i16, row: &mut [u8]) {
            let len = row.len();
            write(taps.iter().map(|taps| pair(levels, taps, len)), scale, row);
        }
    );

    fearless_simd::kernel!(
        /// A known count keeps the weights in registers, and lets one check of bounds serve all rows.
        pub fn mean_of_few<const PAIRS: usize>(
            avx2: Avx2,
            levels: &[u8],
            taps: &[[Tap; 2]],
            scale: i16,
            row: &mut [u8],
        ) {
            let mut pairs = [pair(levels, &taps[0], row.len()); PAIRS];
            for index in 1..PAIRS {
                pairs[index] = pair(levels, &taps[index], row.len());
            }
            write(pairs.iter().copied(), scale, row);
        }
    );
}
