//! `Affine`: shear, scale and rotation about the image's centre, then a shift.

use serde::Deserialize;
use stoker_image::warp::Interpolation;
use stoker_image::{Matrix, Shape};
use stoker_runtime::random::Stream;
use stoker_runtime::{Error, Result};

use super::Pair;
use crate::{Parameter, Plan, Primitive};

/// Pairs are x, then y. Angles are degrees, clockwise.
#[derive(Debug, Clone, Deserialize)]
pub struct Affine {
    scale: Pair,
    translate: Pair,
    translate_in_pixels: bool,
    rotate: Parameter,
    shear: Pair,
    order: Parameter,
    mode: Parameter,
    cval: Parameter,
    fit_output: bool,
}

impl Affine {
    pub fn draw(&self, plan: &mut Plan, stream: &mut Stream) -> Result<()> {
        let shape = plan.output();
        let mut matrix = self.draw_matrix(shape, stream)?;
        if shape.height == 0 || shape.width == 0 || matrix == Matrix::IDENTITY {
            return Ok(());
        }
        let (mut height, mut width) = (shape.height, shape.width);
        if self.fit_output {
            let [x1, y1, x2, y2] = matrix.bounds([0.5, 0.5, width as f64 - 0.5, height as f64 - 0.5]);
            matrix = matrix.then(Matrix::translation(0.5 - x1, 0.5 - y1));
            [height, width] = [y2 - y1, x2 - x1].map(|extent| (extent + 1.0 - 1e-9).ceil() as usize);
        }
        let flat = || Error::argument(format!("drew a transform that flattens the image: {:?}", matrix.0));
        let inverse = matrix.inverse().ok_or_else(flat)?;
        let interpolation = match self.order.number(stream)? as i64 {
            0 => Interpolation::Nearest,
            1 => Interpolation::Linear,
            2..=5 => Interpolation::Cubic,
            order => return Err(Error::argument(format!("order must be from 0 to 5, not {order}"))),
        };
        let border = self.mode.draw(stream)?.choice("mode")?;
        // imgaug draws a colour for up to three channels, and one level for more.
        let levels = self.cval.numbers(stream, if shape.channels <= 3 { 3 } else { 1 })?;
        let fill = levels.iter().cycle().take(shape.channels).map(|&level| level as u8).collect();
        plan.push_resizing(Primitive::Warp { matrix, inverse, interpolation, border, fill }, height, width)
    }

    fn draw_matrix(&self, shape: Shape, stream: &mut Stream) -> Result<Matrix> {
        let (height, width) = (shape.height as f64, shape.width as f64);
        let [scale_x, scale_y] = self.scale.numbers(stream)?;
        let [shift_x, shift_y] = self.translate.numbers(stream)?;
        let [unit_x, unit_y] = if self.translate_in_pixels { [1.0, 1.0] } else { [width, height] };
        let (sin, cos) = self.rotate.number(stream)?.to_radians().sin_cos();
        let [shear_x, shear_y] = self.shear.numbers(stream)?.map(|degrees| degrees.to_radians().tan());
        Ok(Matrix::translation(-width / 2.0, -height / 2.0)
            .then(Matrix([[1.0, 0.0, 0.0], [shear_y, 1.0, 0.0]]))
            .then(Matrix::scaling(scale_x, scale_y))
            .then(Matrix([[1.0, -shear_x, 0.0], [0.0, 1.0, 0.0]]))
            .then(Matrix([[cos, -sin, 0.0], [sin, cos, 0.0]]))
            .then(Matrix::translation(width / 2.0 + shift_x * unit_x, height / 2.0 + shift_y * unit_y)))
    }
}
