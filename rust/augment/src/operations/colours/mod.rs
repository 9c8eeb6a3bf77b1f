//! Operations on colours and levels. They are drawn only for images that have pixels.

mod alpha;
mod enhance;
mod histogram;
mod quantise;
mod shifts;
mod spaces;

use serde::Deserialize;
use stoker_runtime::Result;

use crate::Parameter;
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
pub use histogram::equalise;
pub use quantise::jpeg;
pub use shifts::tone;
pub use spaces::convert;
pub use stoker_image::colour::spaces::Space;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Tone(shifts::Tone),
    Invert(shifts::Invert),
    Temperature(shifts::Temperature),
    HueSaturation(shifts::HueSaturation),
    ChangeSpace(spaces::ChangeSpace),
    Histogram(histogram::Histogram),
    Quantise(quantise::Quantise),
    Enhance(enhance::Enhance),
    Jpeg { compression: Parameter },
}

impl Operation {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            _ if !builder.has_colours() => Ok(()),
            Self::Tone(tone) => tone.draw(builder, draws),
            Self::Invert(invert) => invert.draw(builder, draws),
            Self::Temperature(temperature) => temperature.draw(builder, draws),
            Self::HueSaturation(shift) => shift.draw(builder, draws),
            Self::ChangeSpace(change) => change.draw(builder, draws),
            Self::Histogram(histogram) => histogram.draw(builder, draws),
            Self::Quantise(quantise) => quantise.draw(builder, draws),
            Self::Enhance(enhance) => enhance.draw(builder, draws),
            Self::Jpeg { compression } => {
                let quality = 1.0 + 99.0 * (1.0 - compression.number(draws)?.trunc() / 101.0);
                jpeg(builder, quality.round_ties_even() as u8)
            }
        }
    }
}
