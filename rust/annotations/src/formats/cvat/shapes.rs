//! CVAT's shapes: the upright box around each, and the targets that are wanted of it.

use quick_xml::events::BytesStart;

use crate::TargetSet;
use crate::formats::builder::{checked_box, extent, turned};
use crate::formats::drawings::{self, Drawing};
use crate::problem::{Checked, quoted};
use crate::table::keypoints::{HIDDEN, MAX_KEYPOINTS, VISIBLE, checked_point};
use crate::table::outlines::ring_of;
use crate::table::{corners, runs};
use crate::text::{self, xml};

/// `size` is the image's width and height. The target that the shape holds is added to `held`.
pub fn read(
    tag: &BytesStart<'_>,
    size: [Option<u32>; 2],
    wanted: TargetSet,
    held: &mut TargetSet,
) -> Checked<Drawing> {
    let kind = tag.local_name().into_inner().to_ascii_lowercase();
    shape(tag, &kind, size, wanted, held).map_err(|cause| format!("<{kind}>: {cause}"))
}

fn shape(
    tag: &BytesStart<'_>,
    kind: &str,
    size: [Option<u32>; 2],
    wanted: TargetSet,
    held: &mut TargetSet,
) -> Checked<Drawing> {
    let [label, rotation, points, rle, group] =
        xml::attributes(tag, ["label", "rotation", "points", "rle", "group_id"])?;
    let class =
        label.as_deref().map(text::trim).filter(|label| !label.is_empty()).ok_or("it has no label")?;
    let rotation = rotation.as_deref().filter(|angle| !text::trim(angle).is_empty());
    let degrees = rotation.map_or(Ok(0.0), text::number).map_err(|cause| format!("rotation: {cause}"))?;
    let (sin, cos) = degrees.to_radians().sin_cos();
    let around =
        |x: f64, y: f64, reach_x: f64, reach_y: f64| [x - reach_x, y - reach_y, x + reach_x, y + reach_y];
    let group =
        group.as_deref().map(text::trim).filter(|group| !matches!(*group, "" | "0")).map(String::from);
    let mut drawing = Drawing { class: class.to_owned(), group, ..Drawing::default() };
    let details = &mut drawing.details;
    let mut meets = |target, made| {
        *held |= target;
        wanted.has_any(made)
    };
    drawing.edges = match kind {
        "box" => {
            let edges = numbers(tag, ["xtl", "ytl", "xbr", "ybr"])?;
            let upright = turned(edges, degrees)?;
            if degrees != 0.0 && meets(TargetSet::CORNERS, TargetSet::FROM_POLYGONS) {
                checked_box(upright)?;
                details.rings.push(corners::of_turned_box(edges, degrees.to_radians()).into());
            }
            Some(upright)
        }
        "ellipse" => {
            let axes @ [x, y, a, b] = numbers(tag, ["cx", "cy", "rx", "ry"])?;
            checked_box(around(x, y, a, b))?;
            if meets(TargetSet::POLYGONS, TargetSet::FROM_POLYGONS) {
                details.rings.push(ring_of(&drawings::ellipse(axes, degrees.to_radians()))?);
            }
            Some(around(x, y, (a * cos).hypot(b * sin), (a * sin).hypot(b * cos)))
        }
        "polygon" => {
            let numbers = pairs(&points.ok_or("it has no points")?)?;
            if meets(TargetSet::POLYGONS, TargetSet::FROM_POLYGONS) {
                details.rings.push(ring_of(&numbers)?);
            }
            Some(extent(&numbers))
        }
        "mask" => {
            let (frame, rle) =
                (numbers(tag, ["left", "top", "width", "height"])?, rle.ok_or("it has no rle")?);
            let edges = mask(frame, &rle)?;
            if meets(TargetSet::MASKS, TargetSet::OUTLINES) {
                details.runs = Some(runs_in_image(frame, &rle, size)?);
            }
            Some(edges)
        }
        "skeleton" if meets(TargetSet::KEYPOINTS, TargetSet::KEYPOINTS) => {
            drawing.is_whole = true;
            None
        }
        // One point is named by its label. Several are an instance's points, in order.
        "points" if meets(TargetSet::KEYPOINTS, TargetSet::KEYPOINTS) => {
            let points = keypoints(tag)?;
            drawing.is_whole = points.len() > 1;
            let name = |number: usize| if drawing.is_whole { number.to_string() } else { class.to_owned() };
            details.points = (0..).map(name).zip(points).collect();
            None
        }
        _ => return Err(format!("{} is not a box, a polygon, an ellipse or a mask", quoted(class))),
    };
    Ok(drawing)
}

/// Adds the `<points>` within a `<skeleton>`.
pub fn add_joint(tag: &BytesStart<'_>, skeleton: &mut Drawing) -> Checked<()> {
    let mut add = || {
        let [label] = xml::attributes(tag, ["label"])?;
        let name = label
            .as_deref()
            .map(text::trim)
            .filter(|label| !label.is_empty())
            .ok_or("a point has no label")?;
        let joints = &mut skeleton.details.points;
        match keypoints(tag)?[..] {
            _ if joints.len() == MAX_KEYPOINTS => return Err(format!("it has over {MAX_KEYPOINTS} points")),
            _ if joints.iter().any(|(known, _)| known == name) => {
                return Err(format!("it has the point {} twice", quoted(name)));
            }
            [point] => joints.push((name.to_owned(), point)),
            ref points => return Err(format!("{} is {} points, not one", quoted(name), points.len())),
        }
        Ok(())
    };
    add().map_err(|cause: String| format!("<skeleton>: {cause}"))
}

fn keypoints(tag: &BytesStart<'_>) -> Checked<Vec<[f32; 3]>> {
    let [points, outside, occluded] = xml::attributes(tag, ["points", "outside", "occluded"])?;
    let visibility =
        match [outside, occluded].map(|flag| flag.is_some_and(|flag| text::flag(&flag) == Some(true))) {
            [true, _] => 0.0,
            [false, true] => HIDDEN,
            [false, false] => VISIBLE,
        };
    let numbers = pairs(&points.ok_or("it has no points")?)?;
    numbers.as_chunks().0.iter().map(|&[x, y]| checked_point([x, y, visibility.into()])).collect()
}

fn numbers(tag: &BytesStart<'_>, names: [&str; 4]) -> Checked<[f64; 4]> {
    let mut numbers = [0.0; 4];
    for ((number, value), name) in numbers.iter_mut().zip(xml::attributes(tag, names)?).zip(names) {
        let value = value.ok_or_else(|| format!("it has no {name}"))?;
        *number = text::number(&value).map_err(|cause| format!("{name}: {cause}"))?;
    }
    Ok(numbers)
}

/// Points are written as `x,y;x,y`.
fn pairs(points: &str) -> Checked<Vec<f64>> {
    let mut numbers = Vec::new();
    for point in points.split(';').filter(|point| !text::trim(point).is_empty()) {
        let pair = point.split_once(',').filter(|(_, y)| !y.contains(','));
        let (x, y) = pair.ok_or_else(|| format!("the point {} is not two numbers", quoted(point)))?;
        numbers.extend([text::number(x)?, text::number(y)?]);
    }
    if numbers.is_empty() { Err("it has no points".into()) } else { Ok(numbers) }
}

/// The runs cover the frame row by row, and are clear and set by turns. The frame need not be tight.
fn mask([left, top, width, height]: [f64; 4], runs: &str) -> Checked<[f64; 4]> {
    checked_box([left, top, left + width, top + height])?;
    let (columns, mut start) = ((width as u64).max(1), 0u64);
    let mut bounds: Option<[u64; 4]> = None;
    for (index, run) in runs.split(',').map(text::trim).filter(|run| !run.is_empty()).enumerate() {
        let length = text::whole_number(run).ok_or_else(|| format!("rle: {} is not a count", quoted(run)))?;
        let end = start + u64::from(length);
        if index % 2 == 1 && length > 0 {
            let (first_row, last_row) = (start / columns, (end - 1) / columns);
            let (from, to) =
                if first_row == last_row { (start % columns, (end - 1) % columns + 1) } else { (0, columns) };
            let [x1, y1, x2, _] = bounds.unwrap_or([from, first_row, to, 0]);
            bounds = Some([x1.min(from), y1, x2.max(to), last_row + 1]);
        }
        start = end;
    }
    if start as f64 > width * height {
        return Err(format!("the rle covers {start} pixels, more than the {width} x {height} of its frame"));
    }
    let [x1, y1, x2, y2] = bounds.ok_or("no pixel of it is set")?.map(|edge| edge as f64);
    Ok([left + x1, top + y1, left + x2, top + y2])
}

/// The height and the width of the image, and the runs over all of it of a mask that has passed [`mask`].
fn runs_in_image(
    [left, top, width, height]: [f64; 4],
    rle: &str,
    size: [Option<u32>; 2],
) -> Checked<([u32; 2], Vec<u32>)> {
    let [Some(across), Some(down)] = size else { return Err("its image states no width and height".into()) };
    let frame =
        runs::mask_shape([height as u32, width as u32]).map_err(|error| error.message().to_owned())?;
    let mut pixels = Vec::new();
    for (index, run) in rle.split(',').filter_map(|run| text::whole_number(text::trim(run))).enumerate() {
        pixels.resize(frame.len().min(pixels.len() + run as usize), index % 2 == 1);
    }
    if pixels.len() < frame.len() {
        return Err(format!(
            "the rle covers {} pixels, fewer than the {width} x {height} of its frame",
            pixels.len()
        ));
    }
    let runs =
        runs::of_part([down, across], [left as i64, top as i64], frame, |x, y| pixels[y * frame.width + x]);
    Ok(([down, across], runs.map_err(|error| error.message().to_owned())?))
}
