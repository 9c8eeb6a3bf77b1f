//! Gaussian and box blurs, as two passes of one dimension.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::band::{Aligned, Band, Margins};
use crate::real::{Level, Real, with_levels};
use crate::rows::weighted_sum;
use crate::{Border, Dtype, Image, Shape, View, fixed};

/// With more, the roundings of fixed point could add up to half a level.
const MAX_FIXED_TAPS: usize = 63;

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
    if source.dtype() == Dtype::U8 && weights.len() <= MAX_FIXED_TAPS {
        return in_fixed_point(source, &weights, border, target);
    }
    with_levels!(source, |levels| in_floats(levels, source.shape(), [&weights; 2], border, target))
}

/// The mean of a window whose pixel (`rows / 2`, `columns / 2`) is the centre. The image is mirrored at its edges.
pub fn average(source: View<'_>, rows: usize, columns: usize, target: &mut Image) -> Result<()> {
    if source.dtype() == Dtype::U8 && rows.max(columns) <= MAX_FIXED_TAPS {
        return by_running_sums(source, rows, columns, target);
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

fn by_running_sums(source: View<'_>, rows: usize, columns: usize, target: &mut Image) -> Result<()> {
    let (shape, margins) = (source.shape(), Margins::new(source.shape(), columns, Border::Reflect));
    // The sums of columns are scaled to fill their 15 bits.
    let shift = (128 / rows).ilog2();
    let weights = std::iter::repeat_n(64.0 / ((rows << shift) * columns) as f64, columns);
    let taps: Vec<fixed::Tap> =
        (0..).map(|x| margins.window + x * shape.channels).zip(fixed::quantised(weights, 15)).collect();
    let line = |y: usize| {
        source.row(Border::Reflect.resolve(y as i64 - 1 - (rows / 2) as i64, shape.height).unwrap_or(0))
    };
    let mut sums = Aligned::<i16>::new(margins.len)?;
    for y in 0..rows {
        sums[margins.first..]
            .iter_mut()
            .zip(line(y))
            .for_each(|(sum, &level)| *sum += i16::from(level) << shift);
    }
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        let changes = line(y + rows).iter().zip(line(y));
        dispatch!(simd::level(), _simd => for (sum, (&new, &old)) in sums[margins.first..].iter_mut().zip(changes) {
            *sum += (i16::from(new) - i16::from(old)) * (1 << shift);
        });
        margins.fill(&mut sums);
        fixed::sum_to_levels(&sums, &taps, 32, 6, row);
    }
    Ok(())
}

fn in_fixed_point(source: View<'_>, weights: &[f64], border: Border, target: &mut Image) -> Result<()> {
    let (shape, count) = (source.shape(), weights.len());
    let (mut band, margins) = (Band::new(shape, [count, 1], border)?, Margins::new(shape, count, border));
    let mut blurred = Aligned::new(margins.len)?;
    let places = (0..).map(|tap| margins.window + tap * shape.channels);
    let across: Vec<fixed::Tap> = places.zip(fixed::quantised(weights.iter().copied(), 15)).collect();
    let mut down = across.clone();
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        band.advance(y, |y, values| dispatch!(simd::level(), _simd => fixed::widen(source.row(y), values)));
        down.iter_mut().zip(&band.starts).for_each(|(tap, &start)| tap.0 = start);
        fixed::sum(&band.values, &down, &mut blurred[margins.first..margins.len - margins.first]);
        margins.fill(&mut blurred);
        fixed::sum_to_levels(&blurred, &across, 1 << (fixed::FRACTION - 1), fixed::FRACTION, row);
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
    let zeros = vec![T::from_fill(0.0); len];
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
            let rows = (y as i64 - down.len() as i64 / 2..).map(|y| border.resolve(y, shape.height));
            let rows = rows.map(|y| y.map_or(&zeros[..], |y| &levels[y * len..][..len]));
            weighted_sum(down.iter().copied().zip(rows), &mut padded[margins.first..]);
            margins.fill(&mut padded);
            let shifts = (0..).map(|tap| &padded[margins.window + tap * shape.channels..]);
            weighted_sum::<T::Real, T::Real>(across.iter().copied().zip(shifts), &mut blurred);
            T::store(&blurred, dtype, row);
        });
    }
    Ok(())
}
