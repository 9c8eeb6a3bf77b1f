//! Instances as the arrays that a user's steps in Python get, and back. `stoker.loader.labels` is the other side.

use stoker_image::geometry::polygon::{self, Edges, Point};
use stoker_image::raster::regions::Region;
use stoker_image::{Dtype, Shape};
use stoker_runtime::Result;

use crate::tasks::instances::{Instance, Wanted};
use crate::tasks::labelled::{hand, taken};
use crate::tasks::pipeline::Handed;

/// The number of an instance that a step has made, and the data set does not have.
pub(crate) const NEW: usize = usize::MAX;

/// The place that each instance had when it was handed over, or -1.
const ROWS: (&str, Dtype) = ("rows", Dtype::I64);
const LABELS: (&str, Dtype) = ("labels", Dtype::I64);
const BOXES: (&str, Dtype) = ("boxes", Dtype::F64);
const KEYPOINTS: (&str, Dtype) = ("keypoints", Dtype::F64);
const CORNERS: (&str, Dtype) = ("corners", Dtype::F64);
/// They come back only if they have changed, so that polygons stay as they are otherwise.
const MASKS: (&str, Dtype) = ("masks", Dtype::U8);

pub(crate) fn handed(
    instances: &[Instance],
    frame: Shape,
    wanted: Wanted,
    keypoint_count: usize,
) -> Result<Handed> {
    fn rows<T>(values: impl Iterator<Item = T>) -> impl FnOnce(&mut [T]) {
        |rows| rows.iter_mut().zip(values).for_each(|(row, value)| *row = value)
    }
    let (mut labels, count, each) = (Handed::new(), instances.len(), || instances.iter());
    hand(&mut labels, LABELS, [count, 1, 1], rows(each().map(|instance| instance.label)))?;
    hand(&mut labels, BOXES, [count, 4, 1], rows(each().map(|instance| instance.bounds)))?;
    if wanted.keypoints {
        let points = each().flat_map(|instance| {
            (0..keypoint_count).map(|point| instance.keypoints.get(point).copied().unwrap_or_default())
        });
        hand(&mut labels, KEYPOINTS, [count, keypoint_count, 3], rows(points))?;
    }
    if wanted.corners {
        let corners = each().map(|instance| instance.corners.unwrap_or(polygon::corners_of(instance.bounds)));
        hand(&mut labels, CORNERS, [count, 4, 2], rows(corners))?;
    }
    if wanted.regions {
        let Shape { height, width, .. } = frame;
        hand(&mut labels, MASKS, [count, height, width], |masks: &mut [u8]| {
            for (mask, instance) in masks.chunks_exact_mut(height * width).zip(instances) {
                mask.fill(0);
                instance.shape().fill(height, width, 1.0, &[[0.0; 2]]).paint(mask, width, 1);
            }
        })?;
    }
    Ok(labels)
}

/// What has become of the instances `before`, as far as it lies in `frame`.
pub(crate) fn taken_back(labels: &Handed, before: &[Instance], frame: Shape) -> Result<Vec<Instance>> {
    let (boxes, keypoints) = (taken::<Edges>(labels, BOXES), taken::<[f64; 3]>(labels, KEYPOINTS));
    let (corners, mut masks) = (
        taken::<[Point; 4]>(labels, CORNERS),
        taken::<u8>(labels, MASKS).chunks((frame.height * frame.width).max(1)),
    );
    let (mut keypoints, mut instances) =
        (keypoints.chunks((keypoints.len() / boxes.len().max(1)).max(1)), Vec::new());
    for (place, ((&row, &label), &bounds)) in
        taken::<i64>(labels, ROWS).iter().zip(taken(labels, LABELS)).zip(boxes).enumerate()
    {
        let old = before.get(row as usize);
        let region = match masks.next().filter(|_| old.is_none_or(|old| old.region.is_some())) {
            Some(mask) => Some(Region::of_runs(frame.height, frame.width, &runs(mask, frame.width))?),
            None => old.and_then(|old| old.region.clone()),
        };
        let mut instance = Instance {
            number: old.map_or(NEW, |old| old.number),
            label,
            is_crowd: old.is_some_and(|old| old.is_crowd),
            bounds,
            region,
            keypoints: keypoints.next().unwrap_or_default().to_vec(),
            corners: corners
                .get(place)
                .copied()
                .filter(|corners| corners.as_flattened().iter().all(|value| value.is_finite())),
        };
        if instance.clip(frame.edges()) {
            instances.push(instance);
        }
    }
    Ok(instances)
}

/// The lengths of the runs down the columns, starting with the background.
fn runs(mask: &[u8], width: usize) -> Vec<u32> {
    let height = mask.len() / width;
    let mut changes = Vec::new();
    // Rows are compared, since walking down the columns would miss the cache at every pixel.
    for (y, row) in mask.chunks_exact(width).enumerate() {
        let above = if y == 0 {
            &[&[0], &mask[(height - 1) * width..][..width - 1]].concat()
        } else {
            &mask[(y - 1) * width..][..width]
        };
        if row != above {
            changes.extend((0..width).filter(|&x| row[x] != above[x]).map(|x| (x * height + y) as u32));
        }
    }
    changes.sort_unstable();
    changes.push(mask.len() as u32);
    changes.iter().scan(0, |start, &end| Some(end - std::mem::replace(start, end))).collect()
}
