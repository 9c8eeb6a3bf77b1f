//! CrowdHuman: one JSON object per line and image. Of a person's three boxes, the visible one is taken.

use std::path::Path;

use stoker_runtime::Result;

use super::listing::{ListFormat, Listing, Parse, Shape};
use crate::formats::builder::{Builder, checked_box};
use crate::formats::evidence;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text;
use crate::text::json::RawValue;
use crate::text::json::tree::{self, Object};

const IGNORED_CLASS: &str = "mask";

static FORMAT: ListFormat = ListFormat {
    extensions: &["odgt", "jsonl", "json"],
    claims: |name, head| name.ends_with(".odgt") || resembles(head),
    parse: Parse::OneSplit(parse),
    in_fractions: false,
    ignored_class: Some(IGNORED_CLASS),
};

pub fn resembles(head: &str) -> bool {
    tree::has_key(head, "gtboxes") && !evidence::resembles_coco(head)
}

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    FORMAT.evidence(scan)
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    FORMAT.read(scan)
}

fn parse(scan: &Scan<'_>, file: &Path) -> Result<Listing> {
    Listing::from_json_lines(scan, file, |listing, line, record| {
        let id = record.text("ID").ok_or("the record has no \"ID\"")?;
        let boxes = record.list("gtboxes").map_err(|cause| format!("the image {}: {cause}", quoted(&id)))?;
        let image = listing.add_image(&id, line, record.size(["width", "height"]));
        for (index, value) in boxes.into_iter().enumerate() {
            listing.add_shape(
                image,
                line,
                shape(value).map_err(|cause| format!("gtboxes[{index}]: {cause}")),
            );
        }
        Ok(())
    })
}

fn shape(value: RawValue<'_>) -> Checked<Shape<String>> {
    let entry = tree::object(value)?;
    let class = entry.text("tag").ok_or("it has no \"tag\"")?;
    let (visible, mut numbers) = (entry.get("vbox").ok_or("it has no \"vbox\"")?, Vec::new());
    visible.numbers(&mut numbers).map_err(|cause| format!("the vbox {cause}"))?;
    let [x, y, width, height] = numbers[..] else {
        return Err(format!("the vbox {} has {} numbers, not 4", quoted(visible.0), numbers.len()));
    };
    let corners = [x, y, x + width, y + height];
    checked_box(corners).map_err(|cause| format!("vbox {numbers:?}: {cause}"))?;
    // The `ignore` in `head_attr` is about the head box alone.
    let ignore = entry.get("extra").and_then(Object::of).and_then(|extra| extra.get("ignore"));
    let is_ignored = ignore.map_or(Ok(false), |ignore| {
        text::flag(&ignore.text()).ok_or_else(|| format!("ignore is {}, not 0 or 1", quoted(ignore.0)))
    })?;
    Ok(Shape { crowd: is_ignored || class == IGNORED_CLASS, class, corners })
}
