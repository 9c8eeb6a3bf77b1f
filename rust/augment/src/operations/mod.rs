//! The augmenters that add steps to a plan. Each turns draws into primitives, by imgaug's rules.

mod affine;
pub(crate) mod colours;
mod elementwise;
pub(crate) mod filters;
mod piecewise;
mod pillow_affine;
mod size;

use serde::Deserialize;
use stoker_image::warp::Interpolation;
use stoker_runtime::{Error, Result};

use crate::draft::{Draft, Sampling};
use crate::draws::{Draws, Size};
use crate::{Parameter, Primitive};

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
    PiecewiseAffine(Box<piecewise::PiecewiseAffine>),
    CropAndPad(Box<size::CropAndPad>),
    Resize(size::Resize),
    PillowAffine(Box<pillow_affine::PillowAffine>),
    MultiplyElementwise(elementwise::Elementwise),
    #[serde(untagged)]
    Colours(Box<colours::Operation>),
    #[serde(untagged)]
    Filters(Box<filters::Operation>),
}

impl Operation {
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            Self::FlipLeftRight { p } => flip(p, Primitive::FlipLeftRight, draft, draws),
            Self::FlipUpDown { p } => flip(p, Primitive::FlipUpDown, draft, draws),
            Self::Affine(affine) => affine.draw(draft, draws),
            Self::CropAndPad(crop_and_pad) => crop_and_pad.draw(draft, draws),
            Self::Resize(resize) => resize.draw(draft, draws),
            Self::PiecewiseAffine(piecewise) => piecewise.draw(draft, draws),
            Self::PillowAffine(affine) => affine.draw(draft, draws),
            Self::Filters(operation) => operation.draw(draft, draws),
            _ if !draft.has_colours() => Ok(()),
            Self::Colours(operation) => operation.draw(draft, draws),
            Self::MultiplyElementwise(factors) => {
                let field = factors.draw(draft, draws)?;
                draft.plan.push(Primitive::Multiply { field });
                Ok(())
            }
        }
    }
}

fn flip(p: &Parameter, primitive: Primitive, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
    if p.number(draws)? >= 0.5 {
        draft.plan.push(primitive);
    }
    Ok(())
}

/// A warp's `order`, `mode` and `cval`.
#[derive(Debug, Clone, Deserialize)]
struct Resampling {
    order: Parameter,
    mode: Parameter,
    cval: Parameter,
}

impl Resampling {
    /// `fills` is the shape of the draw from `cval`.
    fn draw(&self, draft: &Draft, draws: &mut Draws<'_>, fills: &[usize]) -> Result<Sampling> {
        let interpolation = match self.order.number(draws)? as i64 {
            0 => Interpolation::Nearest,
            1 => Interpolation::Linear,
            2..=5 => Interpolation::Cubic,
            order => return Err(Error::argument(format!("order must be from 0 to 5, not {order}"))),
        };
        let border = self.mode.draw(draws)?.choice("mode")?;
        let mut levels = self.cval.numbers(draws, Size::row(fills))?;
        // imgaug has a colour for up to three channels, and one level for more.
        if draft.shape().channels > levels.len() {
            levels.truncate(1);
        }
        Ok(draft.sampling(interpolation, border, &levels))
    }
}

/// A value for each of two things, such as the axes: one draw for both, or one each.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Pair(Parameter, Option<Parameter>);

impl Pair {
    pub fn draw(&self, draws: &mut Draws<'_>) -> Result<[crate::Value<'_>; 2]> {
        let first = self.0.draw(draws)?;
        Ok([first, self.1.as_ref().map_or(Ok(first), |second| second.draw(draws))?])
    }

    pub fn numbers(&self, draws: &mut Draws<'_>) -> Result<[f64; 2]> {
        let [first, second] = self.draw(draws)?;
        Ok([first.number()?, second.number()?])
    }
}
