//! Gaussian and box blurs, as two passes of one dimension.

use fearless_simd::{dispatch, i32x4, prelude::*};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::arithmetic::rows::{to_u8, weighted_sum};
use crate::arithmetic::{fixed, short_sums};
use crate::buffer::band::{Aligned, Margins};
use crate::buffer::real::{Level, Real, with_levels};
use crate::{Border, Dtype, Image, Shape, View};

/// Beyond these, whole numbers are too coarse for the weights of a bell, and for the scale of a box.
const MAX_BELL: usize = 31;
const MAX_BOX: usize = 63;
/// The bytes whose sum fits an `i32`.
const MAX_AREA: usize = 1 << 23;

/// A constant border is zero.
pub fn gaussian(
    source: View<'_>,
    sigma: f64,
    radius: usize,
    border: Border,
    target: &mut Image,
) -> Result<()> {
    let bell: Vec<f64> = (0..=2 * radius)
        .map(|tap| (tap as f64 - radius as f64) / sigma)
        .map(|z| (-0.5 * z * z).exp())
        .collect();
    let total: f64 = bell.iter().sum();
    let weights: Vec<f64> = bell.iter().map(|value| value / total).collect();
    if source.dtype() == Dtype::U8 && weights.len() <= MAX_BELL {
        return bell_in_bytes(source, &weights, border, target);
    }
    with_levels!(source, |levels| in_floats(levels, source.shape(), [&weights; 2], border, target))
}

/// The mean of a window whose pixel (`rows / 2`, `columns / 2`) is the centre. The image is mirrored at its edges.
pub fn average(source: View<'_>, rows: usize, columns: usize, target: &mut Image) -> Result<()> {
    if source.dtype() == Dtype::U8 && rows.max(columns) <= MAX_BOX {
        return box_in_bytes(source, rows, columns, target);
    }
    if source.dtype() == Dtype::U8 && rows * columns <= MAX_AREA {
        return wide_box(source, rows, columns, target);
    }
    let [down, across] = [rows, columns].map(|count| vec![1.0 / count as f64; count]);
    with_levels!(source, |levels| in_floats(
        levels,
        source.shape(),
        [&down, &across],
        Border::Reflect,
        target
    ))
}

fn bell_in_bytes(source: View<'_>, weights: &[f64], border: Border, target: &mut Image) -> Result<()> {
    const SCALE: i16 = -256;
    let weights: Vec<i8> =
        fixed::quantised(weights.iter().map(|weight| -weight), 7).map(|weight| weight as i8).collect();
    let (shape, count) = (source.shape(), weights.len());
    let mut pairs = vec![[(0, 0); 2]; count.div_ceil(2)];
    across_in_bytes(&weights, SCALE, border, target, |y, row| {
        let taps = &mut pairs.as_flattened_mut()[..count];
        if y > count / 2 && y + count < shape.height {
            taps.iter_mut().for_each(|tap| tap.0 += row.len());
        } else {
            let places = (y as i64 - count as i64 / 2..).map(|y| border.resolve(y, shape.height));
            for ((tap, &weight), y) in taps.iter_mut().zip(&weights).zip(places) {
                *tap = y.map_or((0, 0), |y| (y * row.len(), weight));
            }
        }
        short_sums::mean(source.data(), &pairs, SCALE, row);
    })
}

fn box_in_bytes(source: View<'_>, rows: usize, columns: usize, target: &mut Image) -> Result<()> {
    // The first pass rounds halves down and the second up, so that the image gets no lighter.
    let (down, across) = (-((32767 / rows) as i16), (-32768i32).div_euclid(columns as i32) as i16);
    let (shape, mut sums) = (source.shape(), short_sums::Running::new(source.shape().row_len()));
    let start = |y: usize| {
        Border::Reflect.resolve(y as i64 - (rows / 2) as i64, shape.height).unwrap_or(0) * shape.row_len()
    };
    across_in_bytes(&vec![-1; columns], across, Border::Reflect, target, |y, row| match y {
        0 => (0..rows).for_each(|y| sums.mean(source.data(), &[(start(y), -1), (0, 0)], down, row)),
        _ => sums.mean(source.data(), &[(start(y + rows - 1), -1), (start(y - 1), 1)], down, row),
    })
}

/// Blurs with a box by running sums, which take the same time for any window.
fn wide_box(source: View<'_>, rows: usize, columns: usize, target: &mut Image) -> Result<()> {
    let (shape, share) = (source.shape(), 1.0 / (rows * columns) as f32);
    let line = |y: usize| {
        source.row(Border::Reflect.resolve(y as i64 - (rows / 2) as i64, shape.height).unwrap_or(0))
    };
    let (margins, span) = (Margins::new(shape, columns, Border::Reflect), columns * shape.channels);
    let (mut sums, mut totals) = (vec![0; margins.len + 4], vec![0i32; shape.row_len() + span + 4]);
    for y in 0..rows - 1 {
        sums[margins.first..].iter_mut().zip(line(y)).for_each(|(sum, &level)| *sum += i32::from(level));
    }
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), simd => {
            sums[margins.first..].iter_mut().zip(line(y + rows - 1)).for_each(|(sum, &level)| *sum += i32::from(level));
            margins.fill(&mut sums);
            // Four channels at a time, the first of them last, since they overwrite what the others spill.
            for channel in (0..shape.channels).step_by(4).rev() {
                let (mut total, from) = (i32x4::splat(simd, 0), &sums[margins.window + channel..]);
                let to = &mut totals[shape.channels + channel..];
                for at in (0..shape.width + columns - 1).map(|x| x * shape.channels) {
                    total += i32x4::from_slice(simd, &from[at..at + 4]);
                    total.store_slice(&mut to[at..at + 4]);
                }
            }
            for ((level, before), after) in row.iter_mut().zip(&totals).zip(&totals[span..]) {
                *level = to_u8(after.wrapping_sub(*before) as f32 * share);
            }
            sums[margins.first..].iter_mut().zip(line(y)).for_each(|(sum, &level)| *sum -= i32::from(level));
        });
    }
    Ok(())
}

/// Blurs across each row that `down` writes. Weights and scales have the negated form of [`short_sums`].
fn across_in_bytes(
    weights: &[i8],
    scale: i16,
    border: Border,
    target: &mut Image,
    mut down: impl FnMut(usize, &mut [u8]),
) -> Result<()> {
    let (shape, mut pairs) = (target.shape(), vec![[(0, 0); 2]; weights.len().div_ceil(2)]);
    let margins = Margins::new(shape, weights.len(), border);
    for (x, (tap, &weight)) in pairs.as_flattened_mut().iter_mut().zip(weights).enumerate() {
        *tap = (margins.window + x * shape.channels, weight);
    }
    let mut blurred = Aligned::new(margins.len)?;
    let blurred = &mut *blurred;
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        down(y, &mut blurred[margins.first..][..row.len()]);
        margins.fill(blurred);
        short_sums::mean(blurred, &pairs, scale, row);
    }
    Ok(())
}

/// `weights` are those down and those across.
fn in_floats<T: Level>(
    levels: &[T],
    shape: Shape,
    weights: [&[f64]; 2],
    border: Border,
    target: &mut Image,
) -> Result<()> {
    let (len, dtype) = (shape.row_len(), target.dtype());
    let [down, across]: [Vec<T::Real>; 2] =
        weights.map(|weights| weights.iter().map(|&weight| Real::of(weight)).collect());
    let margins = Margins::new(shape, across.len(), border);
    let (mut padded, mut blurred) = (vec![Real::of(0.0); margins.len], vec![Real::of(0.0); len]);
    let zeros = vec![T::zeroed(); len];
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
        let rows = (y as i64 - down.len() as i64 / 2..).map(|y| border.resolve(y, shape.height));
        let rows = rows.map(|y| y.map_or(&zeros[..], |y| &levels[y * len..][..len]));
        weighted_sum(down.iter().copied().zip(rows), &mut padded[margins.first..]);
        margins.fill(&mut padded);
        let shifts = (0..).map(|tap| &padded[margins.window + tap * shape.channels..]);
        weighted_sum::<T::Real, T::Real>(across.iter().copied().zip(shifts), &mut blurred);
        });
        dtype.store(&blurred, row);
    }
    Ok(())
}
