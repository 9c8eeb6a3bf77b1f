//! The augmenters that add steps to a plan. Each turns draws into primitives, by imgaug's rules.

mod affine;
pub(crate) mod colours;
mod corruptions;
mod elementwise;
pub(crate) mod filters;
mod fixed_size;
mod formula;
mod masks;
mod pillow_affine;
mod size;
mod warps;
mod weather;
pub(crate) mod wrappers;

use serde::Deserialize;
use stoker_image::Border;
use stoker_image::geometry::warp::Interpolation;
use stoker_runtime::{Error, Result};

use crate::draw::builder::{PlanBuilder, Sampling};
use crate::draw::{Draws, Size};
use crate::{Parameter, Primitive, Variate};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    FlipLeftRight {
        p: Parameter,
    },
    FlipUpDown {
        p: Parameter,
    },
    Affine(Box<affine::Affine>),
    ToSize(Box<fixed_size::ToSize>),
    DropBoxes {
        fraction: f64,
    },
    Mask(Box<masks::Mask>),
    /// The next four are the halves of wrappers, for when Python runs their children.
    RescaleHue {},
    ToPolar {},
    FromPolar {
        frame: [usize; 2],
        size: [usize; 2],
    },
    ResizeTo {
        frame: [usize; 2],
        size: [usize; 2],
        interpolation: Parameter,
    },
    CropAndPad(Box<size::CropAndPad>),
    Resize(size::Resize),
    Corruption(corruptions::Corruption),
    PillowAffine(Box<pillow_affine::PillowAffine>),
    #[serde(untagged)]
    Elementwise(Box<elementwise::Operation>),
    #[serde(untagged)]
    Warps(Box<warps::Operation>),
    #[serde(untagged)]
    Colours(Box<colours::Operation>),
    #[serde(untagged)]
    Filters(Box<filters::Operation>),
    #[serde(untagged)]
    Weather(Box<weather::Operation>),
}

impl Operation {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            Self::FlipLeftRight { p } => flip(p, Primitive::FlipLeftRight, builder, draws),
            Self::FlipUpDown { p } => flip(p, Primitive::FlipUpDown, builder, draws),
            Self::Affine(affine) => affine.draw(builder, draws),
            Self::CropAndPad(crop_and_pad) => crop_and_pad.draw(builder, draws),
            Self::Resize(resize) => resize.draw(builder, draws),
            Self::PillowAffine(affine) => affine.draw(builder, draws),
            Self::ToSize(to_size) => to_size.draw(builder, draws),
            Self::Warps(operation) => operation.draw(builder, draws),
            Self::Elementwise(operation) => operation.draw(builder, draws),
            Self::Mask(mask) => masks::show(mask, builder, draws),
            Self::DropBoxes { fraction } => {
                builder.plan.push(Primitive::DropBoxes { fraction: *fraction });
                Ok(())
            }
            Self::ToPolar {} => wrappers::to_polar(builder),
            Self::FromPolar { frame, size } => wrappers::from_polar(builder, *frame, *size),
            Self::ResizeTo { frame, size, interpolation } => {
                builder.resize_to(interpolation.draw(draws)?.filter()?, *frame, *size)
            }
            Self::Filters(operation) => operation.draw(builder, draws),
            Self::Corruption(corruption) => corruption.draw(builder, draws),
            _ if !builder.has_colours() => Ok(()),
            Self::Weather(operation) => operation.draw(builder, draws),
            Self::Colours(operation) => operation.draw(builder, draws),
            Self::RescaleHue {} => wrappers::rescale_hue(builder),
        }
    }
}

fn flip(p: &Parameter, primitive: Primitive, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
    if p.number(draws)? >= 0.5 {
        builder.plan.push(primitive);
    }
    Ok(())
}

/// A warp's `order`, `mode` and `cval`.
#[derive(Debug, Clone, Deserialize)]
pub struct Resampling {
    order: Parameter,
    mode: Parameter,
    cval: Parameter,
}

impl Resampling {
    /// `fills` is the shape of the draw from `cval`.
    fn draw(&self, builder: &PlanBuilder, draws: &mut Draws<'_>, fills: &[usize]) -> Result<Sampling> {
        let interpolation = match self.order.number(draws)? as i64 {
            0 => Interpolation::Nearest,
            1 => Interpolation::Linear,
            2..=5 => Interpolation::Cubic,
            order => return Err(Error::argument(format!("order must be from 0 to 5, not {order}"))),
        };
        let border = match self.mode.draw(draws)? {
            // OpenCV's BORDER_ constants.
            Variate::Int(code @ 0..=4) => {
                [Border::Constant, Border::Edge, Border::Symmetric, Border::Wrap, Border::Reflect]
                    [code as usize]
            }
            Variate::Text("nearest" | "replicate") => Border::Edge,
            Variate::Text("reflect_101") => Border::Reflect,
            name => name.choice("mode")?,
        };
        let mut levels = self.cval.numbers(draws, Size::row(fills))?;
        // imgaug has a colour for up to three channels, and one level for more.
        if builder.shape().channels > levels.len() {
            levels.truncate(1);
        }
        Ok(builder.sampling(interpolation, border, &levels))
    }
}

/// A value for each of two things, such as the axes: one draw for both, or one each.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Pair(Parameter, Option<Parameter>);

impl Pair {
    pub fn draw(&self, draws: &mut Draws<'_>) -> Result<[crate::Variate<'_>; 2]> {
        let first = self.0.draw(draws)?;
        Ok([first, self.1.as_ref().map_or(Ok(first), |second| second.draw(draws))?])
    }

    pub fn numbers(&self, draws: &mut Draws<'_>) -> Result<[f64; 2]> {
        let [first, second] = self.draw(draws)?;
        Ok([first.number()?, second.number()?])
    }
}

/// x and y as shares of a side: a parameter for each, or one that is drawn twice.
#[derive(Debug, Clone, Deserialize)]
struct Position(Parameter, Option<Parameter>);

impl Position {
    fn draw(&self, draws: &mut Draws<'_>) -> Result<[f64; 2]> {
        match &self.1 {
            Some(second) => Ok([self.0.number(draws)?, second.number(draws)?]),
            None => self.0.numbers(draws, Size::row(&[2])).map(|both| [both[0], both[1]]),
        }
    }
}
