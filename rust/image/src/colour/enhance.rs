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
    let (source, target) = (source.data(), target.data_mut());
    #[cfg(target_arch = "x86_64")]
    let (source, target) = {
        let done = simd::level().as_avx512().map_or(0, |token| avx512::colour(token, source, factor, target));
        (&source[done..], &mut target[done..])
    };
    planes::change(Some(source), target, |planes| {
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
    let (first, done) = (0, 0);
    #[cfg(target_arch = "x86_64")]
    let (first, done) = simd::level()
        .as_avx512()
        .filter(|_| channels == 3)
        .map_or((first, done), |token| avx512::total_luma(token, source.data()));
    let sum = first + source.data()[done..].chunks(3 * BLOCK).map(total).map(u64::from).sum::<u64>();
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

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use crate::buffer::planes::avx512::{each_widened, widened};

    /// Green's weight is too large for 16 bits, so it is applied to twice the level.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vnni")]
    fn luma([r, g, b]: [__m512i; 3]) -> __m512i {
        let add = |sum, level, weight| _mm512_dpwssd_epi32(sum, level, _mm512_set1_epi32(weight));
        let sum = add(add(_mm512_set1_epi32(32768), r, 19595), _mm512_add_epi32(g, g), 38470 / 2);
        _mm512_srli_epi32::<16>(add(sum, b, 7471))
    }

    fearless_simd::kernel!(
        /// Gives the bytes that it has done.
        pub fn colour(avx512: Avx512, source: &[u8], factor: f32, target: &mut [u8]) -> usize {
            each_widened(source, target, |[r, g, b]| {
                let grey = _mm512_cvtepi32_ps(luma([r, g, b]));
                let away = |level| {
                    let distance =
                        _mm512_mul_ps(_mm512_sub_ps(_mm512_cvtepi32_ps(level), grey), _mm512_set1_ps(factor));
                    _mm512_cvttps_epi32(_mm512_min_ps(_mm512_set1_ps(255.0), _mm512_add_ps(grey, distance)))
                };
                [away(r), away(g), away(b)]
            })
        }
    );

    fearless_simd::kernel!(
        /// Also gives the bytes that it has done.
        pub fn total_luma(avx512: Avx512, pixels: &[u8]) -> (u64, usize) {
            let (mut totals, mut done) = (_mm512_setzero_si512(), 0);
            while let Some(bytes) = pixels.get(done..done + 64) {
                totals =
                    _mm512_add_epi64(totals, _mm512_sad_epu8(luma(widened(bytes)), _mm512_setzero_si512()));
                done += 48;
            }
            (_mm512_reduce_add_epi64(totals) as u64, done)
        }
    );
}
