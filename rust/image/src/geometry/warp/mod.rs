//! Warps. Positions are rounded to 1/128 of a pixel, which makes bilinear sums exact integers.

mod bilinear;
mod distortions;
mod flow;
mod general;
mod grid;
mod mesh;
mod pillow;
mod projection;
mod remap;
mod rgb;

use serde::{Deserialize, Serialize};
use stoker_runtime::Result;

use crate::{Border, Dtype, Image, Matrix, View};
pub use distortions::{Axes, Knots, Lens};
pub use flow::Flow;
use grid::Positions;
pub use mesh::Mesh;
pub(crate) use projection::Projector;
pub use projection::{Frame, Projection};
pub use remap::{Homography, Jigsaw, Polar, Remap};

/// Positions are rounded to this many steps for each pixel.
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
    /// These two take no border but the fill colour, which they do not blend in. On other dtypes than uint8 they are the two above.
    PillowLinear,
    PillowCubic,
}

/// Leads from output pixels to the source.
#[derive(Debug, Clone, Copy)]
pub enum Map<'a> {
    Affine(Matrix),
    Other(&'a Remap),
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
    let positions = Positions::new(map, shape, target.shape())?;
    let is_rgb = source.dtype() == Dtype::U8 && shape.channels == 3 && !shape.is_empty();
    match (interpolation, border) {
        (Interpolation::Linear, Border::Constant) if is_rgb => {
            rgb::warp(source, positions, Some([0, 1, 2].map(|channel| fill[channel] as u8)), target)
        }
        (Interpolation::Linear, Border::Edge) if is_rgb => rgb::warp(source, positions, None, target),
        (Interpolation::PillowLinear | Interpolation::PillowCubic, _) if source.dtype() == Dtype::U8 => {
            pillow::warp(source, positions, interpolation == Interpolation::PillowCubic, fill, target)
        }
        _ => general::warp(source, positions, interpolation, border, fill, target),
    }
}
