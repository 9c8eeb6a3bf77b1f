//! The keypoints of a file's categories, joined by their names into one list.

use std::collections::{BTreeMap, HashMap};

use super::document::Document;
use crate::problem::Checked;
use crate::table::keypoints::Skeleton;

#[derive(Default)]
pub struct Skeletons {
    pub joined: Skeleton,
    /// For each category id that names its keypoints: their count, and their places unless those are the first.
    of_category: HashMap<usize, (usize, Option<Vec<u32>>)>,
}

impl Skeletons {
    pub fn of(document: &Document) -> Self {
        let (mut skeletons, mut places) = (Self::default(), HashMap::new());
        for (category, names) in &document.keypoint_names {
            let (joined, mut repeats) = (&mut skeletons.joined.names, HashMap::new());
            let mut place = |name| {
                // A category may give two of its points one name.
                let repeat = *repeats.entry(name).and_modify(|count| *count += 1).or_insert(0);
                *places.entry((name, repeat)).or_insert_with(|| {
                    joined.push(String::clone(name));
                    joined.len() as u32 - 1
                })
            };
            let places = Vec::from_iter(names.iter().map(&mut place));
            let are_first = places.iter().copied().eq(0..names.len() as u32);
            skeletons.of_category.insert(*category, (names.len(), (!are_first).then_some(places)));
        }
        if skeletons.joined.names.is_empty() {
            skeletons.joined.names =
                (0..commonest_count(document)).map(|number| number.to_string()).collect();
        }
        skeletons
    }

    /// The places of an annotation's `count` keypoints, unless those are the first.
    pub fn places(&self, category: usize, count: usize) -> Checked<Option<&[u32]>> {
        let unnamed = (self.joined.names.len(), None);
        match self.of_category.get(&category).map_or(unnamed, |(count, places)| (*count, places.as_deref())) {
            _ if count == 0 => Ok(None),
            (wanted, places) if wanted == count => Ok(places),
            (wanted, _) => Err(format!("it has {count} keypoints, and its category has {wanted}")),
        }
    }
}

fn commonest_count(document: &Document) -> u64 {
    let mut tally = BTreeMap::<_, usize>::new();
    for span in document.shapes.iter().flat_map(|(_, shapes)| shapes.keypoints.offsets.windows(2)) {
        *tally.entry(span[1] - span[0]).or_default() += 1;
    }
    tally
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .max_by_key(|&(_, times)| times)
        .map_or(0, |(count, _)| count)
}
