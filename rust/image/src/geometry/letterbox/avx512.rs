//! The usual last pass with AVX-512, in which a vector goes from the source to its cache line of the batch without a stop.
//! The writes then drain to memory while the next vectors are sampled.

use std::arch::x86_64::*;
use std::ops::Range;

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use super::{Canvas, Placement, ROUNDER};
use crate::buffer::streaming::Lines;
use crate::geometry::warp::{LANES, LEVEL, Projector};

/// The floats in a cache line.
pub const LINE: usize = 16;

fearless_simd::kernel!(
    /// `terms` are the scales and the biases of the three planes. The canvas's rows are whole lines, and so are those of
    /// `projector`. Writes at least the rows and columns of `extent`.
    pub fn draw(
        avx512: Avx512,
        canvas: &Canvas,
        projector: &Projector<'_>,
        placement: Placement,
        extent: [usize; 2],
        terms: [[f32; 3]; 2],
        lines: Lines<'_>,
    ) -> Result<()> {
        let (Placement { top, left, height, width }, [scales, biases]) = (placement, terms);
        let terms =
            |channel: usize| [_mm512_set1_ps(scales[channel] / LEVEL), _mm512_set1_ps(biases[channel])];
        let (terms, rounder) = ([terms(0), terms(1), terms(2)], _mm512_set1_ps(ROUNDER));
        let normal = move |sums: __m512, channel: usize| {
            let rounded = _mm512_sub_ps(_mm512_add_ps(sums, rounder), rounder);
            _mm512_add_ps(_mm512_mul_ps(rounded, terms[channel][0]), terms[channel][1])
        };
        let fill = |channel: usize| normal(_mm512_set1_ps(f32::from(canvas.fill[channel]) * LEVEL), channel);
        let (fills, mut lines) = ([fill(0), fill(1), fill(2)], lines);
        let (first, last, end) = (left / LINE, (left + width - 1) / LINE, extent[1].div_ceil(LINE));
        for y in 0..extent[0] {
            checkpoint()?;
            let (start, plane) = (y * canvas.width / LINE, canvas.height * canvas.width / LINE);
            let mut blank = |row: Range<usize>| {
                let (count, mut row) =
                    (row.len(), lines.of_planes(plane, start + row.start..start + row.end));
                (0..count).for_each(|line| row.write(line, fills));
            };
            if !(top..top + height).contains(&y) {
                blank(0..end);
                continue;
            }
            blank(0..first);
            blank(last + 1..end);
            let (mut row, last) = (lines.of_planes(plane, start + first..start + last + 1), last - first);
            projector.each_vector(avx512, y - top, move |block, sums| {
                let line = block * LANES / LINE;
                let mut values = [normal(sums[0], 0), normal(sums[1], 1), normal(sums[2], 2)];
                if line == 0 || line == last {
                    let before =
                        |x: usize| ((1u32 << x.saturating_sub((first + line) * LINE).min(LINE)) - 1) as u16;
                    for (values, fill) in values.iter_mut().zip(fills) {
                        *values = _mm512_mask_blend_ps(before(left + width) & !before(left), fill, *values);
                    }
                }
                row.write(line, values);
            });
        }
        Ok(())
    }
);
