//! Moving labels with their pixels.

use stoker_image::{Matrix, Shape};

use crate::{Plan, Step};

impl Plan {
    /// Points that leave the image are kept, and NaN stays NaN.
    pub fn move_points(&self, points: &mut [[f32; 2]]) {
        if let Some(motion) = self.steps.iter().filter_map(Step::motion).reduce(Matrix::then) {
            points
                .iter_mut()
                .for_each(|point| *point = motion.apply(point.map(f64::from)).map(|value| value as f32));
        }
    }

    /// After each step a box is the upright one around its moved corners, as in imgaug.
    pub fn move_boxes(&self, boxes: &mut [[f32; 4]]) {
        for motion in self.steps.iter().filter_map(Step::motion) {
            boxes
                .iter_mut()
                .for_each(|edges| *edges = motion.bounds(edges.map(f64::from)).map(|value| value as f32));
        }
    }

    /// What is left of a box when each frame that it passes through clips it; `None` if nothing is.
    pub fn visible_box(&self, edges: [f64; 4]) -> Option<[f64; 4]> {
        self.steps.iter().try_fold(clip(edges, self.input)?, |edges, step| match step.motion() {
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
