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
use crate::draft::Draft;
use crate::draws::Draws;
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
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            Self::Tone(tone) => tone.draw(draft, draws),
            Self::Invert(invert) => invert.draw(draft, draws),
            Self::Temperature(temperature) => temperature.draw(draft, draws),
            Self::HueSaturation(shift) => shift.draw(draft, draws),
            Self::ChangeSpace(change) => change.draw(draft, draws),
            Self::Histogram(histogram) => histogram.draw(draft, draws),
            Self::Quantise(quantise) => quantise.draw(draft, draws),
            Self::Enhance(enhance) => enhance.draw(draft, draws),
            Self::Jpeg { compression } => {
                let quality = 1.0 + 99.0 * (1.0 - compression.number(draws)?.trunc() / 101.0);
                jpeg(draft, quality.round_ties_even() as u8)
            }
        }
    }
}
