//! The columns that have a row for each instance, while readers fill them.
//!
//! A new target is a file with its `ColumnKey`s, and a line in `targets!`. The builder then joins it across threads
//! and drops it with a bad image, and packs and pickles store it with the other columns.

use stoker_source::columns::{ColumnKey, Columns, Numeric, Offsets, SAMPLE, TextColumn};

use super::corners::CORNERS;
use super::outlines::{POINTS, RING_POINTS, RINGS, RUN_LENGTHS, RUN_SIZES, RUNS};

pub const INSTANCES: ColumnKey<Offsets> = ColumnKey::new("instances", SAMPLE);
pub const BOXES: ColumnKey<[f32; 4]> = ColumnKey::new("boxes", INSTANCES.name);
pub const LABELS: ColumnKey<i64> = ColumnKey::new("labels", INSTANCES.name);
/// 1 for a box in which nothing should count, and else 0.
pub const CROWD: ColumnKey<u8> = ColumnKey::new("crowd", INSTANCES.name);
/// The area that the file states, or NaN.
pub const AREAS: ColumnKey<f32> = ColumnKey::new("areas", INSTANCES.name);
/// The names of the targets that were scanned.
pub const SCANNED_TARGETS: ColumnKey<TextColumn> = ColumnKey::new("targets", "target");
/// The names of the targets that the files hold besides.
pub const UNREAD_TARGETS: ColumnKey<TextColumn> = ColumnKey::new("unread_targets", "unread_target");

pub trait Target: Default {
    /// Says which columns it is stored in.
    type Keys;

    fn rows(&self) -> usize;
    /// Adds blank rows, until there are `rows`.
    fn pad(&mut self, rows: usize);
    fn append(&mut self, other: Self);
    fn truncate(&mut self, rows: usize);
    fn store(self, keys: Self::Keys, columns: &mut Columns);
}

/// A number that has a value for "none".
pub trait Blank: Numeric {
    const BLANK: Self;
}

macro_rules! blank {
    ($($number:ty = $blank:expr),*) => {
        $(impl Blank for $number {
            const BLANK: Self = $blank;
        })*
    };
}

blank!(u8 = 0, u32 = 0, i64 = 0, f32 = f32::NAN);

impl<T: Blank, const N: usize> Blank for [T; N] {
    const BLANK: Self = [T::BLANK; N];
}

impl<T: Blank> Target for Vec<T> {
    type Keys = ColumnKey<T>;

    fn rows(&self) -> usize {
        self.len()
    }

    fn pad(&mut self, rows: usize) {
        self.resize(rows.max(self.len()), T::BLANK);
    }

    fn append(&mut self, other: Self) {
        self.extend(other);
    }

    fn truncate(&mut self, rows: usize) {
        Vec::truncate(self, rows);
    }

    fn store(self, key: ColumnKey<T>, columns: &mut Columns) {
        columns.insert(key, self);
    }
}

/// A list of items in each row. The items may be lists again.
pub struct Lists<T> {
    /// Where each row starts, and then where the last one ends.
    pub offsets: Vec<u64>,
    pub items: T,
}

impl<T: Default> Default for Lists<T> {
    fn default() -> Self {
        Self { offsets: vec![0], items: T::default() }
    }
}

impl<T: Target> Lists<T> {
    /// Makes a row of the items that were added since the last.
    pub fn end_row(&mut self) {
        self.offsets.push(self.items.rows() as u64);
    }

    /// The items of a row. A row past the last has none.
    pub fn span(&self, row: usize) -> std::ops::Range<usize> {
        self.offsets.get(row + 1).map_or(0..0, |&end| self.offsets[row] as usize..end as usize)
    }

    fn end(&self) -> u64 {
        self.offsets[self.offsets.len() - 1]
    }

    /// Forgets the items that no row has yet.
    pub fn discard_row(&mut self) {
        self.items.truncate(self.end() as usize);
    }
}

impl<T: Blank> Lists<Vec<T>> {
    pub fn push(&mut self, items: &[T]) {
        self.items.extend_from_slice(items);
        self.end_row();
    }

    pub fn row(&self, row: usize) -> &[T] {
        &self.items[self.span(row)]
    }
}

impl<T: Target> Target for Lists<T> {
    type Keys = (ColumnKey<Offsets>, T::Keys);

    fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    fn pad(&mut self, rows: usize) {
        self.offsets.resize(self.offsets.len().max(rows + 1), self.end());
    }

    fn append(&mut self, other: Self) {
        let shift = self.end();
        self.offsets.extend(other.offsets[1..].iter().map(|offset| offset + shift));
        self.items.append(other.items);
    }

    fn truncate(&mut self, rows: usize) {
        self.offsets.truncate(rows + 1);
        self.discard_row();
    }

    fn store(self, (key, of_items): Self::Keys, columns: &mut Columns) {
        columns.insert(key, self.offsets);
        self.items.store(of_items, columns);
    }
}

/// An optional column ends at the last instance that has a value in it. So one that nobody fills costs nothing.
macro_rules! targets {
    (
        required { $($name:ident: $target:ty = $keys:expr,)* }
        optional { $($optional:ident: $optional_target:ty $(= $optional_keys:expr)?,)* }
    ) => {
        #[derive(Default)]
        pub struct Targets {
            $(pub $name: $target,)*
            $(pub $optional: $optional_target,)*
        }

        impl Targets {
            pub fn append(&mut self, other: Self) {
                $(if other.$optional.rows() > 0 {
                    self.$optional.pad(self.boxes.len());
                    Target::append(&mut self.$optional, other.$optional);
                })*
                $(Target::append(&mut self.$name, other.$name);)*
            }

            pub fn truncate(&mut self, instances: usize) {
                $(Target::truncate(&mut self.$name, instances);)*
                $(Target::truncate(&mut self.$optional, instances);)*
            }

            pub fn store(mut self, columns: &mut Columns) {
                $($(if self.$optional.rows() > 0 {
                    self.$optional.pad(self.boxes.len());
                    self.$optional.store($optional_keys, columns);
                })?)*
                $(Target::store(self.$name, $keys, columns);)*
            }
        }
    };
}

targets! {
    required {
        boxes: Vec<[f32; 4]> = BOXES,
        labels: Vec<i64> = LABELS,
        crowd: Vec<u8> = CROWD,
    }
    optional {
        areas: Vec<f32> = AREAS,
        rings: Lists<Lists<Vec<[f32; 2]>>> = (RINGS, (RING_POINTS, POINTS)),
        runs: Lists<Vec<u32>> = (RUNS, RUN_LENGTHS),
        run_sizes: Vec<[u32; 2]> = RUN_SIZES,
        corners: Vec<[[f32; 2]; 4]> = CORNERS,
        // These two are stored by `keypoints::store`, once the names of all points are known.
        keypoints: Lists<Vec<[f32; 3]>>,
        keypoint_places: Lists<Vec<u32>>,
    }
}

impl Targets {
    /// The number of the last box, which the setters below complete.
    fn last(&self) -> usize {
        self.boxes.len() - 1
    }

    pub fn set_area(&mut self, area: f32) {
        let last = self.last();
        self.areas.pad(last);
        self.areas.push(area);
    }

    pub fn set_rings<'a>(&mut self, rings: impl Iterator<Item = &'a [[f32; 2]]>) {
        self.rings.pad(self.last());
        rings.for_each(|ring| self.rings.items.push(ring));
        self.rings.end_row();
    }

    /// `size` is the height and the width.
    pub fn set_runs(&mut self, size: [u32; 2], runs: &[u32]) {
        let last = self.last();
        self.runs.pad(last);
        self.runs.push(runs);
        self.run_sizes.pad(last);
        self.run_sizes.push(size);
    }

    pub fn set_corners(&mut self, corners: [[f32; 2]; 4]) {
        let last = self.last();
        self.corners.pad(last);
        self.corners.push(corners);
    }

    /// `places` holds the number of each point's name. Without it, the points are the first ones, in order.
    pub fn set_keypoints(&mut self, points: &[[f32; 3]], places: Option<&[u32]>) {
        self.keypoints.pad(self.last());
        self.keypoints.push(points);
        if let Some(places) = places {
            self.keypoint_places.pad(self.last());
            self.keypoint_places.push(places);
        }
    }
}
