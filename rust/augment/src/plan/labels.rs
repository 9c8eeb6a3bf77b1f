//! Moving labels with their pixels.

use stoker_image::Matrix;
use stoker_runtime::Result;

use crate::call::Coordinates;
use crate::plan::field::Field;
use crate::plan::outline::{Edges, Outline, Point};
use crate::{Plan, Primitive, Step};

impl Step {
    /// With `apart`, each point takes its own way through a fork; else all take that of the mean.
    pub(crate) fn move_points(&self, points: &mut [Point], apart: bool) -> Result<()> {
        match (&self.primitive, self.matrix()) {
            // Apart, so that NaN on one axis leaves the other alone.
            (_, Some(Matrix([[a, 0.0, c], [0.0, e, f]]))) => {
                points.iter_mut().for_each(|[x, y]| (*x, *y) = (a * *x + c, e * *y + f))
            }
            (_, Some(matrix)) => points.iter_mut().for_each(|point| *point = matrix.apply(*point)),
            (Primitive::Remap { map, .. }, _) => {
                for point in points {
                    let is_finite = point.iter().all(|value| value.is_finite());
                    *point =
                        if is_finite { map.forward(self.input, self.output, *point)? } else { [f64::NAN; 2] };
                }
            }
            (Primitive::Fork { alpha: Field::Values { shape, values }, branches }, _) => {
                let mean = values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64;
                for point in points {
                    let [x, y] = [(point[0], shape.width), (point[1], shape.height)]
                        .map(|(at, side)| (at.round_ties_even() as usize).min(side - 1));
                    let alpha = if apart { f64::from(values[y * shape.width + x]) } else { mean };
                    branches[usize::from(alpha <= 0.5)].move_points(std::slice::from_mut(point), apart)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The upright box around what a box has become, as in imgaug.
    fn move_box(&self, edges: Edges) -> Result<Edges> {
        if !self.bends() {
            return Ok(self.matrix().map_or(edges, |matrix| matrix.bounds(edges)));
        }
        let mut outline = Outline::of_box(edges);
        outline.follow(self)?;
        Ok(outline.bounds())
    }

    /// Whether straight lines may come out bent or broken.
    pub(crate) fn bends(&self) -> bool {
        matches!(self.primitive, Primitive::Remap { .. } | Primitive::Fork { .. })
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
        self.steps.iter().try_fold(Matrix::IDENTITY, |all, step| match &step.primitive {
            Primitive::Remap { .. } => None,
            Primitive::Fork { branches, .. } => branches[0]
                .matrix()
                .filter(|matrix| branches[1].matrix() == Some(*matrix))
                .map(|matrix| all.then(matrix)),
            _ => Some(step.matrix().map_or(all, |matrix| all.then(matrix))),
        })
    }
}

/// Labels are rounded after each step, so that they end the same when Python runs the steps one by one.
fn as_stored(value: f64) -> f64 {
    f64::from(value as f32)
}
