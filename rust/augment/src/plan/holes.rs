//! What erased rectangles do to labels.

use serde::Serialize;
use stoker_image::geometry::polygon::{Edges, Point, area, overlap};

#[derive(Debug, Clone, Serialize)]
pub struct Holes {
    /// From left to right. They may overlap.
    edges: Vec<Edges>,
    least_area: f64,
    least_visibility: f64,
    hides_points: bool,
}

impl Holes {
    pub fn new(mut edges: Vec<Edges>, least_area: f64, least_visibility: f64, hides_points: bool) -> Self {
        edges.sort_by(|a, b| a[0].total_cmp(&b[0]));
        Self { edges, least_area, least_visibility, hides_points }
    }

    /// The box around those whole pixels of a box that are left; `None` if they are too few.
    pub fn on_box(&self, edges: Edges) -> Option<Edges> {
        // Rounding noise must not cost a whole pixel.
        let whole @ [left, top, right, bottom] = edges.map(|edge| (edge + 1e-4).trunc());
        let holes = Vec::from_iter(self.edges.iter().filter_map(|&hole| overlap(hole, whole)));
        let mut cuts = Vec::from_iter(holes.iter().flat_map(|hole| [hole[1], hole[3]]).chain([top, bottom]));
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        let (mut visible, mut bounds) = (0.0, [right, bottom, left, top]);
        for band in cuts.windows(2) {
            let within = holes.iter().filter(|hole| hole[1] <= band[0] && band[1] <= hole[3]);
            let mut reached = left;
            for [start, end] in within.map(|hole| [hole[0], hole[2]]).chain([[right; 2]]) {
                if start > reached {
                    visible += (start - reached) * (band[1] - band[0]);
                    bounds = [bounds[0].min(reached), bounds[1].min(band[0]), bounds[2].max(start), band[1]];
                }
                reached = reached.max(end);
            }
        }
        (visible > 0.0 && visible >= self.least_area && visible / area(whole) >= self.least_visibility)
            .then_some(bounds)
    }

    pub fn hides(&self, [x, y]: Point) -> bool {
        self.hides_points
            && self.edges.iter().any(|&[x1, y1, x2, y2]| (x1..x2).contains(&x) && (y1..y2).contains(&y))
    }
}
