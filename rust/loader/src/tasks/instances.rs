//! One annotated object with all its targets, which move together and survive or are dropped together.

use std::borrow::Cow;

use stoker_annotations::{DetectionTable, Outline};
use stoker_augment::Plan;
use stoker_image::geometry::polygon::{self, Edges, Point};
use stoker_image::raster::regions::Region;
use stoker_runtime::Result;

#[derive(Debug, Clone)]
pub struct Instance {
    /// Its number among the instances of the whole table.
    pub number: usize,
    pub label: i64,
    pub is_crowd: bool,
    /// With a region or corners, this is their extent.
    pub bounds: Edges,
    pub region: Option<Region>,
    /// x, y and visibility, which is 0 for a point that is not labelled or has left the frame.
    pub keypoints: Vec<[f64; 3]>,
    /// Of an oriented box. They are a rectangle after `clip`.
    pub corners: Option<[Point; 4]>,
}

/// Which targets are wanted besides boxes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wanted {
    pub regions: bool,
    pub keypoints: bool,
    pub corners: bool,
}

impl Instance {
    /// The instances of the image `index`, as they are written.
    pub fn all_in(table: &DetectionTable, index: usize, wanted: Wanted) -> Result<Vec<Self>> {
        let (row, wide) = (table.row(index), |point: &[f32; 2]| point.map(f64::from));
        let instance = |place: usize| {
            let number = row.first_instance + place;
            let region = match wanted.regions.then(|| table.outline(number)) {
                Some(Outline::Rings(rings)) => Some(Region {
                    rings: rings.iter().map(|ring| ring.iter().map(wide).collect()).collect(),
                    has_holes: false,
                }),
                Some(Outline::Runs { height, width, runs }) => {
                    Some(Region::of_runs(height as usize, width as usize, runs)?)
                }
                Some(Outline::None) | None => None,
            };
            let keypoints = if wanted.keypoints { table.keypoints(number) } else { &[] };
            let mut instance = Self {
                number,
                label: row.labels[place],
                is_crowd: row.crowd[place],
                bounds: row.boxes[place].map(f64::from),
                region: region.filter(|region| !region.rings.is_empty()),
                keypoints: keypoints.iter().map(|point| point.map(f64::from)).collect(),
                corners: wanted
                    .corners
                    .then(|| table.corners(number))
                    .flatten()
                    .map(|corners| corners.each_ref().map(wide)),
            };
            instance.apply(|point| point);
            Ok(instance)
        };
        (0..row.boxes.len()).map(instance).collect()
    }

    /// Whether more than its box is known of its shape.
    pub fn is_outlined(&self) -> bool {
        self.region.is_some() || self.corners.is_some()
    }

    /// Its region, or else its oriented box, or else its box.
    pub fn shape(&self) -> Cow<'_, Region> {
        let ring = || self.corners.unwrap_or(polygon::corners_of(self.bounds)).to_vec();
        self.region
            .as_ref()
            .map_or_else(|| Cow::Owned(Region { rings: vec![ring()], has_holes: false }), Cow::Borrowed)
    }

    /// Whether it is the same annotation over again.
    pub fn repeats(&self, other: &Self) -> bool {
        (self.label, self.bounds, self.corners) == (other.label, other.bounds, other.corners)
            && (&self.region, &self.keypoints) == (&other.region, &other.keypoints)
    }

    /// Moves every target by a map that keeps lines straight.
    pub fn apply(&mut self, map: impl Fn(Point) -> Point) {
        self.region.iter_mut().flat_map(Region::points_mut).for_each(|point| *point = map(*point));
        self.corners = self.corners.map(|corners| corners.map(&map));
        for [x, y, _] in &mut self.keypoints {
            [*x, *y] = map([*x, *y]);
        }
        self.bounds = match (&self.region, &self.corners) {
            (Some(region), _) => region.bounds(),
            (None, Some(corners)) => polygon::bounds(corners),
            (None, None) => polygon::bounds(&polygon::corners_of(self.bounds).map(map)),
        };
    }

    /// Moves every target through `plan`, whose frames clip it, and tells whether anything is left. The sides of
    /// keypoints are the caller's to swap.
    pub fn follow(&mut self, plan: &Plan) -> Result<bool> {
        let Some(visible) = plan.visible_box(self.bounds)? else { return Ok(false) };
        // A library's own rules decide which boxes stay, and what a box without an outline becomes.
        let by_rules = if plan.has_rules() { plan.box_by_rules(self.bounds, false)? } else { Some(visible) };
        let Some(bounds) = by_rules.and_then(|bounds| polygon::overlap(bounds, plan.output().edges())) else {
            return Ok(false);
        };
        self.bounds = bounds;
        for [x, y, visibility] in &mut self.keypoints {
            let (moved, stays) = plan.move_point([*x, *y])?;
            ([*x, *y], *visibility) = (moved, if stays { *visibility } else { 0.0 });
        }
        if let Some(corners) = &mut self.corners {
            let visible = plan.move_rings(vec![corners.to_vec()], true)?.concat();
            for corner in corners.iter_mut() {
                *corner = plan.move_point(*corner)?.0;
            }
            (*corners, self.bounds) =
                (polygon::fitted_rectangle(*corners, &visible), polygon::bounds(&visible));
        }
        if let Some(region) = &mut self.region {
            region.rings = plan.move_rings(std::mem::take(&mut region.rings), true)?;
            self.bounds = region.bounds();
        }
        Ok(polygon::area(self.bounds) > 0.0)
    }

    /// The box that its part in the input would have after `plan`, if no step clipped it.
    pub fn unclipped_box(&self, plan: &Plan) -> Result<Edges> {
        if self.is_outlined() {
            Ok(polygon::bounds(plan.move_rings(self.shape().into_owned().rings, false)?.iter().flatten()))
        } else {
            plan.unclipped_box(self.bounds)
        }
    }

    /// After a mirror, keypoint n is the one that was `mirrored[n]`.
    pub fn swap_sides(&mut self, mirrored: &[u32]) {
        if self.keypoints.len() == mirrored.len() {
            self.keypoints = mirrored.iter().map(|&other| self.keypoints[other as usize]).collect();
        }
    }

    /// Cuts off what lies outside `frame`, and tells whether anything is left.
    pub fn clip(&mut self, frame @ [left, top, right, bottom]: Edges) -> bool {
        for [x, y, visibility] in &mut self.keypoints {
            if !((left..=right).contains(x) && (top..=bottom).contains(y)) {
                [*x, *y, *visibility] = [x.max(left).min(right), y.max(top).min(bottom), 0.0];
            }
        }
        if let Some(corners) = &mut self.corners {
            let mut visible = corners.to_vec();
            polygon::clip(&mut visible, frame);
            (*corners, self.bounds) =
                (polygon::fitted_rectangle(*corners, &visible), polygon::bounds(&visible));
        }
        if let Some(region) = &mut self.region {
            region.clip(frame);
            self.bounds = region.bounds();
        }
        polygon::overlap(self.bounds, frame).map(|visible| self.bounds = visible).is_some()
    }
}
