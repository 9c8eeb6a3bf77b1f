//! The images of a detection data set, and the instances in each.

use std::hash::Hasher;
use std::path::Path;

use stoker_source::columns::{ColumnKey, Columns, Numbers, Offsets, SAMPLE};
use stoker_source::{CLASSES, FINGERPRINT, NAMES, Source, paths};
use twox_hash::XxHash3_64;

use super::corners::{CORNERS, Corners};
use super::keypoints::{FLIP_IDX, KEYPOINTS, Keypoints};
use super::outlines::{Outline, Outlines, POINTS, RING_POINTS, RINGS, RUN_LENGTHS, RUNS, are_finite};
use super::targets::{AREAS, BOXES, CROWD, INSTANCES, LABELS, SCANNED_TARGETS};
use super::wanted::TargetSet;

/// The width and height that the annotation file states for each image; zeros where it states none.
pub const DRAWN_SIZES: ColumnKey<[u32; 2]> = ColumnKey::new("drawn_sizes", SAMPLE);

pub struct DetectionTable {
    pub source: Source,
    classes: Vec<String>,
    drawn_sizes: Numbers<[u32; 2]>,
    instances: Offsets,
    boxes: Numbers<[f32; 4]>,
    labels: Numbers<i64>,
    crowd: Numbers<u8>,
    targets: TargetSet,
    areas: Option<Numbers<f32>>,
    outlines: Outlines,
    keypoints: Keypoints,
    corners: Option<Numbers<Corners>>,
}

/// One image and its boxes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row<'a> {
    pub path: &'a Path,
    /// The width and height that the annotation file states. They tell whether the boxes lie on the
    /// stored or on the upright pixels; without them, the boxes lie on the upright ones.
    pub drawn_size: Option<[u32; 2]>,
    /// x1, y1, x2, y2 in pixels, as written.
    pub boxes: &'a [[f32; 4]],
    pub labels: &'a [i64],
    pub crowd: &'a [bool],
    /// The number of its first instance in the whole table, by which the other targets are found.
    pub first_instance: usize,
}

impl DetectionTable {
    /// Gives `None` if a column is absent, or holds what no reader writes.
    pub(crate) fn new(source: Source) -> Option<Self> {
        let columns = source.columns();
        let classes = columns.get(CLASSES)?.to_strings();
        let is_class = |label: &i64| (0..classes.len() as i64).contains(label);
        let (corners, targets) = (columns.get(CORNERS), columns.get(SCANNED_TARGETS));
        corners.as_ref().is_none_or(|all| are_finite(all.as_flattened().as_flattened())).then_some(())?;
        Some(Self {
            targets: TargetSet::named(&targets.map(|names| names.to_strings()).unwrap_or_default()).ok()?,
            areas: columns.get(AREAS),
            outlines: Outlines::new(columns)?,
            keypoints: Keypoints::new(columns, columns.get(BOXES)?.len())?,
            corners,
            drawn_sizes: columns.get(DRAWN_SIZES)?,
            instances: columns.get(INSTANCES)?,
            boxes: columns
                .get(BOXES)
                .filter(|boxes| boxes.as_flattened().iter().all(|edge| edge.is_finite()))?,
            labels: columns.get(LABELS).filter(|labels| labels.iter().all(is_class))?,
            crowd: columns.get(CROWD).filter(|flags| flags.iter().all(|&flag| flag <= 1))?,
            classes,
            source,
        })
    }

    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Panics unless `index < self.source.len()`.
    pub fn row(&self, index: usize) -> Row<'_> {
        let (size, instances) = (self.drawn_sizes[index], self.instances.span(index));
        Row {
            path: self.source.name(index),
            drawn_size: (size != [0, 0]).then_some(size),
            boxes: &self.boxes[instances.clone()],
            labels: &self.labels[instances.clone()],
            first_instance: instances.start,
            crowd: bytemuck::checked::cast_slice(&self.crowd[instances]),
        }
    }

    /// The targets that were scanned.
    pub fn targets(&self) -> TargetSet {
        self.targets
    }

    /// An instance that has only a box has no outline, also in a scan for masks.
    pub fn outline(&self, instance: usize) -> Outline<'_> {
        self.outlines.get(instance)
    }

    /// x, y and visibility of [`Self::keypoint_count`] points. A point that is not labelled has visibility 0.
    pub fn keypoints(&self, instance: usize) -> &[[f32; 3]] {
        self.keypoints.get(instance)
    }

    /// It is 0 if keypoints were not scanned.
    pub fn keypoint_count(&self) -> usize {
        self.keypoints.count
    }

    /// The keypoint that takes each one's place in a mirror, or `None` if the sides cannot be told.
    pub fn mirrored_keypoints(&self) -> Option<&[u32]> {
        self.keypoints.flip_idx.as_deref()
    }

    /// If corners were scanned, every instance has them. They are as written, and need not form a rectangle.
    pub fn corners(&self, instance: usize) -> Option<Corners> {
        self.corners.as_ref().map(|corners| corners[instance])
    }

    /// The area that the file states, in square pixels.
    pub fn area(&self, instance: usize) -> Option<f32> {
        self.areas.as_ref().map(|areas| areas[instance]).filter(|area| area.is_finite())
    }

    /// What tells a loader's state that the data is the same. Another split's numbering and the marks for
    /// ignoring a box move no sample, so they are left out, and a state outlasts a change in how they are read.
    pub fn fingerprint(&self) -> u64 {
        let as_written = self.source.columns().get(FINGERPRINT).and_then(|values| values.first().copied());
        as_written.unwrap_or_else(|| self.content_hash())
    }

    pub fn content_hash(&self) -> u64 {
        content_hash(self.source.columns())
    }
}

/// A hash of the boxes, their labels and targets, and the names of files and classes, which is the same in every
/// process and version. Folders are left out, so that a data set still matches after it has moved.
pub fn content_hash(columns: &Columns) -> u64 {
    let mut hasher = XxHash3_64::new();
    let mut add = |part: &[u8]| {
        hasher.write(&(part.len() as u64).to_le_bytes());
        hasher.write(part);
    };
    let numbers = [INSTANCES.name, BOXES.name, LABELS.name, CROWD.name];
    let outlines = [RINGS.name, RING_POINTS.name, POINTS.name, RUNS.name, RUN_LENGTHS.name];
    let numbers = [&numbers[..], &outlines, &[KEYPOINTS.name, FLIP_IDX.name, CORNERS.name]].concat();
    numbers.iter().filter_map(|name| columns.bytes(name)).for_each(|(_, bytes)| add(bytes));
    columns.get(NAMES).iter().flat_map(|names| names.iter()).map(paths::file_name).for_each(&mut add);
    columns.get(CLASSES).iter().flat_map(|classes| classes.iter()).for_each(&mut add);
    hasher.finish()
}

/// Changes a table's columns to those of images that were made smaller, which to a loader's state are other data.
pub fn set_shrunk_boxes(columns: &mut Columns, drawn_sizes: Vec<[u32; 2]>, boxes: Vec<[f32; 4]>) {
    // An image is only turned and scaled, so an area shrinks as its box does.
    if let Some((areas, before)) = columns.get(AREAS).zip(columns.get(BOXES)) {
        let area_of = |edges: &[f32; 4]| f64::from(edges[2] - edges[0]) * f64::from(edges[3] - edges[1]);
        let scales = before.iter().zip(&boxes).map(|(before, after)| area_of(after) / area_of(before));
        columns.insert(
            AREAS,
            areas.iter().zip(scales).map(|(&area, scale)| (f64::from(area) * scale) as f32).collect(),
        );
    }
    columns.insert(DRAWN_SIZES, drawn_sizes);
    columns.insert(BOXES, boxes);
    columns.remove(FINGERPRINT.name);
}
