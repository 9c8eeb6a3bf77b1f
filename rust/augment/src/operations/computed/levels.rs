//! The actions that change an image's values, and leave everything in its place.

use serde::{Deserialize, Serialize};
use stoker_image::buffer::last_pass::{Patch, Scaling};
use stoker_image::colour::jitter::jitter_pixels;
use stoker_image::geometry::letterbox::Placement;
use stoker_image::{Border, Dtype, Image, View};
use stoker_runtime::random::Words;
use stoker_runtime::{Error, Result, quantiles};

use crate::Primitive;
use crate::draw::builder::PlanBuilder;
use crate::draw::expression::{Evaluation, Id};
use crate::operations::elementwise::Select;
use crate::plan::Kernel;
use crate::plan::tone::Curve;

/// A Gaussian's weights beyond this many sigmas add up to under a tenth of a level.
const BELL_REACH: f64 = 3.6;
const MOST_RADIUS: usize = 4096;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// What each level of uint8 becomes, clipped and rounded down: 256 values, or as many for each channel in turn.
    Table(Id),
    /// Gives float32.
    Rescale {
        scales: Id,
        biases: Id,
    },
    /// The channels to keep, in their new order.
    Channels(Id),
    /// By this share of the circle.
    TurnHue(Id),
    GaussianBlur {
        sigma: Id,
        radius: Id,
        border: Border,
    },
    /// `areas` has a top, a left, a height and a width for each rectangle.
    Erase {
        areas: Id,
        with: Filling,
    },
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filling {
    /// One value, or one for each channel.
    Colour(Id),
    /// Standard normal noise for each value, from this uniform draw as a seed.
    Noise(Id),
}

impl Action {
    pub fn draw(&self, builder: &mut PlanBuilder, terms: &mut Evaluation<'_>) -> Result<()> {
        let (shape, channels) = (builder.shape(), builder.shape().channels);
        match *self {
            Self::Table(levels) => {
                builder.require_colour(&[])?;
                let levels = Vec::from_iter(terms.values(levels)?.iter().map(|&level| level as u8));
                if ![256, 256 * channels].contains(&levels.len()) {
                    return Err(Error::argument(format!(
                        "{} levels are no table for {channels} channels",
                        levels.len()
                    )));
                }
                builder.plan.push(Primitive::Tone {
                    values: vec![0.0; levels.len() / 256],
                    curve: Curve::Table(levels),
                });
            }
            Self::Rescale { scales, biases } => {
                let (scales, biases) = (
                    per_channel(&terms.values(scales)?, channels)?,
                    per_channel(&terms.values(biases)?, channels)?,
                );
                builder.plan.push_scaling(Scaling { scales, biases })?;
            }
            Self::Channels(kept) => {
                let kept = Vec::from_iter(terms.values(kept)?.iter().map(|&channel| channel as usize));
                if let Some(missing) = kept.iter().find(|&&channel| channel >= channels) {
                    return Err(Error::argument(format!(
                        "an image of {channels} channels has no channel {missing}"
                    )));
                }
                let output = shape.with_channels(kept.len());
                builder.convert(Select { channels: kept }, output, builder.dtype())?;
            }
            Self::TurnHue(turn) => {
                builder.require_colour(&[3])?;
                builder.apply(HueTurn { turn: terms.number(turn)? });
            }
            Self::GaussianBlur { sigma, radius, border } => {
                let sigma = terms.number(sigma)?;
                let mut radius = terms.counts::<1>(radius)?[0];
                if builder.dtype() == Dtype::U8 {
                    // The next tap lies half a pixel past the reach, or further.
                    radius = radius.min((BELL_REACH * sigma + 0.5) as usize);
                }
                if radius > MOST_RADIUS {
                    return Err(Error::argument(format!(
                        "blurs over at most {MOST_RADIUS} pixels, not {radius}"
                    )));
                }
                if sigma > 0.0 && radius > 0 {
                    builder.plan.push(Primitive::GaussianBlur { sigma, radius, border });
                }
            }
            Self::Erase { areas, with } => {
                let mut drawn = 0u32;
                for numbers in terms.values(areas)?.as_chunks::<4>().0 {
                    let area = area(builder, numbers.map(|number| number as usize))?;
                    let values = match with {
                        _ if area.height * area.width == 0 => continue,
                        Filling::Colour(colour) => per_channel(&terms.values(colour)?, channels)?
                            .iter()
                            .map(|&level| level as f32)
                            .collect(),
                        Filling::Noise(seed) => {
                            let (words, table) =
                                (Words(terms.number(seed)?.to_bits()), quantiles::normal_table());
                            let noise = |_| {
                                drawn = drawn.wrapping_add(1);
                                table[words.at(drawn) as usize % table.len()]
                            };
                            (0..area.height * area.width * channels).map(noise).collect()
                        }
                    };
                    builder.plan.push(Primitive::Patch(Patch { area, values }));
                }
            }
        }
        Ok(())
    }
}

pub fn per_channel(values: &[f64], channels: usize) -> Result<Vec<f64>> {
    match values {
        [one] => Ok(vec![*one; channels]),
        _ if values.len() == channels => Ok(values.to_vec()),
        _ => Err(Error::argument(format!("has {} values for an image of {channels} channels", values.len()))),
    }
}

pub fn area(builder: &PlanBuilder, [top, left, height, width]: [usize; 4]) -> Result<Placement> {
    let shape = builder.shape();
    if top.saturating_add(height) > shape.height || left.saturating_add(width) > shape.width {
        return Err(Error::argument(format!(
            "{height} x {width} pixels from row {top} and column {left} do not fit an image of {} x {}",
            shape.height, shape.width
        )));
    }
    Ok(Placement { top, left, height, width })
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "turn_hue")]
struct HueTurn {
    turn: f64,
}

impl Kernel for HueTurn {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        jitter_pixels(source.data(), self.turn, [1.0; 2], target.data_mut())
    }
}
