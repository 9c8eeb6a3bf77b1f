//! Moving labels with their pixels.

use stoker_image::{Matrix, Shape};
use stoker_runtime::Result;

use crate::call::Coordinates;
use crate::field::Field;
use crate::{Plan, Primitive, Step};

type Point = [f64; 2];
type Edges = [f64; 4];

/// Under a warp that bends lines, a box is followed at this many points of each side.
const POINTS_PER_SIDE: usize = 8;

impl Step {
    /// With `apart`, each point takes its own way through a fork; else all take that of the mean.
    fn move_points(&self, points: &mut [Point], apart: bool) -> Result<()> {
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
    fn move_box(&self, edges @ [x1, y1, x2, y2]: Edges) -> Result<Edges> {
        if !matches!(self.primitive, Primitive::Remap { .. } | Primitive::Fork { .. }) {
            return Ok(self.matrix().map_or(edges, |matrix| matrix.bounds(edges)));
        }
        let along = |step: usize| {
            let [dx, dy] = [x2 - x1, y2 - y1].map(|side| side * step as f64 / POINTS_PER_SIDE as f64);
            [[x1 + dx, y1], [x2, y1 + dy], [x2 - dx, y2], [x1, y2 - dy]]
        };
        let mut outline: Vec<Point> = (0..POINTS_PER_SIDE).flat_map(along).collect();
        self.move_points(&mut outline, false)?;
        Ok(outline
            .iter()
            .fold([f64::NAN; 4], |[x1, y1, x2, y2], &[x, y]| [x1.min(x), y1.min(y), x2.max(x), y2.max(y)]))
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
            Primitive::Fork { branches, .. } => {
                branches[0].matrix().filter(|own| branches[1].matrix() == Some(*own)).map(|own| all.then(own))
            }
            _ => Some(step.matrix().map_or(all, |own| all.then(own))),
        })
    }

    /// Where the part of a box that lies in the input would be if no step clipped it.
    pub fn unclipped_box(&self, edges: Edges) -> Result<Edges> {
        self.steps
            .iter()
            .try_fold(clip(edges, self.input).unwrap_or(edges), |edges, step| step.move_box(edges))
    }

    /// What is left of a box when each frame that it passes through clips it; `None` if nothing is.
    pub fn visible_box(&self, mut whole: Edges) -> Result<Option<Edges>> {
        let area = |[x1, y1, x2, y2]: Edges| (x2 - x1) * (y2 - y1);
        let is_judged = self.steps.iter().any(|step| matches!(step.primitive, Primitive::DropBoxes { .. }));
        let mut visible = clip(whole, self.input);
        for step in &self.steps {
            let Some(edges) = visible else { break };
            visible = match step.primitive {
                Primitive::Erase => None,
                Primitive::DropBoxes { fraction } => visible
                    .filter(|_| 1.0 - clip(whole, step.output).map_or(0.0, area) / area(whole) < fraction),
                _ => clip(step.move_box(edges)?, step.output),
            };
            if is_judged {
                whole = step.move_box(whole)?;
            }
        }
        Ok(visible)
    }
}

/// Labels are rounded after each step, so that they end the same when Python runs the steps one by one.
fn as_stored(value: f64) -> f64 {
    f64::from(value as f32)
}

fn clip([x1, y1, x2, y2]: [f64; 4], frame: Shape) -> Option<[f64; 4]> {
    let [x1, x2] = [x1, x2].map(|x| x.clamp(0.0, frame.width as f64));
    let [y1, y2] = [y1, y2].map(|y| y.clamp(0.0, frame.height as f64));
    (x1 < x2 && y1 < y2).then_some([x1, y1, x2, y2])
}
