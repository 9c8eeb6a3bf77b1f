//! Weighted sums over a window. As in OpenCV's `filter2D`, the weights are not mirrored.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::arithmetic::fixed;
use crate::arithmetic::rows::weighted_sum;
use crate::buffer::band::Band;
use crate::buffer::real::Real;
use crate::{Border, Dtype, Image, View};

/// A weight other than zero, with its row and its offset in that.
type Term = (usize, usize, f64);

/// `weights` holds rows of `columns`. `offset` is added to each sum, and a constant border is zero.
pub fn convolve(
    source: View<'_>,
    weights: &[f64],
    columns: usize,
    border: Border,
    offset: f64,
    target: &mut Image,
) -> Result<()> {
    let (shape, window) = (source.shape(), [weights.len() / columns, columns]);
    let places = weights.iter().enumerate().filter(|&(_, &weight)| weight != 0.0);
    let terms: Vec<Term> =
        places.map(|(at, &weight)| (at / columns, at % columns * shape.channels, weight)).collect();
    match fraction_bits(&terms, offset).filter(|_| source.dtype() == Dtype::U8) {
        Some(bits) => in_fixed_point(source, Band::new(shape, window, border)?, &terms, offset, bits, target),
        None if source.dtype().fits_single() => {
            in_floats::<f32>(source, Band::new(shape, window, border)?, &terms, offset, target)
        }
        None => in_floats::<f64>(source, Band::new(shape, window, border)?, &terms, offset, target),
    }
}

/// The bits that a 16-bit sum has left after the point, if its roundings then add up to half a level at most.
fn fraction_bits(terms: &[Term], offset: f64) -> Option<u32> {
    let gain = |sign: f64| terms.iter().map(|term| (sign * term.2).max(0.0)).sum::<f64>();
    let reach = 255.0 * gain(1.0).max(gain(-1.0)) + offset.abs();
    (1..=6).rev().find(|bits| reach * f64::from(1 << bits) <= 32000.0).filter(|bits| terms.len() <= 1 << bits)
}

fn in_fixed_point(
    source: View<'_>,
    mut band: Band<i16>,
    terms: &[Term],
    offset: f64,
    bits: u32,
    target: &mut Image,
) -> Result<()> {
    let weights = fixed::quantised(terms.iter().map(|term| term.2), bits + 15 - fixed::FRACTION);
    let mut taps: Vec<fixed::Tap> = weights.map(|weight| (0, weight)).collect();
    let start = ((offset + 0.5) * f64::from(1 << bits)).round_ties_even() as i16;
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        band.advance(y, |y, values| dispatch!(simd::level(), _simd => fixed::widen(source.row(y), values)));
        taps.iter_mut().zip(terms).for_each(|(tap, term)| tap.0 = band.starts[term.0] + term.1);
        let upcoming = source.data().get((y + band.starts.len().div_ceil(2)) * row.len()..);
        fixed::sum_to_levels(&band.values, &taps, start, bits, upcoming.unwrap_or_default(), row);
    }
    Ok(())
}

fn in_floats<R: Real>(
    source: View<'_>,
    mut band: Band<R>,
    terms: &[Term],
    offset: f64,
    target: &mut Image,
) -> Result<()> {
    let (dtype, mut sums) = (source.dtype(), vec![R::of(0.0); source.shape().row_len()]);
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        band.advance(y, |y, values| dtype.load(source.row(y), values));
        dispatch!(simd::level(), _simd => {
        sums.fill(R::of(0.0));
        weighted_sum::<R, R>(terms.iter().map(|&(y, x, weight)| (R::of(weight), &band.row(y)[x..])), &mut sums);
        sums.iter_mut().for_each(|sum| *sum += R::of(offset));
        });
        dtype.store(&sums, row);
    }
    Ok(())
}
