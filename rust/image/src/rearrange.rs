//! Kernels that only move pixels: flips and crops.

use fearless_simd::dispatch;
use stoker_runtime::simd;

use crate::{Image, View};

pub fn flip_left_right(source: View<'_>, target: &mut Image) {
    let channels = source.shape().channels;
    for (y, row) in target.rows_mut().enumerate() {
        let from = source.row(y);
        dispatch!(simd::level(), _simd => match channels {
            1 => mirror::<1>(from, row),
            3 => mirror::<3>(from, row),
            4 => mirror::<4>(from, row),
            _ => {
                for (to, pixel) in row.chunks_exact_mut(channels).zip(from.rchunks_exact(channels)) {
                    to.copy_from_slice(pixel);
                }
            }
        });
    }
}

#[inline(always)]
fn mirror<const CHANNELS: usize>(from: &[u8], to: &mut [u8]) {
    for (to, pixel) in to.as_chunks_mut::<CHANNELS>().0.iter_mut().zip(from.as_chunks().0.iter().rev()) {
        *to = *pixel;
    }
}

pub fn flip_up_down(source: View<'_>, target: &mut Image) {
    for (y, row) in target.rows_mut().rev().enumerate() {
        row.copy_from_slice(source.row(y));
    }
}

/// Copies the window of `target`'s size whose first pixel is at (`top`, `left`).
pub fn crop(source: View<'_>, top: usize, left: usize, target: &mut Image) {
    let start = left * source.shape().channels;
    for (y, row) in target.rows_mut().enumerate() {
        row.copy_from_slice(&source.row(top + y)[start..][..row.len()]);
    }
}
