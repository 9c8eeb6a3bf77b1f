//! LabelMe: one JSON file per image, with a list of shapes.

use std::path::PathBuf;
use std::sync::Arc;

use stoker_image::codec;
use stoker_runtime::{Error, Result, cancel};
use stoker_source::folders::{Entry, Folder};
use stoker_source::paths;
use stoker_source::suffixes::IMAGE_EXTENSIONS;

use super::per_image::{self, Layout};
use crate::formats::builder::{Builder, Scratch, checked_box, extent};
use crate::formats::drawings::{self, Details, Drawing};
use crate::formats::evidence;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::table::keypoints::{HIDDEN, VISIBLE, checked_point};
use crate::table::outlines::ring_of;
use crate::table::runs;
use crate::text::json::RawValue;
use crate::text::json::tree::{self, Object};
use crate::text::lines::LineCounter;
use crate::{Problem, TargetSet, text};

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

    let size = document.size(["imageWidth", "imageHeight"]);
    let (mut drawn, mut faults) = (Vec::new(), Vec::new());
    for (place, &value) in (0..).zip(&shapes) {
        cancel::checkpoint()?;
        match shape(value, size, builder) {
            Ok(drawing) => drawn.push(Drawing { place, ..drawing }),
            Err(cause) => faults.push((place, cause)),
        }
    }
    let has_non_ascii_name = drawn.iter().any(|drawing| !drawing.class.is_ascii());
    for (edges, drawing) in
        drawings::instances(drawn, builder.table.wanted, |place, cause| faults.push((place, cause)))
    {
        let added = checked_box(edges).and_then(|edges| {
            let label = builder.label(scan.classes.as_ref(), &drawing.class)?;
            if drawing.is_difficult {
                builder.push_ignored(edges, label);
            } else {
                builder.push_box(edges, label, false);
            }
            builder.set_details(&drawing.details);
            Ok(())
        });
        faults.extend(added.err().map(|cause| (drawing.place, cause)));
    }
    faults.sort();
    let mut lines = LineCounter::new(&text.content);
    for (index, cause) in faults {
        let line = lines.of(shapes[index as usize].0);
        builder.problems.push(Problem::error(path, Some(line), format!("shapes[{index}]: {cause}")));
    }
    builder.problems.extend(text.encoding_warning(path).filter(|_| has_non_ascii_name));
    builder.end_image(&image, size);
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

/// `size` is the image's width and height.
fn shape(value: RawValue<'_>, size: [Option<u32>; 2], builder: &mut Builder) -> Checked<Drawing> {
    let shape = tree::object(value)?;
    let class = shape.text("label").ok_or("it has no \"label\"")?;
    let points = shape.points("points")?;
    // The oldest files have only polygons, and do not say so.
    let kind = shape.text("shape_type").map_or("polygon".into(), |kind| kind.to_ascii_lowercase());
    // X-AnyLabeling adds this flag.
    let is_difficult = shape.get("difficult").is_some_and(|flag| text::flag(&flag.text()) == Some(true));
    let mut details = Details::default();
    let edges = match (kind.as_str(), &points[..], points.len() / 2) {
        ("circle", &[x, y, rim_x, rim_y], _) => {
            let radius = (rim_x - x).hypot(rim_y - y);
            if builder.meets(TargetSet::POLYGONS, TargetSet::FROM_POLYGONS) {
                details.rings.push(ring_of(&drawings::ellipse([x, y, radius, radius], 0.0))?);
            }
            Some([x - radius, y - radius, x + radius, y + radius])
        }
        // A mask's corners are its first and last pixel.
        ("mask", _, 2 | 4) => {
            let [x1, y1, x2, y2] = extent(&points);
            if builder.meets(TargetSet::MASKS, TargetSet::OUTLINES) {
                details.runs = Some(runs_in_image(&shape, [x1 as i64, y1 as i64], size)?);
            }
            Some([x1, y1, x2 + 1.0, y2 + 1.0])
        }
        ("rectangle", _, 2 | 4) => Some(extent(&points)),
        ("rotation" | "oriented_rectangle", _, 4) | ("polygon", _, 2..) => {
            let held = if kind == "polygon" { TargetSet::POLYGONS } else { TargetSet::CORNERS };
            if builder.meets(held, TargetSet::FROM_POLYGONS) {
                details.rings.push(ring_of(&points)?);
            }
            Some(extent(&points))
        }
        ("point", &[x, y], _) if builder.meets(TargetSet::KEYPOINTS, TargetSet::KEYPOINTS) => {
            let visibility = if is_difficult { HIDDEN } else { VISIBLE };
            details.points.push((class.clone(), checked_point([x, y, visibility.into()])?));
            None
        }
        ("circle" | "rectangle" | "mask" | "rotation" | "oriented_rectangle" | "polygon", _, count) => {
            return Err(format!("the {kind} {} cannot have {count} point(s)", quoted(class)));
        }
        _ => return Err(format!("{} is a {}, which encloses no area", quoted(class), quoted(kind))),
    };
    edges.map(checked_box).transpose()?;
    Ok(Drawing { class, group: shape.text("group_id"), edges, is_difficult, details, ..Drawing::default() })
}

/// The height and the width of the image, and the runs over all of it of a mask, which is a PNG of its box.
fn runs_in_image(
    shape: &Object<'_>,
    origin: [i64; 2],
    size: [Option<u32>; 2],
) -> Checked<([u32; 2], Vec<u32>)> {
    let [Some(width), Some(height)] = size else {
        return Err("a mask needs imageWidth and imageHeight".into());
    };
    let file =
        from_base64(&shape.text("mask").ok_or("it has no \"mask\"")?).ok_or("the mask is not base64")?;
    let runs = codec::decode_class_map(&file).and_then(|mask| {
        let is_set = |x, y| mask.view().pixel(y, x).iter().any(|&byte| byte != 0);
        runs::of_part([height, width], origin, mask.shape(), is_set)
    });
    Ok(([height, width], runs.map_err(|error| format!("the mask: {}", error.message()))?))
}

fn from_base64(text: &str) -> Option<Vec<u8>> {
    const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (mut bytes, mut bits, mut count) = (Vec::new(), 0_u32, 0);
    for letter in text.bytes().filter(|letter| !letter.is_ascii_whitespace() && *letter != b'=') {
        (bits, count) = (bits << 6 | memchr::memchr(letter, LETTERS)? as u32, count + 6);
        if count >= 8 {
            count -= 8;
            bytes.push((bits >> count) as u8);
        }
    }
    Some(bytes)
}
