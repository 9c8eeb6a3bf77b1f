//! The `annotations` list, read by several threads at once.
//!
//! JSON cannot be entered in the middle, but one can guess: each chunk of the file is read from the first
//! place in it that looks like the start of an item. A guess is used only when the reading before it ends
//! exactly there, so a wrong one costs time and nothing else.

use rayon::prelude::*;
use stoker_runtime::Result;

use super::ids::{Key, Keys};
use crate::formats::builder::{checked_box, extent, turned};
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text;
use crate::text::json::{Cursor, RawValue, Spot, Stream};
use crate::text::large_file::LargeFile;
use crate::text::quick_paths::COCO_RUNS;

const CHUNK: u64 = 2 << 20;

pub struct Item {
    pub corners: [f32; 4],
    pub image: Key,
    pub category: Key,
    /// The item's line, counted from the run's start.
    pub line: u32,
    pub crowd: bool,
    pub ignore: bool,
}

/// The items that start in one chunk.
pub struct Run {
    start: u64,
    /// Where the next item starts, or where the list has ended. Its line counts from the run's start.
    pub end: Spot,
    pub is_last: bool,
    pub keys: Keys,
    pub items: Vec<Item>,
    /// For each bad item: how many good ones come before it, its line and the cause.
    pub faults: Vec<(usize, u32, String)>,
}

impl Run {
    fn read(mut stream: Stream<'_>) -> Result<Self> {
        let start = stream.spot();
        let (mut keys, mut items, mut faults, mut numbers) =
            (Keys::default(), Vec::new(), Vec::new(), Vec::new());
        let is_last = stream.items_before((start.offset / CHUNK + 1) * CHUNK, |cursor, line| {
            let [image_id, category_id, bbox, polygons, crowd, ignore, attributes] = cursor.fields([
                "image_id",
                "category_id",
                "bbox",
                "segmentation",
                "iscrowd",
                "ignore",
                "attributes",
            ])?;
            let line = (line - start.line).try_into().unwrap_or(u32::MAX);
            let mut item = || -> Checked<Item> {
                let flag = |value: RawValue<'_>| match value.0 {
                    b"0" => Ok(false),
                    _ => text::flag(&value.text())
                        .ok_or_else(|| format!("iscrowd is {}, not 0 or 1", quoted(value.0))),
                };
                Ok(Item {
                    image: keys.key(image_id.ok_or("it has no image_id")?),
                    corners: corners(bbox, polygons, attributes, &mut numbers)?,
                    crowd: crowd.map_or(Ok(false), flag)?,
                    ignore: ignore.is_some_and(|ignore| flag(ignore) == Ok(true)),
                    category: keys.key(category_id.ok_or("it has no category_id")?),
                    line,
                })
            };
            match item() {
                Ok(item) => items.push(item),
                Err(cause) => faults.push((items.len(), line, cause)),
            }
            Ok(())
        })?;
        items.shrink_to_fit();
        let end = stream.spot();
        Ok(Self {
            start: start.offset,
            end: Spot { line: end.line - start.line, ..end },
            is_last,
            keys,
            items,
            faults,
        })
    }

    fn guess(source: &LargeFile<'_>, chunk: u64) -> Option<Self> {
        const BEHIND: u64 = 256;
        let mut sample = vec![0; 32 << 10];
        let from = (chunk * CHUNK).checked_sub(BEHIND)?;
        let len = source.read_at(&mut sample, from).ok()?;
        let follows_item = |&at: &usize| {
            let before = sample[..at].trim_ascii_end().strip_suffix(b",");
            at >= BEHIND as usize && before.is_some_and(|before| before.trim_ascii_end().ends_with(b"}"))
        };
        let at = memchr::memchr_iter(b'{', &sample[..len]).find(follows_item)?;
        // The list of images looks the same, but has no such key.
        memchr::memmem::find(&sample[at..len], b"\"image_id\"")?;
        // A guess inside a string could otherwise swallow the rest of the file.
        Self::read(Stream::within(source, Spot { offset: from + at as u64, line: 0 }, (chunk + 2) * CHUNK))
            .ok()
    }
}

pub struct Guesses(Vec<Option<Run>>);

impl Guesses {
    pub fn make(scan: &Scan<'_>, source: &LargeFile<'_>) -> Self {
        let chunks = if COCO_RUNS.is_on() { source.len().div_ceil(CHUNK) } else { 0 };
        scan.progress.expect(chunks);
        let guess = |chunk| {
            let run = scan.cancel.check().ok().and_then(|()| Run::guess(source, chunk));
            scan.progress.advance(1);
            run
        };
        Self((0..chunks).into_par_iter().map(guess).collect())
    }

    /// The run that starts at `spot`, where an item does.
    pub fn run_at(&mut self, source: &LargeFile<'_>, spot: Spot) -> Result<Run> {
        let guess = self.0.get_mut((spot.offset / CHUNK) as usize).and_then(Option::take);
        guess
            .filter(|run| run.start == spot.offset)
            .map_or_else(|| Run::read(Stream::within(source, spot, u64::MAX)), Ok)
    }
}

/// CVAT writes a turned rectangle as it was before the turn, with the angle among its attributes.
fn rotation(attributes: RawValue<'_>) -> Option<f64> {
    let [degrees] = Cursor::new(attributes.0).fields(["rotation"]).ok()?;
    text::number(&degrees?.text()).ok()
}

fn corners(
    bbox: Option<RawValue<'_>>,
    polygons: Option<RawValue<'_>>,
    attributes: Option<RawValue<'_>>,
    numbers: &mut Vec<f64>,
) -> Checked<[f32; 4]> {
    numbers.clear();
    if let Some(bbox) = bbox {
        bbox.numbers(numbers).map_err(|cause| format!("the bbox {cause}"))?;
        match numbers[..] {
            [x, y, width, height] => {
                let (corners, is_rectangle) =
                    ([x, y, x + width, y + height], polygons.is_none_or(|polygons| polygons.0 == b"[]"));
                let checked = match attributes.filter(|_| is_rectangle).and_then(rotation) {
                    Some(degrees) => turned(corners, degrees).and_then(checked_box),
                    None => checked_box(corners),
                };
                return checked.map_err(|cause| format!("bbox {numbers:?}: {cause}"));
            }
            [] => {}
            _ => return Err(format!("the bbox {} has {} numbers, not 4", quoted(bbox.0), numbers.len())),
        }
    }
    match polygons.map(|polygons| polygons.numbers(numbers)) {
        Some(Ok(())) if !numbers.is_empty() && numbers.len().is_multiple_of(2) => {
            checked_box(extent(numbers))
        }
        _ => Err("it has neither a bbox nor a polygon of x, y pairs".to_owned()),
    }
}
