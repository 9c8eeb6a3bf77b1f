//! Table look-up, in place.

pub type Table = [u8; 256];

/// `tables` holds one table for all channels, or one for each.
pub fn apply(tables: &[Table], data: &mut [u8]) {
    match tables {
        [] => {}
        [table] => apply_one(table, data),
        [first, second, third] => {
            for [a, b, c] in data.as_chunks_mut().0 {
                (*a, *b, *c) = (first[usize::from(*a)], second[usize::from(*b)], third[usize::from(*c)]);
            }
        }
        _ => {
            for pixel in data.chunks_exact_mut(tables.len()) {
                pixel.iter_mut().zip(tables).for_each(|(value, table)| *value = table[usize::from(*value)]);
            }
        }
    }
}

fn apply_one(table: &Table, data: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    let data = match stoker_runtime::simd::level().as_avx2() {
        Some(avx2) => {
            let (blocks, tail) = data.as_chunks_mut();
            apply_avx2(avx2, table, blocks);
            tail
        }
        None => data,
    };
    data.iter_mut().for_each(|value| *value = table[usize::from(*value)]);
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// A byte shuffle looks up 16 entries and gives 0 for a negative index. Lowering the index by 16
    /// at each step makes a value collect every row up to its own, so rows are stored as XOR differences.
    fn apply_avx2(avx2: Avx2, table: &Table, blocks: &mut [[u8; 32]]) {
        use std::arch::x86_64::*;

        let rows: [__m128i; 16] = bytemuck::cast(*table);
        let mut steps = [_mm256_setzero_si256(); 16];
        for (index, step) in steps.iter_mut().enumerate() {
            let row = if index % 8 == 0 { rows[index] } else { _mm_xor_si128(rows[index], rows[index - 1]) };
            *step = _mm256_broadcastsi128_si256(row);
        }
        for block in blocks {
            let mut low: __m256i = bytemuck::cast(*block);
            let mut high = _mm256_xor_si256(low, _mm256_set1_epi8(i8::MIN));
            let mut found = _mm256_setzero_si256();
            for index in 0..8 {
                found = _mm256_xor_si256(found, _mm256_shuffle_epi8(steps[index], low));
                found = _mm256_xor_si256(found, _mm256_shuffle_epi8(steps[index + 8], high));
                low = _mm256_subs_epi8(low, _mm256_set1_epi8(16));
                high = _mm256_subs_epi8(high, _mm256_set1_epi8(16));
            }
            *block = bytemuck::cast(found);
        }
    }
);
