//! Bilinear sampling of an RGB image through a whole chain of warps at once.
//!
//! A bilinear warp with a constant border equals a sample with clamped position, blended with the fill
//! colour by how far the position hangs over the edge. So a chain needs one sample, and then one blend
//! for each frame that the image passed through.

use std::ops::Range;

use fearless_simd::{f32x8, i32x8, prelude::*, u32x8};

use super::grid::Grid;
use super::{LANES, LEVEL, SUBPIXELS};
use crate::{Matrix, Shape, View};

pub(super) const EVERYWHERE: [f64; 4] = [f64::MIN, f64::MIN, f64::MAX, f64::MAX];

/// All matrices start from output coordinates. Boxes are `[x1, y1, x2, y2]`.
#[derive(Debug, Clone)]
pub struct Projection {
    pub to_source: Matrix,
    /// Source positions are clamped to this box, and to the source's pixel centres.
    pub source_window: [f64; 4],
    /// Output positions are clamped to this box before anything else.
    pub output_window: [f64; 4],
    /// The frames that the warps made, from the source outwards.
    pub frames: Vec<Frame>,
}

/// A rectangle outside of which a warp showed its fill colour.
#[derive(Debug, Clone, Copy)]
pub struct Frame {
    pub to_frame: Matrix,
    pub shape: Shape,
    pub fill: [u8; 3],
}

impl Projection {
    pub fn new(to_source: Matrix) -> Self {
        Self { to_source, source_window: EVERYWHERE, output_window: EVERYWHERE, frames: Vec::new() }
    }

    /// The same image, with the output's origin at what was `(x, y)`.
    pub fn starting_at(&self, x: f64, y: f64) -> Self {
        let (shift, [left, top, right, bottom]) = (Matrix::translation(x, y), self.output_window);
        Self {
            to_source: shift.then(self.to_source),
            source_window: self.source_window,
            output_window: [left - x, top - y, right - x, bottom - y],
            frames: self
                .frames
                .iter()
                .map(|frame| Frame { to_frame: shift.then(frame.to_frame), ..*frame })
                .collect(),
        }
    }
}

/// A source, and the range of subpixel positions in it that may be sampled.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub source: View<'a>,
    pub low: [f32; 2],
    pub high: [f32; 2],
}

impl<'a> Window<'a> {
    pub fn new(source: View<'a>, [x1, y1, x2, y2]: [f64; 4]) -> Self {
        let limit = |coordinate: f64, side: usize| {
            ((coordinate - 0.5).clamp(0.0, (side - 1) as f64) * f64::from(SUBPIXELS)).round() as f32
        };
        let Shape { height, width, .. } = source.shape();
        Self {
            source,
            low: [limit(x1, width), limit(y1, height)],
            high: [limit(x2, width), limit(y2, height)],
        }
    }

    #[inline(always)]
    pub fn sample<S: Simd>(
        self,
        simd: S,
        grid: &Grid,
        blocks: Range<usize>,
        origin: [f32; 2],
        planes: &mut Planes<'_>,
    ) {
        #[cfg(target_arch = "x86_64")]
        if simd
            .level()
            .as_avx2()
            .is_some_and(|avx2| super::avx2::sample(avx2, self, grid, blocks.clone(), origin, planes))
        {
            return;
        }
        sample(simd, self, grid, blocks, origin, planes);
    }
}

pub(super) type Planes<'a> = [&'a mut [[f32; LANES]]; 3];

pub struct Projector<'a> {
    window: Window<'a>,
    grid: Grid,
    frames: Vec<(Frame, Grid)>,
    vertical_limits: [f64; 2],
}

impl<'a> Projector<'a> {
    /// `source` has three channels and at least one pixel.
    pub fn new(source: View<'a>, projection: &Projection, width: usize) -> Self {
        let [left, top, right, bottom] = projection.output_window;
        let grid = |matrix| Grid::new(matrix, width, |x| (x as f64 + 0.5).max(left).min(right));
        Self {
            window: Window::new(source, projection.source_window),
            grid: grid(projection.to_source),
            frames: projection.frames.iter().map(|frame| (*frame, grid(frame.to_frame))).collect(),
            vertical_limits: [top, bottom],
        }
    }

    /// Writes row `y` in units of [`LEVEL`], up to a whole number of [`LANES`].
    #[inline(always)]
    pub fn row<S: Simd>(&self, simd: S, y: usize, planes: [&mut [f32]; 3]) {
        let centre = (y as f64 + 0.5).max(self.vertical_limits[0]).min(self.vertical_limits[1]);
        let mut planes = planes.map(|plane| &mut plane.as_chunks_mut().0[..self.grid.xs.len()]);
        let origin = self.grid.row(centre);
        self.window.sample(simd, &self.grid, 0..self.grid.xs.len(), origin, &mut planes);
        for (frame, grid) in &self.frames {
            // The part of a row that a frame covers fully is one stretch, so work inwards from both ends.
            let origin = grid.row(centre);
            let (mut left, mut right) = (0, grid.xs.len());
            while left < right {
                left += 1;
                if blend(simd, frame, grid, origin, left - 1, &mut planes) {
                    break;
                }
            }
            while left < right {
                right -= 1;
                if blend(simd, frame, grid, origin, right, &mut planes) {
                    break;
                }
            }
        }
    }
}

/// Blends one block with the frame's fill, and tells whether any of its pixels is fully covered.
#[inline(always)]
pub(super) fn blend<S: Simd>(
    simd: S,
    frame: &Frame,
    grid: &Grid,
    [x0, y0]: [f32; 2],
    block: usize,
    planes: &mut Planes<'_>,
) -> bool {
    let x = f32x8::load_array(simd, grid.xs[block]) + x0;
    let y = f32x8::load_array(simd, grid.ys[block]) + y0;
    let cover = coverage(x, frame.shape.width) * coverage(y, frame.shape.height) * (1.0 / LEVEL);
    for (plane, fill) in planes.iter_mut().zip(frame.fill) {
        let fill = f32::from(fill) * LEVEL;
        ((f32x8::load_array(simd, plane[block]) - fill) * cover + fill).store_array(&mut plane[block]);
    }
    cover.simd_eq(1.0).any_true()
}

/// How many subpixels of a pixel at `position` lie on an axis of `side` pixels.
#[inline(always)]
fn coverage<S: Simd>(position: f32x8<S>, side: usize) -> f32x8<S> {
    let (position, whole) = (position.floor(), SUBPIXELS as f32);
    (position + whole).min(-position + side as f32 * whole).max(0.0).min(whole)
}

#[inline(always)]
fn sample<S: Simd>(
    simd: S,
    window: Window<'_>,
    grid: &Grid,
    blocks: Range<usize>,
    [x0, y0]: [f32; 2],
    planes: &mut Planes<'_>,
) {
    let Shape { height, width, .. } = window.source.shape();
    let data = window.source.data();
    for (block, (&x, &y)) in grid.xs.iter().zip(&grid.ys).enumerate().take(blocks.end).skip(blocks.start) {
        let x: i32x8<S> = (f32x8::load_array(simd, x) + x0).max(window.low[0]).min(window.high[0]).to_int();
        let y: i32x8<S> = (f32x8::load_array(simd, y) + y0).max(window.low[1]).min(window.high[1]).to_int();
        let (columns, rows) = ((x >> SUBPIXELS.ilog2()).to_array(), (y >> SUBPIXELS.ilog2()).to_array());
        let mut corners = [[0; LANES]; 4];
        for lane in 0..LANES {
            let (column, row) =
                ((columns[lane] as usize).min(width - 1), (rows[lane] as usize).min(height - 1));
            // A pixel past the last column or row has no weight, so any bytes will do for it.
            let above = two_pixels(data, (row * width + column) * 3);
            let below = two_pixels(data, ((row + 1) * width + column) * 3);
            [corners[0][lane], corners[1][lane]] = [above as u32, (above >> 24) as u32];
            [corners[2][lane], corners[3][lane]] = [below as u32, (below >> 24) as u32];
        }
        let (across, down): (f32x8<S>, f32x8<S>) =
            ((x & (SUBPIXELS - 1)).to_float(), (y & (SUBPIXELS - 1)).to_float());
        for (plane, shift) in planes.iter_mut().zip([0, 8, 16]) {
            let above = mix(channel(simd, corners[0], shift), channel(simd, corners[1], shift), across);
            let below = mix(channel(simd, corners[2], shift), channel(simd, corners[3], shift), across);
            mix(above, below, down).store_array(&mut plane[block]);
        }
    }
}

#[inline(always)]
fn two_pixels(data: &[u8], offset: usize) -> u64 {
    match data.get(offset..offset + 8).and_then(<[u8]>::first_chunk) {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => data.iter().skip(offset).rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[inline(always)]
fn channel<S: Simd>(simd: S, pixels: [u32; LANES], shift: u32) -> f32x8<S> {
    ((u32x8::load_array(simd, pixels) >> shift) & 0xFF).cast_signed().to_float()
}

#[inline(always)]
fn mix<S: Simd>(from: f32x8<S>, to: f32x8<S>, subpixels: f32x8<S>) -> f32x8<S> {
    from * SUBPIXELS as f32 + (to - from) * subpixels
}
