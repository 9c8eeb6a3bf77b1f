//! Bilinear sampling with AVX-512. The neighbours of 16 pixels mostly lie in a small patch of the source, so each row of
//! that patch is loaded whole, and byte permutations pick them out. That is quicker than two loads for each pixel.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::ops::Range;

use bytemuck::{cast, pod_read_unaligned};
use fearless_simd::{Avx512, Simd};
use stoker_runtime::buffer::prefetch;

use super::super::{Frame, LEVEL};
use super::{Grid, LANES, Planes, RUN, SUBPIXELS, Window, avx2};
use crate::buffer::planes::avx512::THREE_OF_FOUR;

/// The most columns and rows of a patch, with one load for each row and with two. Larger ones are left to AVX2.
const NARROW: [usize; 2] = [21, 10];
const WIDE: [usize; 2] = [42, 6];

/// The channels of two blocks of pixels, in units of [`LEVEL`].
pub type Sums = [__m512; 3];

/// A grid, and the terms of one of its rows.
pub type Row<'a> = (&'a Grid, [f32; 2]);

/// A vector of pixels.
#[derive(Clone, Copy)]
struct Located {
    /// Each pixel's x and y, in subpixels.
    position: [__m512i; 2],
    /// The column and the row in the patch of each pixel's upper left neighbour, in 16 bits each.
    places: __m512i,
    /// The patch's left and top in the source.
    corner: [u16; 2],
}

impl Window<'_> {
    /// Whether the functions here can sample `grid`, and would mostly do so by patches.
    #[inline]
    pub fn suits_patches(&self, grid: &Grid) -> bool {
        let size = grid.slopes().map(|slope| (15.0 * slope.abs()).min(99.0) as usize + 3);
        self.suits_vectors && grid.xs.len() >= 2 && (fits(size, NARROW) || fits(size, WIDE))
    }
}

#[inline(always)]
fn fits([columns, rows]: [usize; 2], most: [usize; 2]) -> bool {
    columns <= most[0] && rows <= most[1]
}

fearless_simd::kernel!(
    /// Writes a row, which is blended with `frame`.
    pub fn write_planes(
        avx512: Avx512,
        window: &Window<'_>,
        row: Row<'_>,
        frame: Option<(&Frame, Row<'_>)>,
        planes: &mut Planes<'_>,
    ) {
        let count = row.0.xs.len();
        let mut planes = planes.each_mut().map(|plane| &mut plane[..count]);
        each_vector(avx512, window, row, frame, move |block, sums| {
            for (plane, sums) in planes.iter_mut().zip(sums) {
                plane[block..block + 2].copy_from_slice(&cast::<_, [[f32; LANES]; 2]>(sums));
            }
        });
    }
);

fearless_simd::kernel!(
    /// Writes a row of pixels, which is blended with `frame` by the same positions.
    pub fn write_pixels(
        avx512: Avx512,
        window: &Window<'_>,
        row: Row<'_>,
        frame: Option<&Frame>,
        pixels: &mut [u8],
    ) {
        each_vector(
            avx512,
            window,
            row,
            frame.map(|frame| (frame, row)),
            move |block, [red, green, blue]| {
                // Adding 2^37 rounds to whole levels, and leaves their number in the low bits.
                let level =
                    |sums| _mm512_castps_si512(_mm512_add_ps(sums, _mm512_set1_ps(LEVEL * 8_388_608.0)));
                let (green, blue) =
                    (_mm512_slli_epi32::<8>(level(green)), _mm512_slli_epi32::<16>(level(blue)));
                let words = _mm512_or_si512(_mm512_or_si512(level(red), green), blue);
                let bytes: [u8; 64] = cast(_mm512_permutexvar_epi8(cast(THREE_OF_FOUR), words));
                let rest = &mut pixels[3 * LANES * block..];
                match rest.first_chunk_mut() {
                    Some(whole) => *whole = bytes,
                    None => {
                        // A copy of its own keeps the usual case out of memory.
                        let bytes = std::hint::black_box(bytes);
                        rest.copy_from_slice(&bytes[..rest.len()]);
                    }
                }
            },
        );
    }
);

/// Gives `finish` a whole row from left to right, blended with `frame`: the number of a block, and the sums from there.
/// If the blocks are odd in number, one comes twice.
#[inline]
#[target_feature(enable = "avx512bw,avx512dq,avx512vbmi,avx512vbmi2")]
pub fn each_vector(
    avx512: Avx512,
    window: &Window<'_>,
    row: Row<'_>,
    frame: Option<(&Frame, Row<'_>)>,
    mut finish: impl FnMut(usize, Sums),
) {
    let (count, whole) = (row.0.xs.len(), SUBPIXELS as f32);
    let (shape, fill, frame_row) =
        frame.map_or((window.source.shape(), [0; 3], row), |(frame, row)| (frame.shape, frame.fill, row));
    let fill = |channel: usize| _mm512_set1_ps(f32::from(fill[channel]) * LEVEL);
    let (fills, sides) =
        ([fill(0), fill(1), fill(2)], [shape.width as f32 * whole, shape.height as f32 * whole]);
    // The pixels that lie at least so far within the centres of the frame's.
    let within = move |block: usize, margin: f32| {
        let [x, y] = positions(frame_row, block);
        let inside = _mm512_cmp_ps_mask::<_CMP_GE_OQ>(_mm512_min_ps(x, y), _mm512_set1_ps(margin));
        let inside =
            _mm512_mask_cmp_ps_mask::<_CMP_LE_OQ>(inside, x, _mm512_set1_ps(sides[0] - whole - margin));
        _mm512_mask_cmp_ps_mask::<_CMP_LE_OQ>(inside, y, _mm512_set1_ps(sides[1] - whole - margin))
    };
    let (mut shown, mut covered) = (0..count, 0..count);
    if frame.is_some() {
        let trimmed = |mut blocks: Range<usize>, is_kept: &dyn Fn(usize) -> bool| {
            while blocks.len() >= 4 && !is_kept(blocks.start) {
                blocks.start += 2;
            }
            while blocks.len() >= 4 && !is_kept(blocks.end - 2) {
                blocks.end -= 2;
            }
            blocks
        };
        shown = trimmed(shown, &|block| within(block, -whole) != 0);
        covered = trimmed(shown.clone(), &|block| within(block, 0.0) == u16::MAX);
        // Only a straight row crosses the frame's edge at its ends alone.
        if !frame_row.0.is_straight || covered.len() < 4 {
            covered = 0..0;
        }
    }
    (0..shown.start).step_by(2).for_each(|block| finish(block, fills));
    let (first_covered, starts_covered) = (covered.start, covered.len().saturating_sub(1));
    sample_vectors(avx512, window, row, shown.clone(), |block, mut sums| {
        if block.wrapping_sub(first_covered) >= starts_covered && within(block, 0.0) != u16::MAX {
            // The arithmetic is that of `projection::blend`.
            let coverage = |position, side: f32| {
                let (position, whole) = (_mm512_roundscale_ps::<9>(position), _mm512_set1_ps(whole));
                let least = _mm512_min_ps(
                    _mm512_add_ps(position, whole),
                    _mm512_sub_ps(_mm512_set1_ps(side), position),
                );
                _mm512_min_ps(_mm512_max_ps(least, _mm512_setzero_ps()), whole)
            };
            let [x, y] = positions(frame_row, block);
            let cover = _mm512_mul_ps(coverage(x, sides[0]), coverage(y, sides[1]));
            let cover = _mm512_mul_ps(cover, _mm512_set1_ps(1.0 / LEVEL));
            for (sums, fill) in sums.iter_mut().zip(fills) {
                *sums = _mm512_add_ps(_mm512_mul_ps(_mm512_sub_ps(*sums, fill), cover), fill);
            }
        }
        finish(block, sums);
    });
    (shown.end..count).step_by(2).for_each(|block| finish(block, fills));
}

#[inline]
#[target_feature(enable = "avx512f")]
fn positions((grid, [x, y]): Row<'_>, block: usize) -> [__m512; 2] {
    let terms = |terms: &[[f32; LANES]]| pod_read_unaligned(bytemuck::cast_slice(&terms[block..block + 2]));
    [_mm512_add_ps(terms(&grid.xs), _mm512_set1_ps(x)), _mm512_add_ps(terms(&grid.ys), _mm512_set1_ps(y))]
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2")]
fn sample_vectors(
    avx512: Avx512,
    window: &Window<'_>,
    row @ (grid, origin): Row<'_>,
    blocks: Range<usize>,
    mut finish: impl FnMut(usize, Sums),
) {
    let (data, row_len) = (window.source.data(), window.source.shape().row_len());
    let (ahead, zero) = (grid.ahead(row_len), _mm512_setzero_si512());
    let mut located = [Located { position: [zero; 2], places: zero, corner: [0; 2] }; RUN / 2];
    let offset = |[left, top]: [u16; 2]| usize::from(top) * row_len + usize::from(left) * 3;
    let (mut start, mut loaded) = (blocks.start, None);
    while start < blocks.end {
        start = start.min(blocks.end - 2);
        let located = &mut located[..(blocks.end - start).min(RUN) / 2];
        let (run, [last_place, last_corner]) =
            (start..start + 2 * located.len(), locate(window, row, start, located));
        start = run.end;
        // The patches of a run get one size, which makes branches predictable.
        let size @ [_, rows] = [usize::from(last_place[0]) + 2, usize::from(last_place[1]) + 2];
        let is_narrow = fits(size, NARROW);
        let is_inside = offset(last_corner) + (rows - 1) * row_len + 128 <= data.len();
        if is_inside && (is_narrow || fits(size, WIDE)) {
            let ahead = if ahead > 0 { ahead + ((rows - 1) * row_len) as isize } else { ahead };
            for (vector, located) in located.iter().enumerate() {
                let patch = data.as_ptr().wrapping_add(offset(located.corner));
                prefetch(patch.wrapping_offset(ahead));
                // SAFETY: no corner lies after `last_corner`, so `is_inside` holds for this patch.
                let neighbours = unsafe {
                    match is_narrow {
                        true => pick::<false, { NARROW[1] }>(patch, row_len, rows, located.places),
                        false => pick::<true, { WIDE[1] }>(patch, row_len, rows, located.places),
                    }
                };
                finish(run.start + 2 * vector, weigh(neighbours, located.position));
            }
        } else {
            let [reds, greens, blues] = loaded.get_or_insert([[[0.0; LANES]; RUN]; 3]);
            let avx2 = avx512.level().as_avx2().expect("AVX-512 includes AVX2");
            avx2::sample(avx2, window, grid, run.clone(), origin, [reds, greens, blues]);
            for vector in 0..located.len() {
                let sums = |plane: &[[f32; LANES]; RUN]| cast(plane.as_chunks::<2>().0[vector]);
                finish(run.start + 2 * vector, [sums(reds), sums(greens), sums(blues)]);
            }
        }
    }
}

/// Fills `located` from the block `start` on, and gives the largest column and row of their places and of their corners.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi2")]
fn locate(
    window: &Window<'_>,
    (grid, origin): Row<'_>,
    start: usize,
    located: &mut [Located],
) -> [[u16; 2]; 2] {
    let (low, high, is_straight) = (window.low, window.high, grid.is_straight);
    let position = |terms: [[f32; LANES]; 2], axis: usize| {
        let position = _mm512_add_ps(cast(terms), _mm512_set1_ps(origin[axis]));
        let position = _mm512_max_ps(position, _mm512_set1_ps(low[axis]));
        _mm512_cvttps_epi32(_mm512_min_ps(position, _mm512_set1_ps(high[axis])))
    };
    let (mut last_place, mut last_corner) = (_mm512_setzero_si512(), _mm_setzero_si128());
    let run = start..start + 2 * located.len();
    let terms = grid.xs[run.clone()].as_chunks().0.iter().zip(grid.ys[run].as_chunks().0);
    for (slot, (&x, &y)) in located.iter_mut().zip(terms) {
        let (x, y) = (position(x, 0), position(y, 1));
        let places = _mm512_shrdi_epi32::<16>(_mm512_slli_epi32::<9>(x), _mm512_srli_epi32::<7>(y));
        let corner = _mm512_castsi512_si128(match is_straight {
            true => _mm512_min_epu16(places, _mm512_alignr_epi32::<15>(places, places)),
            false => fold(places, |a, b| _mm512_min_epu16(a, b)),
        });
        let places = _mm512_sub_epi16(places, _mm512_broadcastd_epi32(corner));
        (last_place, last_corner) =
            (_mm512_max_epu16(last_place, places), _mm_max_epu16(last_corner, corner));
        *slot = Located { position: [x, y], places, corner: cast(_mm_cvtsi128_si32(corner)) };
    }
    cast([
        _mm512_cvtsi512_si32(fold(last_place, |a, b| _mm512_max_epu16(a, b))),
        _mm_cvtsi128_si32(last_corner),
    ])
}

/// Leaves in the first 32 bits what `pick` makes of all 16.
#[inline]
#[target_feature(enable = "avx512f")]
fn fold(values: __m512i, pick: impl Fn(__m512i, __m512i) -> __m512i) -> __m512i {
    let values = pick(values, _mm512_alignr_epi32::<8>(values, values));
    let values = pick(values, _mm512_alignr_epi32::<4>(values, values));
    let values = pick(values, _mm512_shuffle_epi32::<0b1110>(values));
    pick(values, _mm512_srli_epi64::<32>(values))
}

/// For each channel, the four neighbours of each pixel, the upper two first. `rows` is from 2 to `MOST`.
///
/// # Safety
/// Each of the patch's rows must have 128 bytes that can be read.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
unsafe fn pick<const IS_WIDE: bool, const MOST: usize>(
    mut patch: *const u8,
    row_len: usize,
    rows: usize,
    places: __m512i,
) -> [__m512i; 3] {
    // Each byte holds its neighbour's place in a row of the patch, until that row comes and puts the level there.
    let places = _mm512_mullo_epi16(places, each_pixel([3, 0, 1, 0]));
    let channel =
        |first: u8| _mm512_add_epi8(spread::<0>(places), each_pixel([first, first + 3, first, first + 3]));
    let mut neighbours = [channel(0), channel(1), channel(2)];
    // With a constant bound the loop is unrolled.
    for row in 0..MOST as u8 {
        if row >= 2 && usize::from(row) == rows {
            break;
        }
        // SAFETY: this is one of the patch's rows.
        let [low, high] = unsafe { patch.cast::<[__m512i; 2]>().read_unaligned() };
        let above = row.wrapping_sub(1);
        let in_row = _mm512_cmpeq_epi8_mask(spread::<2>(places), each_pixel([row, row, above, above]));
        for bytes in &mut neighbours {
            *bytes = match IS_WIDE {
                true => _mm512_mask2_permutex2var_epi8(low, *bytes, in_row, high),
                false => _mm512_mask_permutexvar_epi8(*bytes, in_row, *bytes, low),
            };
        }
        patch = patch.wrapping_add(row_len);
    }
    neighbours
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn weigh(neighbours: [__m512i; 3], [x, y]: [__m512i; 2]) -> Sums {
    // For a fraction f the weights are f - 128 and -f, which fit a signed byte as 128 does not. The axes' signs cancel.
    let flipped = |position, keep, flip| {
        _mm512_xor_si512(_mm512_and_si512(spread::<0>(position), each_pixel(keep)), each_pixel(flip))
    };
    let across = _mm512_add_epi8(flipped(x, [127; 4], [128, 255, 128, 255]), each_pixel([0, 1, 0, 1]));
    let down = _mm512_add_epi16(flipped(y, [127, 0, 127, 0], [128, 255, 255, 255]), each_pixel([0, 0, 1, 0]));
    let sum = |levels| _mm512_cvtepi32_ps(_mm512_madd_epi16(_mm512_maddubs_epi16(levels, across), down));
    [sum(neighbours[0]), sum(neighbours[1]), sum(neighbours[2])]
}

#[inline(always)]
fn each_pixel(bytes: [u8; 4]) -> __m512i {
    cast([bytes; 16])
}

/// Gives all four bytes of each pixel the value of the one at `BYTE`.
#[inline]
#[target_feature(enable = "avx512bw")]
fn spread<const BYTE: i32>(values: __m512i) -> __m512i {
    let copies = |pixel: i32| (4 * pixel + BYTE) * 0x0101_0101;
    _mm512_shuffle_epi8(values, _mm512_set4_epi32(copies(3), copies(2), copies(1), copies(0)))
}
