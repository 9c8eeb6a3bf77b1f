//! The images of a detection data set, and the instances in each.

use std::hash::Hasher;
use std::path::Path;

use stoker_source::columns::{ColumnKey, Columns, Numbers, Offsets, SAMPLE};
use stoker_source::{CLASSES, FINGERPRINT, NAMES, Source, paths};
use twox_hash::XxHash3_64;

use super::targets::{BOXES, CROWD, INSTANCES, LABELS};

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
}

impl DetectionTable {
    /// Gives `None` if a column is absent, or holds what no reader writes.
    pub(crate) fn new(source: Source) -> Option<Self> {
        let columns = source.columns();
        let classes = columns.get(CLASSES)?.to_strings();
        let is_class = |label: &i64| (0..classes.len() as i64).contains(label);
        Some(Self {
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
            crowd: bytemuck::checked::cast_slice(&self.crowd[instances]),
        }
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

/// A hash of the boxes, their labels and the names of files and classes, which is the same in every process and
/// version. Folders are left out, so that a data set still matches after it has moved.
pub fn content_hash(columns: &Columns) -> u64 {
    let mut hasher = XxHash3_64::new();
    let mut add = |part: &[u8]| {
        hasher.write(&(part.len() as u64).to_le_bytes());
        hasher.write(part);
    };
    let numbers = [INSTANCES.name, BOXES.name, LABELS.name, CROWD.name];
    numbers.iter().filter_map(|name| columns.bytes(name)).for_each(|(_, bytes)| add(bytes));
    columns.get(NAMES).iter().flat_map(|names| names.iter()).map(paths::file_name).for_each(&mut add);
    columns.get(CLASSES).iter().flat_map(|classes| classes.iter()).for_each(&mut add);
    hasher.finish()
}

/// Changes a table's columns to those of images that were made smaller, which to a loader's state are other data.
pub fn set_shrunk_boxes(columns: &mut Columns, drawn_sizes: Vec<[u32; 2]>, boxes: Vec<[f32; 4]>) {
    columns.insert(DRAWN_SIZES, drawn_sizes);
    columns.insert(BOXES, boxes);
    columns.remove(FINGERPRINT.name);
}
