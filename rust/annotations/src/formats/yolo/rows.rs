//! The rows of a label file, and what their class numbers mean.

use crate::formats::builder::{checked_box, extent, named_by_number};
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::table::classes::Classes;
use crate::text;
use crate::text::rows::fields;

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
    pub fn new(scan: &Scan<'_>, declared: Option<Vec<String>>) -> Self {
        let in_order = |names: Vec<String>| Self::Named {
            labels: (0..names.len() as i64).map(Ok).collect(),
            declared: Classes::new(names.clone()),
            classes: names,
        };
        let Some(given) = &scan.classes else { return declared.map_or(Self::Bare, in_order) };
        let declared = declared.unwrap_or_default();
        let labels: Vec<_> = declared.iter().map(|name| given.label(name)).collect();
        if labels.iter().any(Result::is_ok) {
            return Self::Named { declared: Classes::new(declared), labels, classes: given.names.clone() };
        }
        if declared.iter().any(|name| text::whole_number(name).is_none()) {
            scan.note(
                "classes= has none of the data set's own names, so it names the numbers in order".into(),
            );
        }
        in_order(given.names.clone())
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
    pub keypoint_values: usize,
    /// How far past 0 or 1 a value may lie.
    pub slack: f64,
}

pub fn parse(row: &str, grammar: &Grammar<'_>, numbers: &mut Vec<f64>) -> Checked<(i64, [f32; 4])> {
    let Grammar { size, numbering, keypoint_values, slack } = *grammar;
    let in_row = |cause: String| format!("{cause}, in the row {}", quoted(row));
    numbers.clear();
    let class = match plain_fields(row, numbers) {
        Some(class) => class,
        None => {
            numbers.clear();
            let mut fields = fields(row);
            let class = fields.next().unwrap_or_default();
            for field in fields {
                numbers.push(text::number(field).map_err(in_row)?);
            }
            class
        }
    };
    if numbers.len() == 4 + keypoint_values {
        numbers.truncate(4);
    }
    let corners = match numbers[..] {
        [x, y, width, height] => [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0],
        [_, _, _, _, _] => {
            return Err(in_row(
                "there is a sixth column, perhaps a confidence or a track id; remove it".into(),
            ));
        }
        [_, _, _, _, _, _, ..] if keypoint_values == 0 && numbers.len().is_multiple_of(2) => extent(numbers),
        _ => {
            let wanted = match keypoint_values {
                0 => "5 (class, x, y, width, height) or a class and x, y pairs".to_owned(),
                _ => format!("the {} that kpt_shape asks for", 5 + keypoint_values),
            };
            return Err(in_row(format!("there are {} columns, not {wanted}", numbers.len() + 1)));
        }
    };
    if let Some(value) = numbers.iter().find(|value| !(-slack..=1.0 + slack).contains(value)) {
        let hint = match *value {
            2.0 if numbers.len() > 4 => " (rows with keypoints need kpt_shape in a data.yaml)",
            0.0.. => " (pixels must be divided by the image's size)",
            _ => "",
        };
        return Err(in_row(format!("{value} is not a fraction from 0 to 1{hint}")));
    }
    let to_pixels = |index: usize| {
        let (edge, inside) = (corners[index], corners[index].clamp(0.0, 1.0));
        f64::from(size[index % 2]) * if (edge - inside).abs() < ROUNDING { inside } else { edge }
    };
    Ok((
        numbering.label(class).map_err(in_row)?,
        checked_box(std::array::from_fn(to_pixels)).map_err(in_row)?,
    ))
}
