//! The resize and the crop of DETR's recipe, which are torchvision's `RandomShortestSize` and DETR's `RandomSizeCrop`.

use serde::Deserialize;
use stoker_image::Border;
use stoker_image::geometry::pad::PadMode;
use stoker_image::geometry::resize::Filter;
use stoker_runtime::{Error, Result};

use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;

/// Brings the short side to one of `sides`, or to less if the long side would pass `longest`.
#[derive(Debug, Clone, Deserialize)]
pub struct ResizeShortSide {
    sides: Vec<usize>,
    longest: Option<usize>,
}

impl ResizeShortSide {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        if self.sides.is_empty() || self.sides.contains(&0) || self.longest == Some(0) {
            return Err(Error::argument("needs one side or more, and none of 0 pixels"));
        }
        let side = self.sides[draws.below(self.sides.len() as u64) as usize];
        let size = builder.frame.size().map(|side| side.max(1));
        let (short, long) = (size[0].min(size[1]) as f64, size[0].max(size[1]) as f64);
        // These are Transformers' roundings, to the order of the operations.
        let exact = match self.longest {
            Some(longest) if long / short * side as f64 > longest as f64 => longest as f64 * short / long,
            _ => side as f64,
        };
        let new_short = exact.round_ties_even().max(1.0);
        let new_long = if new_short == short { long } else { exact * long / short };
        builder.resize(
            Filter::Linear,
            size.map(|side| if side as f64 == short { new_short } else { new_long } as usize),
        )
    }
}

/// Crops at a random place, to a height and a width that are each from `least` to `most`, as far as the image has them.
#[derive(Debug, Clone, Deserialize)]
pub struct RandomSizeCrop {
    least: usize,
    most: usize,
}

impl RandomSizeCrop {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        if !(1..=self.most).contains(&self.least) {
            return Err(Error::argument(format!(
                "cannot crop to between {} and {} pixels",
                self.least, self.most
            )));
        }
        let [(top, bottom), (left, right)] = builder.frame.size().map(|side| {
            let (least, most) = (self.least.min(side), self.most.min(side));
            let room = side - least - draws.below((most - least) as u64 + 1) as usize;
            let before = draws.below(room as u64 + 1) as i64;
            (before, room as i64 - before)
        });
        builder.crop_and_pad([-top, -right, -bottom, -left], PadMode::Border(Border::Constant), 0.0)
    }
}
