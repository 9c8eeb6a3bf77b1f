//! The formats, and telling which of them a path holds.

pub mod builder;
mod coco;
mod completing;
mod crowdhuman;
mod cvat;
mod dota;
mod drawings;
pub mod evidence;
pub mod given;
mod kitti;
mod labelme;
mod listing;
mod lookalikes;
mod numbering;
mod openimages;
mod pai;
mod per_image;
mod voc;
mod widerface;
mod yolo;

use stoker_runtime::{Error, ErrorKind, Result};

use self::evidence::CERTAIN;
use crate::formats::builder::Builder;
use crate::scan::Scan;
use crate::scanned::Scanned;
pub use coco::CocoIndex;

pub struct Format {
    pub name: &'static str,
    /// About how many images the path describes in this format: 0 if none, or [`CERTAIN`].
    evidence: fn(&Scan<'_>) -> Result<usize>,
    pub read: fn(&Scan<'_>) -> Result<Builder>,
    /// The classes that `read` gives, which some formats can tell with less work.
    pub classes: fn(&Scan<'_>) -> Result<Vec<String>>,
}

fn classes_of(read: Result<Builder>) -> Result<Vec<String>> {
    Ok(read?.table.classes)
}

/// These are tried in order. Of equal evidence, the later wins. COCO and VOC come last, since
/// they take any JSON or XML file that no other format is certain of.
static ALL: &[Format] = &[
    Format {
        name: "labelme",
        evidence: labelme::evidence,
        read: labelme::read,
        classes: |scan| classes_of(labelme::read(scan)),
    },
    Format {
        name: "kitti",
        evidence: kitti::evidence,
        read: kitti::read,
        classes: |scan| classes_of(kitti::read(scan)),
    },
    Format {
        name: "dota",
        evidence: dota::evidence,
        read: dota::read,
        classes: |scan| classes_of(dota::read(scan)),
    },
    Format {
        name: "pai",
        evidence: pai::evidence,
        read: pai::read,
        classes: |scan| classes_of(pai::read(scan)),
    },
    Format {
        name: "widerface",
        evidence: widerface::evidence,
        read: widerface::read,
        classes: |scan| classes_of(widerface::read(scan)),
    },
    Format {
        name: "crowdhuman",
        evidence: crowdhuman::evidence,
        read: crowdhuman::read,
        classes: |scan| classes_of(crowdhuman::read(scan)),
    },
    Format {
        name: "openimages",
        evidence: openimages::evidence,
        read: openimages::read,
        classes: |scan| classes_of(openimages::read(scan)),
    },
    Format {
        name: "cvat",
        evidence: cvat::evidence,
        read: cvat::read,
        classes: |scan| classes_of(cvat::read(scan)),
    },
    Format { name: "yolo", evidence: yolo::evidence, read: yolo::read, classes: yolo::classes },
    Format { name: "coco", evidence: coco::evidence, read: coco::read, classes: coco::classes },
    Format {
        name: "voc",
        evidence: voc::evidence,
        read: voc::read,
        classes: |scan| classes_of(voc::read(scan)),
    },
];

pub fn names() -> String {
    ALL.iter().rev().map(|format| format.name).collect::<Vec<_>>().join(", ")
}

fn named(name: &str) -> Option<&'static Format> {
    ALL.iter().find(|format| format.name.eq_ignore_ascii_case(name))
}

pub fn has_format(name: &str) -> bool {
    named(name).is_some()
}

pub fn read(scan: &Scan<'_>) -> Result<Option<Scanned>> {
    if let Some(root) = &scan.root {
        scan.listings.list(root).map_err(|error| error.about("the folder of the images"))?;
    }
    let Some(format) = scan.options.format.as_deref().map_or_else(|| detect(scan), |name| Ok(named(name)))?
    else {
        return Ok(None);
    };
    scan.refuse("kpt_shape", scan.options.kpt_shape.is_some() && format.name != "yolo", format.name)?;
    let mut read = (format.read)(scan)?;
    numbering::agree_on_keypoints(scan, format.read, &mut read)?;
    completing::complete_targets(scan, format.name, &mut read)?;
    numbering::agree_with_other_splits(scan, format.classes, &mut read)?;
    if read.has_ignored_boxes() {
        read.settle_fingerprint();
    }
    read.finish(format.name, scan.folder()).map(Some)
}

/// The error for a path that no reader knows. `others` says what else was looked for.
pub fn nothing_found(scan: &Scan<'_>, others: &str) -> Error {
    let unlisted = scan.tree().ok().and_then(|tree| tree.failures.first()).map(|error| format!(" ({error})"));
    let message = format!(
        "nothing to scan: found no annotations in any of {}{others}{}",
        names(),
        unlisted.unwrap_or_default()
    );
    Error::new(ErrorKind::Unsupported, message).in_file(&scan.path)
}

fn detect(scan: &Scan<'_>) -> Result<Option<&'static Format>> {
    if yolo::is_described(scan)? {
        return Ok(named("yolo"));
    }
    let (mut best, mut most) = (None, 1);
    for format in ALL {
        match (format.evidence)(scan)? {
            CERTAIN => return Ok(Some(format)),
            evidence if evidence >= most => (best, most) = (Some(format), evidence),
            _ => {}
        }
    }
    if best.is_none() && !scan.is_folder {
        stoker_runtime::files::open(&scan.path)?;
    }
    Ok(best)
}
