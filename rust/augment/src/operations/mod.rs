//! The augmenters that add steps to a plan. Each turns draws into primitives, by imgaug's rules.

mod affine;
mod colour;
mod size;

use serde::Deserialize;
use stoker_runtime::random::Stream;
use stoker_runtime::{Error, Result};

use crate::{Parameter, Plan, Primitive};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    FlipLeftRight { p: Parameter },
    FlipUpDown { p: Parameter },
    GaussianBlur { sigma: Parameter },
    Affine(Box<affine::Affine>),
    CropAndPad(Box<size::CropAndPad>),
    Resize(size::Resize),
    Tone(colour::Tone),
    HueSaturation(colour::HueSaturation),
}

impl Operation {
    pub fn draw(&self, plan: &mut Plan, stream: &mut Stream) -> Result<()> {
        match self {
            Self::FlipLeftRight { p } => flip(p, Primitive::FlipLeftRight, plan, stream),
            Self::FlipUpDown { p } => flip(p, Primitive::FlipUpDown, plan, stream),
            Self::GaussianBlur { sigma } => gaussian_blur(sigma.number(stream)?, plan),
            Self::Affine(affine) => affine.draw(plan, stream),
            Self::CropAndPad(crop_and_pad) => crop_and_pad.draw(plan, stream),
            Self::Resize(resize) => resize.draw(plan, stream),
            Self::Tone(tone) => tone.draw(plan, stream),
            Self::HueSaturation(shift) => shift.draw(plan, stream),
        }
    }
}

fn flip(p: &Parameter, primitive: Primitive, plan: &mut Plan, stream: &mut Stream) -> Result<()> {
    if p.number(stream)? >= 0.5 {
        plan.push(primitive);
    }
    Ok(())
}

fn gaussian_blur(sigma: f64, plan: &mut Plan) -> Result<()> {
    const MAX_SIGMA: f64 = 2000.0;
    if sigma > MAX_SIGMA {
        return Err(Error::argument(format!("sigma must be at most {MAX_SIGMA}, not {sigma}")));
    }
    if sigma > 1e-3 {
        // imgaug cuts its kernel off much earlier than the usual three deviations a side.
        let width = sigma
            * if sigma < 3.0 {
                3.3
            } else if sigma < 5.0 {
                2.9
            } else {
                2.6
            };
        plan.push(Primitive::GaussianBlur { sigma, radius: (width as usize).max(5) / 2 });
    }
    Ok(())
}

/// A value for each of two things, such as the axes: one draw for both, or one each.
#[derive(Debug, Clone, Deserialize)]
struct Pair(Parameter, Option<Parameter>);

impl Pair {
    fn draw(&self, stream: &mut Stream) -> Result<[crate::Value<'_>; 2]> {
        let first = self.0.draw(stream)?;
        Ok([first, self.1.as_ref().map_or(Ok(first), |second| second.draw(stream))?])
    }

    fn numbers(&self, stream: &mut Stream) -> Result<[f64; 2]> {
        let [first, second] = self.draw(stream)?;
        Ok([first.number()?, second.number()?])
    }
}
