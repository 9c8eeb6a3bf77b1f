//! The loaders' boxes. A box's outline goes through the whole plan and is boxed once, since boxing it after each
//! turn would make it grow.

use stoker_image::geometry::polygon::{self, Edges, Point, area};
use stoker_image::{Matrix, Shape};
use stoker_runtime::Result;

use crate::{Plan, Primitive, Step};

/// Under a warp that bends lines, a box is followed at this many points of each side.
const POINTS_PER_SIDE: usize = 8;

/// The corners of a polygon, in order.
pub(crate) struct Outline(Vec<Point>);

impl Outline {
    pub fn of_box(edges: Edges) -> Self {
        Self(polygon::corners_of(edges).into())
    }

    /// The box around the outline, which is NaN if no point is left.
    pub fn bounds(&self) -> Edges {
        polygon::bounds(&self.0)
    }

    pub fn follow(&mut self, step: &Step) -> Result<()> {
        if step.matrix().is_none() && self.0.len() < 4 * POINTS_PER_SIDE {
            self.0 = polygon::subdivided(&self.0, |_, _| POINTS_PER_SIDE);
        }
        step.move_points(&mut self.0, false)?;
        self.0.retain(|point| point.iter().all(|value| !value.is_nan()));
        Ok(())
    }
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
            polygon::cut(&mut visible.0, step.output.edges());
        }
        Ok(clip(visible.bounds(), self.output()))
    }
}

fn clip(edges: Edges, frame: Shape) -> Option<Edges> {
    polygon::overlap(edges, frame.edges())
}
