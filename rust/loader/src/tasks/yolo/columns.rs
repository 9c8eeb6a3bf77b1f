//! Instances in the form that Ultralytics' losses take: the rows of all images together, on the scale of 0 to 1.

use std::cmp::Reverse;
use std::f64::consts::{FRAC_PI_4, PI};

use stoker_image::Shape;
use stoker_image::geometry::polygon::{self, Point};
use stoker_image::raster::regions::Patch;
use stoker_runtime::{Buffer, Result};

use super::{Kind, Sample, Settings};
use crate::batch::Row;
use crate::tasks::instances::Instance;
use crate::{Array, Column, Columns};

/// Ultralytics fills every pixel that an outline touches and then shrinks the mask, which widens it by about so many
/// pixels of the image. Pretrained weights have learnt that, and its figures of mask mAP include it.
const MASK_MARGIN: f64 = 0.8;

/// One image's rows.
pub struct Labels {
    classes: Vec<f32>,
    /// The centre and the size, and of an oriented box the angle too.
    boxes: Vec<f32>,
    keypoints: Vec<[f32; 3]>,
    masks: Vec<Patch>,
}

fn mask_size(settings: &Settings, shape: Shape) -> [usize; 2] {
    [shape.height, shape.width].map(|side| side / settings.mask_ratio)
}

impl Labels {
    pub fn new(
        settings: &Settings,
        mut instances: Vec<Instance>,
        shape: Shape,
        keypoint_count: usize,
    ) -> Self {
        let (mut masks, [width, height]) = (Vec::new(), [shape.width, shape.height].map(|side| side as f64));
        if settings.task == Kind::Segment {
            let ([rows, columns], scale) = (mask_size(settings, shape), 1.0 / settings.mask_ratio as f64);
            let margin = MASK_MARGIN * scale.min(0.5);
            let shifts = polygon::corners_of([-margin, -margin, margin, margin]);
            let fill = |instance: Instance| {
                let mut region = instance.shape().into_owned();
                region.clip([0.0, 0.0, width, height]);
                (region.fill(rows, columns, scale, &shifts), instance)
            };
            let mut filled = Vec::from_iter(instances.into_iter().map(fill));
            if settings.overlap_mask {
                // Later ones are painted over earlier ones, so that a small instance on a large one stays visible.
                filled.sort_by_cached_key(|(mask, _)| Reverse(mask.area()));
            }
            (masks, instances) = filled.into_iter().unzip();
        }
        let (mut boxes, mut keypoints) = (Vec::new(), Vec::new());
        for instance in &instances {
            let [x1, y1, x2, y2] = instance.bounds;
            let [x, y, across, down, angle] = match settings.task {
                Kind::Obb => oriented(instance.corners.unwrap_or(polygon::corners_of(instance.bounds))),
                _ => [(x1 + x2) / 2.0, (y1 + y2) / 2.0, x2 - x1, y2 - y1, 0.0],
            };
            let row = [x / width, y / height, across / width, down / height, angle].map(|value| value as f32);
            boxes.extend(&row[..box_width(settings)]);
            if settings.task == Kind::Pose {
                let points =
                    instance.keypoints.iter().map(|[x, y, visibility]| [x / width, y / height, *visibility]);
                keypoints.extend(
                    points
                        .chain(std::iter::repeat([0.0; 3]))
                        .take(keypoint_count)
                        .map(|point| point.map(|value| value as f32)),
                );
            }
        }
        Self {
            classes: instances.iter().map(|instance| instance.label as f32).collect(),
            boxes,
            keypoints,
            masks,
        }
    }
}

fn box_width(settings: &Settings) -> usize {
    if settings.task == Kind::Obb { 5 } else { 4 }
}

/// The centre, the long and the short side, and the angle of the long side, from -45 to 135 degrees.
fn oriented(corners: [Point; 4]) -> [f64; 5] {
    let [first, second, third, _] = polygon::fitted_rectangle(corners, &corners);
    let mut sides = [(first, second), (second, third)].map(|(from, to)| [to[0] - from[0], to[1] - from[1]]);
    sides.sort_by(|a, b| b[0].hypot(b[1]).total_cmp(&a[0].hypot(a[1])));
    let ([long, short], [x, y]) = (sides.map(|[x, y]| x.hypot(y)), polygon::between(first, third, 0.5));
    [x, y, long, short, (sides[0][1].atan2(sides[0][0]) + FRAC_PI_4).rem_euclid(PI) - FRAC_PI_4]
}

pub fn collate(
    settings: &Settings,
    shape: Shape,
    keypoint_count: usize,
    data: Buffer,
    samples: &[Sample],
) -> Result<Columns> {
    let labels = Vec::from_iter(samples.iter().map(|sample| &sample.labels));
    let owners = Vec::from_iter(
        labels
            .iter()
            .enumerate()
            .flat_map(|(image, labels)| labels.classes.iter().map(move |_| image as f32)),
    );
    let joined = |part: fn(&Labels) -> &[f32], row: &[usize]| {
        let values = Vec::from_iter(labels.iter().flat_map(|labels| part(labels)).copied());
        Array::of_rows(&values).map(|array| Column::Dense(array.reshaped([&[owners.len()], row].concat())))
    };
    let mut columns = vec![
        (
            "img",
            Column::Dense(Array {
                dtype: "uint8",
                shape: vec![samples.len(), 3, shape.height, shape.width],
                data,
            }),
        ),
        ("cls", joined(|labels| &labels.classes, &[1])?),
        ("bboxes", joined(|labels| &labels.boxes, &[box_width(settings)])?),
        ("batch_idx", Column::Dense(Array::of_rows(&owners)?)),
        ("ori_shape", Column::dense(samples, |sample| sample.size)?),
        ("ratio_pad", Column::dense(samples, |sample| sample.framing)?),
    ];
    if settings.task == Kind::Pose {
        columns.push(("keypoints", joined(|labels| labels.keypoints.as_flattened(), &[keypoint_count, 3])?));
    }
    if settings.task == Kind::Segment {
        let size = mask_size(settings, shape);
        let layers = || labels.iter().map(|labels| labels.masks.iter().zip(1..));
        let masks = if !settings.overlap_mask {
            painted(size, labels.iter().flat_map(|labels| &labels.masks).map(|mask| [(mask, 1u8)]))?
        } else if labels.iter().all(|labels| labels.masks.len() <= u8::MAX.into()) {
            painted(size, layers().map(|layer| layer.map(|(mask, number)| (mask, number as u8))))?
        } else {
            painted::<i32, _>(size, layers())?
        };
        let by_class = labels.iter().map(|labels| {
            let mut layer = Vec::from_iter(labels.masks.iter().zip(labels.classes.iter().copied()));
            layer.sort_by_cached_key(|(mask, _)| Reverse(mask.area()));
            layer
        });
        columns.extend([("masks", masks), ("sem_masks", painted(size, by_class)?)]);
    }
    Ok(columns)
}

/// An image for each of `layers`, on which its masks are painted in turn, each in its value.
fn painted<'a, T: Row + bytemuck::Pod, Layer: IntoIterator<Item = (&'a Patch, T)>>(
    [height, width]: [usize; 2],
    layers: impl Iterator<Item = Layer>,
) -> Result<Column> {
    let layers = Vec::from_iter(layers);
    let (shape, mut data) =
        (vec![layers.len(), height, width], Buffer::new(layers.len() * height * width * size_of::<T>())?);
    data.fill(0);
    for (image, layer) in data.chunks_mut(height * width * size_of::<T>()).zip(layers) {
        layer.into_iter().for_each(|(mask, value)| mask.paint(bytemuck::cast_slice_mut(image), width, value));
    }
    Ok(Column::Dense(Array { dtype: T::DTYPE, shape, data }))
}
