//! Kernels that only move pixels: flips, crops and gathers.

use fearless_simd::{dispatch, prelude::*, u8x16, u8x64};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::buffer::planes::{self, BLOCK};
use crate::{Image, View};

pub fn flip_left_right(source: View<'_>, target: &mut Image) {
    let size = source.pixel_size();
    let rows = source.data().chunks_exact((source.shape().width * size).max(1)).zip(target.rows_mut());
    dispatch!(simd::level(), simd => for (from, row) in rows {
        match size {
            1 => mirror_bytes(simd, from, row),
            3 => mirror_triples(simd, from, row),
            4 => mirror::<4>(from, row),
            12 => mirror::<12>(from, row),
            _ => {
                for (to, pixel) in row.chunks_exact_mut(size).zip(from.rchunks_exact(size)) {
                    to.copy_from_slice(pixel);
                }
            }
        }
    });
}

#[inline(always)]
fn mirror<const SIZE: usize>(from: &[u8], to: &mut [u8]) {
    for (to, pixel) in to.as_chunks_mut::<SIZE>().0.iter_mut().zip(from.as_chunks().0.iter().rev()) {
        *to = *pixel;
    }
}

#[inline(always)]
fn mirror_bytes<S: Simd>(simd: S, from: &[u8], to: &mut [u8]) {
    let order = u8x16::load_array(simd, std::array::from_fn(|place| 15 - place as u8));
    let ((blocks, rest), (start, ends)) = (from.as_chunks(), to.as_rchunks_mut());
    for (block, end) in blocks.iter().zip(ends.iter_mut().rev()) {
        u8x16::load_array_ref(simd, block).swizzle_dyn_within_blocks(order).store_array(end);
    }
    mirror::<1>(rest, start);
}

/// The source is read forwards, as it is the side that is not in the cache. A vector holds whole pixels and a
/// byte more, which the next store overwrites.
#[inline(always)]
fn mirror_triples<S: Simd>(simd: S, mut from: &[u8], mut to: &mut [u8]) {
    macro_rules! steps {
        ($vector:ident, $len:literal, $shuffle:ident) => {
            let order = $vector::load_array(simd, const { mirrored::<$len>() });
            while let (Some(first), Some(last)) = (from.first_chunk(), to.last_chunk_mut()) {
                $vector::load_array_ref(simd, first).$shuffle(order).store_array(last);
                from = &from[$len - 1..];
                to = &mut to[..from.len()];
            }
        };
    }
    if S::u8s::LEN == 64 {
        steps!(u8x64, 64, swizzle_dyn);
    }
    steps!(u8x16, 16, swizzle_dyn_within_blocks);
    mirror::<3>(from, to);
}

const fn mirrored<const LEN: usize>() -> [u8; LEN] {
    let (mut order, mut place) = ([0; LEN], 0);
    while place < LEN - 1 {
        order[place + 1] = (LEN - 4 - place / 3 * 3 + place % 3) as u8;
        place += 1;
    }
    order
}

pub fn flip_up_down(source: View<'_>, target: &mut Image) {
    for (y, row) in target.rows_mut().rev().enumerate() {
        row.copy_from_slice(source.row(y));
    }
}

/// Copies the window of `target`'s size whose first pixel is at (`top`, `left`).
pub fn crop(source: View<'_>, top: usize, left: usize, target: &mut Image) {
    let start = left * source.pixel_size();
    for (y, row) in target.rows_mut().enumerate() {
        row.copy_from_slice(&source.row(top + y)[start..][..row.len()]);
    }
}

/// Gives each pixel the bytes that `pick` finds for its column.
#[inline(always)]
pub(crate) fn gather<'a>(size: usize, row: &mut [u8], mut pick: impl FnMut(usize) -> &'a [u8]) {
    #[inline(always)]
    fn sized<'a, const SIZE: usize>(row: &mut [u8], pick: &mut impl FnMut(usize) -> &'a [u8]) {
        for (x, pixel) in row.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
            pixel.copy_from_slice(&pick(x)[..SIZE]);
        }
    }
    match size {
        1 => sized::<1>(row, &mut pick),
        3 => sized::<3>(row, &mut pick),
        4 => sized::<4>(row, &mut pick),
        12 => sized::<12>(row, &mut pick),
        _ => row.chunks_exact_mut(size).enumerate().for_each(|(x, to)| to.copy_from_slice(&pick(x)[..size])),
    }
}

/// For each pair, copies that channel of `source` to that of `target`.
pub fn copy_channels(
    source: View<'_>,
    pairs: impl Iterator<Item = (usize, usize)> + Clone,
    target: &mut Image,
) -> Result<()> {
    let (size, from_stride, to_stride) =
        (source.dtype().size(), source.pixel_size(), target.view().pixel_size());
    if size == 1 && from_stride.max(to_stride) <= 3 {
        let (mut given, mut kept) = ([[0; BLOCK]; 3], [[0; BLOCK]; 3]);
        let blocks = target.data_mut().chunks_mut(to_stride * BLOCK);
        for (block, from) in blocks.zip(source.data().chunks(from_stride * BLOCK)) {
            checkpoint()?;
            planes::split_up_to_three(from, from_stride, &mut given);
            planes::split_up_to_three(block, to_stride, &mut kept);
            pairs.clone().for_each(|(from, to)| kept[to] = given[from]);
            planes::join_up_to_three(&kept, to_stride, block);
        }
        return Ok(());
    }
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        for (from, to) in pairs.clone() {
            for (to_pixel, from_pixel) in
                row.chunks_exact_mut(to_stride).zip(source.row(y).chunks_exact(from_stride))
            {
                match size {
                    1 => to_pixel[to] = from_pixel[from],
                    2 => to_pixel[2 * to..][..2].copy_from_slice(&from_pixel[2 * from..][..2]),
                    4 => to_pixel[4 * to..][..4].copy_from_slice(&from_pixel[4 * from..][..4]),
                    _ => to_pixel[size * to..][..size].copy_from_slice(&from_pixel[size * from..][..size]),
                }
            }
        }
    }
    Ok(())
}
