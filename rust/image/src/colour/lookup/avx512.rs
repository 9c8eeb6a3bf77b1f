//! Look-up with permutations, each of which holds half the table.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Table;

type Block = [u8; 64];

fearless_simd::kernel!(
    pub fn look(avx512: Avx512, table: &Table, source: Option<&[Block]>, target: &mut [Block]) {
        let [first, second, third, fourth]: [__m512i; 4] = cast(*table);
        for (number, block) in target.iter_mut().enumerate() {
            let levels = cast(*source.map_or(&*block, |source| &source[number]));
            let low = _mm512_permutex2var_epi8(first, levels, second);
            let high = _mm512_permutex2var_epi8(third, levels, fourth);
            *block = cast(_mm512_mask_blend_epi8(_mm512_movepi8_mask(levels), low, high));
        }
    }
);
