//! Pillow's bilinear and bicubic warps of uint8. A pixel whose centre falls outside the source is the fill colour, with
//! no blending; the others repeat the source's edge. Sums are rounded down.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::SUBPIXELS;
use super::grid::Positions;
use crate::arithmetic::fixed::quantised;
use crate::arithmetic::rows::{greater, lesser};
use crate::{Image, View};

/// Of the weights on each axis. A cubic's largest sum then just fits 31 bits.
const BITS: u32 = 11;

/// For each subpixel, the weights of the pixel before, the pixel itself and the two after it.
type Weights = [[i16; 4]; SUBPIXELS as usize];

fn weights(is_cubic: bool) -> Weights {
    std::array::from_fn(|step| {
        let d = step as f64 / f64::from(SUBPIXELS);
        let exact = match is_cubic {
            // Keys' cubic with a = -1, which is sharper than that of Pillow's resize.
            true => [
                ((2.0 - d) * d - 1.0) * d,
                (d - 2.0) * d * d + 1.0,
                ((1.0 - d) * d + 1.0) * d,
                (d - 1.0) * d * d,
            ],
            false => [0.0, 1.0 - d, d, 0.0],
        };
        let mut fixed = quantised(exact.into_iter(), BITS);
        std::array::from_fn(|_| fixed.next().unwrap_or_default())
    })
}

pub fn warp(
    source: View<'_>,
    mut positions: Positions<'_>,
    is_cubic: bool,
    fill: &[f64],
    target: &mut Image,
) -> Result<()> {
    let (weights, fill, channels) = (weights(is_cubic), source.dtype().encode(fill), source.shape().channels);
    let (mut xs, mut ys) = (vec![0; target.shape().width], vec![0; target.shape().width]);
    let at_edge = |x, y, pixel: &mut [u8]| sample(source, &weights, [x, y], &fill, pixel);
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        let origin = positions.row(y);
        for ((subpixels, terms), origin) in
            [&mut xs, &mut ys].into_iter().zip([&positions.grid.xs, &positions.grid.ys]).zip(origin)
        {
            dispatch!(simd::level(), _simd => for (subpixel, term) in subpixels.iter_mut().zip(terms.as_flattened()) {
                // Adding 1.5 x 2^52 leaves a whole number in the low bits, where a cast would not vectorise.
                let whole = lesser(greater(term + origin, -1e9), 2e9).floor();
                *subpixel = (f64::from(whole) + 6_755_399_441_055_744.0).to_bits() as i32;
            });
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = simd::level().as_avx2().filter(|_| channels == 3) {
            avx2::row(token, source, &weights, [&xs, &ys], &at_edge, row);
            continue;
        }
        for ((pixel, &x), &y) in row.chunks_exact_mut(channels).zip(&xs).zip(&ys) {
            at_edge(x, y, pixel);
        }
    }
    Ok(())
}

#[inline(always)]
fn sample(source: View<'_>, weights: &Weights, position: [i32; 2], fill: &[u8], pixel: &mut [u8]) {
    let (shape, position) = (source.shape(), position.map(i64::from));
    let (sides, unit) = ([shape.width as i64, shape.height as i64], i64::from(SUBPIXELS));
    if (0..2).any(|axis| !(0..sides[axis] * unit).contains(&(position[axis] + unit / 2))) {
        return pixel.iter_mut().zip(fill).for_each(|(level, &fill)| *level = fill);
    }
    let [across, down] = [0, 1].map(|axis| {
        let (first, weights) =
            (position[axis].div_euclid(unit) - 1, weights[position[axis].rem_euclid(unit) as usize]);
        [0, 1, 2, 3]
            .map(|tap| ((first + tap).clamp(0, sides[axis] - 1) as usize, i32::from(weights[tap as usize])))
    });
    for (channel, level) in pixel.iter_mut().enumerate() {
        let line = |row: &[u8]| {
            across
                .iter()
                .map(|&(x, weight)| weight * i32::from(row[x * shape.channels + channel]))
                .sum::<i32>()
        };
        let sum = down.iter().fold(0i32, |sum, &(y, weight)| sum.wrapping_add(weight * line(source.row(y))));
        *level = (sum >> (2 * BITS)).clamp(0, 255) as u8;
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    use super::{BITS, SUBPIXELS, Weights};
    use crate::View;

    const SHIFT: i32 = 2 * BITS as i32;

    fearless_simd::kernel!(
        /// Leaves to `at_edge` the pixels whose taps do not all lie in the source, which is RGB.
        pub fn row(
            avx2: Avx2,
            source: View<'_>,
            weights: &Weights,
            positions: [&[i32]; 2],
            at_edge: &dyn Fn(i32, i32, &mut [u8]),
            target: &mut [u8],
        ) {
            let (shape, data) = (source.shape(), source.data());
            let (stride, room) = (shape.row_len(), shape.width.saturating_sub(3));
            let first_two: __m256i = cast([[0i8, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1]; 2]);
            let last_two: __m256i = cast([[6i8, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1]; 2]);
            let spreads: [__m256i; 2] = cast([[0; 4], [1; 4], [2; 4], [3i32; 4]]);
            for ((pixel, &x), &y) in
                target.as_chunks_mut::<3>().0.iter_mut().zip(positions[0]).zip(positions[1])
            {
                let [left, top] =
                    [x, y].map(|subpixel| ((subpixel >> SUBPIXELS.ilog2()) - 1) as u32 as usize);
                let Some(block) = data
                    .get(top * stride + 3 * left..)
                    .and_then(|rest| rest.get(..3 * stride + 16))
                    .filter(|_| left < room)
                else {
                    at_edge(x, y, pixel);
                    continue;
                };
                let [across, down] = [x, y].map(|subpixel| &weights[(subpixel & (SUBPIXELS - 1)) as usize]);
                let across = cast::<_, [i32; 2]>(*across).map(|pair| _mm256_set1_epi32(pair));
                let down = _mm256_castsi128_si256(_mm_cvtepi16_epi32(_mm_cvtsi64_si128(cast(*down))));
                let two_rows = |half: usize| {
                    let row = |row: usize| pod_read_unaligned(&block[row * stride..row * stride + 16]);
                    let pixels = _mm256_set_m128i(row(2 * half + 1), row(2 * half));
                    let lines = _mm256_add_epi32(
                        _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, first_two), across[0]),
                        _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, last_two), across[1]),
                    );
                    _mm256_mullo_epi32(lines, _mm256_permutevar8x32_epi32(down, spreads[half]))
                };
                let halves = _mm256_add_epi32(two_rows(0), two_rows(1));
                let sums =
                    _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves));
                let words = _mm_packs_epi32(_mm_srai_epi32::<SHIFT>(sums), sums);
                let [red, green, blue, _] = _mm_cvtsi128_si32(_mm_packus_epi16(words, words)).to_le_bytes();
                *pixel = [red, green, blue];
            }
        }
    );
}
