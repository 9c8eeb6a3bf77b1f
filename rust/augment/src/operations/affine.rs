//! `Affine`: shear, scale and rotation about the image's centre, then a shift.

use serde::Deserialize;
use stoker_image::{Matrix, Shape};
use stoker_runtime::{Error, Result};

use super::{Pair, Resampling};
use crate::draw::Draws;
use crate::draw::builder::{PlanBuilder, Sampling};
use crate::{Parameter, Primitive, Subject};

/// Pairs are x, then y. Angles are degrees, clockwise.
#[derive(Debug, Clone, Deserialize)]
pub struct Affine {
    scale: Pair,
    translate: Pair,
    translate_in_pixels: bool,
    rotate: Parameter,
    shear: Pair,
    resampling: Resampling,
    fit_output: bool,
    /// Whether labels count pixels from the first one's centre, as under `AffineCv2`, and not from its corner.
    #[serde(default)]
    labels_from_centre: bool,
}

impl Affine {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let (shape, frame) = (builder.shape(), builder.frame);
        let mut matrix = self.draw_matrix(frame, draws)?;
        if frame.size().contains(&0) || shape.size().contains(&0) || matrix == Matrix::IDENTITY {
            return Ok(());
        }
        builder.labels_apart |= self.labels_from_centre;
        if self.labels_from_centre && builder.subject == Subject::Coordinates {
            matrix = Matrix::translation(0.5, 0.5).then(matrix).then(Matrix::translation(-0.5, -0.5));
        }
        let [down, across] = builder.density();
        let to_frame = Matrix::scaling(1.0 / across, 1.0 / down);
        let mut size = shape.size();
        let mut from_frame = Matrix::scaling(across, down);
        if self.fit_output {
            size = fit(to_frame.then(matrix).then(from_frame), shape).1;
            let [height, width];
            (matrix, [height, width]) = fit(matrix, frame);
            builder.frame = frame.resized(height, width);
            from_frame = Matrix::scaling(size[1] as f64 / width as f64, size[0] as f64 / height as f64);
        }
        let matrix = to_frame.then(matrix).then(from_frame);
        let flat = || Error::argument(format!("drew a transform that flattens the image: {:?}", matrix.0));
        let inverse = matrix.inverse().ok_or_else(flat)?;
        let Sampling { interpolation, border, fill } = self.resampling.draw(builder, draws, &[3])?;
        builder.resample(Primitive::Warp { matrix, inverse, interpolation, border, fill }, size)
    }

    fn draw_matrix(&self, shape: Shape, draws: &mut Draws<'_>) -> Result<Matrix> {
        let (height, width) = (shape.height as f64, shape.width as f64);
        let [scale_x, scale_y] = self.scale.numbers(draws)?;
        let [shift_x, shift_y] = self.translate.numbers(draws)?;
        let [unit_x, unit_y] = if self.translate_in_pixels { [1.0, 1.0] } else { [width, height] };
        let (sin, cos) = self.rotate.number(draws)?.to_radians().sin_cos();
        let [shear_x, shear_y] = self.shear.numbers(draws)?.map(|degrees| degrees.to_radians().tan());
        Ok(Matrix::translation(-width / 2.0, -height / 2.0)
            .then(Matrix([[1.0, 0.0, 0.0], [shear_y, 1.0, 0.0]]))
            .then(Matrix::scaling(scale_x, scale_y))
            .then(Matrix([[1.0, -shear_x, 0.0], [0.0, 1.0, 0.0]]))
            .then(Matrix([[cos, -sin, 0.0], [sin, cos, 0.0]]))
            .then(Matrix::translation(width / 2.0 + shift_x * unit_x, height / 2.0 + shift_y * unit_y)))
    }
}

/// Shifts the map so that all pixel centres of `shape` land in view, and gives the size that holds them.
fn fit(matrix: Matrix, shape: Shape) -> (Matrix, [usize; 2]) {
    let [x1, y1, x2, y2] = matrix.bounds([0.5, 0.5, shape.width as f64 - 0.5, shape.height as f64 - 0.5]);
    let size = [y2 - y1, x2 - x1].map(|extent| (extent + 1.0 - 1e-9).ceil() as usize);
    (matrix.then(Matrix::translation(0.5 - x1, 0.5 - y1)), size)
}
