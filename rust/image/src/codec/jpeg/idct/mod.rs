//! The inverse DCT, to 8, 4, 2 or 1 samples a side. The factorisation is Loeffler, Ligtenberg and
//! Moschytz's; the 13-bit constants and the rounding are what libjpeg's pixels require.

#[cfg(target_arch = "x86_64")]
mod avx512;

use fearless_simd::{i16x8, i32x8, prelude::*, u8x16};

use super::frame::Component;

/// Coefficients in zigzag order. They are sorted into rows with shuffles, which keeps that work out of
/// the Huffman loop.
pub type Block = [i16; 64];

/// For each row and column of a block, the place of its coefficient.
const ZIGZAG: [[usize; 8]; 8] = {
    let (mut places, mut index, mut row, mut column) = ([[0; 8]; 8], 0, 0, 0);
    while index < 64 {
        places[row][column] = index;
        (row, column) = match ((row + column) % 2 == 0, row, column) {
            (true, _, 7) | (false, ..7, 0) => (row + 1, column),
            (true, 0, _) | (false, 7, _) => (row, column + 1),
            (true, ..) => (row - 1, column + 1),
            (false, ..) => (row + 1, column - 1),
        };
        index += 1;
    }
    places
};

/// For each row of a block and each eight coefficients, the byte shuffle that picks that row's out.
const UNZIGZAG: [[[u8; 16]; 8]; 8] = {
    let (mut shuffles, mut byte) = ([[[0xFF; 16]; 8]; 8], 0);
    while byte < 128 {
        let index = ZIGZAG[byte / 16][byte / 2 % 8];
        shuffles[byte / 16][index / 8][byte % 16] = (2 * (index % 8) + byte % 2) as u8;
        byte += 1;
    }
    shuffles
};

#[inline(always)]
fn row<S: Simd, const ROW: usize>(simd: S, eights: &[i16x8<S>; 8]) -> i16x8<S> {
    let mut row = i16x8::splat(simd, 0);
    for (eight, shuffle) in eights.iter().zip(UNZIGZAG[ROW]) {
        if shuffle != [0xFF; 16] {
            row |= eight.swizzle_dyn_precise(shuffle);
        }
    }
    row
}

/// Where a component's blocks go.
pub struct Output<'a> {
    quantisers: Block,
    plane: &'a mut [u8],
    stride: usize,
    side: usize,
    first_kept: [usize; 2],
    kept: [usize; 2],
}

impl<'a> Output<'a> {
    pub fn new(component: &'a mut Component) -> Self {
        let quantisers = bytemuck::cast(component.quantisation.unwrap_or([0; 64]));
        Self {
            quantisers,
            stride: component.stride(),
            side: component.block_side,
            first_kept: component.first_kept,
            kept: component.kept,
            plane: &mut component.plane,
        }
    }

    /// Whether the block in that column and row lies in the part that is decoded.
    #[inline(always)]
    pub fn keeps(&self, [x, y]: [usize; 2]) -> bool {
        x.wrapping_sub(self.first_kept[0]) < self.kept[0] && y.wrapping_sub(self.first_kept[1]) < self.kept[1]
    }

    #[inline(always)]
    pub fn write<S: Simd>(&mut self, simd: S, block: &Block, [x, y]: [usize; 2]) {
        if !self.keeps([x, y]) {
            return;
        }
        let (x, y) = (x - self.first_kept[0], y - self.first_kept[1]);
        let target = &mut self.plane[(y * self.stride + x) * self.side..];
        #[cfg(target_arch = "x86_64")]
        if let (8, Some(token)) = (self.side, simd.level().as_avx512()) {
            return avx512::transform(token, block, &self.quantisers, target, self.stride);
        }
        let mut eights = [i16x8::splat(simd, 0); 8];
        for ((eight, values), quantisers) in
            eights.iter_mut().zip(block.as_chunks().0).zip(self.quantisers.as_chunks().0)
        {
            *eight = i16x8::load_array_ref(simd, values) * i16x8::load_array_ref(simd, quantisers);
        }
        match self.side {
            8 => transform::<S, 8>(simd, &eights, target, self.stride),
            4 => transform::<S, 4>(simd, &eights, target, self.stride),
            2 => transform::<S, 2>(simd, &eights, target, self.stride),
            _ => target[0] = (((i32::from(eights[0][0]) + 4) >> 3) + 128).clamp(0, 255) as u8,
        }
    }
}

const fn fixed(value: f64) -> i32 {
    (value * 8192.0 + 0.5) as i32
}

#[inline(always)]
fn transform<S: Simd, const SIDE: usize>(simd: S, eights: &[i16x8<S>; 8], target: &mut [u8], stride: usize) {
    let rows = [
        row::<S, 0>(simd, eights),
        row::<S, 1>(simd, eights),
        row::<S, 2>(simd, eights),
        row::<S, 3>(simd, eights),
        row::<S, 4>(simd, eights),
        row::<S, 5>(simd, eights),
        row::<S, 6>(simd, eights),
        row::<S, 7>(simd, eights),
    ];
    // The first pass keeps two bits of fraction. The second drops them, divides by 8 and adds 128.
    let columns = transpose(pass::<S, SIDE>(simd, rows, 11, 0));
    let rows = transpose(pass::<S, SIDE>(simd, columns, 18, 128));
    let target = &mut target[..(SIDE - 1) * stride + SIDE];
    for y in (0..SIDE).step_by(2) {
        let bytes: u8x16<S> = rows[y]
            .clamp(0, 255)
            .cast_unsigned()
            .saturating_narrow(rows[y + 1].clamp(0, 255).cast_unsigned());
        target[y * stride..][..SIDE].copy_from_slice(&bytes.as_array()[..SIDE]);
        target[(y + 1) * stride..][..SIDE].copy_from_slice(&bytes.as_array()[8..][..SIDE]);
    }
}

/// Transforms eight lines at once, to `SIDE` values each; then shifts down by `shift` and adds `offset`.
#[inline(always)]
fn pass<S: Simd, const SIDE: usize>(simd: S, lines: [i16x8<S>; 8], shift: u32, offset: i32) -> [i16x8<S>; 8] {
    let mut c = [i32x8::splat(simd, 0); 8];
    for (wide, line) in c.iter_mut().zip(lines) {
        let (low, high) = line.widen();
        *wide = low.combine(high);
    }
    let halvings = (8 / SIDE).ilog2();
    let shift = shift + halvings;
    let base = (c[0] << (13 + halvings)) + ((offset << shift) + (1 << (shift - 1)));
    // Sample i is even[i] + odd[i], and its mirror image even[i] - odd[i].
    let (mut even, mut odd) = ([base; 4], [base; 4]);
    match SIDE {
        8 => {
            let shared = (c[2] + c[6]) * fixed(0.541196100);
            let (large, small) = (shared + c[2] * fixed(0.765366865), shared - c[6] * fixed(1.847759065));
            let (outer, inner) = (base + (c[4] << 13), base - (c[4] << 13));
            even = [outer + large, inner + small, inner - small, outer - large];

            let (c37, c15) = (c[3] + c[7], c[1] + c[5]);
            let shared = (c37 + c15) * fixed(1.175875602);
            let (r37, r15) = (shared - c37 * fixed(1.961570560), shared - c15 * fixed(0.390180644));
            let (r17, r35) = ((c[1] + c[7]) * fixed(0.899976223), (c[3] + c[5]) * fixed(2.562915447));
            odd = [
                c[1] * fixed(1.501321110) - r17 + r15,
                c[3] * fixed(3.072711026) - r35 + r37,
                c[5] * fixed(2.053119869) - r35 + r15,
                c[7] * fixed(0.298631336) - r17 + r37,
            ];
        }
        // The reduced forms give the means of neighbouring samples.
        4 => {
            let swing = c[2] * fixed(1.847759065) - c[6] * fixed(0.765366865);
            (even[0], even[1]) = (base + swing, base - swing);
            odd[0] = c[1] * fixed(2.562915447) + c[3] * fixed(0.899976223)
                - c[5] * fixed(0.601344887)
                - c[7] * fixed(0.509795579);
            odd[1] = c[1] * fixed(1.061594337) - c[3] * fixed(2.172734803) + c[5] * fixed(1.451774981)
                - c[7] * fixed(0.211164243);
        }
        _ => {
            odd[0] = c[1] * fixed(3.624509785) - c[3] * fixed(1.272758580) + c[5] * fixed(0.850430095)
                - c[7] * fixed(0.720959822)
        }
    }
    let mut samples = [i16x8::splat(simd, 0); 8];
    for index in 0..SIDE / 2 {
        samples[index] = narrow((even[index] + odd[index]) >> shift);
        samples[SIDE - 1 - index] = narrow((even[index] - odd[index]) >> shift);
    }
    samples
}

#[inline(always)]
pub fn narrow<S: Simd>(values: i32x8<S>) -> i16x8<S> {
    let (low, high) = values.split();
    low.saturating_narrow(high)
}

/// Transposes a block by three perfect shuffles.
#[inline(always)]
pub fn transpose<S: Simd>(mut lines: [i16x8<S>; 8]) -> [i16x8<S>; 8] {
    for _ in 0..3 {
        let before = lines;
        for index in 0..4 {
            (lines[2 * index], lines[2 * index + 1]) = before[index].interleave(before[index + 4]);
        }
    }
    lines
}
