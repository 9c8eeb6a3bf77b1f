//! Operations that change each pixel's colour on its own.

use serde::Deserialize;
use stoker_image::hsv::ColorSpace;
use stoker_runtime::Result;
use stoker_runtime::random::Stream;

use crate::tone::Curve;
use crate::{Parameter, Plan, Primitive};

#[derive(Debug, Clone, Deserialize)]
pub struct Tone {
    curve: Curve,
    value: Parameter,
    per_channel: Parameter,
}

impl Tone {
    pub fn draw(&self, plan: &mut Plan, stream: &mut Stream) -> Result<()> {
        let count = if self.per_channel.happens(stream)? { plan.output().channels.max(1) } else { 1 };
        plan.push(Primitive::Tone { curve: self.curve, values: self.value.numbers(stream, count)? });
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
    space: ColorSpace,
}

impl HueSaturation {
    pub fn draw(&self, plan: &mut Plan, stream: &mut Stream) -> Result<()> {
        let shifts = match &self.value {
            Some(value) => {
                let count = 1 + usize::from(self.per_channel.happens(stream)?);
                value.numbers(stream, count)?
            }
            None => vec![self.hue.number(stream)?, self.saturation.number(stream)?],
        };
        // Users give hue on a scale of 255 to the full circle.
        let hue = (shifts[0].trunc() as f32 / 255.0 * 180.0) as i32 % 180;
        let saturation = shifts[shifts.len() - 1].clamp(-255.0, 255.0) as i32;
        plan.push(Primitive::HueSaturation { space: self.space, hue, saturation });
        Ok(())
    }
}
