//! What a library does to its labels between its transforms, and moving labels as such a library does: a box is boxed
//! anew after each step, and nothing but a rule clips or drops it.

use serde::{Deserialize, Serialize};
use stoker_image::Shape;
use stoker_image::geometry::polygon::{Edges, Point, area};
use stoker_runtime::Result;

use crate::{Plan, Primitive};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "rule", rename_all = "snake_case")]
pub enum LabelRule {
    ClipBoxes,
    /// Rounds towards zero, as storing whole numbers does.
    TruncateBoxes,
    /// Makes a box all zeros unless its centre lies within the frame.
    ZeroBoxesOffCentre,
    /// Drops a box whose part within the frame has no area, or fails one of these. Visibility is that part's share.
    DropBoxes {
        least_width: f64,
        least_height: f64,
        least_area: f64,
        least_visibility: f64,
        most_aspect: f64,
    },
    /// Drops a point that lies in no pixel.
    DropPoints,
    /// Makes up for a library that counts from the centre of the first pixel in some steps. The loaders pass over it.
    Shift {
        boxes: Point,
        points: Point,
    },
    /// Makes up, likewise, for a library that rounds the sizes of its images, and not the moves of its labels.
    Correct {
        box_shift: Point,
        point_scale: Point,
    },
}

impl LabelRule {
    fn on_box(self, edges @ [x1, y1, x2, y2]: Edges, frame: Shape) -> Option<Edges> {
        let (width, height) = (frame.width as f64, frame.height as f64);
        let clipped =
            [x1.clamp(0.0, width), y1.clamp(0.0, height), x2.clamp(0.0, width), y2.clamp(0.0, height)];
        match self {
            Self::ClipBoxes => Some(clipped),
            // Rounding noise must not cost a whole pixel.
            Self::TruncateBoxes => Some(edges.map(|edge| (edge + 1e-6f64.copysign(edge)).trunc())),
            Self::ZeroBoxesOffCentre => {
                let is_within =
                    |start: f64, end: f64, side: f64| 0.0 < start + end && start + end < 2.0 * side;
                Some(if is_within(x1, x2, width) && is_within(y1, y2, height) { edges } else { [0.0; 4] })
            }
            Self::DropBoxes { least_width, least_height, least_area, least_visibility, most_aspect } => {
                const NOISE: f64 = 1e-6;
                let (across, down) = (clipped[2] - clipped[0], clipped[3] - clipped[1]);
                let is_large = across + NOISE >= least_width
                    && down + NOISE >= least_height
                    && across * down + NOISE >= least_area;
                let is_visible =
                    across > 0.0 && down > 0.0 && across * down + NOISE >= least_visibility * area(edges);
                (is_large && is_visible && across.max(down) <= most_aspect * across.min(down))
                    .then_some(edges)
            }
            Self::Shift { boxes: [x, y], .. } | Self::Correct { box_shift: [x, y], .. } => {
                Some([x1 + x, y1 + y, x2 + x, y2 + y])
            }
            Self::DropPoints => Some(edges),
        }
    }

    fn on_point(self, point @ [x, y]: Point, frame: Shape) -> Option<Point> {
        match self {
            Self::DropPoints => ((0.0..frame.width as f64).contains(&x)
                && (0.0..frame.height as f64).contains(&y))
            .then_some(point),
            Self::Shift { points: [across, down], .. } => Some([x + across, y + down]),
            Self::Correct { point_scale: [across, down], .. } => Some([x * across, y * down]),
            Self::ClipBoxes | Self::TruncateBoxes | Self::ZeroBoxesOffCentre | Self::DropBoxes { .. } => {
                Some(point)
            }
        }
    }
}

impl Plan {
    pub fn has_rules(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.primitive, Primitive::Labels(_) | Primitive::Holes(_)))
    }

    /// `None` if a rule drops it. Without `shifts` it stays on its pixels, wherever the library would put it.
    pub fn box_by_rules(&self, mut edges: Edges, shifts: bool) -> Result<Option<Edges>> {
        for step in &self.steps {
            edges = match step.primitive {
                Primitive::Labels(LabelRule::Shift { .. } | LabelRule::Correct { .. }) if !shifts => edges,
                Primitive::Labels(rule) => match rule.on_box(edges, step.output) {
                    Some(kept) => kept,
                    None => return Ok(None),
                },
                Primitive::Holes(ref holes) => match holes.on_box(edges) {
                    Some(kept) => kept,
                    None => return Ok(None),
                },
                _ => step.move_box(edges)?,
            };
        }
        Ok(Some(edges))
    }

    /// `None` if a rule drops it.
    pub fn point_by_rules(&self, point: Point) -> Result<Option<Point>> {
        let mut moved = [point];
        for step in &self.steps {
            match step.primitive {
                Primitive::Labels(rule) => match rule.on_point(moved[0], step.output) {
                    Some(kept) => moved = [kept],
                    None => return Ok(None),
                },
                Primitive::Holes(ref holes) if holes.hides(moved[0]) => return Ok(None),
                _ => step.move_points(&mut moved, true)?,
            }
        }
        Ok(Some(moved[0]))
    }
}
