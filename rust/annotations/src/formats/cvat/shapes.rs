//! The upright box around each of CVAT's shapes.

use quick_xml::events::BytesStart;

use crate::formats::builder::{checked_box, extent, turned};
use crate::formats::listing::Shape;
use crate::problem::{Checked, quoted};
use crate::text::{self, xml};

pub fn read(tag: &BytesStart<'_>) -> Checked<Shape<String>> {
    let kind = tag.local_name().into_inner().to_ascii_lowercase();
    shape(tag, &kind).map_err(|cause| format!("<{kind}>: {cause}"))
}

fn shape(tag: &BytesStart<'_>, kind: &str) -> Checked<Shape<String>> {
    let [label, rotation, points, runs] = xml::attributes(tag, ["label", "rotation", "points", "rle"])?;
    let class =
        label.as_deref().map(text::trim).filter(|label| !label.is_empty()).ok_or("it has no label")?;
    let rotation = rotation.as_deref().filter(|angle| !text::trim(angle).is_empty());
    let degrees = rotation.map_or(Ok(0.0), text::number).map_err(|cause| format!("rotation: {cause}"))?;
    let (sin, cos) = degrees.to_radians().sin_cos();
    let around =
        |x: f64, y: f64, reach_x: f64, reach_y: f64| [x - reach_x, y - reach_y, x + reach_x, y + reach_y];
    let corners = match kind {
        "box" => turned(numbers(tag, ["xtl", "ytl", "xbr", "ybr"])?, degrees)?,
        "ellipse" => {
            let [x, y, a, b] = numbers(tag, ["cx", "cy", "rx", "ry"])?;
            checked_box(around(x, y, a, b))?;
            around(x, y, (a * cos).hypot(b * sin), (a * sin).hypot(b * cos))
        }
        "polygon" => polygon(&points.ok_or("it has no points")?)?,
        "mask" => mask(numbers(tag, ["left", "top", "width", "height"])?, &runs.ok_or("it has no rle")?)?,
        _ => return Err(format!("{} is not a box, a polygon, an ellipse or a mask", quoted(class))),
    };
    Ok(Shape { class: class.to_owned(), corners, crowd: false })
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
fn polygon(points: &str) -> Checked<[f64; 4]> {
    let mut numbers = Vec::new();
    for point in points.split(';').filter(|point| !text::trim(point).is_empty()) {
        let pair = point.split_once(',').filter(|(_, y)| !y.contains(','));
        let (x, y) = pair.ok_or_else(|| format!("the point {} is not two numbers", quoted(point)))?;
        numbers.extend([text::number(x)?, text::number(y)?]);
    }
    if numbers.is_empty() { Err("it has no points".into()) } else { Ok(extent(&numbers)) }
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
