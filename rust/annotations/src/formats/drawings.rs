//! Shapes as people draw them in LabelMe and CVAT, one by one, and joining those of a group into one instance.

use std::collections::HashMap;

use crate::TargetSet;
use crate::formats::builder::{checked_box, extent};
use crate::problem::{Checked, quoted};
use crate::table::keypoints::MAX_KEYPOINTS;

/// The sides of the ring that stands for a circle. It is within half a pixel up to a radius of 400.
const ELLIPSE_SIDES: u32 = 64;

/// What a shape holds besides its box. Only wanted targets are filled.
#[derive(Default)]
pub struct Details {
    /// Each has passed `check_ring`.
    pub rings: Vec<Vec<[f32; 2]>>,
    /// The height and the width, and the runs that fill them.
    pub runs: Option<([u32; 2], Vec<u32>)>,
    /// Keypoints with their names.
    pub points: Vec<(String, [f32; 3])>,
}

impl Details {
    pub fn is_empty(&self) -> bool {
        self.rings.is_empty() && self.runs.is_none() && self.points.is_empty()
    }
}

#[derive(Default)]
pub struct Drawing {
    /// Where the shape stands in its file: its line, or its number.
    pub place: u64,
    pub class: String,
    pub group: Option<String>,
    /// It is absent if the shape is only points.
    pub edges: Option<[f64; 4]>,
    pub is_difficult: bool,
    /// Whether it is points that make an instance if no box goes with them, as a skeleton does.
    pub is_whole: bool,
    pub details: Details,
}

/// The x, y pairs of an ellipse with these half axes, turned clockwise.
pub fn ellipse([x, y, a, b]: [f64; 4], radians: f64) -> Vec<f64> {
    let (sin, cos) = radians.sin_cos();
    let point = |step| {
        let (down, across) = (f64::from(step) * std::f64::consts::TAU / f64::from(ELLIPSE_SIDES)).sin_cos();
        [x + a * across * cos - b * down * sin, y + a * across * sin + b * down * cos]
    };
    (0..ELLIPSE_SIDES).flat_map(point).collect()
}

/// The instances of one image, each with its box. `refuse` is told the place of each shape that is left out.
pub fn instances(
    drawings: Vec<Drawing>,
    wanted: TargetSet,
    mut refuse: impl FnMut(u64, String),
) -> Vec<([f64; 4], Drawing)> {
    let (mut instances, mut loose) = (Vec::<([f64; 4], Drawing)>::new(), Vec::new());
    let (mut first_of_group, mut first_of_class) = (HashMap::new(), HashMap::new());
    for drawing in drawings {
        let Some(edges) = drawing.edges else {
            loose.push(drawing);
            continue;
        };
        if let Some(group) = drawing.group.as_ref().filter(|_| !wanted.is_empty()) {
            first_of_group.entry(group.clone()).or_insert(instances.len());
            // An object that something hides is drawn in parts. Two boxes stay two instances.
            let first =
                *first_of_class.entry((group.clone(), drawing.class.clone())).or_insert(instances.len());
            if let Some((whole, first)) = instances.get_mut(first)
                && wanted.has_any(TargetSet::OUTLINES)
                && first.details.runs.is_none()
                && drawing.details.runs.is_none()
                && !(first.details.rings.is_empty() && drawing.details.rings.is_empty())
            {
                *whole = extent([*whole, edges].as_flattened());
                first.details.rings.extend(drawing.details.rings);
                continue;
            }
        }
        instances.push((edges, drawing));
    }
    let boxes = instances.len();
    for drawing in loose {
        let (place, class) = (drawing.place, quoted(&drawing.class));
        let added = match drawing.group.as_ref().and_then(|group| first_of_group.get(group)) {
            Some(&owner) => add_points(&mut instances[owner].1, drawing),
            None if drawing.is_whole => around_points(&drawing).map(|edges| instances.push((edges, drawing))),
            None if drawing.group.is_some() => Err("its group has no box or polygon".into()),
            None => {
                holder(&instances[..boxes], &drawing).and_then(|at| add_points(&mut instances[at].1, drawing))
            }
        };
        if let Err(cause) = added {
            refuse(place, format!("the keypoints of {class}: {cause}"));
        }
    }
    instances
}

fn add_points(owner: &mut Drawing, points: Drawing) -> Checked<()> {
    if owner.details.points.len() + points.details.points.len() > MAX_KEYPOINTS {
        return Err(format!("their instance would have over {MAX_KEYPOINTS} points"));
    }
    let is_known = |name: &String| owner.details.points.iter().any(|(known, _)| known == name);
    if let Some((name, _)) = points.details.points.iter().find(|(name, _)| is_known(name)) {
        return Err(format!("their instance has the point {} already", quoted(name)));
    }
    owner.details.points.extend(points.details.points);
    Ok(())
}

fn around_points(drawing: &Drawing) -> Checked<[f64; 4]> {
    let labelled = drawing.details.points.iter().filter(|(_, [.., visibility])| *visibility > 0.0);
    let numbers = Vec::from_iter(labelled.flat_map(|&(_, [x, y, _])| [f64::from(x), f64::from(y)]));
    if numbers.is_empty() {
        return Err("none is in the image".into());
    }
    Ok(extent(&numbers)).and_then(|edges| checked_box(edges).map(|_| edges))
}

/// The one instance whose box holds a point that has no group.
fn holder(instances: &[([f64; 4], Drawing)], point: &Drawing) -> Checked<usize> {
    let holds = |&at: &usize| {
        let [x1, y1, x2, y2] = instances[at].0.map(|edge| edge as f32);
        point.details.points.iter().all(|(_, [x, y, _])| (x1..=x2).contains(x) && (y1..=y2).contains(y))
    };
    match Vec::from_iter((0..instances.len()).filter(holds))[..] {
        [only] => Ok(only),
        ref holders => {
            Err(format!("it has no group and lies in {} boxes; group it with its box", holders.len()))
        }
    }
}
