//! Pillow's enhancers and filters.

use serde::{Deserialize, Serialize};
use stoker_image::colour::{deep, enhance};
use stoker_image::{Dtype, Image, View};
use stoker_runtime::{Error, Result};

use super::alpha::beside_alpha;
use crate::Parameter;
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::plan::Kernel;
use crate::plan::tone::Curve;

/// The version of the image that a factor of 0 gives.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Dull {
    Black,
    Grey,
    Mean,
    Filtered { weights: Vec<f64>, offset: f64 },
}

#[derive(Debug, Clone, Deserialize)]
pub struct Enhance {
    dull: Dull,
    /// Without a factor the operation is a filter, which also acts on alpha.
    factor: Option<Parameter>,
}

impl Enhance {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        builder.require_colour(&[1, 3, 4])?;
        if matches!(&self.dull, Dull::Filtered { weights, .. } if ![9, 25].contains(&weights.len())) {
            return Err(Error::argument("a filter's matrix must be 3 x 3 or 5 x 5"));
        }
        let factor = self.factor.as_ref().map_or(Ok(0.0), |factor| factor.number(draws))?.clamp(-1e6, 1e6);
        let add = |builder: &mut PlanBuilder| {
            match self.dull {
                Dull::Black => super::tone(builder, Curve::Multiply, vec![factor]),
                Dull::Grey if builder.shape().channels == 1 => {}
                _ => builder.apply(Enhancement { dull: self.dull.clone(), factor }),
            }
            Ok(())
        };
        if self.factor.is_some() { beside_alpha(builder, add) } else { add(builder) }
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "enhance")]
struct Enhancement {
    dull: Dull,
    factor: f64,
}

impl Kernel for Enhancement {
    fn takes_deep(&self) -> bool {
        !matches!(self.dull, Dull::Filtered { .. })
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        let factor = self.factor as f32;
        if source.dtype() == Dtype::F32 {
            let change = if matches!(self.dull, Dull::Grey) { deep::colour } else { deep::contrast };
            change(source, factor, target);
            return Ok(());
        }
        match &self.dull {
            Dull::Filtered { weights, offset } => enhance::filter(source, weights, *offset, factor, target),
            Dull::Grey => enhance::colour(source, factor, target),
            _ => enhance::contrast(source, factor, target),
        }
    }
}
