//! Operations on colours and levels. They are drawn only for images that have pixels.

mod shifts;
mod spaces;

use serde::Deserialize;
use stoker_runtime::Result;

use crate::draft::Draft;
use crate::draws::Draws;
pub use spaces::convert;
pub use stoker_image::spaces::Space;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Tone(shifts::Tone),
    ChangeSpace(spaces::ChangeSpace),
    HueSaturation(shifts::HueSaturation),
}

impl Operation {
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            Self::ChangeSpace(change) => change.draw(draft, draws),
            Self::Tone(tone) => tone.draw(draft, draws),
            Self::HueSaturation(shift) => shift.draw(draft, draws),
        }
    }
}
