//! Bilinear sampling of an RGB image through a whole chain of warps at once.
//!
//! A bilinear warp with a constant border equals a sample with clamped position, blended with the fill
//! colour by how far the position hangs over the edge. So a chain needs one sample, and then one blend
//! for each frame that the image passed through.

use std::ops::Range;

use fearless_simd::{f32x8, mask32x8, prelude::*};

#[cfg(target_arch = "x86_64")]
use super::bilinear::avx512;
use super::bilinear::{Planes, Window};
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

pub struct Projector<'a> {
    window: Window<'a>,
    grid: Grid,
    frames: Vec<(Frame, Grid)>,
    vertical_limits: [f64; 2],
}

impl<'a> Projector<'a> {
    /// `source` has three channels and at least one pixel. Rows have `width` pixels, of which the first `before` are
    /// copies of the one that follows.
    pub fn new(source: View<'a>, projection: &Projection, width: usize, before: usize) -> Self {
        let [left, top, right, bottom] = projection.output_window;
        let grid = |matrix| {
            Grid::new(matrix, width, |x| (x.saturating_sub(before) as f64 + 0.5).max(left).min(right))
        };
        Self {
            window: Window::new(source, projection.source_window),
            grid: grid(projection.to_source),
            frames: projection.frames.iter().map(|frame| (*frame, grid(frame.to_frame))).collect(),
            vertical_limits: [top, bottom],
        }
    }

    #[inline(always)]
    fn centre(&self, y: usize) -> f64 {
        (y as f64 + 0.5).max(self.vertical_limits[0]).min(self.vertical_limits[1])
    }

    /// Whether [`Self::each_vector`] can stand in for [`Self::row`].
    #[cfg(target_arch = "x86_64")]
    pub fn has_vectors(&self) -> bool {
        self.frames.len() <= 1 && self.window.suits_patches(&self.grid)
    }

    /// Gives row `y` to `finish`, as [`avx512::each_vector`] does.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    #[target_feature(enable = "avx512bw,avx512dq,avx512vbmi,avx512vbmi2")]
    pub fn each_vector(
        &self,
        token: fearless_simd::Avx512,
        y: usize,
        finish: impl FnMut(usize, avx512::Sums),
    ) {
        let centre = self.centre(y);
        let frame = self.frames.first().map(|(frame, grid)| (frame, (grid, grid.row(centre))));
        avx512::each_vector(token, &self.window, (&self.grid, self.grid.row(centre)), frame, finish);
    }

    /// Writes row `y` in units of [`LEVEL`], up to a whole number of [`LANES`].
    #[inline(always)]
    pub fn row<S: Simd>(&self, simd: S, y: usize, planes: [&mut [f32]; 3]) {
        let centre = self.centre(y);
        let mut planes = planes.map(|plane| &mut plane.as_chunks_mut().0[..self.grid.xs.len()]);
        let (origin, mut shown) = (self.grid.row(centre), 0..self.grid.xs.len());
        #[cfg_attr(not(target_arch = "x86_64"), expect(unused_labels))]
        let blended = 'sampling: {
            #[cfg(target_arch = "x86_64")]
            if let Some(token) = simd.level().as_avx512().filter(|_| self.window.suits_patches(&self.grid)) {
                let frame = self.frames.first().map(|(frame, grid)| (frame, (grid, grid.row(centre))));
                avx512::write_planes(token, &self.window, (&self.grid, origin), frame, &mut planes);
                break 'sampling 1;
            }
            // What lies beyond the outermost frame is its fill, whatever the source and the other frames show there.
            if let Some((frame, grid)) = self.frames.last() {
                shown = Beyond::new(simd, grid, grid.row(centre), frame.shape).shown();
                for (plane, fill) in planes.iter_mut().zip(frame.fill) {
                    plane[..shown.start].fill([f32::from(fill) * LEVEL; LANES]);
                    plane[shown.end..].fill([f32::from(fill) * LEVEL; LANES]);
                }
            }
            self.window.sample(simd, &self.grid, shown.clone(), origin, &mut planes);
            0
        };
        for (frame, grid) in self.frames.iter().skip(blended) {
            // The part of a row that a frame covers fully is one stretch, so work inwards from both ends.
            let origin = grid.row(centre);
            let (mut left, mut right) = (shown.start, shown.end);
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

/// Tells which pixels of a row lie outside the centres of a frame's.
pub(super) struct Beyond<'a, S> {
    simd: S,
    grid: &'a Grid,
    origin: [f32; 2],
    last: [f32; 2],
}

impl<'a, S: Simd> Beyond<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, grid: &'a Grid, origin: [f32; 2], frame: Shape) -> Self {
        let last = |side: usize| (side as i64 - 1) as f32 * SUBPIXELS as f32;
        Self { simd, grid, origin, last: [last(frame.width), last(frame.height)] }
    }

    #[inline(always)]
    pub fn by(&self, block: usize, margin: f32) -> mask32x8<S> {
        let x = f32x8::load_array(self.simd, self.grid.xs[block]) + self.origin[0];
        let y = f32x8::load_array(self.simd, self.grid.ys[block]) + self.origin[1];
        x.min(y).simd_lt(-margin) | x.simd_gt(self.last[0] + margin) | y.simd_gt(self.last[1] + margin)
    }

    /// The row's blocks, without those at either end that show nothing of the frame.
    #[inline(always)]
    pub fn shown(&self) -> Range<usize> {
        let mut shown = 0..self.grid.xs.len();
        while !shown.is_empty() && self.by(shown.start, SUBPIXELS as f32).all_true() {
            shown.start += 1;
        }
        while !shown.is_empty() && self.by(shown.end - 1, SUBPIXELS as f32).all_true() {
            shown.end -= 1;
        }
        shown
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
    (position + whole).min(-position + side as i64 as f32 * whole).max(0.0).min(whole)
}
