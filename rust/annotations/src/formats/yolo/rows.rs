//! The rows of a label file, and what their class numbers mean.

use crate::formats::builder::{Builder, checked_box, extent, named_by_number};
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::table::classes::Classes;
use crate::table::keypoints::{HIDDEN, checked_point};
use crate::text::rows::fields;
use crate::{TargetSet, text};

/// Bounds the list of names that is made up for a data set without one.
pub const MAX_CLASSES: usize = 1_000_000;
/// How far past 0 or 1 a value may lie and still be a fraction, as in Ultralytics.
pub const SLACK: f64 = 0.01;
/// An edge this close outside the image is there through rounding to six digits.
const ROUNDING: f64 = 2e-6;

pub enum Numbering {
    /// Numbers are labels, and their own names.
    Bare,
    /// `labels` holds the label of each number in `declared`.
    Named { declared: Classes, labels: Vec<Checked<i64>>, classes: Vec<String> },
}

impl Numbering {
    /// `classes=` picks from the data set's own names. Where there are none to pick, it names the numbers.
    pub fn new(scan: &Scan<'_>, declared: Option<Vec<String>>) -> Checked<Self> {
        let in_order = |names: Vec<String>| Self::Named {
            labels: (0..names.len() as i64).map(Ok).collect(),
            declared: Classes::new(names.clone()),
            classes: names,
        };
        let Some(given) = &scan.classes else { return Ok(declared.map_or(Self::Bare, in_order)) };
        let declared = declared.unwrap_or_default();
        let labels: Vec<_> = declared.iter().map(|name| given.label(name)).collect();
        if labels.iter().any(Result::is_ok) {
            return Ok(Self::Named {
                declared: Classes::new(declared),
                labels,
                classes: given.names.clone(),
            });
        }
        if declared.iter().any(|name| text::whole_number(name).is_none()) {
            check_renaming(&declared, &given.names)?;
            scan.note(
                "classes= has none of the data set's own names, so it names the numbers in order".into(),
            );
        }
        Ok(in_order(given.names.clone()))
    }

    fn label(&self, written: &str) -> Checked<i64> {
        match (self, text::whole_number(written)) {
            (Self::Bare, Some(number)) if (number as usize) < MAX_CLASSES => Ok(number.into()),
            (Self::Bare, _) => Err(format!("{} is not a class number", quoted(written))),
            (Self::Named { declared, labels, .. }, number) => {
                let number = number.map(i64::from).or_else(|| declared.label(written).ok());
                number.and_then(|number| labels.get(number as usize).cloned()).unwrap_or_else(|| {
                    Err(format!(
                        "the class {} is not one of the {}, numbered from 0",
                        quoted(written),
                        labels.len()
                    ))
                })
            }
        }
    }

    pub fn into_classes(self, labels: &[i64]) -> Vec<String> {
        match self {
            Self::Bare => named_by_number(Vec::new(), labels),
            Self::Named { classes, .. } => classes,
        }
    }
}

/// A misspelt choice of classes would pass for new names, and give each class the boxes of another.
fn check_renaming(declared: &[String], given: &[String]) -> Checked<()> {
    let folded = |name: &String| text::trim(name).to_lowercase();
    let own = Vec::from_iter(declared.iter().map(folded));
    let is_misplaced = |(number, name)| own.get(number) != Some(&name) && own.contains(&name);
    if given.len() >= declared.len() && !given.iter().map(folded).enumerate().any(is_misplaced) {
        return Ok(());
    }
    let shown = Vec::from_iter(declared.iter().take(8).map(quoted)).join(", ");
    let others = if declared.len() > 8 { " and others" } else { "" };
    Err(format!(
        "classes= has none of the data set's own names, which are {shown}{others}; spell them as it does, or to rename \
         them, give all {} in their order",
        declared.len()
    ))
}

/// A short cut for rows as programs write them: gives the class, and adds the plain numbers after it.
fn plain_fields<'a>(row: &'a str, numbers: &mut Vec<f64>) -> Option<&'a str> {
    let (class, rest) = row.split_at(row.bytes().take_while(u8::is_ascii_digit).count());
    let mut rest = rest.as_bytes();
    while !rest.is_empty() {
        let (number, after) = text::plain_number(rest.strip_prefix(b" ")?)?;
        numbers.push(number);
        rest = after;
    }
    Some(class)
}

/// What it takes to read a row.
#[derive(Clone, Copy)]
pub struct Grammar<'a> {
    /// The image's width and height.
    pub size: [u32; 2],
    pub numbering: &'a Numbering,
    /// The count of keypoints after a box, and of the numbers of each.
    pub kpt_shape: [usize; 2],
    /// How far past 0 or 1 a value may lie.
    pub slack: f64,
}

/// Adds the instance of one row.
pub fn add(row: &str, grammar: &Grammar<'_>, builder: &mut Builder, numbers: &mut Vec<f64>) -> Checked<()> {
    let Grammar { size, numbering, kpt_shape, slack } = *grammar;
    numbers.clear();
    let class = match plain_fields(row, numbers) {
        Some(class) => class,
        None => {
            numbers.clear();
            let mut fields = fields(row);
            let class = fields.next().unwrap_or_default();
            for field in fields {
                numbers.push(text::number(field)?);
            }
            class
        }
    };
    let keypoint_values = kpt_shape[0].saturating_mul(kpt_shape[1]);
    let wants_keypoints = keypoint_values > 0 && builder.meets(TargetSet::KEYPOINTS, TargetSet::KEYPOINTS);
    let is_pose = numbers.len().checked_sub(4) == Some(keypoint_values);
    let (shape, keypoints) = numbers.split_at(if is_pose { 4 } else { numbers.len() });
    let edges = match *shape {
        [x, y, width, height] if is_pose || !wants_keypoints => {
            [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
        }
        [_, _, _, _, _] if !wants_keypoints => {
            return Err("there is a sixth column, perhaps a confidence or a track id; remove it".into());
        }
        [_, _, _, _, _, _, ..] if keypoint_values == 0 && shape.len().is_multiple_of(2) => extent(shape),
        _ => {
            let wanted = match keypoint_values {
                0 => "5 (class, x, y, width, height) or a class and x, y pairs".to_owned(),
                _ => format!("the {} that kpt_shape asks for", keypoint_values.saturating_add(5)),
            };
            return Err(format!("there are {} columns, not {wanted}", shape.len() + 1));
        }
    };
    if let Some(value) = shape.iter().find(|value| !(-slack..=1.0 + slack).contains(value)) {
        let hint = match *value {
            2.0 if shape.len() > 4 => " (rows with keypoints need kpt_shape in a data.yaml)",
            0.0.. => " (pixels must be divided by the image's size)",
            _ => "",
        };
        return Err(format!("{value} is not a fraction from 0 to 1{hint}"));
    }
    let to_pixels = |fraction: f64, axis: usize| {
        let inside = fraction.clamp(0.0, 1.0);
        f64::from(size[axis]) * if (fraction - inside).abs() < ROUNDING { inside } else { fraction }
    };
    let label = numbering.label(class)?;
    let edges = checked_box(std::array::from_fn(|at| to_pixels(edges[at], at % 2)))?;
    let keypoints = wants_keypoints.then(|| keypoints_of(keypoints, grammar)).transpose()?;
    builder.push_box(edges, label, false);
    if let Some(keypoints) = keypoints {
        builder.table.targets.set_keypoints(&keypoints, None);
    }
    let held = if shape.len() == 8 { TargetSet::CORNERS } else { TargetSet::POLYGONS };
    if shape.len() > 4 && builder.meets(held, TargetSet::FROM_POLYGONS) {
        let point = |&[x, y]: &[f64; 2]| [to_pixels(x, 0) as f32, to_pixels(y, 1) as f32];
        builder.set_polygon([&*Vec::from_iter(shape.as_chunks().0.iter().map(point))].into_iter());
    }
    Ok(())
}

/// Without a third number, a point counts as labelled unless it is negative, as in Ultralytics.
fn keypoints_of(numbers: &[f64], grammar: &Grammar<'_>) -> Checked<Vec<[f32; 3]>> {
    let point = |point: &[f64]| {
        let unstated = if point[0] < 0.0 || point[1] < 0.0 { 0.0 } else { HIDDEN.into() };
        let visibility = point.get(2).copied().unwrap_or(unstated);
        let is_outside = |value: &&f64| !(-grammar.slack..=1.0 + grammar.slack).contains(*value);
        if let Some(value) = point[..2].iter().find(is_outside).filter(|_| visibility > 0.0) {
            return Err(format!("a keypoint has {value}, which is not a fraction from 0 to 1"));
        }
        let [width, height] = grammar.size.map(f64::from);
        checked_point([point[0] * width, point[1] * height, visibility])
    };
    numbers.chunks(grammar.kpt_shape[1]).map(point).collect()
}
