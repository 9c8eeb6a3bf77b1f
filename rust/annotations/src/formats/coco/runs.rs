//! The `annotations` list, read by several threads at once.
//!
//! JSON cannot be entered in the middle, but one can guess: each chunk of the file is read from the first
//! place in it that looks like the start of an item. A guess is used only when the reading before it ends
//! exactly there, so a wrong one costs time and nothing else.

use rayon::prelude::*;
use stoker_runtime::Result;

use super::ids::{Key, Keys};
use super::shapes::Shapes;
use crate::formats::builder::{checked_box, extent, turned};
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::table::corners::{Corners, of_turned_box};
use crate::text::json::{Cursor, RawValue, Spot, Stream};
use crate::text::large_file::LargeFile;
use crate::text::quick_paths::COCO_RUNS;
use crate::{TargetSet, text};

const CHUNK: u64 = 2 << 20;

pub struct Item {
    pub corners: [f32; 4],
    pub image: Key,
    pub category: Key,
    /// The line is counted from the run's start.
    pub marks: Marks,
    /// NaN if the item states none.
    pub area: f32,
}

/// An annotation's line and two flags. They share a word, since annotations are most of a scan's memory.
#[derive(Clone, Copy)]
pub struct Marks(u32);

impl Marks {
    pub fn new(line: u64, is_crowd: bool, is_ignored: bool) -> Self {
        Self(
            (line.min((u32::MAX >> 2).into()) as u32) << 2 | u32::from(is_crowd) << 1 | u32::from(is_ignored),
        )
    }

    pub fn line(self) -> u64 {
        (self.0 >> 2).into()
    }

    pub fn is_crowd(self) -> bool {
        self.0 & 2 != 0
    }

    pub fn is_ignored(self) -> bool {
        self.0 & 1 != 0
    }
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
    pub faults: Vec<(usize, u64, String)>,
    pub shapes: Shapes,
    /// The targets that the items hold, read or not.
    pub held: TargetSet,
}

impl Run {
    fn read(mut stream: Stream<'_>, wanted: TargetSet) -> Result<Self> {
        let start = stream.spot();
        let (mut keys, mut items, mut faults, mut numbers) =
            (Keys::default(), Vec::new(), Vec::new(), Vec::new());
        let (mut shapes, mut held) = (Shapes::default(), TargetSet::NONE);
        let is_last = stream.items_before((start.offset / CHUNK + 1) * CHUNK, |cursor, line| {
            let [image_id, category_id, bbox, polygons, crowd, area, ignore, attributes, keypoints] = cursor
                .fields([
                    "image_id",
                    "category_id",
                    "bbox",
                    "segmentation",
                    "iscrowd",
                    "area",
                    "ignore",
                    "attributes",
                    "keypoints",
                ])?;
            let row = items.len() + faults.len();
            let line = line - start.line;
            let mut item = || -> Checked<Item> {
                let flag = |value: RawValue<'_>| match value.0 {
                    b"0" => Ok(false),
                    _ => text::flag(&value.text())
                        .ok_or_else(|| format!("iscrowd is {}, not 0 or 1", quoted(value.0))),
                };
                let image = keys.key(image_id.ok_or("it has no image_id")?);
                let (corners, turned) = corners(bbox, polygons, attributes, &mut numbers)?;
                let item = Item {
                    image,
                    corners,
                    marks: Marks::new(
                        line,
                        crowd.map_or(Ok(false), flag)?,
                        ignore.is_some_and(|ignore| flag(ignore) == Ok(true)),
                    ),
                    category: keys.key(category_id.ok_or("it has no category_id")?),
                    area: area.and_then(stated_area).unwrap_or(f32::NAN),
                };
                let kind = polygons.map_or(TargetSet::NONE, Shapes::kind_of);
                held |= kind;
                match (kind, polygons) {
                    (TargetSet::POLYGONS, Some(polygons)) if wanted.has_any(TargetSet::FROM_POLYGONS) => {
                        shapes.read_polygons(row, polygons)?
                    }
                    (TargetSet::MASKS, Some(mask)) if wanted.has_any(TargetSet::OUTLINES) => {
                        shapes.read_runs(row, mask)?
                    }
                    _ => {}
                }
                if let Some(keypoints) = keypoints.filter(|list| list.0 != b"[]") {
                    held |= TargetSet::KEYPOINTS;
                    if wanted.has_any(TargetSet::KEYPOINTS) {
                        shapes.read_keypoints(row, keypoints, &mut numbers)?;
                    }
                }
                if let Some(corners) = turned {
                    held |= TargetSet::CORNERS;
                    if wanted.has_any(TargetSet::FROM_POLYGONS) {
                        shapes.set_corners(row, corners);
                    }
                }
                Ok(item)
            };
            match item() {
                Ok(item) => items.push(item),
                Err(cause) => {
                    shapes.discard(row);
                    faults.push((items.len(), line, cause));
                }
            }
            Ok(())
        })?;
        items.shrink_to_fit();
        shapes.shrink_to_fit();
        let end = stream.spot();
        Ok(Self {
            start: start.offset,
            end: Spot { line: end.line - start.line, ..end },
            is_last,
            keys,
            items,
            faults,
            shapes,
            held,
        })
    }

    fn guess(source: &LargeFile<'_>, chunk: u64, wanted: TargetSet) -> Option<Self> {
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
        Self::read(
            Stream::within(source, Spot { offset: from + at as u64, line: 0 }, (chunk + 2) * CHUNK),
            wanted,
        )
        .ok()
    }
}

pub struct Guesses {
    runs: Vec<Option<Run>>,
    pub wanted: TargetSet,
}

impl Guesses {
    pub fn make(scan: &Scan<'_>, source: &LargeFile<'_>) -> Self {
        let chunks = if COCO_RUNS.is_on() { source.len().div_ceil(CHUNK) } else { 0 };
        scan.progress.expect(chunks);
        let wanted = scan.options.targets;
        let guess = |chunk| {
            let run = scan.cancel.check().ok().and_then(|()| Run::guess(source, chunk, wanted));
            scan.progress.advance(1);
            run
        };
        Self { runs: (0..chunks).into_par_iter().map(guess).collect(), wanted }
    }

    /// The run that starts at `spot`, where an item does.
    pub fn run_at(&mut self, source: &LargeFile<'_>, spot: Spot) -> Result<Run> {
        let guess = self.runs.get_mut((spot.offset / CHUNK) as usize).and_then(Option::take);
        guess
            .filter(|run| run.start == spot.offset)
            .map_or_else(|| Run::read(Stream::within(source, spot, u64::MAX), self.wanted), Ok)
    }
}

/// CVAT writes a turned rectangle as it was before the turn, with the angle among its attributes.
fn rotation(attributes: RawValue<'_>) -> Option<f64> {
    let [degrees] = Cursor::new(attributes.0).fields(["rotation"]).ok()?;
    text::number(&degrees?.text()).ok()
}

fn stated_area(area: RawValue<'_>) -> Option<f32> {
    match text::plain_single(area.0) {
        Some((area, [])) => Some(area),
        _ => text::number(&area.text()).ok().map(|area| area as f32),
    }
}

/// The upright box, and the corners of the rectangle if that is turned.
fn corners(
    bbox: Option<RawValue<'_>>,
    polygons: Option<RawValue<'_>>,
    attributes: Option<RawValue<'_>>,
    numbers: &mut Vec<f64>,
) -> Checked<([f32; 4], Option<Corners>)> {
    numbers.clear();
    if let Some(bbox) = bbox {
        bbox.numbers(numbers).map_err(|cause| format!("the bbox {cause}"))?;
        match numbers[..] {
            [x, y, width, height] => {
                let (corners, is_rectangle) =
                    ([x, y, x + width, y + height], polygons.is_none_or(|polygons| polygons.0 == b"[]"));
                let checked = match attributes.filter(|_| is_rectangle).and_then(rotation) {
                    Some(degrees) => turned(corners, degrees).and_then(checked_box).map(|edges| {
                        (edges, (degrees != 0.0).then(|| of_turned_box(corners, degrees.to_radians())))
                    }),
                    None => checked_box(corners).map(|edges| (edges, None)),
                };
                return checked.map_err(|cause| format!("bbox {numbers:?}: {cause}"));
            }
            [] => {}
            _ => return Err(format!("the bbox {} has {} numbers, not 4", quoted(bbox.0), numbers.len())),
        }
    }
    match polygons.map(|polygons| polygons.numbers(numbers)) {
        Some(Ok(())) if !numbers.is_empty() && numbers.len().is_multiple_of(2) => {
            Ok((checked_box(extent(numbers))?, None))
        }
        _ => Err("it has neither a bbox nor a polygon of x, y pairs".to_owned()),
    }
}
