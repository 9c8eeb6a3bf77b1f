//! Moving labels with their pixels.

use stoker_image::Matrix;
use stoker_image::geometry::polygon::{Edges, Point};
use stoker_runtime::Result;

use crate::batch::Coordinates;
use crate::plan::Motion;
use crate::plan::field::Field;
use crate::plan::outline::Outline;
use crate::{Plan, Primitive, Step};

impl Field {
    /// The branch of a fork that a point takes by the alpha at its place; without a point, by the mean alpha.
    pub(crate) fn branch_at(&self, point: Option<Point>) -> usize {
        let Self::Values { shape, values } = self else { return 0 };
        let alpha = match point {
            None => values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64,
            Some([x, y]) => {
                let pixel = |at: f64, side: usize| (at.round_ties_even() as usize).min(side - 1);
                f64::from(values[pixel(y, shape.height) * shape.width + pixel(x, shape.width)])
            }
        };
        usize::from(alpha <= 0.5)
    }
}

impl Step {
    /// With `apart`, each point chooses its branch of a fork. Otherwise all take the same one.
    pub(crate) fn move_points(&self, points: &mut [Point], apart: bool) -> Result<()> {
        match self.motion() {
            Motion::Still => {}
            // The axes are kept apart, so that NaN on one leaves the other alone.
            Motion::Affine(Matrix([[a, 0.0, c], [0.0, e, f]])) => {
                points.iter_mut().for_each(|[x, y]| (*x, *y) = (a * *x + c, e * *y + f))
            }
            Motion::Affine(matrix) => points.iter_mut().for_each(|point| *point = matrix.apply(*point)),
            Motion::Remap(map) => {
                for point in points {
                    let is_finite = point.iter().all(|value| value.is_finite());
                    *point =
                        if is_finite { map.forward(self.input, self.output, *point)? } else { [f64::NAN; 2] };
                }
            }
            Motion::Fork { alpha, branches } if apart => {
                for point in points {
                    branches[alpha.branch_at(Some(*point))]
                        .move_points(std::slice::from_mut(point), apart)?;
                }
            }
            Motion::Fork { alpha, branches } => branches[alpha.branch_at(None)].move_points(points, apart)?,
        }
        Ok(())
    }

    /// The upright box around what a box has become.
    pub(super) fn move_box(&self, edges: Edges) -> Result<Edges> {
        match self.motion() {
            Motion::Still => Ok(edges),
            Motion::Affine(matrix) => Ok(matrix.bounds(edges)),
            Motion::Remap(_) | Motion::Fork { .. } => {
                let mut outline = Outline::of_box(edges);
                outline.follow(self).map(|()| outline.bounds())
            }
        }
    }
}

impl Plan {
    fn move_points(&self, points: &mut [Point], apart: bool) -> Result<()> {
        for step in &self.steps {
            step.move_points(points, apart)?;
            points.iter_mut().for_each(|point| *point = point.map(as_stored));
        }
        Ok(())
    }

    /// Labels that leave the image are kept, and NaN stays NaN.
    pub(crate) fn move_labels(&self, coordinates: &mut Coordinates) -> Result<()> {
        let apart = matches!(coordinates, Coordinates::Points(_));
        match coordinates {
            _ if self.steps.iter().any(|step| matches!(step.primitive, Primitive::Erase)) => {
                *coordinates = Coordinates::Erased
            }
            Coordinates::Points(points) | Coordinates::Corners(points) => {
                let mut wide: Vec<Point> = points.iter().map(|point| point.map(f64::from)).collect();
                self.move_points(&mut wide, apart)?;
                points.iter_mut().zip(wide).for_each(|(point, wide)| *point = wide.map(|value| value as f32));
            }
            Coordinates::Boxes(boxes) => {
                for edges in boxes {
                    *edges = self
                        .steps
                        .iter()
                        .try_fold(edges.map(f64::from), |edges, step| {
                            step.move_box(edges).map(|moved| moved.map(as_stored))
                        })?
                        .map(|value| value as f32);
                }
            }
            Coordinates::Erased => {}
        }
        Ok(())
    }

    /// Where the whole plan takes each point, if that is an affine map.
    pub fn matrix(&self) -> Option<Matrix> {
        self.steps.iter().try_fold(Matrix::IDENTITY, |all, step| match step.motion() {
            Motion::Still => Some(all),
            Motion::Affine(matrix) => Some(all.then(matrix)),
            Motion::Remap(_) => None,
            Motion::Fork { branches: [front, back], .. } => {
                front.matrix().filter(|&matrix| back.matrix() == Some(matrix)).map(|matrix| all.then(matrix))
            }
        })
    }
}

/// Labels are rounded after each step, so that they end the same when a host sees the steps one by one.
fn as_stored(value: f64) -> f64 {
    f64::from(value as f32)
}
