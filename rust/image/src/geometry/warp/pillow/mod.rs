//! Pillow's bilinear and bicubic warps of uint8. A pixel whose centre falls outside the source is the fill colour, with
//! no blending; the others repeat the source's edge. Sums are rounded down.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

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
    let count = target.shape().width.next_multiple_of(16);
    let (mut xs, mut ys) = (vec![0; count], vec![0; count]);
    #[cfg(target_arch = "x86_64")]
    let mut wide = match simd::level().as_avx512() {
        Some(token) => avx512::Sampler::new(source, &weights, &fill)?
            .map(|sampler| (token, sampler, vec![0; 3 * count + 4])),
        None => None,
    };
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
        if let Some((token, sampler, spare)) = &mut wide {
            avx512::row(*token, sampler, [&xs, &ys], spare);
            row.copy_from_slice(&spare[..row.len()]);
            continue;
        } else if let Some(token) = simd::level().as_avx2().filter(|_| channels == 3) {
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
