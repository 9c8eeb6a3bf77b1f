//! `pillike.Affine`: rotation, shear and scale about any centre, then a shift, to the nearest pixel.

use serde::Deserialize;
use stoker_image::geometry::warp::Interpolation;
use stoker_image::{Border, Matrix};
use stoker_runtime::{Error, Result};

use super::Pair;
use crate::draw::builder::{PlanBuilder, Sampling};
use crate::draw::{Draws, Size};
use crate::{Parameter, Primitive};

/// Pairs are x, then y. Angles are degrees, clockwise.
#[derive(Debug, Clone, Deserialize)]
pub struct PillowAffine {
    scale: Pair,
    translate: Pair,
    translate_in_pixels: bool,
    rotate: Parameter,
    shear: Pair,
    /// The point that stays in place, in fractions of the image's size.
    centre: Pair,
    fill: Parameter,
    /// The draws from `fill`. Three leave a fourth channel opaque.
    fills: usize,
}

impl PillowAffine {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let [height, width] = builder.frame.size().map(|side| side as f64);
        let [scale_x, scale_y] = self.scale.numbers(draws)?.map(|factor| factor.max(1e-4));
        let [shift_x, shift_y] = self.translate.numbers(draws)?;
        let [unit_x, unit_y] = if self.translate_in_pixels { [1.0, 1.0] } else { [width, height] };
        let (sin, cos) = self.rotate.number(draws)?.to_radians().sin_cos();
        // The hyperbolic tangent is imgaug's.
        let [shear_x, shear_y] = self.shear.numbers(draws)?.map(|degrees| degrees.to_radians().tanh());
        let ([x, y], [down, across]) = (self.centre.numbers(draws)?, builder.density());
        let mut levels = self.fill.numbers(draws, Size::row(&[self.fills]))?;
        if builder.frame.size().contains(&0) || builder.shape().size().contains(&0) {
            return Ok(());
        }
        if (levels.len(), builder.shape().channels) == (3, 4) {
            levels.push(255.0);
        }
        let matrix = Matrix::scaling(1.0 / across, 1.0 / down)
            .then(Matrix::translation(-x * width, -y * height))
            .then(Matrix([[cos, -sin, 0.0], [sin, cos, 0.0]]))
            .then(Matrix([[1.0, shear_x, 0.0], [shear_y, 1.0, 0.0]]))
            .then(Matrix::scaling(scale_x, scale_y))
            .then(Matrix::translation(x * width + shift_x * unit_x, y * height + shift_y * unit_y))
            .then(Matrix::scaling(across, down));
        let flat = || Error::argument(format!("drew a transform that flattens the image: {:?}", matrix.0));
        let inverse = as_pillow_samples(matrix.inverse().ok_or_else(flat)?);
        let Sampling { interpolation, border, fill } =
            builder.sampling(Interpolation::Nearest, Border::Constant, &levels);
        builder.resample(
            Primitive::Warp { matrix, inverse, interpolation, border, fill },
            builder.shape().size(),
        )
    }
}

/// The map under which the warp picks the pixels that Pillow picks under `inverse`.
///
/// Where the axes mix, Pillow steps from the first pixel's centre in whole 65,536ths, and rounds down. The warp first
/// rounds to the nearest 128th of a pixel, which is undone here.
fn as_pillow_samples(inverse: Matrix) -> Matrix {
    if inverse.0[0][1] == 0.0 && inverse.0[1][0] == 0.0 {
        return inverse;
    }
    let fixed = |value: f64| (value * 65536.0 + 0.5).floor() / 65536.0;
    Matrix(inverse.0.map(|[across, down, shift]| {
        let first = fixed(shift + (across + down) / 2.0);
        let (across, down) = (fixed(across), fixed(down));
        [across, down, first - (across + down) / 2.0 - 0.5 / 128.0]
    }))
}
