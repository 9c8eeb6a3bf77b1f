//! Changes of colour space.

use serde::{Deserialize, Serialize};
use stoker_image::colour::spaces::{self, Space};
use stoker_image::{Image, View};
use stoker_runtime::Result;

use crate::Parameter;
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::plan::Kernel;

/// Takes uint8 images of three channels. Grey has three equal ones.
pub fn convert(builder: &mut PlanBuilder, from: Space, to: Space) -> Result<()> {
    blend(builder, from, to, 1.0)
}

fn blend(builder: &mut PlanBuilder, from: Space, to: Space, alpha: f64) -> Result<()> {
    if from != to && builder.has_colours() {
        builder.require_colour(&[3])?;
        builder.apply(Conversion { from, to, alpha });
    }
    Ok(())
}

#[derive(Debug, Clone, Deserialize)]
pub struct ChangeSpace {
    from: Space,
    to: Parameter,
    alpha: Parameter,
}

impl ChangeSpace {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let (alpha, to) = (self.alpha.number(draws)?, self.to.draw(draws)?.choice("colour space")?);
        if alpha > 0.001 { blend(builder, self.from, to, alpha.min(1.0)) } else { Ok(()) }
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "change_space")]
struct Conversion {
    from: Space,
    to: Space,
    alpha: f64,
}

impl Kernel for Conversion {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        spaces::convert(source.data(), self.from, self.to, self.alpha, target.data_mut())
    }
}
