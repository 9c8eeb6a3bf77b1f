//! Pillow's enhancers and filters, on uint8. An enhancer moves each level `factor` times as far from a dull
//! version of the image as it is, and rounds down.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::arithmetic::rows::{greater, lesser, round, to_u8};
use crate::buffer::planes::{self, BLOCK};
use crate::colour::lookup;
use crate::filter::convolve;
use crate::{Border, Image, View};

#[inline(always)]
pub(crate) fn luma([r, g, b]: [u8; 3]) -> u8 {
    ((19595 * u32::from(r) + 38470 * u32::from(g) + 7471 * u32::from(b) + 32768) >> 16) as u8
}

#[inline(always)]
fn away(dull: u8, level: u8, factor: f32) -> u8 {
    let value = lesser(greater(f32::from(dull) + factor * (f32::from(level) - f32::from(dull)), 0.0), 255.0);
    let nearest = round(value);
    to_u8(if nearest > value { nearest - 1.0 } else { nearest })
}

/// `source` has three channels.
pub fn colour(source: View<'_>, factor: f32, target: &mut Image) -> Result<()> {
    planes::change(Some(source.data()), target.data_mut(), |planes| {
        dispatch!(simd::level(), _simd => planes::each(planes, #[inline(always)] move |[r, g, b]| {
            let grey = luma([r, g, b]);
            [away(grey, r, factor), away(grey, g, factor), away(grey, b, factor)]
        }));
    })
}

/// `source` has one channel or three.
pub fn contrast(source: View<'_>, factor: f32, target: &mut Image) -> Result<()> {
    let (channels, mut planes) = (source.shape().channels, [[0; BLOCK]; 3]);
    let total = |block: &[u8]| {
        dispatch!(simd::level(), _simd => {
            if channels == 1 {
                return block.iter().map(|&level| u32::from(level)).sum();
            }
            planes::split(block, &mut planes);
            (0..BLOCK.min(block.len() / 3)).map(|x| u32::from(luma([planes[0][x], planes[1][x], planes[2][x]]))).sum::<u32>()
        })
    };
    let sum: u64 = source.data().chunks(3 * BLOCK).map(total).map(u64::from).sum();
    let mean = (sum as f64 / (source.shape().len() / channels) as f64 + 0.5) as u8;
    lookup::apply(
        &[std::array::from_fn(|level| away(mean, level as u8, factor))],
        Some(source.data()),
        target.data_mut(),
    )
}

/// The dull version is the result of a square matrix, except where that would reach over the edge.
pub fn filter(source: View<'_>, weights: &[f64], offset: f64, factor: f32, target: &mut Image) -> Result<()> {
    let (side, shape) = (weights.len().isqrt(), source.shape());
    convolve::convolve(source, weights, side, Border::Edge, offset, target)?;
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        let (original, inside) = (source.row(y), y >= side / 2 && y + side / 2 < shape.height);
        let edge = if inside { row.len().min(side / 2 * shape.channels) } else { row.len() };
        row[..edge].copy_from_slice(&original[..edge]);
        row[original.len() - edge..].copy_from_slice(&original[original.len() - edge..]);
        if factor != 0.0 {
            dispatch!(simd::level(), _simd => {
                for (dull, &level) in row.iter_mut().zip(original) {
                    *dull = away(*dull, level, factor);
                }
            });
        }
    }
    Ok(())
}
