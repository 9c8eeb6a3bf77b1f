//! Operations that change each pixel's colour on its own.

use serde::Deserialize;
use stoker_image::spaces::Space;
use stoker_runtime::Result;

use crate::draft::Draft;
use crate::draws::{Draws, Size};
use crate::tone::Curve;
use crate::{Parameter, Primitive};

#[derive(Debug, Clone, Deserialize)]
pub struct Tone {
    curve: Curve,
    value: Parameter,
    per_channel: Parameter,
}

impl Tone {
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        let per_channel = self.per_channel.happens(draws)?;
        let mut values = self.value.numbers(draws, Size::row(&[draft.shape().channels]))?;
        if !per_channel {
            values.truncate(1);
        }
        draft.plan.push(Primitive::Tone { curve: self.curve, values });
        Ok(())
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct HueSaturation {
    /// When given, it serves for both, in one draw or two as `per_channel` says.
    value: Option<Parameter>,
    per_channel: Parameter,
    hue: Parameter,
    saturation: Parameter,
    space: Space,
}

impl HueSaturation {
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        draft.require_colour(&[3])?;
        let shifts = match &self.value {
            Some(value) => {
                let count = 1 + usize::from(self.per_channel.happens(draws)?);
                value.numbers(draws, Size::row(&[2]))?[..count].to_vec()
            }
            None => vec![self.hue.number(draws)?, self.saturation.number(draws)?],
        };
        // Users give hue on a scale of 255 to the full circle.
        let hue = (shifts[0].trunc() as f32 / 255.0 * 180.0) as i32 % 180;
        let saturation = shifts[shifts.len() - 1].clamp(-255.0, 255.0) as i32;
        draft.plan.push(Primitive::HueSaturation { space: self.space, hue, saturation });
        Ok(())
    }
}
