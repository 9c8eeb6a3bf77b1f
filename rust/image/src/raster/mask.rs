//! Zeroing the pixels that a mask picks.

use fearless_simd::{dispatch, prelude::*, u8x16};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::geometry::rearrange::gather;
use crate::geometry::resize::nearest_pixels;
use crate::{Image, Shape};

/// How many values of a mask are made at a time; they stay in the first cache.
const BLOCK: usize = 4096;

/// `write(first, bytes)` gives a mask of `shape` from its value `first` on: 255 to keep and 0 to drop.
/// It has one channel or the image's, and is stretched over the image without blending. The pixels are those of
/// `source`, or of `image` itself if there is none.
pub fn keep(
    source: Option<&[u8]>,
    image: &mut Image,
    shape: Shape,
    mut write: impl FnMut(usize, &mut [u8]),
) -> Result<()> {
    let full = image.shape();
    if full.is_empty() {
        return Ok(());
    }
    let size = image.view().pixel_size() / shape.channels;
    if shape.size() == full.size() {
        let mut mask = [0; BLOCK];
        for (number, block) in image.data_mut().chunks_mut(BLOCK * size).enumerate() {
            checkpoint()?;
            source.inspect(|source| block.copy_from_slice(&source[number * BLOCK * size..][..block.len()]));
            let mask = &mut mask[..block.len() / size];
            write(number * BLOCK, mask);
            dispatch!(simd::level(), simd => apply(simd, mask, size, block));
        }
        return Ok(());
    }
    let columns: Vec<usize> = nearest_pixels(shape.width, full.width).collect();
    let (mut coarse, mut fine) = (vec![0; shape.row_len()], vec![0; full.width * shape.channels]);
    let (mut bytes, mut current) = (vec![0; fine.len() * size], None);
    dispatch!(simd::level(), simd => {
        for (number, (row, y)) in image.rows_mut().zip(nearest_pixels(shape.height, full.height)).enumerate() {
            if current.replace(y) != Some(y) {
                checkpoint()?;
                write(y * shape.row_len(), &mut coarse);
                gather(shape.channels, &mut fine, |x| &coarse[columns[x] * shape.channels..]);
                bytes.fill(u8::MAX);
                apply(simd, &fine, size, &mut bytes);
            }
            match source.map(|source| &source[number * row.len()..]) {
                Some(from) => row.iter_mut().zip(from).zip(&bytes).for_each(|((to, from), keep)| *to = from & keep),
                None => sized::<1>(&bytes, row),
            }
        }
        Ok(())
    })
}

/// Each byte of `mask` covers `size` bytes of `data`.
#[inline(always)]
fn apply<S: Simd>(simd: S, mask: &[u8], size: usize, data: &mut [u8]) {
    match size {
        1 => sized::<1>(mask, data),
        3 => {
            const THRICE: [u8; 48] = {
                let (mut order, mut index) = ([0; 48], 0);
                while index < 48 {
                    (order[index], index) = (index as u8 / 3, index + 1);
                }
                order
            };
            let ((masks, last_masks), (blocks, last_bytes)) = (mask.as_chunks(), data.as_chunks_mut::<48>());
            for (mask, block) in masks.iter().zip(blocks) {
                for (bytes, order) in block.as_chunks_mut().0.iter_mut().zip(THRICE.as_chunks().0) {
                    let keep = u8x16::load_array_ref(simd, mask)
                        .swizzle_dyn_within_blocks(u8x16::load_array_ref(simd, order));
                    (u8x16::load_array_ref(simd, bytes) & keep).store_array(bytes);
                }
            }
            sized::<3>(last_masks, last_bytes);
        }
        4 => sized::<4>(mask, data),
        _ => {
            let dropped = data.chunks_exact_mut(size).zip(mask).filter(|(_, keep)| **keep == 0);
            dropped.for_each(|(bytes, _)| bytes.fill(0));
        }
    }
}

#[inline(always)]
fn sized<const SIZE: usize>(mask: &[u8], data: &mut [u8]) {
    for (bytes, keep) in data.as_chunks_mut::<SIZE>().0.iter_mut().zip(mask) {
        bytes.iter_mut().for_each(|byte| *byte &= keep);
    }
}
