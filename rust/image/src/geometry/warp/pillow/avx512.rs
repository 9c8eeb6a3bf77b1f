//! Four RGB pixels at a time, each in a quarter of a vector. They are read from a copy that repeats its edges, so
//! that none is a special case.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};
use stoker_runtime::{Buffer, Result};

use super::{BITS, SUBPIXELS, Weights};
use crate::{Shape, View};

/// The pixels that taps reach past each edge.
const MARGIN: usize = 2;
const SHIFT: u32 = 2 * BITS;
const FRACTION: u32 = SUBPIXELS.ilog2();

pub struct Sampler {
    padded: Buffer,
    stride: usize,
    /// The source's width and height in subpixels.
    sides: [i32; 2],
    /// For each subpixel, its weights as two pairs, twice; and one by one.
    across: Vec<[[i16; 4]; 2]>,
    down: Vec<[i32; 4]>,
    fill: [u8; 3],
}

impl Sampler {
    /// `None` unless `source` is RGB, and small enough for 32-bit offsets.
    pub fn new(source: View<'_>, weights: &Weights, fill: &[u8]) -> Result<Option<Self>> {
        let Shape { height, width, channels } = source.shape();
        let (3, Some(&fill), 1..0x4000, 1..0x4000) = (channels, fill.first_chunk(), height, width) else {
            return Ok(None);
        };
        let (stride, rows) = (3 * (width + 2 * MARGIN), height + 2 * MARGIN);
        // A load takes 16 bytes for the 12 of its taps.
        let mut padded = Buffer::new(stride * rows + 4)?;
        for (y, row) in padded.chunks_exact_mut(stride).enumerate() {
            let (row, line) = (
                row.as_chunks_mut::<3>().0,
                source.row(y.saturating_sub(MARGIN).min(height - 1)).as_chunks().0,
            );
            row[..MARGIN].fill(line[0]);
            row[MARGIN..][..width].copy_from_slice(line);
            row[MARGIN + width..].fill(line[width - 1]);
        }
        Ok(Some(Self {
            padded,
            stride,
            sides: [width, height].map(|side| side as i32 * SUBPIXELS),
            across: weights.iter().map(|&four| [four; 2]).collect(),
            down: weights.iter().map(|four| four.map(i32::from)).collect(),
            fill,
        }))
    }
}

/// A closure would not do: one that checks bounds is left as a call.
macro_rules! quarters {
    (|$pixel:ident| $quarter:expr) => {
        quarters!(@ $pixel, $quarter, 1 2 3)
    };
    (@ $pixel:ident, $quarter:expr, $($place:literal)*) => {{
        let $pixel = 0;
        let whole = _mm512_castsi128_si512($quarter);
        $(
            let $pixel = $place;
            let whole = _mm512_inserti32x4::<$place>(whole, $quarter);
        )*
        whole
    }};
}

fearless_simd::kernel!(
    /// `positions` reach to a multiple of 16 pixels. `target` has as many, and four bytes to spare.
    pub fn row(avx512: Avx512, sampler: &Sampler, positions: [&[i32]; 2], target: &mut [u8]) {
        let (stride, len) = (sampler.stride, sampler.padded.len() - 3 * sampler.stride);
        let line = |tap: usize| &sampler.padded[tap * stride..][..len];
        let lines = [line(0), line(1), line(2), line(3)];
        let (across, down) = (&sampler.across[..SUBPIXELS as usize], &sampler.down[..SUBPIXELS as usize]);
        let first_two: __m512i = cast([[0i8, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1]; 4]);
        let last_two: __m512i = cast([[6i8, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1]; 4]);
        let ([red, green, blue], zero) = (sampler.fill, _mm512_setzero_si512());
        let fill = _mm_set1_epi32(i32::from_le_bytes([red, green, blue, 0]));
        let packed = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
        let blocks = positions[0].as_chunks::<16>().0.iter().zip(positions[1].as_chunks::<16>().0);
        for (block, (xs, ys)) in blocks.enumerate() {
            let is_within = |subpixels: &[i32; 16], side| {
                let centres = _mm512_add_epi32(cast(*subpixels), _mm512_set1_epi32(SUBPIXELS / 2));
                _mm512_cmplt_epu32_mask(centres, _mm512_set1_epi32(side))
            };
            let within = is_within(xs, sampler.sides[0]) & is_within(ys, sampler.sides[1]);
            let first_tap = |subpixels: &[i32; 16], step: usize| {
                let pixel = _mm512_srai_epi32::<FRACTION>(cast(*subpixels));
                let tap = _mm512_add_epi32(pixel, _mm512_set1_epi32(MARGIN as i32 - 1));
                _mm512_mullo_epi32(tap, _mm512_set1_epi32(step as i32))
            };
            // Read back from memory, since taking them out of a vector would compete with the shuffles.
            let offsets: [u32; 16] =
                cast(_mm512_maskz_add_epi32(within, first_tap(xs, 3), first_tap(ys, stride)));
            let (offsets, target) = (std::hint::black_box(&offsets), &mut target[48 * block..][..52]);
            for four in 0..4 {
                let (within, mut pixels) = ((within >> (4 * four)) as u8 & 15, fill);
                if within != 0 {
                    let step = |subpixels: &[i32; 16], pixel| {
                        (subpixels[4 * four + pixel] & (SUBPIXELS - 1)) as usize
                    };
                    let pairs = quarters!(|pixel| cast(across[step(xs, pixel)]));
                    let weights = quarters!(|pixel| cast(down[step(ys, pixel)]));
                    let (first, last) =
                        (_mm512_shuffle_epi32::<0>(pairs), _mm512_shuffle_epi32::<0x55>(pairs));
                    let weights = [
                        _mm512_shuffle_epi32::<0>(weights),
                        _mm512_shuffle_epi32::<0x55>(weights),
                        _mm512_shuffle_epi32::<0xAA>(weights),
                        _mm512_shuffle_epi32::<0xFF>(weights),
                    ];
                    let mut sums = zero;
                    for (line, weight) in lines.iter().zip(weights) {
                        let taps = quarters!(|pixel| {
                            let at = offsets[4 * four + pixel] as usize;
                            pod_read_unaligned(&line[at..at + 16])
                        });
                        let half = _mm512_madd_epi16(_mm512_shuffle_epi8(taps, first_two), first);
                        let whole = _mm512_dpwssd_epi32(half, _mm512_shuffle_epi8(taps, last_two), last);
                        sums = _mm512_add_epi32(sums, _mm512_mullo_epi32(whole, weight));
                    }
                    let levels =
                        _mm512_cvtusepi32_epi8(_mm512_max_epi32(_mm512_srai_epi32::<SHIFT>(sums), zero));
                    pixels = _mm_mask_blend_epi32(within, fill, levels);
                }
                target[12 * four..][..16]
                    .copy_from_slice(&cast::<_, [u8; 16]>(_mm_shuffle_epi8(pixels, packed)));
            }
        }
    }
);
