//! Operations on colours and levels. They are drawn only for images that have pixels.

mod shifts;

use serde::Deserialize;
use stoker_runtime::Result;

use crate::draft::Draft;
use crate::draws::Draws;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Tone(shifts::Tone),
    HueSaturation(shifts::HueSaturation),
}

impl Operation {
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            Self::Tone(tone) => tone.draw(draft, draws),
            Self::HueSaturation(shift) => shift.draw(draft, draws),
        }
    }
}
