//! Filling the table: the checks that hold for every format, and joining what threads have read.

use std::path::{Path, PathBuf};

use stoker_runtime::{Cancel, Progress, Result, overlap};
use stoker_source::columns::Columns;
use stoker_source::strings::{Interner, Strings};
use stoker_source::{CLASSES, FINGERPRINT, NAMES};

use crate::formats::drawings::Details;
use crate::problem::{Checked, Problem};
use crate::scan::Scan;
use crate::scanned::{Kind, Scanned};
use crate::table::classes::Classes;
use crate::table::corners;
use crate::table::detection::{DRAWN_SIZES, content_hash};
use crate::table::ids::{self, CATEGORY_IDS, IMAGE_IDS};
use crate::table::keypoints::{self, Skeleton};
use crate::table::targets::{INSTANCES, SCANNED_TARGETS, Targets, UNREAD_TARGETS};
use crate::table::wanted::TargetSet;
use crate::text::small_files::SmallFiles;

/// Files per task: enough to spread the cost of a task's columns, few enough to balance threads.
const FILES_PER_TASK: usize = 256;

pub fn checked_box(corners: [f64; 4]) -> Checked<[f32; 4]> {
    let narrow @ [x1, y1, x2, y2] = corners.map(|value| value as f32);
    if !narrow.iter().all(|value| value.is_finite()) {
        Err(format!("the box {corners:?} is too large to be pixels"))
    } else if x2 <= x1 || y2 <= y1 {
        Err(format!("the box from ({x1}, {y1}) to ({x2}, {y2}) has no area"))
    } else {
        Ok(narrow)
    }
}

/// `classes`, followed by the number of each further label up to the largest.
pub fn named_by_number(mut classes: Vec<String>, labels: &[i64]) -> Vec<String> {
    let largest = labels.iter().copied().max().unwrap_or(-1);
    classes.extend((classes.len() as i64..=largest).map(|label| label.to_string()));
    classes
}

/// The box around a polygon's x, y pairs.
pub fn extent(points: &[f64]) -> [f64; 4] {
    let empty = [f64::MAX, f64::MAX, f64::MIN, f64::MIN];
    let grow = |[x1, y1, x2, y2]: [f64; 4], &[x, y]: &[f64; 2]| [x1.min(x), y1.min(y), x2.max(x), y2.max(y)];
    points.as_chunks().0.iter().fold(empty, grow)
}

/// The upright box around one that is turned about its centre, as CVAT lets people draw it.
pub fn turned(corners @ [x1, y1, x2, y2]: [f64; 4], degrees: f64) -> Checked<[f64; 4]> {
    checked_box(corners)?;
    if degrees == 0.0 {
        return Ok(corners);
    }
    let ((sin, cos), a, b) = (degrees.to_radians().sin_cos(), (x2 - x1) / 2.0, (y2 - y1) / 2.0);
    let (across, down) = (a * cos.abs() + b * sin.abs(), a * sin.abs() + b * cos.abs());
    Ok([x1 + a - across, y1 + b - down, x1 + a + across, y1 + b + down])
}

/// Where a table's classes come from.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// A list in the files that were read. Another split may have another.
    #[default]
    Declared,
    /// They are just the names that were met.
    Found,
    /// They are the same for every split.
    Fixed,
}

/// Why a box is crowd, other than by its format's own flag.
#[derive(Clone, Copy)]
enum Ignored {
    /// An object with a flag that some tools add.
    Object,
    /// A region whose name the classes leave out.
    Region,
}

/// The columns of a [`crate::DetectionTable`] while they are read.
#[derive(Default)]
pub struct GrowingTable {
    pub classes: Vec<String>,
    pub paths: Strings,
    drawn_sizes: Vec<[u32; 2]>,
    /// Where each image's instances end.
    pub ends: Vec<u64>,
    pub targets: Targets,
    /// The targets that are to be read, and those that the files were seen to hold.
    pub wanted: TargetSet,
    pub held: TargetSet,
    pub skeleton: Skeleton,
    /// The id of each image and of each class, as JSON spells it. They are empty in a format without ids.
    pub image_ids: Strings,
    pub category_ids: Vec<String>,
    /// The fingerprint of the annotations as written, if the scan has made more of them.
    written_fingerprint: Option<u64>,
}

impl GrowingTable {
    fn into_columns(mut self) -> Columns {
        let mut columns = Columns::default();
        columns.insert(CLASSES, self.classes.iter().collect());
        columns.insert(NAMES, self.paths);
        columns.insert(DRAWN_SIZES, self.drawn_sizes);
        columns.insert(INSTANCES, [&[0], &*self.ends].concat());
        columns.insert(FINGERPRINT, self.written_fingerprint.into_iter().collect());
        for (key, targets) in
            [(SCANNED_TARGETS, self.wanted), (UNREAD_TARGETS, self.held.beyond(self.wanted))]
        {
            if !targets.is_empty() {
                columns.insert(key, targets.names().collect());
            }
        }
        ids::store(self.image_ids, IMAGE_IDS, &mut columns);
        ids::store(self.category_ids.iter().collect(), CATEGORY_IDS, &mut columns);
        if self.wanted.has_any(TargetSet::KEYPOINTS) {
            keypoints::store(self.skeleton, &mut self.targets, &mut columns);
        }
        self.targets.store(&mut columns);
        columns
    }
}

#[derive(Default)]
pub struct Builder {
    pub table: GrowingTable,
    pub problems: Vec<Problem>,
    /// Where no list of classes is known, labels number these until [`Builder::name_classes`].
    found: Interner,
    /// Where keypoints come with their names, their places number these until [`Builder::name_keypoints`].
    found_points: Interner,
    pub naming: Naming,
    /// The numbers of the boxes that are ignored, ascending, each with its reason.
    ignored: Vec<(usize, Ignored)>,
}

/// Buffers that a task reuses from file to file.
#[derive(Default)]
pub struct Scratch {
    pub bytes: Vec<u8>,
    pub labels: SmallFiles,
    pub images: SmallFiles,
    pub label_path: PathBuf,
    pub image_path: PathBuf,
    pub numbers: Vec<f64>,
}

impl Builder {
    /// Reads one image per item, in parallel and in order. An error costs that image alone.
    pub fn from_files<T: Sync>(
        items: &[T],
        scan: &Scan<'_>,
        read: impl Fn(&T, &mut Self, &mut Scratch) -> Result<()> + Sync,
    ) -> Result<Self> {
        Self::from_files_with(items, scan.cancel, scan.progress, |item, part, scratch| {
            part.table.wanted = scan.options.targets;
            read(item, part, scratch)
        })
    }

    pub fn from_files_with<T: Sync>(
        items: &[T],
        cancel: &Cancel,
        progress: &Progress,
        read: impl Fn(&T, &mut Self, &mut Scratch) -> Result<()> + Sync,
    ) -> Result<Self> {
        progress.expect(items.len() as u64);
        let read_chunk = |run: &mut overlap::Items<'_>| {
            let (mut part, mut scratch) = (Self::default(), Scratch::default());
            let mut count = 0;
            for index in run {
                count += 1;
                let problems_before = part.problems.len();
                let outcome = read(&items[index], &mut part, &mut scratch);
                cancel.check()?;
                if let Err(error) = outcome {
                    part.discard_image(problems_before);
                    part.problems.push(error.try_into()?);
                }
            }
            progress.advance(count);
            Ok(part)
        };
        let mut parts =
            overlap::in_runs(items.len(), FILES_PER_TASK, |run| cancel.scope(|| read_chunk(run)))?;
        if parts.len() < 2 {
            return Ok(parts.pop().unwrap_or_default());
        }
        let mut whole = Self::default();
        whole.reserve_for(&parts);
        for part in parts {
            cancel.check()?;
            whole.append(part);
        }
        Ok(whole)
    }

    pub fn label(&mut self, classes: Option<&Classes>, name: &str) -> Checked<i64> {
        classes.map_or_else(|| Ok(self.found.intern(name.as_bytes()) as i64), |classes| classes.label(name))
    }

    /// Adds a region that is no object, and in which nothing should count, such as KITTI's `DontCare`.
    /// Where the classes leave its name out, it takes the first label, as a crowd box must have one.
    pub fn push_region(&mut self, corners: [f32; 4], classes: Option<&Classes>, name: &str) {
        let label = self.label(classes, name).ok();
        if label.is_none() {
            self.ignored.push((self.table.targets.boxes.len(), Ignored::Region));
        }
        self.push_box(corners, label.unwrap_or(0), true);
    }

    /// Adds a box that is crowd only by a flag that some tools add to the format, such as `ignore` to COCO.
    pub fn push_ignored(&mut self, corners: [f32; 4], label: i64) {
        self.ignored.push((self.table.targets.boxes.len(), Ignored::Object));
        self.push_box(corners, label, true);
    }

    /// Keeps the fingerprint from covering the ignored boxes, or any later change to the table.
    pub fn settle_fingerprint(&mut self) {
        if self.table.written_fingerprint.is_some() {
            return;
        }
        let table = &self.table;
        let mut written = GrowingTable {
            classes: table.classes.clone(),
            paths: table.paths.clone(),
            ..GrowingTable::default()
        };
        let mut ignored = self.ignored.iter().peekable();
        for (&start, &end) in [0].iter().chain(&table.ends).zip(&table.ends) {
            for place in start as usize..end as usize {
                let crowd = match ignored.next_if(|(at, _)| *at == place) {
                    Some((_, Ignored::Region)) => continue,
                    Some((_, Ignored::Object)) => 0,
                    None => table.targets.crowd[place],
                };
                written.targets.boxes.push(table.targets.boxes[place]);
                written.targets.labels.push(table.targets.labels[place]);
                written.targets.crowd.push(crowd);
            }
            written.ends.push(written.targets.boxes.len() as u64);
        }
        self.table.written_fingerprint = Some(content_hash(&written.into_columns()));
    }

    pub fn has_ignored_boxes(&self) -> bool {
        !self.ignored.is_empty()
    }

    /// Adds a box to the image that the next [`Builder::end_image`] names.
    pub fn push_box(&mut self, corners: [f32; 4], label: i64, crowd: bool) {
        self.table.targets.boxes.push(corners);
        self.table.targets.labels.push(label);
        self.table.targets.crowd.push(crowd.into());
    }

    /// Records that the files hold a target, and tells whether any of those that are `made` from it is wanted.
    pub fn meets(&mut self, held: TargetSet, made: TargetSet) -> bool {
        self.table.held |= held;
        self.table.wanted.has_any(made)
    }

    /// Gives the last box the targets that are wanted of these rings, which have passed `check_ring`.
    pub fn set_polygon<'a>(&mut self, rings: impl Iterator<Item = &'a [[f32; 2]]> + Clone) {
        let GrowingTable { wanted, targets, .. } = &mut self.table;
        if wanted.has_any(TargetSet::CORNERS) {
            targets.set_corners(corners::around(&Vec::from_iter(rings.clone().flatten().copied())));
        }
        if wanted.has_any(TargetSet::OUTLINES) {
            targets.set_rings(rings);
        }
    }

    /// Gives the last box the targets of a drawn shape.
    pub fn set_details(&mut self, details: &Details) {
        if !details.rings.is_empty() {
            self.set_polygon(details.rings.iter().map(Vec::as_slice));
        }
        if let Some((size, runs)) = &details.runs {
            self.table.targets.set_runs(*size, runs);
        }
        if !details.points.is_empty() {
            let placed =
                |(name, point): &(String, _)| (self.found_points.intern(name.as_bytes()) as u32, *point);
            let (places, points): (Vec<_>, Vec<[f32; 3]>) = details.points.iter().map(placed).unzip();
            self.table.targets.set_keypoints(&points, Some(&places));
        }
    }

    /// Whether keypoints came with their names, shape by shape.
    pub fn has_named_points(&self) -> bool {
        !self.found_points.is_empty()
    }

    /// Adds the names of keypoints that were found to those that were declared, sorted, and numbers as numbers.
    pub fn name_keypoints(&mut self) {
        let found = Vec::from_iter((0..self.found_points.len()).map(|number| self.found_points.text(number)));
        let names = &mut self.table.skeleton.names;
        let declared = Classes::new(names.clone());
        let mut others = Vec::from_iter(found.iter().filter(|name| declared.label(name).is_err()).cloned());
        others.sort_by_cached_key(|name| {
            let word = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
            (word.to_owned(), name.len(), name.clone())
        });
        names.extend(others);
        let all = Classes::new(names.clone());
        let places = Vec::from_iter(found.iter().map(|name| all.label(name).unwrap_or(0) as u32));
        if !found.is_empty() {
            self.table
                .targets
                .keypoint_places
                .items
                .iter_mut()
                .for_each(|place| *place = places[*place as usize]);
        }
    }

    pub fn end_image(&mut self, path: &Path, drawn_size: [Option<u32>; 2]) {
        self.table.paths.push(stoker_source::paths::bytes(path));
        self.table.ends.push(self.table.targets.boxes.len() as u64);
        self.table.drawn_sizes.push(match drawn_size {
            [Some(width @ 1..), Some(height @ 1..)] => [width, height],
            _ => [0, 0],
        });
    }

    /// Forgets the image under way, and all but the first `problems`.
    pub fn discard_image(&mut self, problems: usize) {
        self.problems.truncate(problems);
        let kept = self.table.ends.last().map_or(0, |&end| end as usize);
        self.table.targets.truncate(kept);
        self.ignored.truncate(self.ignored.partition_point(|(place, _)| *place < kept));
    }

    fn reserve_for(&mut self, parts: &[Self]) {
        let boxes = parts.iter().map(|part| part.table.targets.boxes.len()).sum();
        self.table.targets.boxes.reserve(boxes);
        self.table.targets.labels.reserve(boxes);
        self.table.paths.bytes.reserve(parts.iter().map(|part| part.table.paths.bytes.len()).sum());
    }

    pub fn append(&mut self, mut part: Self) {
        if !part.found.is_empty() {
            let numbers = 0..part.found.len();
            let renumbered: Vec<_> =
                numbers.map(|number| self.found.intern(part.found.get(number))).collect();
            part.table
                .targets
                .labels
                .iter_mut()
                .for_each(|label| *label = renumbered[*label as usize] as i64);
        }
        if !part.found_points.is_empty() {
            let numbers = 0..part.found_points.len();
            let places =
                Vec::from_iter(numbers.map(|number| self.found_points.intern(part.found_points.get(number))));
            part.table
                .targets
                .keypoint_places
                .items
                .iter_mut()
                .for_each(|place| *place = places[*place as usize] as u32);
        }
        let (table, added) = (&mut self.table, part.table);
        let boxes_before = table.targets.boxes.len() as u64;
        table.ends.extend(added.ends.iter().map(|offset| offset + boxes_before));
        self.ignored.extend(part.ignored.iter().map(|&(place, why)| (place + boxes_before as usize, why)));
        table.paths.append(&added.paths);
        table.drawn_sizes.extend(added.drawn_sizes);
        table.image_ids.append(&added.image_ids);
        table.held |= added.held;
        table.targets.append(added.targets);
        self.problems.extend(part.problems);
    }

    /// Ends a scan that took its labels from [`Builder::label`]. Names that were found are sorted.
    pub fn name_classes(&mut self, classes: Option<&Classes>) {
        if let Some(classes) = classes {
            return self.table.classes.clone_from(&classes.names);
        }
        // A name may have come only from an image that was then left out.
        let mut used = vec![false; self.found.len()];
        self.table.targets.labels.iter().for_each(|&label| used[label as usize] = true);
        let mut order: Vec<_> = (0..used.len()).filter(|&number| used[number]).collect();
        order.sort_unstable_by_key(|&number| self.found.get(number));
        let mut ranks = vec![0; used.len()];
        (0..).zip(&order).for_each(|(rank, &number)| ranks[number] = rank);
        self.table.targets.labels.iter_mut().for_each(|label| *label = ranks[*label as usize]);
        self.table.classes = order.into_iter().map(|number| self.found.text(number)).collect();
        self.naming = Naming::Found;
    }

    pub fn finish(self, format: &str, root: &Path) -> Result<Scanned> {
        let scanned = Scanned::of_files(Kind::Detection, format, root, self.table.into_columns())?;
        Ok(Scanned { problems: self.problems, ..scanned })
    }

    /// Adds names to the sorted classes that were found.
    pub fn add_classes(&mut self, mut names: Vec<String>) {
        names.extend_from_slice(&self.table.classes);
        names.sort_unstable();
        names.dedup();
        let ranks: Vec<_> =
            self.table.classes.iter().map(|name| names.partition_point(|other| other < name)).collect();
        self.table.targets.labels.iter_mut().for_each(|label| *label = ranks[*label as usize] as i64);
        self.table.classes = names;
    }
}
