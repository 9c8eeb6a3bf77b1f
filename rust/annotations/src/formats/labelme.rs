//! LabelMe: one JSON file per image, with a list of shapes.

use std::path::PathBuf;
use std::sync::Arc;

use stoker_runtime::{Error, Result, cancel};
use stoker_source::folders::{Entry, Folder};
use stoker_source::paths;
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use super::per_image::{self, Layout};
use crate::formats::builder::{Builder, Scratch, checked_box, extent};
use crate::formats::evidence;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text::json::RawValue;
use crate::text::json::tree::{self, Object};
use crate::text::lines::LineCounter;
use crate::{Problem, text};

static LAYOUT: Layout = Layout {
    extensions: &["json"],
    noun: "JSON file",
    usual_folder: "Annotations",
    test_shares_folder: true,
    labels_every_image: false,
    claims,
    usual_image_folders: |_| Vec::new(),
};

pub fn resembles(head: &str) -> bool {
    ["shapes", "imagePath", "imageData"].iter().any(|key| tree::has_key(head, key))
        && !evidence::resembles_coco(head)
}

fn claims(_: &Scan<'_>, sample: &[Entry<'_>]) -> bool {
    let heads = || sample.iter().map(|file| text::head(&file.path()));
    heads().any(|head| resembles(&head))
        || (sample.iter().any(|&file| per_image::is_in_place(file))
            && !heads().any(|head| evidence::resembles_coco(&head)))
}

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    if scan.is_file_of(LAYOUT.extensions) && resembles(&text::head(&scan.path)) {
        return Ok(evidence::CERTAIN);
    }
    // Files that are only in the right place are worth reporting if there is nothing else.
    let is_placed =
        || per_image::label_folders(scan, &LAYOUT).map(|folders| usize::from(!folders.is_empty()));
    match per_image::count(scan, &LAYOUT, resembles, |_| 0)? {
        0 => is_placed(),
        count => Ok(count),
    }
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    per_image::read(scan, &LAYOUT, |label, image_folders, builder, scratch| {
        read_file(scan, label, image_folders, builder, scratch).map_err(|error| error.in_file(label.path()))
    })
}

fn read_file(
    scan: &Scan<'_>,
    label: Entry<'_>,
    image_folders: &[Arc<Folder>],
    builder: &mut Builder,
    scratch: &mut Scratch,
) -> Result<()> {
    let path = label.path_in(&mut scratch.label_path);
    let text = scratch.labels.text(label, path)?;
    let document = Object::parse(&text.content)?;
    let shapes =
        document.list("shapes").map_err(|cause| Error::malformed(format!("not LabelMe: {cause}")))?;

    let stated = document.text("imagePath").unwrap_or_default();
    let by_stem = per_image::image_of(label, image_folders, &stated, &mut builder.problems).map(Entry::path);
    let Some(image) = by_stem.or_else(|| stated_image(scan, label, image_folders, &stated)) else {
        let absent = per_image::no_image(label);
        return Err(match document.get("imageData") {
            Some(_) => absent.about("the image in imageData must be saved as a file"),
            None => absent,
        });
    };

    let (mut lines, mut has_non_ascii_name) = (LineCounter::new(&text.content), false);
    for (index, value) in shapes.into_iter().enumerate() {
        cancel::checkpoint()?;
        let added = shape(value).and_then(|(class, corners, is_difficult)| {
            has_non_ascii_name |= !class.is_ascii();
            let label = builder.label(scan.classes.as_ref(), &class)?;
            if is_difficult {
                builder.push_ignored(corners, label);
            } else {
                builder.push_box(corners, label, false);
            }
            Ok(())
        });
        if let Err(cause) = added {
            builder.problems.push(Problem::error(
                path,
                Some(lines.of(value.0)),
                format!("shapes[{index}]: {cause}"),
            ));
        }
    }
    builder.problems.extend(text.encoding_warning(path).filter(|_| has_non_ascii_name));
    builder.end_image(&image, document.size(["imageWidth", "imageHeight"]));
    Ok(())
}

/// The image at `imagePath`, unless it has a label file of its own, of which this one is then a copy.
fn stated_image(scan: &Scan<'_>, label: Entry<'_>, usual: &[Arc<Folder>], stated: &str) -> Option<PathBuf> {
    let name = paths::file_name(stated.as_bytes());
    let mut owners = label.folder.with_stem(paths::stem(name), LAYOUT.extensions);
    if !paths::has_extension(name, IMAGE_EXTENSIONS) || owners.any(|owner| owner.name() != label.name()) {
        return None;
    }
    let folder = label.folder.path.join(stated[..stated.len() - name.len()].replace('\\', "/"));
    let written = scan.listings.probe(&paths::absolute(&folder).ok()?).filter(|_| scan.root.is_none());
    let mut images = written.iter().chain(usual).filter_map(|folder| folder.file(name));
    images.find(|image| image.is_regular()).map(Entry::path)
}

/// The class, the box, and whether X-AnyLabeling marks it as difficult.
fn shape(value: RawValue<'_>) -> Checked<(String, [f32; 4], bool)> {
    let shape = tree::object(value)?;
    let class = shape.text("label").ok_or("it has no \"label\"")?;
    let points = shape.points("points")?;
    // The oldest files have only polygons, and do not say so.
    let kind = shape.text("shape_type").map_or("polygon".into(), |kind| kind.to_ascii_lowercase());
    let corners = match (kind.as_str(), &points[..], points.len() / 2) {
        ("circle", &[x, y, rim_x, rim_y], _) => {
            let radius = (rim_x - x).hypot(rim_y - y);
            [x - radius, y - radius, x + radius, y + radius]
        }
        // A mask's corners are its first and last pixel.
        ("mask", _, 2 | 4) => {
            let [x1, y1, x2, y2] = extent(&points);
            [x1, y1, x2 + 1.0, y2 + 1.0]
        }
        ("rectangle", _, 2 | 4) | ("rotation" | "oriented_rectangle", _, 4) | ("polygon", _, 2..) => {
            extent(&points)
        }
        ("circle" | "rectangle" | "mask" | "rotation" | "oriented_rectangle" | "polygon", _, count) => {
            return Err(format!("the {kind} {} cannot have {count} point(s)", quoted(class)));
        }
        _ => return Err(format!("{} is a {}, which encloses no area", quoted(class), quoted(kind))),
    };
    let is_difficult = shape.get("difficult").is_some_and(|flag| text::flag(&flag.text()) == Some(true));
    Ok((class, checked_box(corners)?, is_difficult))
}
