//! The columns that every reader fills. No image owns an allocation, so a forked worker that reads
//! them all dirties no page.

pub(crate) mod builder;
pub mod frames;
pub(crate) mod inspect;
mod saved;

use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Buffer, Result, files};
use stoker_source::paths;
use stoker_source::strings::Strings;
use twox_hash::XxHash3_64;

use crate::pack::{Index, divides};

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
    /// That of the annotations as written, where the scan has made more of them. See [`Table::fingerprint`].
    pub(crate) written_fingerprint: Option<u64>,
    /// It then holds the columns, and those above are empty.
    pub(crate) pack: Option<Arc<Index>>,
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

/// A table's memory, laid out as Arrow's large strings and large lists are.
pub struct Columns<'a> {
    pub path_bytes: &'a [u8],
    pub path_offsets: &'a [u64],
    pub drawn_sizes: &'a [[u32; 2]],
    pub box_offsets: &'a [u64],
    pub boxes: &'a [[f32; 4]],
    pub labels: &'a [i64],
    /// A byte each.
    pub crowd: &'a [u8],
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
            written_fingerprint: None,
            pack: None,
        }
    }
}

impl Table {
    pub fn of_pack(
        file: &Path,
        checksum: u64,
        shards: Vec<(PathBuf, u64)>,
        classes: Vec<String>,
    ) -> Result<Self> {
        let index = Arc::new(Index::open(file, checksum, shards, &[1, 8, 8, 8, 16, 8, 1])?);
        let table = Self { classes, pack: Some(index.clone()), ..Self::default() };
        let Columns { drawn_sizes, box_offsets, boxes, labels, crowd, .. } = table.columns();
        index.check(
            index.holds_strings(0)
                && drawn_sizes.len() == index.len()
                && divides(box_offsets, index.len(), boxes.len())
                && [labels.len(), crowd.len()] == [boxes.len(); 2]
                && labels.iter().all(|label| (0..table.classes.len() as i64).contains(label))
                && crowd.iter().all(|&flag| flag <= 1)
                && boxes.as_flattened().iter().all(|value| value.is_finite()),
        )?;
        Ok(table)
    }

    /// The bytes of an image's file.
    pub fn read(&self, index: usize) -> Result<Buffer> {
        let path = self.row(index).path;
        self.pack.as_ref().map_or_else(|| files::read(path, &MAX_IMAGE_BYTES), |pack| pack.read(index, path))
    }

    /// The number of images.
    pub fn len(&self) -> usize {
        self.columns().drawn_sizes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn box_count(&self) -> usize {
        self.columns().boxes.len()
    }

    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    pub fn columns(&self) -> Columns<'_> {
        match &self.pack {
            Some(pack) => Columns {
                path_bytes: pack.section(0),
                path_offsets: pack.section(1),
                drawn_sizes: pack.section(2),
                box_offsets: pack.section(3),
                boxes: pack.section(4),
                labels: pack.section(5),
                crowd: pack.section(6),
            },
            None => Columns {
                path_bytes: &self.paths.bytes,
                path_offsets: &self.paths.offsets,
                drawn_sizes: &self.drawn_sizes,
                box_offsets: &self.box_offsets,
                boxes: &self.boxes,
                labels: &self.labels,
                crowd: bytemuck::cast_slice(&self.crowd),
            },
        }
    }

    /// Panics unless `index < self.len()`.
    pub fn row(&self, index: usize) -> Row<'_> {
        let columns = self.columns();
        let span = |offsets: &[u64]| offsets[index] as usize..offsets[index + 1] as usize;
        let (size, boxes) = (columns.drawn_sizes[index], span(columns.box_offsets));
        Row {
            path: paths::from_bytes(&columns.path_bytes[span(columns.path_offsets)]),
            drawn_size: (size != [0, 0]).then_some(size),
            boxes: &columns.boxes[boxes.clone()],
            labels: &columns.labels[boxes.clone()],
            crowd: bytemuck::checked::cast_slice(&columns.crowd[boxes]),
        }
    }

    /// For a table that is stored apart from its fingerprint, as in a pack.
    pub fn with_fingerprint(self, written_fingerprint: Option<u64>) -> Self {
        Self { written_fingerprint, ..self }
    }

    /// What tells a loader's state that the data is the same. Another split's numbering and the marks for
    /// ignoring a box move no sample, so they are left out, and a state outlasts a change in how they are read.
    pub fn fingerprint(&self) -> u64 {
        self.written_fingerprint.unwrap_or_else(|| self.content_hash())
    }

    /// A hash of the columns that is the same in every process and version. Folders are left out, so
    /// that a data set still matches after it has moved.
    pub fn content_hash(&self) -> u64 {
        let mut hasher = XxHash3_64::new();
        let mut add = |part: &[u8]| {
            hasher.write(&(part.len() as u64).to_le_bytes());
            hasher.write(part);
        };
        let Columns { path_bytes, path_offsets, box_offsets, boxes, labels, crowd, .. } = self.columns();
        add(bytemuck::cast_slice(box_offsets));
        add(bytemuck::cast_slice(boxes));
        add(bytemuck::cast_slice(labels));
        add(crowd);
        path_offsets
            .windows(2)
            .for_each(|ends| add(paths::file_name(&path_bytes[ends[0] as usize..ends[1] as usize])));
        self.classes.iter().for_each(|name| add(name.as_bytes()));
        hasher.finish()
    }
}
