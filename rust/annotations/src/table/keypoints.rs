//! The keypoints of the instances, and which of them change places in a mirror.

use stoker_source::columns::{ColumnKey, Columns, Numbers, TextColumn};

use super::outlines::are_finite;
use super::targets::Targets;
use crate::problem::Checked;

/// x, y and visibility of each keypoint of each instance.
pub const KEYPOINTS: ColumnKey<[f32; 3]> = ColumnKey::new("keypoints", "keypoint_of_instance");
pub const KEYPOINT_NAMES: ColumnKey<TextColumn> = ColumnKey::new("keypoint_names", "keypoint");
/// The keypoint that takes each one's place in a mirror. It is absent if the sides cannot be told.
pub const FLIP_IDX: ColumnKey<u32> = ColumnKey::new("flip_idx", "keypoint");

/// Every instance has a row for every name, so a wrong file could otherwise ask for any amount of memory.
pub const MAX_KEYPOINTS: usize = 4096;
/// COCO's visibility of a point that is labelled but hidden, and of one that can be seen.
pub const HIDDEN: f32 = 1.0;
pub const VISIBLE: f32 = 2.0;

/// What the keypoints of a data set are.
#[derive(Default, Clone, PartialEq)]
pub struct Skeleton {
    pub names: Vec<String>,
    /// As the data set or the caller states it. Otherwise the names may tell.
    pub flip_idx: Option<Vec<u32>>,
}

pub fn checked_point(point: [f64; 3]) -> Checked<[f32; 3]> {
    let narrow = point.map(|value| value as f32);
    match are_finite(&narrow) {
        true if narrow[2] >= 0.0 => Ok(narrow),
        true => Err(format!("a keypoint has the visibility {}, not 0, 1 or 2", point[2])),
        false => Err(format!("the keypoint {point:?} is too large to be pixels")),
    }
}

pub fn check_flip_idx(flip_idx: &[u32], count: usize) -> Checked<()> {
    let mut sorted = flip_idx.to_vec();
    sorted.sort_unstable();
    if !sorted.into_iter().eq(0..count as u32) {
        return Err(format!(
            "flip_idx is {flip_idx:?}, but must hold each of the {count} keypoints once, from 0"
        ));
    }
    Ok(())
}

/// Stores the same count of points for each instance. Those that it lacks are zeros.
pub fn store(skeleton: Skeleton, targets: &mut Targets, columns: &mut Columns) {
    let (count, instances) = (skeleton.names.len(), targets.boxes.len());
    let (given, places) = (std::mem::take(&mut targets.keypoints), &targets.keypoint_places);
    let mut points = given.items;
    if points.len() != count * instances || !places.items.is_empty() {
        let mut spread = vec![[0.0; 3]; count * instances];
        for (instance, span) in given.offsets.windows(2).enumerate() {
            let places = places.row(instance);
            for (at, &point) in points[span[0] as usize..span[1] as usize].iter().enumerate() {
                spread[instance * count + places.get(at).map_or(at, |&place| place as usize)] = point;
            }
        }
        points = spread;
    }
    columns.insert(KEYPOINTS, points);
    columns.insert(KEYPOINT_NAMES, skeleton.names.iter().collect());
    if let Some(flip_idx) = skeleton.flip_idx.or_else(|| mirrored_by_name(&skeleton.names)) {
        columns.insert(FLIP_IDX, flip_idx);
    }
}

/// The words of a name in lower case, as in `left_eye`, `LeftEye`, `L Eye` and `LEye`.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|at| letters[at]), letters.get(at + 1));
        let is_capital = letter.is_uppercase()
            && (before.is_some_and(char::is_lowercase) || after.is_some_and(|next| next.is_lowercase()));
        if is_capital || before.is_some_and(|before| before.is_numeric() != letter.is_numeric()) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().map(str::to_owned).collect()
}

/// Gives `None` unless some names have a side, and each of those has one twin.
fn mirrored_by_name(names: &[String]) -> Option<Vec<u32>> {
    let other_side = |word: &String| match word.as_str() {
        "l" => "r".into(),
        "r" => "l".into(),
        word if word.starts_with("left") => word.replacen("left", "right", 1),
        word if word.starts_with("right") => word.replacen("right", "left", 1),
        word => word.to_owned(),
    };
    let names: Vec<_> = names.iter().map(|name| words(name)).collect();
    let twin = |(place, name): (usize, &Vec<String>)| {
        let mirrored: Vec<_> = name.iter().map(other_side).collect();
        if mirrored == *name { Some(place) } else { names.iter().position(|other| *other == mirrored) }
    };
    let twins = names.iter().enumerate().map(|name| Some(twin(name)? as u32)).collect::<Option<Vec<_>>>()?;
    let has_sides = (0..).zip(&twins).any(|(place, &twin)| place != twin);
    (has_sides && check_flip_idx(&twins, names.len()).is_ok()).then_some(twins)
}

#[derive(Default)]
pub struct Keypoints {
    pub count: usize,
    points: Option<Numbers<[f32; 3]>>,
    pub flip_idx: Option<Numbers<u32>>,
}

impl Keypoints {
    /// Gives `None` if the columns hold what no reader writes.
    pub fn new(columns: &Columns, instances: usize) -> Option<Self> {
        let Some(points) = columns.get(KEYPOINTS) else { return Some(Self::default()) };
        let (count, flip_idx) = (columns.get(KEYPOINT_NAMES)?.len(), columns.get(FLIP_IDX));
        let is_sound = Some(points.len()) == count.checked_mul(instances)
            && are_finite(points.as_flattened())
            && flip_idx.as_ref().is_none_or(|flip_idx| check_flip_idx(flip_idx, count).is_ok());
        is_sound.then_some(Self { count, points: Some(points), flip_idx })
    }

    pub fn get(&self, instance: usize) -> &[[f32; 3]] {
        self.points.as_ref().map_or(&[], |points| &points[instance * self.count..][..self.count])
    }
}
