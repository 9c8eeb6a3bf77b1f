//! The blurs other than the Gaussian.

use serde::Serialize;
use stoker_image::filter::{bilateral, blur, mean_shift, median};
use stoker_image::geometry::warp::{Interpolation, Map, warp};
use stoker_image::{Border, Image, Matrix, Shape, View};
use stoker_runtime::{Error, Result};

use super::{convolve, window};
use crate::draw::builder::PlanBuilder;
use crate::plan::Kernel;

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename_all = "snake_case")]
enum Blur {
    Average { rows: usize, columns: usize },
    Median { side: usize },
    Bilateral { radius: usize, sigma_colour: f64, sigma_space: f64 },
    MeanShift { radius: f64, colour_radius: f64, feedback: bool },
}

impl Kernel for Blur {
    fn takes_deep(&self) -> bool {
        matches!(self, Self::Average { .. })
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        match *self {
            Self::Average { rows, columns } => blur::average(source, rows, columns, target),
            Self::Median { side } => median::median(source, side, target),
            Self::Bilateral { radius, sigma_colour, sigma_space } => {
                bilateral::bilateral(source, radius, sigma_colour, sigma_space, target)
            }
            Self::MeanShift { radius, colour_radius, feedback } => {
                mean_shift::mean_shift(source, radius, colour_radius, feedback, target)
            }
        }
    }

    fn cost(&self) -> usize {
        match *self {
            Self::Average { columns, .. } => columns.div_ceil(4),
            Self::Median { side } => side * side / 8,
            Self::Bilateral { radius, .. } => 8 * radius * radius,
            Self::MeanShift { .. } => 1000,
        }
    }
}

/// imgaug takes the first size for the width, whatever its manual says.
pub fn average(builder: &mut PlanBuilder, [columns, rows]: [f64; 2]) -> Result<()> {
    let (rows, columns) = (window(rows, "k")?, window(columns, "k")?);
    if rows * columns > 1 {
        builder.apply(Blur::Average { rows, columns });
    }
    Ok(())
}

/// An even `side` counts as the next odd one.
pub fn median(builder: &mut PlanBuilder, side: f64) -> Result<()> {
    let side = window(side, "a median's window")?;
    if side > 1 {
        builder.apply(Blur::Median { side: side | 1 });
    }
    Ok(())
}

pub fn bilateral(builder: &mut PlanBuilder, diameter: f64, sigmas: [f64; 2]) -> Result<()> {
    let (channels, dtype) = (builder.shape().channels, builder.dtype());
    if channels != 3 || !dtype.fits_single() {
        return Err(Error::argument(format!(
            "takes images of 3 channels and of float32 or a dtype of up to 16 bits, not {channels} of {}",
            dtype.name()
        )));
    }
    let [sigma_colour, sigma_space] = sigmas.map(|sigma| if sigma > 0.0 { sigma.max(1e-10) } else { 1.0 });
    let radius = match window(diameter, "d")? {
        0 => window((1.5 * sigma_space).round_ties_even() * 2.0, "d")? / 2,
        1 => return Ok(()),
        diameter => diameter / 2,
    };
    builder.apply(Blur::Bilateral { radius: radius.max(1), sigma_colour, sigma_space });
    Ok(())
}

pub fn mean_shift(builder: &mut PlanBuilder, radius: f64, colour_radius: f64, feedback: bool) -> Result<()> {
    builder.require_colour(&[1, 3])?;
    window(radius, "the spatial radius")?;
    builder.apply(Blur::MeanShift {
        radius: radius.max(0.0),
        colour_radius: colour_radius.clamp(0.0, 256.0),
        feedback,
    });
    Ok(())
}

/// Smears along a line, which is drawn upright in uint8 and then turned by `degrees`.
pub fn motion(
    builder: &mut PlanBuilder,
    length: f64,
    degrees: f64,
    direction: f64,
    order: f64,
) -> Result<()> {
    let side = window(length, "k")? | 1;
    let (shape, first) =
        (Shape { height: side, width: side, channels: 1 }, direction.clamp(-1.0, 1.0).midpoint(1.0));
    let (mut upright, mut turned) = (Image::new(shape)?, Image::new(shape)?);
    for (y, row) in upright.rows_mut().enumerate() {
        let share = if side == 1 { 1.0 } else { first + (1.0 - 2.0 * first) * y as f64 / (side - 1) as f64 };
        row.fill(0);
        row[side / 2] = (share as f32 * 255.0) as u8;
    }
    let ((sin, cos), centre) = (degrees.to_radians().sin_cos(), side as f64 / 2.0);
    let back = Matrix::translation(-centre, -centre).then(Matrix([[cos, sin, centre], [-sin, cos, centre]]));
    let interpolation = match order as i64 {
        0 => Interpolation::Nearest,
        1 => Interpolation::Linear,
        2..=5 => Interpolation::Cubic,
        order => return Err(Error::argument(format!("order must be from 0 to 5, not {order}"))),
    };
    warp(upright.view(), Map::Affine(back), interpolation, Border::Constant, &[0.0], &mut turned)?;
    let levels = turned.view().data().iter().map(|&level| f64::from(level));
    let total: f64 = levels.clone().sum();
    convolve(
        builder,
        &levels.map(|level| level / total).collect::<Vec<_>>(),
        side,
        side,
        Border::Reflect,
        0.0,
    )
}
