//! A blur that weighs neighbours by their distance in colour as well as in space.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::buffer::band::Band;
use crate::{Border, Image, View};

/// Exponents are divided by this, which five squarings make up for.
const POWER: f64 = 32.0;

/// Over a disc of `radius`, on three channels. As in OpenCV, colours are apart by the sum of their differences.
pub fn bilateral(
    source: View<'_>,
    radius: usize,
    sigma_colour: f64,
    sigma_space: f64,
    target: &mut Image,
) -> Result<()> {
    let (shape, dtype, side) = (source.shape(), source.dtype(), 2 * radius + 1);
    let exponent = |square: usize, sigma: f64| (square as f64 / (2.0 * POWER * sigma * sigma)) as f32;
    let places = (0..side * side).map(|at| (at / side, at % side));
    let disc: Vec<(usize, usize, f32)> = places
        .map(|(y, x)| (y, x, y.abs_diff(radius).pow(2) + x.abs_diff(radius).pow(2)))
        .filter(|place| place.2 <= radius * radius)
        .map(|(y, x, square)| (y, x, exponent(square, sigma_space)))
        .collect();
    let band = || Band::<f32>::new(shape.with_channels(1), [side, side], Border::Reflect);
    let (mut bands, mut values) =
        ([band()?, band()?, band()?], vec![0.0; shape.width.next_multiple_of(8) * 3]);
    for (y, row) in target.rows_mut().enumerate() {
        let [first, second, third] = &mut bands;
        advance::<0>(first, source, y, &mut values);
        advance::<1>(second, source, y, &mut values);
        advance::<2>(third, source, y, &mut values);
        let (planes, starts) = (bands.each_ref().map(|band| &*band.values), &bands[0].starts);
        let falloff = exponent(1, sigma_colour);
        let taps: Vec<(usize, f32)> = disc.iter().map(|&(y, x, far)| (starts[y] + x, far)).collect();
        for (index, part) in values.chunks_mut(64 * 3).enumerate() {
            checkpoint()?;
            dispatch!(simd::level(), simd => {
                let mut means = [[0.0; 64]; 3];
                for start in (0..part.len() / 3).step_by(8) {
                    let x = index * 64 + start;
                    let planes = [&planes[0][x..], &planes[1][x..], &planes[2][x..]];
                    let found = blend(simd, planes, starts[radius] + radius, &taps, falloff);
                    for (means, found) in means.iter_mut().zip(found) {
                        found.store_slice(&mut means[start..start + 8]);
                    }
                }
                for (x, pixel) in part.as_chunks_mut().0.iter_mut().take(64).enumerate() {
                    *pixel = [means[0][x], means[1][x], means[2][x]];
                }
            });
        }
        dtype.store(&values, row);
    }
    Ok(())
}

fn advance<const CHANNEL: usize>(band: &mut Band<f32>, source: View<'_>, y: usize, spare: &mut [f32]) {
    band.advance(y, |y, plane| {
        source.dtype().load(source.row(y), spare);
        let pairs = plane.iter_mut().zip(spare.as_chunks::<3>().0);
        dispatch!(simd::level(), _simd => pairs.for_each(|(to, pixel)| *to = pixel[CHANNEL]));
    });
}

#[inline(always)]
fn eight<S: Simd>(simd: S, [a, b, c]: [&[f32]; 3], at: usize) -> [f32x8<S>; 3] {
    // With lengths that are plainly the same, one check of bounds serves all planes.
    let (b, c) = (&b[..a.len()], &c[..a.len()]);
    [
        f32x8::from_slice(simd, &a[at..at + 8]),
        f32x8::from_slice(simd, &b[at..at + 8]),
        f32x8::from_slice(simd, &c[at..at + 8]),
    ]
}

#[inline(always)]
fn blend<S: Simd>(
    simd: S,
    planes: [&[f32]; 3],
    centre: usize,
    taps: &[(usize, f32)],
    falloff: f32,
) -> [f32x8<S>; 3] {
    let (middle, zero, one) = (eight(simd, planes, centre), f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
    let (mut sums, mut total) = ([zero; 3], zero);
    for &(at, far) in taps {
        let other = eight(simd, planes, at);
        let apart =
            (other[0] - middle[0]).abs() + (other[1] - middle[1]).abs() + (other[2] - middle[2]).abs();
        // The first three terms of the series of exp(-exponent), as a square.
        let rest = (one - (apart * apart * falloff + far)).max(zero);
        let mut weight = rest * rest * 0.5 + 0.5;
        for _ in 0..5 {
            weight = weight * weight;
        }
        total += weight;
        sums = [sums[0] + other[0] * weight, sums[1] + other[1] * weight, sums[2] + other[2] * weight];
    }
    [sums[0] / total, sums[1] / total, sums[2] / total]
}
