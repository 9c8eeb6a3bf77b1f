//! The augmenters that weigh each pixel's neighbours.

use serde::Serialize;
use stoker_image::{Border, Image, View};
use stoker_runtime::{Error, Result};

use crate::draw::builder::PlanBuilder;
use crate::plan::Kernel;

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "convolve")]
struct Convolve {
    weights: Vec<f64>,
    columns: usize,
    border: Border,
    offset: f64,
}

impl Kernel for Convolve {
    fn takes_deep(&self) -> bool {
        true
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        stoker_image::filter::convolve::convolve(
            source,
            &self.weights,
            self.columns,
            self.border,
            self.offset,
            target,
        )
    }

    fn cost(&self) -> usize {
        self.weights.len().div_ceil(8)
    }
}

/// Lays `weights`, row by row and unmirrored, over each pixel, with the one at (`rows / 2`, `columns / 2`) on it,
/// and adds `offset`. A constant border is zero.
pub fn convolve(
    builder: &mut PlanBuilder,
    weights: &[f64],
    rows: usize,
    columns: usize,
    border: Border,
    offset: f64,
) -> Result<()> {
    if weights.is_empty() || Some(weights.len()) != rows.checked_mul(columns) {
        return Err(Error::argument(format!(
            "{} weights do not make a matrix of {rows} x {columns}",
            weights.len()
        )));
    }
    if let Some(weight) =
        weights.iter().chain([&offset]).find(|weight| weight.is_nan() || weight.abs() > 1e30)
    {
        return Err(Error::argument(format!(
            "a matrix must hold numbers within 1e30 of zero, not {weight:e}"
        )));
    }
    builder.apply(Convolve { weights: weights.to_vec(), columns, border, offset });
    Ok(())
}

/// Mixes the result of a 3 x 3 matrix into the image.
pub fn mix(builder: &mut PlanBuilder, alpha: f64, effect: [f64; 9]) -> Result<()> {
    let mut weights = effect.map(|weight| alpha * weight);
    weights[4] += 1.0 - alpha;
    convolve(builder, &weights, 3, 3, Border::Reflect, 0.0)
}

/// Takes from each pixel mostly those neighbours that lie towards `turns`, clockwise from above.
pub fn directed_edges(turns: f64) -> [f64; 9] {
    let degrees = (turns * 360.0).trunc().rem_euclid(360.0);
    let mut weights = [315.0, 0.0, 45.0, 270.0, degrees + 180.0, 90.0, 225.0, 180.0, 135.0]
        .map(|bearing: f64| ((bearing - degrees).abs() / 180.0 - 1.0).powi(4));
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= -total);
    weights[4] = 1.0;
    weights
}
