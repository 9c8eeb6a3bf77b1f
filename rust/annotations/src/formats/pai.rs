//! Manifests of Alibaba's PAI: one JSON object per line and image, with a result for each stage of work.

use std::path::Path;

use stoker_runtime::Result;

use super::listing::{ListFormat, Listing, Parse, Shape};
use crate::formats::builder::{Builder, checked_box, extent};
use crate::formats::evidence;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text::json::RawValue;
use crate::text::json::tree::{self, Object};

static FORMAT: ListFormat = ListFormat {
    extensions: &["manifest", "jsonl", "json"],
    claims: |name, head| name.ends_with(".manifest") || resembles(head),
    parse: Parse::OneSplit(parse),
    in_fractions: false,
    ignored_class: None,
};

pub fn resembles(head: &str) -> bool {
    let has = |key| tree::has_key(head, key);
    head.contains("\"label-")
        && has("data")
        && (has("source") || has("picUrl"))
        && !evidence::resembles_coco(head)
}

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    FORMAT.evidence(scan)
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    FORMAT.read(scan)
}

fn parse(scan: &Scan<'_>, file: &Path) -> Result<Listing> {
    Listing::from_json_lines(scan, file, |listing, line, record| {
        let data = record.get("data").and_then(Object::of).unwrap_or_default();
        let address = data.text("source").or_else(|| data.text("picUrl"));
        let address = address.ok_or("the record has no \"data\" with a \"source\" or a \"picUrl\"")?;
        // A signed link carries its key after the path.
        let is_link = address.starts_with("http://") || address.starts_with("https://");
        let written = address.split_once('?').filter(|_| is_link).map_or(address.as_str(), |cut| cut.0);
        add_image(listing, line, written, record)
            .map_err(|cause| format!("the image {}: {cause}", quoted(written)))
    })
}

fn add_image(listing: &mut Listing, line: u64, written: &str, record: &Object<'_>) -> Checked<()> {
    let (mut objects, mut size) = (Vec::new(), [None; 2]);
    for result in deciding_stage(record)?.list("results")? {
        let result = tree::object(result)?;
        let listed = result.get("data").map_or(Ok(Vec::new()), |_| result.list("data"));
        let is_drawn = |object: &RawValue<'_>| {
            Object::of(*object).is_some_and(|object| kind(&object).starts_with("image/"))
        };
        // Other results answer questions about the image as a whole.
        if matches!(kind(&result).as_str(), "image" | "") || listed.iter().flatten().any(is_drawn) {
            objects.extend(listed?);
            size = result.size(["width", "height"]);
            if let Some(angle) = rotation(&result) {
                listing
                    .warn(line, format!("the image was turned by {angle} for labelling; its boxes were not"));
            }
        }
    }
    let image = listing.add_image(written, line, size);
    for (index, object) in objects.into_iter().enumerate() {
        listing.add_shape(image, line, shape(object).map_err(|cause| format!("data[{index}]: {cause}")));
    }
    Ok(())
}

/// The review's result, else the labelling's, else the acceptance's. A stage not yet done is empty.
fn deciding_stage<'a>(record: &Object<'a>) -> Checked<Object<'a>> {
    let rank = |key: &[u8]| if key.ends_with(b"check") { 0 } else { 1 + u8::from(key.ends_with(b"verify")) };
    let mut stages = Vec::new();
    for &(key, value) in
        record.0.iter().filter(|(key, value)| key.starts_with(b"label-") && value.0 != b"\"\"")
    {
        let stage = tree::object(value)?;
        if !stage.0.is_empty() {
            stages.push((rank(key), key, stage));
        }
    }
    stages.sort_by_key(|stage| stage.0);
    if let [first, second, ..] = &stages[..]
        && first.0 == second.0
    {
        return Err(format!("both {} and {} label it; keep one", quoted(first.1), quoted(second.1)));
    }
    Ok(stages.into_iter().next().ok_or("it has not been labelled")?.2)
}

fn kind(object: &Object<'_>) -> String {
    object.text("type").unwrap_or_default().to_ascii_lowercase()
}

fn rotation(object: &Object<'_>) -> Option<f64> {
    object.number("rotation").ok().filter(|angle| angle % 360.0 != 0.0)
}

fn shape(value: RawValue<'_>) -> Checked<Shape<String>> {
    let object = tree::object(value)?;
    let corners = match kind(&object).as_str() {
        "image/polygon" => extent(&object.points("value")?),
        "image/rectanglelabel" => {
            let rectangle = tree::object(object.get("value").ok_or("it has no \"value\"")?)?;
            if let Some(angle) = rotation(&rectangle) {
                return Err(format!("the rectangle has a rotation of {angle}, which is not read"));
            }
            let (x, y) = (rectangle.number("x")?, rectangle.number("y")?);
            [x, y, x + rectangle.number("width")?, y + rectangle.number("height")?]
        }
        other => return Err(format!("the type {} is neither a polygon nor a rectangle", quoted(other))),
    };
    checked_box(corners)?;
    Ok(Shape { class: class(object.get("labels").ok_or("it has no \"labels\"")?)?, corners, crowd: false })
}

/// The older form has a list of names. iTAG has answers by question, each a name or a list.
fn class(labels: RawValue<'_>) -> Checked<String> {
    let answers =
        Object::of(labels).map_or(vec![labels], |answers| answers.0.iter().map(|entry| entry.1).collect());
    let values = answers.into_iter().flat_map(|answer| tree::items(answer).unwrap_or(vec![answer]));
    match <[String; 1]>::try_from(values.filter_map(tree::name).collect::<Vec<_>>()) {
        Ok([name]) => Ok(name),
        Err(names) => Err(format!("the labels {} hold {} names, not one", quoted(labels.0), names.len())),
    }
}
