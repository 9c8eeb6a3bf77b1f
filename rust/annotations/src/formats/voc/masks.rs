//! `SegmentationObject`: a PNG for each image, in which the pixels of its nth object have the value n.

use std::path::PathBuf;
use std::sync::Arc;

use stoker_image::{Dtype, Shape, codec};
use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Error, Result, files};
use stoker_source::folders::{Entry, Folder};

use crate::discover::locate::{self, LABEL_FOLDERS};
use crate::scan::Scan;
use crate::table::runs::{RunWriter, mask_shape};

pub const FOLDER: &str = "SegmentationObject";
/// The value of the pixels along each object's edge, which belong to none.
const VOID: usize = 255;

pub struct InstanceMap {
    file: PathBuf,
    /// The height and the width.
    pub size: [u32; 2],
    /// The mask of each value.
    masks: Vec<RunWriter>,
}

/// The folder of maps beside the folder of `label`.
pub fn folder_for(scan: &Scan<'_>, label: Entry<'_>) -> Option<Arc<Folder>> {
    let mirrors = locate::mirrors(&scan.listings, &label.folder.path, LABEL_FOLDERS, &[FOLDER]);
    scan.listings.probe(mirrors.first()?)
}

impl InstanceMap {
    pub fn read(file: PathBuf) -> Result<Self> {
        let bytes = files::retrying(|| files::read(&file, &MAX_IMAGE_BYTES))?;
        let map = codec::decode_class_map(&bytes).map_err(|error| error.in_file(&file))?;
        let (Shape { height, width, .. }, values) = (map.shape(), map.view().data());
        let size = [height as u32, width as u32];
        mask_shape(size).map_err(|error| error.in_file(&file))?;
        let (mut masks, is_wide) = (Vec::new(), map.dtype() == Dtype::U16);
        for x in 0..width {
            for y in 0..height {
                let at = y * width + x;
                let value = match is_wide {
                    true => usize::from(u16::from_ne_bytes([values[2 * at], values[2 * at + 1]])),
                    false => usize::from(values[at]),
                };
                if value != 0 && (is_wide || value != VOID) {
                    masks.resize(masks.len().max(value + 1), RunWriter::default());
                    masks[value].set(x * height + y);
                }
            }
        }
        Ok(Self { file, size, masks })
    }

    /// The runs of the object with this number, from 1, unless it has no pixel.
    pub fn runs(&self, object: usize) -> Option<Vec<u32>> {
        let mask = self.masks.get(object).filter(|mask| !mask.is_empty())?;
        Some(mask.clone().finish(self.size[0] as usize * self.size[1] as usize))
    }

    /// Fails unless the map has the width and the height of its image.
    pub fn check_size(&self, [across, down]: [u32; 2]) -> Result<()> {
        let [height, width] = self.size;
        if [width, height] != [across, down] {
            let message = format!("the map is {width} x {height}, but its image is {across} x {down}");
            return Err(Error::malformed(message).in_file(&self.file));
        }
        Ok(())
    }
}
