//! The loaders' polygons and keypoints. Each frame that they pass through clips them, as it clips their pixels.

use stoker_image::geometry::polygon::{self, Point};
use stoker_image::geometry::warp::{Jigsaw, Remap};
use stoker_runtime::Result;

use crate::plan::Motion;
use crate::{Plan, Primitive, Step};

/// Under a warp that bends lines, a ring is followed at a point for every so many pixels.
const SPACING: f64 = 2.0;
/// A side that is not clipped can be of any length.
const MOST_PARTS: usize = 4096;

impl Plan {
    /// What is left of `rings` after all steps. A ring may come apart into several. Without `clips`, only the input's
    /// frame cuts them.
    pub fn move_rings(&self, mut rings: Vec<Vec<Point>>, clips: bool) -> Result<Vec<Vec<Point>>> {
        rings.iter_mut().for_each(|ring| polygon::clip(ring, self.input.edges()));
        for step in self.steps.iter().filter(|step| !matches!(step.motion(), Motion::Still)) {
            step.move_rings(&mut rings)?;
            if clips {
                rings.iter_mut().for_each(|ring| polygon::clip(ring, step.output.edges()));
            }
        }
        rings.retain(|ring| !ring.is_empty());
        Ok(rings)
    }

    /// Where a point goes, and whether it stays within every frame.
    pub fn move_point(&self, point: Point) -> Result<(Point, bool)> {
        let is_within = |[x, y]: Point, [_, _, width, height]: [f64; 4]| {
            (0.0..=width).contains(&x) && (0.0..=height).contains(&y)
        };
        let (mut moved, mut stays) = ([point], is_within(point, self.input.edges()));
        for step in &self.steps {
            step.move_points(&mut moved, false)?;
            stays &= is_within(moved[0], step.output.edges());
        }
        Ok((moved[0], stays))
    }

    /// Whether left and right change places. No warp that bends lines does that.
    pub fn mirrors(&self) -> bool {
        self.steps.iter().fold(false, |is_mirrored, step| {
            is_mirrored
                ^ match step.motion() {
                    Motion::Affine(matrix) => matrix.mirrors(),
                    Motion::Fork { alpha, branches } => branches[alpha.branch_at(None)].mirrors(),
                    Motion::Still | Motion::Remap(_) => false,
                }
        })
    }

    /// The flip that undoes this plan's mirroring, if it mirrors.
    pub fn unmirroring(&self) -> Option<Primitive> {
        let count =
            |wanted: fn(&Primitive) -> bool| self.steps.iter().filter(|step| wanted(&step.primitive)).count();
        let is_upside_down = count(|primitive| matches!(primitive, Primitive::FlipUpDown)) % 2 == 1;
        self.mirrors().then_some(if is_upside_down {
            Primitive::FlipUpDown
        } else {
            Primitive::FlipLeftRight
        })
    }
}

impl Step {
    fn move_rings(&self, rings: &mut Vec<Vec<Point>>) -> Result<()> {
        if let Motion::Remap(Remap::Jigsaw(jigsaw)) = self.motion() {
            *rings = rings.iter().flat_map(|ring| self.pieces(jigsaw, ring)).collect();
            return Ok(());
        }
        let bends = !matches!(self.motion(), Motion::Affine(_) | Motion::Remap(Remap::Perspective(_)));
        for ring in rings {
            if bends {
                let length = |from: Point, to: Point| (to[0] - from[0]).hypot(to[1] - from[1]);
                *ring = polygon::subdivided(ring, |from, to| {
                    ((length(from, to) / SPACING).ceil() as usize).clamp(1, MOST_PARTS)
                });
            }
            self.move_points(ring, false)?;
            ring.retain(|point| point.iter().all(|value| value.is_finite()));
        }
        Ok(())
    }

    /// The part of `ring` in each cell of a jigsaw, where that cell goes.
    fn pieces(&self, jigsaw: &Jigsaw, ring: &[Point]) -> Vec<Vec<Point>> {
        let bounds = polygon::bounds(ring);
        let touched = jigsaw.cells(self.input).filter(|&(cell, _)| polygon::overlap(bounds, cell).is_some());
        let piece = |(cell, [across, down]): (_, Point)| {
            let mut piece = ring.to_vec();
            polygon::clip(&mut piece, cell);
            piece.iter().map(|[x, y]| [x + across, y + down]).collect()
        };
        touched.map(piece).collect()
    }
}
