//! Operations that change an image's size: `Resize` and `CropAndPad`.

use serde::Deserialize;
use stoker_image::Shape;
use stoker_image::resize::Filter;
use stoker_runtime::random::Stream;
use stoker_runtime::{Error, Result};

use super::Pair;
use crate::{Parameter, Plan, Primitive, Value};

#[derive(Debug, Clone, Deserialize)]
pub struct Resize {
    /// Height and width, or the shorter and the longer side.
    size: Pair,
    shorter_first: bool,
    interpolation: Parameter,
}

impl Resize {
    pub fn draw(&self, plan: &mut Plan, stream: &mut Stream) -> Result<()> {
        let Shape { height, width, .. } = plan.output();
        let mut wanted = self.size.draw(stream)?;
        if self.shorter_first && height >= width {
            wanted.reverse();
        }
        let in_proportion = |other: usize, own_before: usize, other_before: usize| {
            scaled(other, own_before as f64 / other_before.max(1) as f64)
        };
        let (new_height, new_width) = match (side(wanted[0], height)?, side(wanted[1], width)?) {
            (Some(new_height), Some(new_width)) => (new_height, new_width),
            (Some(new_height), None) => (new_height, in_proportion(new_height, width, height)),
            (None, Some(new_width)) => (in_proportion(new_width, height, width), new_width),
            (None, None) => (height, width),
        };
        let filter = match self.interpolation.draw(stream)? {
            // OpenCV's INTER_ constants.
            Value::Int(code @ 0..=3) => {
                [Filter::Nearest, Filter::Linear, Filter::Cubic, Filter::Area][code as usize]
            }
            name => name.choice("interpolation")?,
        };
        resize(plan, filter, new_height, new_width)
    }
}

/// `None` means that the side follows the other one.
fn side(wanted: Value<'_>, current: usize) -> Result<Option<usize>> {
    match wanted {
        Value::Text("keep") => Ok(Some(current)),
        Value::Text("keep-aspect-ratio") => Ok(None),
        Value::Int(pixels) if pixels > 0 => Ok(Some(pixels as usize)),
        Value::Float(factor) if factor > 0.0 => Ok(Some(scaled(current, factor))),
        other => Err(Error::argument(format!("a size must be above 0, not {}", other.number()?))),
    }
}

fn scaled(side: usize, factor: f64) -> usize {
    ((side as f64 * factor).round_ties_even() as usize).max(1)
}

fn resize(plan: &mut Plan, filter: Filter, height: usize, width: usize) -> Result<()> {
    if (plan.output().height, plan.output().width) == (height, width) {
        return Ok(());
    }
    plan.push_resizing(Primitive::Resize { filter }, height, width)
}

#[derive(Debug, Clone, Deserialize)]
pub struct CropAndPad {
    sides: Sides,
    in_pixels: bool,
    pad_mode: Parameter,
    pad_cval: Parameter,
    keep_size: bool,
}

/// How much to add at the top, right, bottom and left; a negative amount crops.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Sides {
    Same(Parameter),
    Independent(Parameter),
    Each([Parameter; 4]),
}

impl CropAndPad {
    pub fn draw(&self, plan: &mut Plan, stream: &mut Stream) -> Result<()> {
        let Shape { height, width, .. } = plan.output();
        let amounts = match &self.sides {
            Sides::Same(amount) => vec![amount.number(stream)?; 4],
            Sides::Independent(amount) => amount.numbers(stream, 4)?,
            Sides::Each(amounts) => {
                amounts.iter().map(|amount| amount.number(stream)).collect::<Result<_>>()?
            }
        };
        let [top, right, bottom, left] = [0, 1, 2, 3].map(|index| {
            let side = if index % 2 == 0 { height } else { width };
            let share = || (side as f32 * amounts[index] as f32).round_ties_even() as i32;
            i64::from(if self.in_pixels { amounts[index] as i32 } else { share() })
        });

        let (crop_top, crop_bottom) = leave_a_pixel(height, -top, -bottom);
        let (crop_right, crop_left) = leave_a_pixel(width, -right, -left);
        let (kept_height, kept_width) = (height - crop_top - crop_bottom, width - crop_left - crop_right);
        if (kept_height, kept_width) != (height, width) {
            plan.push_resizing(Primitive::Crop { top: crop_top, left: crop_left }, kept_height, kept_width)?;
        }

        let [top, right, bottom, left] = [top, right, bottom, left].map(|amount| amount.max(0) as usize);
        let (new_height, new_width) = (kept_height + top + bottom, kept_width + left + right);
        if (new_height, new_width) != (kept_height, kept_width) {
            let mode = self.pad_mode.draw(stream)?.choice("pad_mode")?;
            let fill = self.pad_cval.number(stream)? as u8;
            plan.push_resizing(Primitive::Pad { top, left, mode, fill }, new_height, new_width)?;
        }

        if !self.keep_size {
            return Ok(());
        }
        // The wrong way round by OpenCV's advice, but it is what imgaug does.
        let filter = if height > new_height || width > new_width { Filter::Area } else { Filter::Linear };
        resize(plan, filter, height, width)
    }
}

/// Shrinks two crops of one axis, evenly where it can, until a pixel is left between them.
fn leave_a_pixel(side: usize, first: i64, second: i64) -> (usize, usize) {
    let (first, second) = (first.max(0) as usize, second.max(0) as usize);
    let total = (first + second).min(side.saturating_sub(1));
    let first = first.saturating_sub((first + second - total).div_ceil(2)).min(total);
    (first, total - first)
}
