//! The columns that every reader fills. No image owns an allocation, so a forked worker that reads
//! them all dirties no page.

use std::hash::Hasher;
use std::ops::Range;
use std::path::Path;

use stoker_image::Matrix;
use stoker_image::codec::Header;
use twox_hash::XxHash3_64;

use crate::paths;
use crate::strings::Strings;

#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub(crate) classes: Vec<String>,
    pub(crate) paths: Strings,
    /// Zeros where the annotation file states no size.
    pub(crate) drawn_sizes: Vec<[u32; 2]>,
    /// Where each image's boxes start, and then where the last image's end.
    pub(crate) box_offsets: Vec<u64>,
    pub(crate) boxes: Vec<[f32; 4]>,
    pub(crate) labels: Vec<i64>,
    pub(crate) crowd: Vec<bool>,
}

/// One image and its boxes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row<'a> {
    pub path: &'a Path,
    /// The width and height that the annotation file states. They tell whether the boxes lie on the
    /// stored or on the upright pixels; without them, the boxes lie on the upright ones.
    pub drawn_size: Option<[u32; 2]>,
    /// x1, y1, x2, y2 in pixels.
    pub boxes: &'a [[f32; 4]],
    pub labels: &'a [i64],
    pub crowd: &'a [bool],
}

impl Row<'_> {
    /// From the boxes' coordinates to those of the upright picture. Boxes are on the stored pixels only
    /// if their file states that size, and it is not the upright one too.
    pub fn to_upright(&self, header: &Header) -> Matrix {
        let stored = header.stored;
        let on_stored = stored != header.upright()
            && self.drawn_size == Some([stored.width as u32, stored.height as u32]);
        if on_stored { header.orientation.matrix(stored) } else { Matrix::IDENTITY }
    }
}

/// A table's memory, laid out as Arrow's large strings and large lists are.
pub struct Columns<'a> {
    pub path_bytes: &'a [u8],
    pub path_offsets: &'a [u64],
    pub box_offsets: &'a [u64],
    pub boxes: &'a [[f32; 4]],
    pub labels: &'a [i64],
    pub crowd: &'a [bool],
}

impl Default for Table {
    fn default() -> Self {
        Self {
            classes: Vec::new(),
            paths: Strings::default(),
            drawn_sizes: Vec::new(),
            box_offsets: vec![0],
            boxes: Vec::new(),
            labels: Vec::new(),
            crowd: Vec::new(),
        }
    }
}

impl Table {
    /// The number of images.
    pub fn len(&self) -> usize {
        self.drawn_sizes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn box_count(&self) -> usize {
        self.boxes.len()
    }

    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    pub fn columns(&self) -> Columns<'_> {
        let Self { paths, box_offsets, boxes, labels, crowd, .. } = self;
        Columns { path_bytes: &paths.bytes, path_offsets: &paths.offsets, box_offsets, boxes, labels, crowd }
    }

    /// Panics unless `index < self.len()`.
    pub fn row(&self, index: usize) -> Row<'_> {
        let (size, span) = (self.drawn_sizes[index], self.span(index));
        Row {
            path: paths::from_bytes(self.paths.get(index)),
            drawn_size: (size != [0, 0]).then_some(size),
            boxes: &self.boxes[span.clone()],
            labels: &self.labels[span.clone()],
            crowd: &self.crowd[span],
        }
    }

    fn span(&self, index: usize) -> Range<usize> {
        self.box_offsets[index] as usize..self.box_offsets[index + 1] as usize
    }

    /// A hash of the contents that is the same in every process and version. Folders are left out, so
    /// that a data set still matches after it has moved.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = XxHash3_64::new();
        let mut add = |part: &[u8]| {
            hasher.write(&(part.len() as u64).to_le_bytes());
            hasher.write(part);
        };
        add(bytemuck::cast_slice(&self.box_offsets));
        add(bytemuck::cast_slice(&self.boxes));
        add(bytemuck::cast_slice(&self.labels));
        add(bytemuck::cast_slice(&self.crowd));
        self.paths.iter().for_each(|path| add(paths::file_name(path)));
        self.classes.iter().for_each(|name| add(name.as_bytes()));
        hasher.finish()
    }
}
