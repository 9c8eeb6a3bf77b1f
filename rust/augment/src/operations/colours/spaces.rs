//! Changes of colour space.

use serde::{Deserialize, Serialize};
use stoker_image::colour::spaces::{self, Space};
use stoker_image::{Image, View};
use stoker_runtime::Result;

use crate::Parameter;
use crate::draft::Draft;
use crate::draws::Draws;
use crate::plan::Kernel;

/// Takes uint8 images of three channels. Grey has three equal ones.
pub fn convert(draft: &mut Draft, from: Space, to: Space) -> Result<()> {
    blend(draft, from, to, 1.0)
}

fn blend(draft: &mut Draft, from: Space, to: Space, alpha: f64) -> Result<()> {
    if from != to && draft.has_colours() {
        draft.require_colour(&[3])?;
        draft.apply(Conversion { from, to, alpha });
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
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        let (alpha, to) = (self.alpha.number(draws)?, self.to.draw(draws)?.choice("colour space")?);
        if alpha > 0.001 { blend(draft, self.from, to, alpha.min(1.0)) } else { Ok(()) }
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
