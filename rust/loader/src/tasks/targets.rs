//! The columns that have a row for each instance of each image.

use rayon::prelude::*;
use stoker_image::geometry::polygon;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Buffer, Result};

use crate::tasks::detection::Targets;
use crate::tasks::instances::Instance;
use crate::{Array, Column, Columns, batch::Row};

/// One row for each instance.
fn ragged<T: Row>(samples: &[&[Instance]], row: impl Fn(&Instance) -> T) -> Result<Column> {
    flattened(samples, |instance| [row(instance)])
}

/// Any number of rows for each instance.
fn flattened<'a, I: IntoIterator<Item: Row>>(
    samples: &[&'a [Instance]],
    rows: impl Fn(&'a Instance) -> I,
) -> Result<Column> {
    let array =
        |instances: &&'a [Instance]| Array::of_rows(&Vec::from_iter(instances.iter().flat_map(&rows)));
    samples.iter().map(array).collect::<Result<_>>().map(Column::Ragged)
}

fn narrow<const LEN: usize>(values: [f64; LEN]) -> [f32; LEN] {
    values.map(|value| value as f32)
}

pub fn boxes(samples: &[&[Instance]]) -> Result<Columns> {
    Ok(vec![
        ("boxes", ragged(samples, |instance| narrow(instance.bounds))?),
        ("labels", ragged(samples, |instance| instance.label)?),
        ("crowd", ragged(samples, |instance| instance.is_crowd)?),
    ])
}

/// `canvases` has the height and width of each sample's image.
pub fn others(
    samples: &[&[Instance]],
    canvases: &[[usize; 2]],
    wanted: Targets,
    keypoint_count: usize,
) -> Result<Columns> {
    let mut columns = vec![("instances", ragged(samples, |instance| instance.number as i64)?)];
    if wanted.polygons {
        // The facade cuts the points into rings, and deals those to the instances.
        let points = |instance: &Instance| {
            Vec::from_iter(instance.shape().rings.iter().flatten().copied().map(narrow))
        };
        let lengths =
            |instance: &Instance| Vec::from_iter(instance.shape().rings.iter().map(|ring| ring.len() as i64));
        columns.push(("polygons", flattened(samples, points)?));
        columns.push(("ring_lengths", flattened(samples, lengths)?));
        columns.push(("ring_counts", ragged(samples, |instance| instance.shape().rings.len() as i64)?));
    }
    if wanted.masks {
        let masks = samples
            .par_iter()
            .zip(canvases)
            .map(|(instances, &size)| masks(instances, size, wanted.mask_stride));
        columns.push(("masks", Column::Ragged(masks.collect::<Result<_>>()?)));
    }
    if wanted.keypoints {
        let arrays = samples.iter().map(|instances| keypoints(instances, keypoint_count));
        columns.push(("keypoints", Column::Ragged(arrays.collect::<Result<_>>()?)));
    }
    if wanted.corners {
        let corners = |instance: &Instance| {
            instance.corners.unwrap_or(polygon::corners_of(instance.bounds)).map(narrow)
        };
        columns.push(("corners", ragged(samples, corners)?));
    }
    Ok(columns)
}

fn masks(instances: &[Instance], size: [usize; 2], stride: usize) -> Result<Array> {
    let [height, width] = size.map(|side| side.div_ceil(stride));
    let mut data = Buffer::new((height * width).saturating_mul(instances.len()))?;
    for (mask, instance) in data.chunks_exact_mut(height * width).zip(instances) {
        checkpoint()?;
        mask.fill(0);
        instance.shape().fill(height, width, 1.0 / stride as f64, &[[0.0; 2]]).paint(mask, width, 1);
    }
    Ok(Array { dtype: u8::DTYPE, shape: vec![instances.len(), height, width], data })
}

/// A point that cannot be seen is all zeros, as in COCO's files.
fn keypoints(instances: &[Instance], count: usize) -> Result<Array> {
    let point = |instance: &Instance, number: usize| {
        instance.keypoints.get(number).filter(|point| point[2] > 0.0).map_or([0.0; 3], |&point| narrow(point))
    };
    let points = instances.iter().flat_map(|instance| (0..count).map(move |number| point(instance, number)));
    Ok(Array::of_rows(&Vec::from_iter(points))?.reshaped([instances.len(), count, 3]))
}
