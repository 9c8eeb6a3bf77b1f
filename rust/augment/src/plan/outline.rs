//! The loaders' boxes. A box's outline goes through the whole plan and is boxed once, since boxing it after each
//! turn would make it grow.

use stoker_image::{Matrix, Shape};
use stoker_runtime::Result;

use crate::{Plan, Primitive, Step};

pub(crate) type Point = [f64; 2];
/// x1, y1, x2, y2.
pub(crate) type Edges = [f64; 4];

/// Under a warp that bends lines, a box is followed at this many points of each side.
const POINTS_PER_SIDE: usize = 8;

/// The corners of a polygon, in order.
pub(crate) struct Outline(Vec<Point>);

impl Outline {
    pub fn of_box([x1, y1, x2, y2]: Edges) -> Self {
        Self(vec![[x1, y1], [x2, y1], [x2, y2], [x1, y2]])
    }

    /// The box around the outline, which is NaN if no point is left.
    pub fn bounds(&self) -> Edges {
        let widen = |[x1, y1, x2, y2]: Edges, &[x, y]: &Point| [x1.min(x), y1.min(y), x2.max(x), y2.max(y)];
        self.0.iter().fold([f64::NAN; 4], widen)
    }

    pub fn follow(&mut self, step: &Step) -> Result<()> {
        if step.matrix().is_none() && self.0.len() < 4 * POINTS_PER_SIDE {
            let along = |(from, to)| {
                (0..POINTS_PER_SIDE).map(move |part| between(from, to, part as f64 / POINTS_PER_SIDE as f64))
            };
            self.0 = self.sides().flat_map(along).collect();
        }
        step.move_points(&mut self.0, false)?;
        self.0.retain(|point| point.iter().all(|value| !value.is_nan()));
        Ok(())
    }

    fn sides(&self) -> impl Iterator<Item = (Point, Point)> {
        self.0.iter().copied().zip(self.0.iter().copied().cycle().skip(1))
    }

    /// Cuts off what lies outside `frame`, one edge at a time (Sutherland and Hodgman).
    fn clip(&mut self, frame: Shape) {
        let (width, height) = (frame.width as f64, frame.height as f64);
        for (axis, edge, inwards) in [(0, 0.0, 1.0), (1, 0.0, 1.0), (0, width, -1.0), (1, height, -1.0)] {
            let is_inside = |point: Point| (point[axis] - edge) * inwards >= 0.0;
            if self.0.iter().copied().all(is_inside) {
                continue;
            }
            let mut kept = Vec::new();
            for (from, to) in self.sides() {
                if is_inside(from) {
                    kept.push(from);
                }
                if is_inside(from) != is_inside(to) {
                    kept.push(between(from, to, (edge - from[axis]) / (to[axis] - from[axis])));
                }
            }
            self.0 = kept;
        }
    }
}

fn between(from: Point, to: Point, share: f64) -> Point {
    [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * share)
}

impl Step {
    /// Whether an upright box comes out as an upright box.
    fn keeps_boxes_upright(&self) -> bool {
        let is_along_axes = |Matrix([[a, b, _], [d, e, _]])| (b, d) == (0.0, 0.0) || (a, e) == (0.0, 0.0);
        self.matrix().is_some_and(is_along_axes)
    }
}

impl Plan {
    /// Where the part of a box that lies in the input would be if no step clipped it.
    pub fn unclipped_box(&self, edges: Edges) -> Result<Edges> {
        let mut outline = Outline::of_box(clip(edges, self.input).unwrap_or(edges));
        self.steps.iter().try_for_each(|step| outline.follow(step))?;
        Ok(outline.bounds())
    }

    /// What is left of a box when each frame that it passes through clips it; `None` if nothing is. It is boxed after
    /// the last step that turns or bends it.
    pub fn visible_box(&self, edges: Edges) -> Result<Option<Edges>> {
        let area = |[x1, y1, x2, y2]: Edges| (x2 - x1) * (y2 - y1);
        let last_turn = self.steps.iter().rposition(|step| !step.keeps_boxes_upright());
        let is_judged = self.steps.iter().any(|step| matches!(step.primitive, Primitive::DropBoxes { .. }));
        let mut whole = is_judged.then(|| Outline::of_box(edges));
        let Some(mut visible) = clip(edges, self.input).map(Outline::of_box) else { return Ok(None) };
        for (number, step) in self.steps.iter().enumerate() {
            match (&step.primitive, whole.as_ref().map(Outline::bounds)) {
                (Primitive::Erase, _) => return Ok(None),
                (&Primitive::DropBoxes { fraction }, Some(whole))
                    if 1.0 - clip(whole, step.output).map_or(0.0, area) / area(whole) >= fraction =>
                {
                    return Ok(None);
                }
                _ => {}
            }
            whole.iter_mut().try_for_each(|whole| whole.follow(step))?;
            visible.follow(step)?;
            if last_turn == Some(number) {
                visible = Outline::of_box(visible.bounds());
            }
            if clip(visible.bounds(), step.output).is_none() {
                return Ok(None);
            }
            visible.clip(step.output);
        }
        Ok(clip(visible.bounds(), self.output()))
    }
}

fn clip([x1, y1, x2, y2]: Edges, frame: Shape) -> Option<Edges> {
    let [x1, x2] = [x1, x2].map(|x| x.clamp(0.0, frame.width as f64));
    let [y1, y2] = [y1, y2].map(|y| y.clamp(0.0, frame.height as f64));
    (x1 < x2 && y1 < y2).then_some([x1, y1, x2, y2])
}
