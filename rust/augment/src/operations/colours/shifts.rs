//! Operations that change each pixel's colour on its own.

use serde::Deserialize;
use stoker_image::Dtype;
use stoker_image::colour::spaces::Space;
use stoker_runtime::{Error, Result};

use crate::draw::builder::PlanBuilder;
use crate::draw::{Draws, Size};
use crate::plan::tone::Curve;
use crate::{Parameter, Primitive};

/// `values` has one number for all channels, or one for each.
pub fn tone(builder: &mut PlanBuilder, curve: Curve, values: Vec<f64>) {
    builder.plan.push(Primitive::Tone { curve, values });
}

/// A draw for each channel, or the first for all.
pub fn by_channel(
    parameter: &Parameter,
    each: bool,
    builder: &PlanBuilder,
    draws: &mut Draws<'_>,
) -> Result<Vec<f64>> {
    let mut values = parameter.numbers(draws, Size::row(&[builder.shape().channels]))?;
    if !each {
        values.truncate(1);
    }
    Ok(values)
}

#[derive(Debug, Clone, Deserialize)]
pub struct Tone {
    curve: Curve,
    value: Parameter,
    per_channel: Parameter,
    /// The level around which a sigmoid is steepest. Other curves have none.
    cutoff: Option<Parameter>,
}

impl Tone {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let each = self.per_channel.happens(draws)?;
        let values = by_channel(&self.value, each, builder, draws)?;
        let curve = match &self.cutoff {
            Some(cutoff) => Curve::Sigmoid { cutoffs: by_channel(cutoff, each, builder, draws)? },
            None => self.curve.clone(),
        };
        tone(builder, curve, values);
        Ok(())
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Invert {
    p: Parameter,
    per_channel: Parameter,
    /// The dtype's own where missing.
    range: [Option<f64>; 2],
    threshold: Option<Parameter>,
    above: Parameter,
}

impl Invert {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let (dtype, each) = (builder.dtype(), self.per_channel.happens(draws)?);
        let (values, full) = (by_channel(&self.p, each, builder, draws)?, dtype.range());
        let range @ [low, high] = [0, 1].map(|end| self.range[end].unwrap_or(full[end]));
        if low >= high || low < full[0] || high > full[1] {
            return Err(Error::argument(format!(
                "min_value must be below max_value, and both within the range of {}, not {low} and {high}",
                dtype.name()
            )));
        }
        if range != full && matches!(dtype, Dtype::Bool | Dtype::I64 | Dtype::U64) {
            return Err(Error::argument(format!("takes no min_value or max_value for {}", dtype.name())));
        }
        let threshold = self.threshold.as_ref().map(|threshold| threshold.number(draws)).transpose()?;
        let threshold = threshold.map(|level| if dtype == Dtype::U8 { level.trunc() } else { level });
        let above = self.above.happens(draws)?;
        if values.iter().any(|&value| value > 0.5) {
            tone(builder, Curve::Invert { range, threshold, above }, values);
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Temperature {
    kelvin: Parameter,
    space: Space,
}

impl Temperature {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        builder.require_colour(&[3])?;
        super::convert(builder, self.space, Space::Rgb)?;
        tone(builder, Curve::Scale, black_body(self.kelvin.number(draws)?).into());
        super::convert(builder, Space::Rgb, self.space)
    }
}

/// Its colour in sRGB, from 0 to 1: polynomials in the reciprocal temperature, good to one level in 255.
fn black_body(kelvin: f64) -> [f64; 3] {
    let reciprocal = 1000.0 / kelvin.clamp(1000.0, 40_000.0);
    let fit =
        |terms: &[f64]| (terms.iter().fold(0.0, |sum, term| sum * reciprocal + term) / 255.0).clamp(0.0, 1.0);
    if kelvin > 6550.0 {
        return [fit(&[2516.27, 337.66, 145.02]), fit(&[1236.54, 264.85, 180.44]), 1.0];
    }
    [1.0, fit(&[-294.96, 678.25, -663.7, 336.43]), fit(&[-5324.38, 4015.98, 456.4, -1431.75, 450.8])]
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
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        builder.require_colour(&[3])?;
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
        builder.plan.push(Primitive::HueSaturation { space: self.space, hue, saturation });
        Ok(())
    }
}
