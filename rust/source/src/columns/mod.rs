//! Named, typed, optional columns of labels. No sample owns an allocation, so a forked worker that reads them all
//! dirties no page.
//!
//! A column says what it has a row for: a sample, a class, or an item of a column of [`Offsets`]. That is enough to
//! check and store a column without knowing what it means, so packs and pickles carry whichever a reader adds.

mod bytes;
mod types;

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

pub use self::bytes::SharedBytes;
pub use self::types::{ColumnType, Dtype, Numbers, Numeric, Offsets, TextColumn, Texts};

const _: () = assert!(cfg!(target_endian = "little"), "columns are stored as they lie in memory");

/// The `per` of a column that has a row for each sample.
pub const SAMPLE: &str = "sample";

/// The name and type of a column, and what it has a row for.
pub struct ColumnKey<T> {
    pub name: &'static str,
    per: &'static str,
    of_type: PhantomData<T>,
}

impl<T> ColumnKey<T> {
    pub const fn new(name: &'static str, per: &'static str) -> Self {
        Self { name, per, of_type: PhantomData }
    }
}

/// What is stored of a column besides its name and its bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnLayout {
    pub dtype: Dtype,
    /// The count of numbers in a row.
    pub width: usize,
    pub per: String,
}

#[derive(Serialize, Deserialize)]
struct HeaderEntry {
    name: String,
    #[serde(flatten)]
    layout: ColumnLayout,
    bytes: usize,
}

/// Clones share their memory.
#[derive(Clone, Default)]
pub struct Columns(BTreeMap<String, (ColumnLayout, SharedBytes)>);

impl Columns {
    /// Replaces any column of that name.
    pub fn insert<T: ColumnType>(&mut self, key: ColumnKey<T>, values: T::Owned) {
        T::store(self, key.name, key.per, values);
    }

    /// Gives `None` if the column is absent, or of another type.
    pub fn get<T: ColumnType>(&self, key: ColumnKey<T>) -> Option<T::View> {
        T::view(self, key.name, key.per)
    }

    /// Removes a column, with those that have a row for each of its items.
    pub fn remove(&mut self, name: &str) {
        self.0.retain(|other, (layout, _)| other != name && layout.per != name);
    }

    pub fn insert_bytes(&mut self, name: &str, layout: ColumnLayout, bytes: SharedBytes) {
        self.0.insert(name.into(), (layout, bytes));
    }

    pub fn bytes(&self, name: &str) -> Option<&(ColumnLayout, SharedBytes)> {
        self.0.get(name)
    }

    pub fn layouts(&self) -> impl Iterator<Item = (&str, &ColumnLayout)> {
        self.0.iter().map(|(name, (layout, _))| (name.as_str(), layout))
    }

    /// Whether all columns agree on how many samples, instances and so on there are, and offsets ascend from 0.
    /// No view can then be indexed out of bounds.
    pub fn are_consistent(&self) -> bool {
        let mut counts = HashMap::new();
        let mut agrees = |per, count| *counts.entry(per).or_insert(count) == count;
        self.0.iter().all(|(name, (layout, bytes))| {
            if layout.dtype != Dtype::Offsets {
                let row = layout.width.saturating_mul(layout.dtype.size());
                return row > 0 && bytes.len() % row == 0 && agrees(&layout.per, bytes.len() / row);
            }
            let Ok(offsets @ [0, ..]) = bytemuck::try_cast_slice::<u8, u64>(bytes) else { return false };
            let rows = offsets.len() - 1;
            offsets.is_sorted() && agrees(&layout.per, rows) && agrees(name, offsets[rows] as usize)
        })
    }

    /// The length of a header in 8 bytes; the header, which lists the columns in JSON; and then each column. Each
    /// part is padded to a multiple of 8 bytes, so that a mapped file can be read in place.
    pub fn to_bytes(&self) -> Vec<u8> {
        let entry = |(name, (layout, bytes)): (&String, &(ColumnLayout, SharedBytes))| HeaderEntry {
            name: name.clone(),
            layout: layout.clone(),
            bytes: bytes.len(),
        };
        let header = serde_json::to_vec(&Vec::from_iter(self.0.iter().map(entry))).expect("it is plain data");
        let mut stored = (header.len() as u64).to_le_bytes().to_vec();
        for part in [&*header].into_iter().chain(self.0.values().map(|(_, bytes)| &**bytes)) {
            stored.extend_from_slice(part);
            stored.resize(stored.len().next_multiple_of(8), 0);
        }
        stored
    }

    /// The columns share the memory of `stored`. Gives `None` if that is damaged.
    pub fn from_bytes(stored: &SharedBytes) -> Option<Self> {
        let mut start = 8;
        let mut take = |len| {
            let part = stored.slice(start, len)?;
            start = (start + len).next_multiple_of(8);
            Some(part)
        };
        let header = take(u64::from_le_bytes(*stored.first_chunk()?).try_into().ok()?)?;
        let entries: Vec<HeaderEntry> = serde_json::from_slice(&header).ok()?;
        let column = |entry: HeaderEntry| Some((entry.name, (entry.layout, take(entry.bytes)?)));
        entries.into_iter().map(column).collect::<Option<_>>().map(Self).filter(Self::are_consistent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INSTANCES: ColumnKey<Offsets> = ColumnKey::new("instances", SAMPLE);
    const RINGS: ColumnKey<Offsets> = ColumnKey::new("rings", "instances");
    const POINTS: ColumnKey<[f32; 2]> = ColumnKey::new("points", "rings");
    const NOTES: ColumnKey<TextColumn> = ColumnKey::new("notes", SAMPLE);

    fn nested() -> Columns {
        let mut columns = Columns::default();
        columns.insert(INSTANCES, vec![0, 0, 2]);
        columns.insert(RINGS, vec![0, 1, 3]);
        columns.insert(POINTS, vec![[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]);
        columns.insert(NOTES, ["", "abc"].into_iter().collect());
        columns
    }

    #[test]
    fn columns_that_no_reader_knows_are_stored_and_found_by_name_and_type() {
        let columns = Columns::from_bytes(&SharedBytes::copy_of(&nested().to_bytes())).unwrap();
        let (rings, points) = (columns.get(RINGS).unwrap(), columns.get(POINTS).unwrap());
        assert_eq!(points[rings.span(1)], [[3.0, 4.0], [5.0, 6.0]]);
        assert_eq!(columns.get(NOTES).unwrap().to_strings(), ["", "abc"]);
        assert!(columns.get(ColumnKey::<f64>::new("points", "rings")).is_none());
        assert!(columns.get(ColumnKey::<[f32; 2]>::new("points", SAMPLE)).is_none());
    }

    #[test]
    fn columns_that_disagree_are_refused() {
        for rings in [vec![], vec![0, 3], vec![1, 1, 3], vec![0, 4, 3], vec![0, 1, 4]] {
            let mut columns = nested();
            columns.insert(RINGS, rings);
            assert!(Columns::from_bytes(&SharedBytes::copy_of(&columns.to_bytes())).is_none());
        }
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        let stored = nested().to_bytes();
        assert!(
            (0..stored.len()).all(|len| Columns::from_bytes(&SharedBytes::copy_of(&stored[..len])).is_none())
        );
    }
}
