//! Moving labels with their pixels.

use stoker_image::warp::Mesh;
use stoker_image::{Matrix, Shape};

use crate::{Plan, Primitive, Step};

/// Under a warp that bends lines, a box is followed at this many points of each side.
const POINTS_PER_SIDE: usize = 8;

/// Where a step takes each point.
#[derive(Clone, Copy)]
enum Motion<'a> {
    Affine(Matrix),
    Mesh(&'a Mesh, Shape),
}

impl Motion<'_> {
    fn of(step: &Step) -> Option<Motion<'_>> {
        match &step.primitive {
            Primitive::Mesh { mesh, .. } => Some(Motion::Mesh(mesh, step.output)),
            _ => step.matrix().map(Motion::Affine),
        }
    }

    fn point(self, point: [f64; 2]) -> [f64; 2] {
        match self {
            // Apart, so that NaN on one axis leaves the other alone.
            Self::Affine(Matrix([[a, 0.0, c], [0.0, e, f]])) => [a * point[0] + c, e * point[1] + f],
            Self::Affine(matrix) => matrix.apply(point),
            _ if !point.iter().all(|value| value.is_finite()) => [f64::NAN; 2],
            Self::Mesh(mesh, shape) => mesh.forward(shape, point),
        }
    }

    /// The upright box around the moved outline.
    fn bounds(self, edges @ [x1, y1, x2, y2]: [f64; 4]) -> [f64; 4] {
        if let Self::Affine(matrix) = self {
            return matrix.bounds(edges);
        }
        let outline = (0..POINTS_PER_SIDE).flat_map(|step| {
            let [dx, dy] = [x2 - x1, y2 - y1].map(|side| side * step as f64 / POINTS_PER_SIDE as f64);
            [[x1 + dx, y1], [x2, y1 + dy], [x2 - dx, y2], [x1, y2 - dy]]
        });
        let moved = outline.map(|point| self.point(point));
        moved.fold([f64::NAN; 4], |[x1, y1, x2, y2], [x, y]| [x1.min(x), y1.min(y), x2.max(x), y2.max(y)])
    }
}

impl Plan {
    /// Points that leave the image are kept, and NaN stays NaN.
    pub fn move_points(&self, points: &mut [[f32; 2]]) {
        for motion in self.steps.iter().filter_map(Motion::of) {
            points
                .iter_mut()
                .for_each(|point| *point = motion.point(point.map(f64::from)).map(|value| value as f32));
        }
    }

    /// After each step a box is the upright one around what it has become, as in imgaug.
    pub fn move_boxes(&self, boxes: &mut [[f32; 4]]) {
        for motion in self.steps.iter().filter_map(Motion::of) {
            boxes
                .iter_mut()
                .for_each(|edges| *edges = motion.bounds(edges.map(f64::from)).map(|value| value as f32));
        }
    }

    /// What is left of a box when each frame that it passes through clips it; `None` if nothing is.
    pub fn visible_box(&self, edges: [f64; 4]) -> Option<[f64; 4]> {
        self.steps.iter().try_fold(clip(edges, self.input)?, |edges, step| match Motion::of(step) {
            Some(motion) => clip(motion.bounds(edges), step.output),
            None => Some(edges),
        })
    }
}

fn clip([x1, y1, x2, y2]: [f64; 4], frame: Shape) -> Option<[f64; 4]> {
    let [x1, x2] = [x1, x2].map(|x| x.clamp(0.0, frame.width as f64));
    let [y1, y2] = [y1, y2].map(|y| y.clamp(0.0, frame.height as f64));
    (x1 < x2 && y1 < y2).then_some([x1, y1, x2, y2])
}
