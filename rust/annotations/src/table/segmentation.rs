//! Images that each have a class map: a second image, whose pixels are labels.

use std::hash::Hasher;
use std::path::PathBuf;

use stoker_image::Shape;
use stoker_image::codec::Header;
use stoker_runtime::{Buffer, Error, Result};
use stoker_source::columns::Texts;
use stoker_source::{CLASSES, MAP_NAMES, Source, paths};
use twox_hash::XxHash3_64;

pub struct SegmentationTable {
    pub source: Source,
    classes: Vec<String>,
    map_names: Texts,
}

impl SegmentationTable {
    /// Gives `None` if a column is absent.
    pub(crate) fn new(source: Source) -> Option<Self> {
        let columns = source.columns();
        Some(Self { classes: columns.get(CLASSES)?.to_strings(), map_names: columns.get(MAP_NAMES)?, source })
    }

    /// The name of each value of the maps. It is empty if the data set names none.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The bytes of the map's file, for `codec::decode_class_map`.
    pub fn read_map(&self, index: usize) -> Result<Buffer> {
        self.source.read_map(index)
    }

    /// What messages and users call a map: its file on this machine, or else its name.
    pub fn map_path(&self, index: usize) -> PathBuf {
        self.source.map_path(index)
    }

    /// What tells a loader's state that the data is the same. Folders are left out, so that the data may move.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = XxHash3_64::new();
        for (index, map) in self.map_names.iter().enumerate() {
            for name in [paths::bytes(self.source.name(index)), map] {
                hasher.write(paths::file_name(name));
                hasher.write(&[0]);
            }
        }
        hasher.finish()
    }
}

/// Fails unless a map has the size of its image, either upright or as that is stored.
pub fn check_map_size(map: Shape, image: &Header) -> Result<()> {
    let Shape { width, height, .. } = image.upright();
    if map.size() != [height, width] && map.size() != image.stored.size() {
        let message =
            format!("the class map is {} x {}, but its image is {width} x {height}", map.width, map.height);
        return Err(Error::malformed(message));
    }
    Ok(())
}
