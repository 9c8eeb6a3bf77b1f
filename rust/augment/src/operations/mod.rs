//! The operations that add steps to a plan. Each is a type with a method `draw`, which turns draws into primitives, and
//! a line in the table below.

mod affine;
pub(crate) mod colours;
mod computed;
mod corruptions;
mod detr;
mod elementwise;
pub(crate) mod filters;
mod fixed_size;
mod formula;
pub(crate) mod masks;
mod pillow_affine;
mod resized_crop;
mod simple;
mod size;
mod warps;
mod weather;
pub(crate) mod wrappers;

use serde::Deserialize;
use serde_json::Value;
use stoker_image::Border;
use stoker_image::geometry::warp::Interpolation;
use stoker_runtime::{Error, Result};

use crate::description::{self, variants};
use crate::draw::builder::{PlanBuilder, Sampling};
use crate::draw::{Draws, Size};
use crate::{Parameter, Variate};

/// A description names an operation by its variant, in snake case. A family is an enum that names its own.
macro_rules! operations {
    ($($name:ident: $kind:ty,)* @families $($family:ident: $members:ty,)*) => {
        #[derive(Debug, Clone, Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum Single {
            $($name(Box<$kind>),)*
        }

        #[derive(Debug, Clone)]
        enum Family {
            Single(Single),
            $($family(Box<$members>),)*
        }

        impl TryFrom<Value> for Operation {
            type Error = String;

            fn try_from(value: Value) -> std::result::Result<Self, String> {
                let name = value.as_object().and_then(|only| only.keys().next()).map(String::as_str).or(value.as_str());
                let name = name.unwrap_or_default();
                let read = if variants::<Single>().contains(&name) {
                    description::read(&value).map(Family::Single)
                } $(else if variants::<$members>().contains(&name) {
                    description::read(&value).map(Family::$family)
                })* else {
                    let mut known = [variants::<Single>(), $(variants::<$members>()),*].concat();
                    known.sort_unstable();
                    return Err(format!("there is no operation {name:?}; there are {}", known.join(", ")));
                };
                read.map(Self).map_err(|cause| format!("the operation {name:?}: {cause}"))
            }
        }

        impl Operation {
            pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
                match &self.0 {
                    $(Family::Single(Single::$name(operation)) => operation.draw(builder, draws),)*
                    $(Family::$family(operation) => operation.draw(builder, draws),)*
                }
            }
        }
    };
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Operation(Family);

operations! {
    Affine: affine::Affine,
    Computed: computed::Computed,
    Corruption: corruptions::Corruption,
    CropAndPad: size::CropAndPad,
    DropBoxes: simple::DropBoxes,
    FlipLeftRight: simple::Flip<false>,
    FlipUpDown: simple::Flip<true>,
    Mask: masks::AsImage,
    PillowAffine: pillow_affine::PillowAffine,
    RandomSizeCrop: detr::RandomSizeCrop,
    Resize: size::Resize,
    ResizeShortSide: detr::ResizeShortSide,
    ResizedCrop: resized_crop::ResizedCrop,
    ToSize: fixed_size::ToSize,
    @families
    Elementwise: elementwise::Operation,
    Warps: warps::Operation,
    Colours: colours::Operation,
    Filters: filters::Operation,
    Weather: weather::Operation,
}

impl Operation {
    pub fn needs_boxes(&self) -> bool {
        matches!(&self.0, Family::Single(Single::Computed(computed)) if computed.needs_boxes())
    }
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
