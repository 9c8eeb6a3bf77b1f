//! Bilinear sampling with vectors of 128 bits. One 8-byte load fetches two neighbours, and eight such loads are
//! transposed, so that a vector holds one channel of one corner.
#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::{f32x8, i16x8, i32x8, prelude::*, u8x16, u16x8, u32x4};
use stoker_runtime::buffer::prefetch;

use super::{Grid, LANES, Planes, RUN, SUBPIXELS, Window};
use crate::Shape;

/// A block of pixels: the offsets of their upper left neighbours, and the weights of the right and the lower ones.
#[derive(Clone, Copy, Default)]
struct Located {
    offsets: [u32; LANES],
    right: [i16; LANES],
    lower: [i16; LANES],
}

#[inline(always)]
pub fn sample<S: Simd>(
    simd: S,
    window: &Window<'_>,
    grid: &Grid,
    blocks: Range<usize>,
    origin: [f32; 2],
    [reds, greens, blues]: Planes<'_>,
) {
    let (shape @ Shape { height, width, .. }, data) = (window.source.shape(), window.source.data());
    // The lower load starts two bytes early, so that it ends inside the image at the last pixel too.
    let below = &data[shape.row_len() - 2..];
    let (above, Some(last)) = (&data[..below.len()], below.len().checked_sub(8)) else { return };

    let strides = i16x8::load_array(simd, bytemuck::cast([[1, width as i16]; 4]));
    let ahead = data.as_ptr().wrapping_offset(grid.ahead(shape.row_len()));

    let mut outputs = reds.iter_mut().zip(greens.iter_mut()).zip(blues.iter_mut());
    let mut located = [Located::default(); RUN];
    for (xs, ys) in grid.xs[blocks.clone()].chunks(located.len()).zip(grid.ys[blocks].chunks(located.len())) {
        for ((&x, &y), slot) in xs.iter().zip(ys).zip(&mut located) {
            let (column, right) = locate(simd, x, origin[0], [window.low[0], window.high[0]], width);
            let (row, lower) = locate(simd, y, origin[1], [window.low[1], window.high[1]], height);
            let pixel = weigh(column, row, (strides, strides));
            *slot = Located {
                offsets: (pixel + pixel + pixel).cast_unsigned().min(last as u32).into(),
                right,
                lower,
            };
            prefetch(ahead.wrapping_add(slot.offsets[0] as usize));
        }
        for (slot, ((red, green), blue)) in located[..xs.len()].iter().zip(&mut outputs) {
            let mut loads = [[u8x16::splat(simd, 0); LANES]; 2];
            for (lane, &offset) in slot.offsets.iter().enumerate() {
                for (loads, row) in loads.iter_mut().zip([above, below]) {
                    // SAFETY: no offset is above `last`, from which both slices have eight bytes.
                    let eight = unsafe { row.as_ptr().add(offset as usize).cast::<u64>().read_unaligned() };
                    loads[lane] = u8x16::load_array(simd, bytemuck::cast([eight, 0]));
                }
            }
            let (uppers, lowers) = (transpose(loads[0]), transpose(loads[1]));
            let (right, lower) = (i16x8::load_array(simd, slot.right), i16x8::load_array(simd, slot.lower));
            let whole = i16x8::splat(simd, SUBPIXELS as i16);
            let (across, upper) = ((whole - right).interleave(right), whole - lower);
            for (channel, sums) in [red, green, blue].into_iter().enumerate() {
                let left = uppers[channel] * upper + lowers[channel + 2] * lower;
                let right = uppers[channel + 3] * upper + lowers[channel + 5] * lower;
                *sums = weigh(left, right, across).to_float::<f32x8<S>>().into();
            }
        }
    }
}

/// The pixel before each position, which is never the last one, and the subpixels from there.
#[inline(always)]
fn locate<S: Simd>(
    simd: S,
    terms: [f32; LANES],
    origin: f32,
    [low, high]: [f32; 2],
    side: usize,
) -> (i16x8<S>, [i16; LANES]) {
    let position: i32x8<S> = (f32x8::load_array(simd, terms) + origin).max(low).min(high).to_int();
    let (pixel, fraction) = (narrow(position >> SUBPIXELS.ilog2()), narrow(position & (SUBPIXELS - 1)));
    let before = pixel.min(side as i16 - 2);
    (before, (fraction + ((pixel - before) << SUBPIXELS.ilog2())).into())
}

#[inline(always)]
fn narrow<S: Simd>(values: i32x8<S>) -> i16x8<S> {
    let (low, high) = values.split();
    low.saturating_narrow(high)
}

/// Each of `first` times the first weight of its pair, plus each of `second` times the other.
#[inline(always)]
fn weigh<S: Simd>(first: i16x8<S>, second: i16x8<S>, weights: (i16x8<S>, i16x8<S>)) -> i32x8<S> {
    let (low, high) = first.interleave(second);
    low.pairwise_dot_product(weights.0).combine(high.pairwise_dot_product(weights.1))
}

/// From the first eight bytes of each vector to a vector for each of those bytes.
#[inline(always)]
fn transpose<S: Simd>(lines: [u8x16<S>; 8]) -> [i16x8<S>; 8] {
    let mut twos = [lines[0].bitcast::<u16x8<S>>(); 4];
    for (index, two) in twos.iter_mut().enumerate() {
        *two = lines[2 * index].zip_low(lines[2 * index + 1]).bitcast();
    }
    let (first, second, mut columns) =
        (twos[0].interleave(twos[1]), twos[2].interleave(twos[3]), [twos[0]; 8]);
    for (half, (first, second)) in [(first.0, second.0), (first.1, second.1)].into_iter().enumerate() {
        let (low, high) = first.bitcast::<u32x4<S>>().interleave(second.bitcast::<u32x4<S>>());
        (columns[4 * half], columns[4 * half + 1]) = low.bitcast::<u8x16<S>>().widen();
        (columns[4 * half + 2], columns[4 * half + 3]) = high.bitcast::<u8x16<S>>().widen();
    }
    columns.map(|column| column.cast_signed())
}
