//! Affine warps. Positions are rounded to 1/128 of a pixel, which makes bilinear sums exact integers.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod general;
mod grid;
mod projection;

use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::rows::to_u8;
use crate::{Border, Image, Matrix, View};
pub(crate) use projection::Projector;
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

/// Gives each pixel of `target` the colour that `to_source` points it at. `fill` has one value a channel.
pub fn warp(
    source: View<'_>,
    to_source: Matrix,
    interpolation: Interpolation,
    border: Border,
    fill: &[u8],
    target: &mut Image,
) -> Result<()> {
    let shape = source.shape();
    let frames = match (interpolation, border, fill.try_into()) {
        _ if shape.is_empty() => None,
        (Interpolation::Linear, Border::Constant, Ok(fill)) => {
            Some(vec![Frame { to_frame: to_source, shape, fill }])
        }
        (Interpolation::Linear, Border::Edge, Ok(_)) => Some(Vec::new()),
        _ => None,
    };
    match frames {
        Some(frames) => warp_rgb(source, &Projection { frames, ..Projection::new(to_source) }, target),
        None => general::warp(source, to_source, interpolation, border, fill, target),
    }
}

fn warp_rgb(source: View<'_>, projection: &Projection, target: &mut Image) -> Result<()> {
    let width = target.shape().width;
    let projector = Projector::new(source, projection, width);
    let mut planes = [(); 3].map(|()| vec![0.0; width + LANES]);
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), simd => {
            projector.row(simd, y, planes.each_mut().map(|plane| &mut plane[..]));
            let [reds, greens, blues] = &planes;
            for (((pixel, r), g), b) in row.as_chunks_mut().0.iter_mut().zip(reds).zip(greens).zip(blues) {
                *pixel = [to_u8(r / LEVEL), to_u8(g / LEVEL), to_u8(b / LEVEL)];
            }
        });
    }
    Ok(())
}
