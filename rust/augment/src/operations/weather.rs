//! Clouds, snow and rain.

use std::f64::consts::PI;

use serde::Deserialize;
use stoker_image::geometry::resize::Filter;
use stoker_image::{Dtype, Shape};
use stoker_runtime::random::Words;
use stoker_runtime::{Error, Result};

use super::colours::{self, Space};
use super::filters;
use crate::draw::builder::PlanBuilder;
use crate::draw::parameter::Texture;
use crate::draw::{Draws, Size};
use crate::operations::formula::{Formula, Operator, Term};
use crate::plan::field::Field;
use crate::plan::tone::Curve;
use crate::{Parameter, Primitive};

/// The sides of the small images that vary a layer from place to place.
const COARSE: Shape = Shape { height: 8, width: 8, channels: 1 };

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    SnowyLandscape { threshold: Parameter, multiplier: Parameter, space: Space },
    Cloud(Box<Cloud>),
    Precipitation(Box<Precipitation>),
}

impl Operation {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            _ if !builder.has_colours() => Ok(()),
            Self::SnowyLandscape { threshold, multiplier, space } => {
                let (threshold, multiplier) =
                    (threshold.number(draws)?, multiplier.number(draws)?.clamp(0.0, 256.0));
                colours::convert(builder, *space, Space::Hls)?;
                let gains: Vec<f64> = (0..builder.shape().channels)
                    .map(|channel| f64::from(channel == 1) * (multiplier - 1.0))
                    .collect();
                builder.apply(Formula {
                    term: Term::Pixels * (Term::Pixels.below(threshold) * Term::colour(&gains) + 1.0),
                });
                colours::convert(builder, Space::Hls, *space)
            }
            Self::Cloud(cloud) => cloud.draw(builder, draws),
            Self::Precipitation(precipitation) => precipitation.draw(builder, draws),
        }
    }
}

fn coarse(parameter: &Parameter, draws: &mut Draws<'_>, size: [usize; 2]) -> Result<Term> {
    let small = Field::of(COARSE, parameter.numbers(draws, Size::whole(&COARSE.size()))?);
    Term::Field(small).through(COARSE, Dtype::F32, |builder| builder.resize(Filter::Cubic, size))
}

/// Draws a texture as a term whose values run from 0 to 1.
pub fn texture(texture: &Texture, draws: &mut Draws<'_>, shape: Shape) -> Result<Term> {
    let plane = texture.draw_plane(draws, shape.with_channels(1))?;
    Ok(Term::Field(Field::of(
        plane.shape(),
        plane.view().data().iter().map(|&level| f64::from(level) / 255.0),
    )))
}

#[derive(Debug, Clone, Deserialize)]
pub struct Cloud {
    intensity: Parameter,
    patches: Parameter,
    details: Texture,
    cover: Texture,
    alpha_min: Parameter,
    alpha_multiplier: Parameter,
    sparsity: Parameter,
    density: Parameter,
    /// Gives alpha and intensity as two channels, in place of the clouded image.
    only_maps: bool,
}

impl Cloud {
    fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let (shape, mean) = (builder.shape(), self.intensity.number(draws)?);
        let intensity = texture(&self.details, draws, shape)? * (0.4 * mean)
            + 0.8 * mean
            + coarse(&self.patches, draws, shape.size())?;
        let cover = texture(&self.cover, draws, shape)? * self.alpha_multiplier.number(draws)?
            + self.alpha_min.number(draws)?;
        let alpha = (cover.each(Operator::Power, self.sparsity.number(draws)?)
            * self.density.number(draws)?)
        .clip(0.0, 1.0);
        if self.only_maps {
            let term = alpha * Term::colour(&[1.0, 0.0]) + intensity * Term::colour(&[0.0, 1.0]);
            return builder.convert(Formula { term }, shape.with_channels(2), Dtype::F32);
        }
        let intensity = if builder.dtype().is_float() { intensity } else { intensity.clip(0.0, 255.0) };
        builder.evaluate(Term::Pixels + (intensity - Term::Pixels) * alpha);
        Ok(())
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Precipitation {
    density: Parameter,
    gate: Parameter,
    size: Parameter,
    size_uniformity: Parameter,
    angle: Parameter,
    speed: Parameter,
    blur: Parameter,
    blur_limits: [f64; 2],
    is_rain: bool,
}

impl Precipitation {
    fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let dtype = builder.dtype();
        if dtype != Dtype::U8 && !dtype.is_float() {
            return Err(Error::argument(format!(
                "takes images of dtype uint8 or floats, not {}",
                dtype.name()
            )));
        }
        builder.require_channels(&[1, 3])?;
        let (size, share) = (builder.shape().size(), (1.0 - self.size.number(draws)?).clamp(0.001, 1.0));
        let [height, width] = size.map(|side| ((side as f64 * share) as usize).max(1));
        let (small, density) = (Shape { height, width, channels: 1 }, self.density.probability(draws)?);
        // The grains are as bright as those of `Salt`.
        let (words, mut grains) = (Words(draws.next_u64()), vec![0.0; small.len()]);
        for (index, grain) in grains.iter_mut().enumerate() {
            if f64::from(words.at(index as u32)) < density * 2f64.powi(32) {
                *grain = (127.5 * (1.0 + (PI * draws.unit()).cos().abs())) as f32;
            }
        }
        let grains = Term::Field(Field::Values { shape: small, values: grains });
        let gated = (grains * coarse(&self.gate, draws, small.size())?.clip(0.0, 1.0)).floor();

        let (longest, speed) = (size[0].max(size[1]) as f64, self.speed.number(draws)?.clamp(0.0, 1.0));
        let sigma = (longest * self.blur.number(draws)?).max(self.blur_limits[0]).min(self.blur_limits[1]);
        let (angle, unevenness) =
            (self.angle.number(draws)?, 1.0 - self.size_uniformity.number(draws)?.clamp(0.0, 1.0));
        let layer = gated.through(small, Dtype::U8, |layer| {
            layer.resize(Filter::Cubic, size)?;
            if !self.is_rain {
                filters::gaussian_blur(sigma, layer)?;
            }
            if speed * longest >= 2.0 {
                filters::motion(layer, (speed * longest).clamp(3.0, filters::MAX_WINDOW), angle, 1.0, 1.0)?;
            }
            if !self.is_rain {
                layer
                    .plan
                    .push(Primitive::Tone { curve: Curve::Gamma, values: vec![1.0 + 2.0 * unevenness] });
            }
            Ok(())
        })?;
        if self.is_rain {
            builder.evaluate(
                Term::Pixels + (Term::from(240.0) - Term::Pixels) * (layer * (1.3 / 255.0)).clip(0.0, 1.0),
            );
        } else {
            // The greater of the image plus a glow, and the glow plus nine tenths of the flakes.
            let flakes = layer * (1.0 + 5.0 * unevenness);
            let snowy = flakes
                .shared_by(Term::Pixels.at_least(Term::Shared * 0.9) + Term::Shared * (0.1 + 20.0 * speed));
            builder.evaluate(if dtype.is_float() { snowy.clip(0.0, 255.0) } else { snowy });
        }
        Ok(())
    }
}
