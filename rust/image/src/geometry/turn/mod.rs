//! Quarter turns, clockwise.

#[cfg(target_arch = "x86_64")]
mod avx512;

use fearless_simd::{dispatch, prelude::*, u8x16, u32x4};
use stoker_runtime::buffer::prefetch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::geometry::rearrange::{flip_left_right, gather};
use crate::{Image, Shape, View};

/// Rows of the target that are written together, so that each line of the source is fetched once.
const BAND: usize = 16;

pub fn turn(source: View<'_>, turns: usize, target: &mut Image) -> Result<()> {
    let (Shape { height, width, .. }, size, data) = (source.shape(), source.pixel_size(), source.data());
    if turns == 2 {
        // All rows as one, mirrored.
        return target.as_one_row(|line| {
            flip_left_right(View::typed(line.shape(), source.dtype(), data)?, line);
            Ok(())
        });
    }
    // The byte at which the target's pixel lies in the source.
    let offset = move |y: usize, x: usize| {
        size * if turns == 1 { (height - 1 - x) * width + y } else { x * width + width - 1 - y }
    };
    for (number, band) in target.data_mut().chunks_mut(BAND * height * size).enumerate() {
        checkpoint()?;
        let top = number * BAND;
        let mut done = 0;
        if size == 3 && band.len() == BAND * height * size {
            done = dispatch!(simd::level(), simd => turn_triples(simd, data, [height, width], turns == 1, top, band));
        }
        for (y, row) in (top..).zip(band.chunks_exact_mut(height * size)) {
            gather(size, &mut row[done * size..], |x| &data[offset(y, done + x)..]);
        }
    }
    Ok(())
}

/// Transposes squares of four pixels, widened to words, and gives the number of columns that it wrote.
#[inline(always)]
fn turn_triples<S: Simd>(
    simd: S,
    data: &[u8],
    [height, width]: [usize; 2],
    clockwise: bool,
    top: usize,
    band: &mut [u8],
) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = simd.level().as_avx512().filter(|_| height >= BAND) {
        return avx512::turn_triples(token, data, [height, width], clockwise, top, band);
    }
    let widen = u8x16::load_array(
        simd,
        if clockwise {
            [0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0]
        } else {
            [9, 10, 11, 0, 6, 7, 8, 0, 3, 4, 5, 0, 0, 1, 2, 0]
        },
    );
    let narrow = u8x16::load_array(simd, [0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0]);
    // Each store spills four bytes, which the next square or the caller overwrites.
    let columns = height.saturating_sub(2) / 4 * 4;
    let first = 3 * if clockwise { top } else { width - top - BAND };
    for x in (0..columns).step_by(4) {
        let mut lines = [[u32x4::splat(simd, 0); BAND / 4]; 4];
        for (index, line) in lines.iter_mut().enumerate() {
            let start = 3 * width * if clockwise { height - 1 - x - index } else { x + index } + first;
            let bytes = &data[start..][..3 * BAND];
            // No prefetcher follows a column, so ask for what a later band reads of this row.
            prefetch(bytes.as_ptr().wrapping_offset(if clockwise { 128 } else { -80 }));
            for (quarter, words) in line.iter_mut().enumerate() {
                let at = 12 * if clockwise { quarter } else { BAND / 4 - 1 - quarter };
                // The last load starts early, so that it stays inside.
                let early = (at + 16).saturating_sub(3 * BAND);
                *words = u8x16::from_slice(simd, &bytes[at - early..][..16])
                    .swizzle_dyn_within_blocks(widen + early as u8)
                    .bitcast();
            }
        }
        for (quarter, rows) in band.chunks_exact_mut(4 * 3 * height).enumerate() {
            let ((low, high), (other_low, other_high)) = (
                lines[0][quarter].interleave(lines[2][quarter]),
                lines[1][quarter].interleave(lines[3][quarter]),
            );
            let ((a, b), (c, d)) = (low.interleave(other_low), high.interleave(other_high));
            for (row, words) in [a, b, c, d].into_iter().enumerate() {
                words
                    .bitcast::<u8x16<S>>()
                    .swizzle_dyn_within_blocks(narrow)
                    .store_slice(&mut rows[3 * (row * height + x)..][..16]);
            }
        }
    }
    columns
}
