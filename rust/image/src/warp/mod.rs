//! Warps. Positions are rounded to 1/128 of a pixel, which makes bilinear sums exact integers.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod general;
mod grid;
mod mesh;
mod projection;

use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::rows::to_u8;
use crate::{Border, Dtype, Image, Matrix, View};
use grid::Positions;
pub use mesh::Mesh;
pub(crate) use projection::Projector;
use projection::{EVERYWHERE, Window};
pub use projection::{Frame, Projection};

/// Steps per pixel.
const SUBPIXELS: i32 = 128;
/// One grey level, in the units of a bilinear sum.
pub(crate) const LEVEL: f32 = (SUBPIXELS * SUBPIXELS) as f32;
/// Rows are computed this many pixels at a time, so they need that much slack.
pub(crate) const LANES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interpolation {
    Nearest,
    Linear,
    Cubic,
}

/// Leads from output pixels to the source.
#[derive(Debug, Clone, Copy)]
pub enum Map<'a> {
    Affine(Matrix),
    Mesh(&'a Mesh),
}

/// Gives each pixel of `target` the colour that `map` points it at. `fill` has one value a channel.
pub fn warp(
    source: View<'_>,
    map: Map<'_>,
    interpolation: Interpolation,
    border: Border,
    fill: &[f64],
    target: &mut Image,
) -> Result<()> {
    let shape = source.shape();
    if source.dtype() == Dtype::U8
        && shape.channels == 3
        && !shape.is_empty()
        && interpolation == Interpolation::Linear
    {
        match (map, border) {
            (Map::Affine(matrix), Border::Edge) => return project(source, &Projection::new(matrix), target),
            (Map::Affine(matrix), Border::Constant) => {
                let frames = vec![Frame { to_frame: matrix, shape, fill: [0, 1, 2].map(|c| fill[c] as u8) }];
                return project(source, &Projection { frames, ..Projection::new(matrix) }, target);
            }
            // A mesh never leads outside.
            (Map::Mesh(_), _) => return sample_inside(source, map, target),
            _ => {}
        }
    }
    general::warp(source, Positions::new(map, target.shape()), interpolation, border, fill, target)
}

fn project(source: View<'_>, projection: &Projection, target: &mut Image) -> Result<()> {
    let projector = Projector::new(source, projection, target.shape().width);
    from_planes(target, |y, planes| dispatch!(simd::level(), simd => projector.row(simd, y, planes)))
}

fn sample_inside(source: View<'_>, map: Map<'_>, target: &mut Image) -> Result<()> {
    let (window, mut positions) = (Window::new(source, EVERYWHERE), Positions::new(map, target.shape()));
    from_planes(target, |y, planes| {
        let mut planes = planes.map(|plane| plane.as_chunks_mut().0);
        dispatch!(simd::level(), simd => {
            let origin = positions.row(y);
            window.sample(simd, &positions.grid, origin, &mut planes);
        });
    })
}

fn from_planes(target: &mut Image, mut sample: impl FnMut(usize, [&mut [f32]; 3])) -> Result<()> {
    let mut planes = [(); 3].map(|()| vec![0.0; target.shape().width + LANES]);
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        sample(y, planes.each_mut().map(|plane| &mut plane[..]));
        dispatch!(simd::level(), _simd => {
            let [reds, greens, blues] = &planes;
            for (((pixel, r), g), b) in row.as_chunks_mut().0.iter_mut().zip(reds).zip(greens).zip(blues) {
                *pixel = [to_u8(r / LEVEL), to_u8(g / LEVEL), to_u8(b / LEVEL)];
            }
        });
    }
    Ok(())
}
