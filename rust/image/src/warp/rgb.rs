//! The bilinear warp of uint8 RGB, with a constant or a repeated edge.

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*, u8x32};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::grid::Positions;
use super::projection::{EVERYWHERE, Window, blend};
use super::{Frame, LANES, LEVEL, SUBPIXELS};
use crate::{Image, Matrix, View};

pub fn warp(
    source: View<'_>,
    mut positions: Positions<'_>,
    fill: Option<[u8; 3]>,
    target: &mut Image,
) -> Result<()> {
    let (shape, window) = (source.shape(), Window::new(source, EVERYWHERE));
    let frame = fill.map(|fill| Frame { to_frame: Matrix::IDENTITY, shape, fill });
    let [right, bottom] = [shape.width, shape.height].map(|side| ((side - 1) * SUBPIXELS as usize) as f32);
    let blocks = positions.grid.xs.len();
    let (mut planes, mut bytes) =
        ([(); 3].map(|()| vec![[0.0; LANES]; blocks]), vec![0; 3 * LANES * blocks + 8]);
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        let mut planes = planes.each_mut().map(|plane| &mut plane[..]);
        dispatch!(simd::level(), simd => {
            let origin = positions.row(y);
            let grid = &positions.grid;
            window.sample(simd, grid, origin, &mut planes);
            for (block, (&x, &y)) in grid.xs.iter().zip(&grid.ys).enumerate() {
                let (x, y) = (f32x8::load_array(simd, x) + origin[0], f32x8::load_array(simd, y) + origin[1]);
                if let Some(frame) = &frame
                    && (x.min(y).simd_lt(0.0) | x.simd_gt(right) | y.simd_gt(bottom)).any_true()
                {
                    blend(simd, frame, grid, origin, block, &mut planes);
                }
                store(simd, [planes[0][block], planes[1][block], planes[2][block]], &mut bytes[3 * LANES * block..][..32]);
            }
        });
        row.copy_from_slice(&bytes[..row.len()]);
    }
    Ok(())
}

/// Rounds eight pixels into the first 24 of `bytes`, and spills into four more.
#[inline(always)]
fn store<S: Simd>(simd: S, [reds, greens, blues]: [[f32; LANES]; 3], bytes: &mut [u8]) {
    let words = level(simd, reds) | level(simd, greens) << 8 | level(simd, blues) << 16;
    let order =
        u8x32::load_array(simd, bytemuck::cast([[0u8, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0]; 2]));
    let (low, high) = words.bitcast::<u8x32<S>>().swizzle_dyn_within_blocks(order).split();
    low.store_slice(&mut bytes[..16]);
    high.store_slice(&mut bytes[12..28]);
}

/// Adding 2^37 rounds to whole levels, and leaves their number in the low bits.
#[inline(always)]
fn level<S: Simd>(simd: S, sums: [f32; LANES]) -> i32x8<S> {
    (f32x8::load_array(simd, sums) + LEVEL * 8_388_608.0).bitcast::<i32x8<S>>() & 0xFF
}
