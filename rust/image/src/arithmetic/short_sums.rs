//! Weighted means of uint8 rows with weights of one byte, which need no widening and take two rows an instruction.

const BLOCK: usize = 128;

/// Where a row starts in the levels, and its weight, negated: a signed byte holds -128 but not 128.
pub type Tap = (usize, i8);

/// Writes each sum times `scale / 2^15`, rounded. The weights have one sign, and add up to -128 at most.
#[inline]
pub fn mean(levels: &[u8], taps: &[[Tap; 2]], scale: i16, row: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = stoker_runtime::simd::level().as_avx512().filter(|_| row.len() >= avx512::BLOCK) {
        return avx512::mean(token, levels, taps, scale, row);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = stoker_runtime::simd::level().as_avx2().filter(|_| row.len() >= BLOCK) {
        return match taps.len() {
            2 => avx2::mean_of_few::<2>(avx2, levels, taps, scale, row),
            3 => avx2::mean_of_few::<3>(avx2, levels, taps, scale, row),
            4 => avx2::mean_of_few::<4>(avx2, levels, taps, scale, row),
            _ => avx2::mean(avx2, levels, taps, scale, row),
        };
    }
    row.chunks_mut(BLOCK)
        .enumerate()
        .for_each(|(index, block)| add(&levels[index * BLOCK..], taps, &mut [0; BLOCK], scale, block));
}

/// The sums of a row's blocks, in an order of the kernel's own.
pub struct Running {
    sums: Vec<[i16; BLOCK]>,
    #[cfg(target_arch = "x86_64")]
    avx2: Option<fearless_simd::Avx2>,
    #[cfg(target_arch = "x86_64")]
    avx512: Option<fearless_simd::Avx512>,
}

impl Running {
    pub fn new(len: usize) -> Self {
        Self {
            sums: vec![[0; BLOCK]; len.div_ceil(BLOCK)],
            #[cfg(target_arch = "x86_64")]
            avx2: stoker_runtime::simd::level().as_avx2().filter(|_| len >= BLOCK),
            #[cfg(target_arch = "x86_64")]
            avx512: stoker_runtime::simd::level().as_avx512().filter(|_| len >= BLOCK),
        }
    }

    /// Like [`mean`], but adds to the sums so far.
    pub fn mean(&mut self, levels: &[u8], taps: &[Tap; 2], scale: i16, row: &mut [u8]) {
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = self.avx512 {
            return avx512::running_mean(token, levels, taps, &mut self.sums, scale, row);
        } else if let Some(avx2) = self.avx2 {
            return avx2::running_mean(avx2, levels, taps, &mut self.sums, scale, row);
        }
        for (index, (block, sums)) in row.chunks_mut(BLOCK).zip(&mut self.sums).enumerate() {
            add(&levels[index * BLOCK..], &[*taps], sums, scale, block);
        }
    }
}

fn add(levels: &[u8], taps: &[[Tap; 2]], sums: &mut [i16; BLOCK], scale: i16, block: &mut [u8]) {
    for &(first, weight) in taps.as_flattened() {
        let terms = &levels[first..][..block.len()];
        sums.iter_mut().zip(terms).for_each(|(sum, &level)| *sum += i16::from(level) * i16::from(weight));
    }
    block
        .iter_mut()
        .zip(sums)
        .for_each(|(level, sum)| *level = crate::arithmetic::fixed::product(*sum, scale) as u8);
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
    fn write<'a>(
        pairs: impl Iterator<Item = ([&'a [u8]; 2], __m256i)> + Clone,
        kept: &mut [[i16; BLOCK]],
        scale: i16,
        row: &mut [u8],
    ) {
        let (scale, len) = (_mm256_set1_epi16(scale), row.len());
        // The last block overlaps the one before.
        for block in 0..len.div_ceil(BLOCK) {
            let at = (block * BLOCK).min(len - BLOCK);
            let mut sums: [[__m256i; 2]; BLOCK / 32] =
                bytemuck::cast(*kept.get(block).unwrap_or(&[0; BLOCK]));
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
            if let Some(kept) = kept.get_mut(block) {
                *kept = bytemuck::cast(sums);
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
            write(taps.iter().map(|taps| pair(levels, taps, len)), &mut [], scale, row);
        }
    );

    fearless_simd::kernel!(
        pub fn running_mean(
            avx2: Avx2,
            levels: &[u8],
            taps: &[Tap; 2],
            kept: &mut [[i16; BLOCK]],
            scale: i16,
            row: &mut [u8],
        ) {
            write(std::iter::once(pair(levels, taps, row.len())), kept, scale, row);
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
            write(pairs.iter().copied(), &mut [], scale, row);
        }
    );
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};
    use stoker_runtime::buffer::prefetch;

    use super::Tap;

    pub const BLOCK: usize = 256;

    fearless_simd::kernel!(
        pub fn running_mean(
            avx512: Avx512,
            levels: &[u8],
            taps: &[Tap; 2],
            kept: &mut [[i16; super::BLOCK]],
            scale: i16,
            row: &mut [u8],
        ) {
            let ([(first, a), (second, b)], len) = (*taps, row.len());
            let (scale, weights) = (_mm512_set1_epi16(scale), _mm512_set1_epi16(cast([a, b])));
            let (first, second) = (&levels[first..][..len], &levels[second..][..len]);
            let parts = kept.as_flattened_mut().as_chunks_mut::<64>().0;
            for (part, kept) in parts.iter_mut().take(len.div_ceil(64)).enumerate() {
                // The last part overlaps the one before.
                let (at, [low, high]) = ((64 * part).min(len - 64), cast(*kept));
                prefetch(first.as_ptr().wrapping_add(at + 2 * len));
                let (a, b) =
                    (pod_read_unaligned(&first[at..at + 64]), pod_read_unaligned(&second[at..at + 64]));
                let low = _mm512_add_epi16(low, _mm512_maddubs_epi16(_mm512_unpacklo_epi8(a, b), weights));
                let high = _mm512_add_epi16(high, _mm512_maddubs_epi16(_mm512_unpackhi_epi8(a, b), weights));
                *kept = cast([low, high]);
                let means =
                    _mm512_packus_epi16(_mm512_mulhrs_epi16(low, scale), _mm512_mulhrs_epi16(high, scale));
                row[at..at + 64].copy_from_slice(&cast::<_, [u8; 64]>(means));
            }
        }
    );

    fearless_simd::kernel!(
        pub fn mean(avx512: Avx512, levels: &[u8], taps: &[[Tap; 2]], scale: i16, row: &mut [u8]) {
            let (scale, len) = (_mm512_set1_epi16(scale), row.len());
            // The last block overlaps the one before.
            for block in 0..len.div_ceil(BLOCK) {
                let at = (block * BLOCK).min(len - BLOCK);
                let mut sums = [[_mm512_setzero_si512(); 2]; BLOCK / 64];
                for &[(first, a), (second, b)] in taps {
                    let weights = _mm512_set1_epi16(cast([a, b]));
                    let (first, second) = (&levels[first + at..][..BLOCK], &levels[second + at..][..BLOCK]);
                    for (part, [low, high]) in sums.iter_mut().enumerate() {
                        let load = |row: &[u8]| pod_read_unaligned(&row[64 * part..][..64]);
                        let (a, b) = (load(first), load(second));
                        *low =
                            _mm512_add_epi16(*low, _mm512_maddubs_epi16(_mm512_unpacklo_epi8(a, b), weights));
                        *high = _mm512_add_epi16(
                            *high,
                            _mm512_maddubs_epi16(_mm512_unpackhi_epi8(a, b), weights),
                        );
                    }
                }
                for (part, [low, high]) in row[at..at + BLOCK].as_chunks_mut::<64>().0.iter_mut().zip(sums) {
                    *part = cast(_mm512_packus_epi16(
                        _mm512_mulhrs_epi16(low, scale),
                        _mm512_mulhrs_epi16(high, scale),
                    ));
                }
            }
        }
    );
}
