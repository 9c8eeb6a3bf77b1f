//! The bilinear warp of uint8 RGB, with a constant or a repeated edge.

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*, u8x32};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::bilinear::Window;
use super::grid::Positions;
use super::projection::{Beyond, EVERYWHERE, blend};
use super::{Frame, LANES, LEVEL};
use crate::buffer::band::Aligned;
use crate::{Image, Matrix, View};

pub fn warp(
    source: View<'_>,
    mut positions: Positions<'_>,
    fill: Option<[u8; 3]>,
    target: &mut Image,
) -> Result<()> {
    let (shape, window) = (source.shape(), Window::new(source, EVERYWHERE));
    let frame = fill.map(|fill| Frame { to_frame: Matrix::IDENTITY, shape, fill });
    let count = positions.grid.xs.len();
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = simd::level().as_avx512().filter(|_| window.suits_patches(&positions.grid)) {
        for (y, row) in target.rows_mut().enumerate() {
            checkpoint()?;
            let origin = positions.row(y);
            super::bilinear::avx512::write_pixels(
                token,
                &window,
                (&positions.grid, origin),
                frame.as_ref(),
                row,
            );
        }
        return Ok(());
    }
    let plane = || Aligned::<[f32; LANES]>::new(count);
    let (mut planes, mut bytes) = ([plane()?, plane()?, plane()?], vec![0; 3 * LANES * count + 8]);
    let (filled, is_straight) = (fill.unwrap_or_default().repeat(LANES * count), positions.grid.is_straight);
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        let mut planes = planes.each_mut().map(|plane| &mut plane[..]);
        let shown = dispatch!(simd::level(), simd => {
            let origin = positions.row(y);
            let (grid, beyond) = (&positions.grid, Beyond::new(simd, &positions.grid, origin, shape));
            let shown = if frame.is_some() { beyond.shown() } else { 0..count };
            window.sample(simd, grid, shown.clone(), origin, &mut planes);
            if let Some(frame) = &frame {
                // A straight row crosses the border only at its ends.
                let mut left = shown.clone();
                for block in left.by_ref() {
                    if beyond.by(block, 0.0).any_true() {
                        blend(simd, frame, grid, origin, block, &mut planes);
                    } else if is_straight {
                        break;
                    }
                }
                for block in left.rev() {
                    if !beyond.by(block, 0.0).any_true() {
                        break;
                    }
                    blend(simd, frame, grid, origin, block, &mut planes);
                }
            }
            let sums = planes[0][shown.clone()].iter().zip(&planes[1][shown.clone()]).zip(&planes[2][shown.clone()]);
            let mut rest = &mut bytes[3 * LANES * shown.start..];
            for ((&reds, &greens), &blues) in sums {
                store(simd, [reds, greens, blues], &mut rest[..32]);
                rest = &mut rest[3 * LANES..];
            }
            shown
        });
        let [start, end] = [shown.start, shown.end].map(|block| (3 * LANES * block).min(row.len()));
        let length = row.len();
        row[..start].copy_from_slice(&filled[..start]);
        row[start..end].copy_from_slice(&bytes[start..end]);
        row[end..].copy_from_slice(&filled[end..length]);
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
