//! Operations that change an image's size: `Resize` and `CropAndPad`.

use serde::Deserialize;
use stoker_image::geometry::pad::PadMode;
use stoker_image::{Border, Shape};
use stoker_runtime::{Error, Result};

use super::Pair;
use crate::draw::builder::PlanBuilder;
use crate::draw::{Draws, Size};
use crate::{Parameter, Primitive, Variate};

#[derive(Debug, Clone, Deserialize)]
pub struct Resize {
    /// The height and the width, or with `shorter_first` the shorter and the longer side.
    size: Pair,
    shorter_first: bool,
    interpolation: Parameter,
}

impl Resize {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let Shape { height, width, .. } = builder.frame;
        let mut wanted = self.size.draw(draws)?;
        if self.shorter_first && height >= width {
            wanted.reverse();
        }
        let in_proportion = |other: usize, side_before: usize, other_before: usize| {
            scaled(other, side_before as f64 / other_before.max(1) as f64)
        };
        let (new_height, new_width) = match (side(wanted[0], height)?, side(wanted[1], width)?) {
            (Some(new_height), Some(new_width)) => (new_height, new_width),
            (Some(new_height), None) => (new_height, in_proportion(new_height, width, height)),
            (None, Some(new_width)) => (in_proportion(new_width, height, width), new_width),
            (None, None) => (height, width),
        };
        builder.resize(self.interpolation.draw(draws)?.filter()?, [new_height, new_width])
    }
}

/// `None` means that the side follows the other one.
fn side(wanted: Variate<'_>, current: usize) -> Result<Option<usize>> {
    match wanted {
        Variate::Text("keep") => Ok(Some(current)),
        Variate::Text("keep-aspect-ratio") => Ok(None),
        Variate::Int(pixels) if pixels > 0 => Ok(Some(pixels as usize)),
        Variate::Float(factor) if factor > 0.0 => Ok(Some(scaled(current, factor))),
        other => Err(Error::argument(format!("a size must be above 0, not {}", other.number()?))),
    }
}

fn scaled(side: usize, factor: f64) -> usize {
    ((side as f64 * factor).round_ties_even() as usize).max(1)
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
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let Shape { height, width, .. } = builder.frame;
        let amounts = match &self.sides {
            Sides::Same(amount) => vec![amount.number(draws)?; 4],
            Sides::Independent(amount) => amount.numbers(draws, Size::row(&[4]))?,
            Sides::Each(amounts) => {
                amounts.iter().map(|amount| amount.number(draws)).collect::<Result<_>>()?
            }
        };
        let amounts = [0, 1, 2, 3].map(|index| {
            let side = if index % 2 == 0 { height } else { width };
            let share = || (side as f32 * amounts[index] as f32).round_ties_even() as i32;
            i64::from(if self.in_pixels { amounts[index] as i32 } else { share() })
        });
        let mode = self.pad_mode.draw(draws)?.choice("pad_mode")?;
        let array_size = builder.shape().size();
        builder.crop_and_pad(amounts, mode, self.pad_cval.number(draws)?)?;
        if self.keep_size {
            builder.restore_size(builder.frame.resized(height, width), array_size)
        } else {
            Ok(())
        }
    }
}

impl PlanBuilder {
    /// Adds to the image's top, right, bottom and left; a negative amount crops.
    pub fn crop_and_pad(&mut self, amounts: [i64; 4], mode: PadMode, fill: f64) -> Result<()> {
        let (crops, pads) = split(self.frame, amounts);
        let kept = inset(self.frame, crops);
        let density = self.density();
        self.frame = outset(kept, pads);

        // A map takes its share of each amount. Halves go down at the top and left, and up opposite.
        let share = |index: usize| {
            let amount = (pads[index] + crops[index]) as f64 * density[index % 2];
            (amount + if index.is_multiple_of(3) { -1e-4 } else { 1e-4 }).round() as i64
                * amounts[index].signum()
        };
        let (crops, pads) = split(self.shape(), std::array::from_fn(share));
        let kept = inset(self.shape(), crops);
        if crops != [0; 4] {
            self.plan.push_resizing(
                Primitive::Crop { top: crops[0], left: crops[3] },
                kept.height,
                kept.width,
            )?;
        }
        if pads != [0; 4] {
            let (mode, fill) = if self.is_map() {
                // A statistic of class ids would be no class, so such modes give a map a constant border.
                let (border, &fill) = self.map_border(if let PadMode::Border(border) = mode {
                    border
                } else {
                    Border::Constant
                });
                (PadMode::Border(border), fill)
            } else {
                (mode, fill)
            };
            let pad = Primitive::Pad { top: pads[0], left: pads[3], mode, fill: self.dtype().level(fill) };
            let Shape { height, width, .. } = outset(kept, pads);
            self.plan.push_resizing(pad, height, width)?;
        }
        Ok(())
    }
}

/// What to crop and what to pad on each side.
fn split(shape: Shape, amounts @ [top, right, bottom, left]: [i64; 4]) -> ([usize; 4], [usize; 4]) {
    let (top, bottom) = leave_a_pixel(shape.height, -top, -bottom);
    let (right, left) = leave_a_pixel(shape.width, -right, -left);
    ([top, right, bottom, left], amounts.map(|amount| amount.max(0) as usize))
}

fn inset(shape: Shape, [top, right, bottom, left]: [usize; 4]) -> Shape {
    shape.resized(shape.height - top - bottom, shape.width - left - right)
}

fn outset(shape: Shape, [top, right, bottom, left]: [usize; 4]) -> Shape {
    shape.resized(shape.height + top + bottom, shape.width + left + right)
}

/// Shrinks two crops of one axis, evenly where it can, until a pixel is left between them.
fn leave_a_pixel(side: usize, first: i64, second: i64) -> (usize, usize) {
    let (first, second) = (first.max(0) as usize, second.max(0) as usize);
    let total = (first + second).min(side.saturating_sub(1));
    let first = first.saturating_sub((first + second - total).div_ceil(2)).min(total);
    (first, total - first)
}
