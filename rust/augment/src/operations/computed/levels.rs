//! The actions that change an image's values, and leave everything in its place.

use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};
use stoker_image::buffer::last_pass::{Patch, Scaling};
use stoker_image::colour::jitter::jitter_pixels;
use stoker_image::colour::{deep, hsv, mix};
use stoker_image::geometry::letterbox::Placement;
use stoker_image::{Border, Dtype, Image, View};
use stoker_runtime::random::Words;
use stoker_runtime::{Error, Result, quantiles, simd};

use crate::Primitive;
use crate::draw::builder::PlanBuilder;
use crate::draw::expression::{Evaluation, Id};
use crate::operations::elementwise::Select;
use crate::operations::filters::convolve;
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
    /// Whole steps of hue, which counts to 180, of saturation and of value.
    ShiftHsv(Id),
    /// The weights of red, green and blue in each of the three in turn.
    MixColours(Id),
    /// A square of weights, row by row. With `places`, those have the one weight, and the others none.
    Convolve {
        side: Id,
        weights: Id,
        places: Option<Id>,
    },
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
    /// Uniform noise for each value, over the levels of uint8 or from 0 to 1, likewise.
    Static(Id),
    /// A value for each channel of each rectangle.
    Colours(Id),
}

impl Action {
    pub fn draw(&self, builder: &mut PlanBuilder, terms: &mut Evaluation<'_>) -> Result<()> {
        let (shape, channels) = (builder.shape(), builder.shape().channels);
        match *self {
            Self::Table(levels) => {
                builder.require_colour(&[])?;
                let levels = Vec::from_iter(
                    terms
                        .values(levels)?
                        .iter()
                        .map(|&level| if level > 0.0 { level.min(255.0) } else { 0.0 }),
                );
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
            Self::ShiftHsv(shifts) => {
                builder.require_colour(&[3])?;
                builder.apply(Recolouring::ShiftHsv {
                    shifts: terms.numbers(shifts)?.map(|shift| shift as i32),
                });
            }
            Self::MixColours(weights) => {
                builder.require_colour(&[3])?;
                let weights = bytemuck::cast(terms.numbers::<9>(weights)?.map(|weight| weight as f32));
                builder.apply(Recolouring::MixColours { weights });
            }
            Self::Convolve { side, weights, places } => {
                let [side] = terms.counts(side)?;
                if side > MOST_RADIUS {
                    return Err(Error::argument(format!(
                        "blurs over at most {MOST_RADIUS} pixels, not {side}"
                    )));
                }
                let weights = match places {
                    None => terms.values(weights)?.to_vec(),
                    Some(places) => {
                        let (weight, mut square) = (terms.number(weights)?, vec![0.0; side * side]);
                        for &place in terms.values(places)?.iter() {
                            square.get_mut(place as usize).into_iter().for_each(|slot| *slot = weight);
                        }
                        square
                    }
                };
                convolve(builder, &weights, side, side, Border::Reflect, 0.0)?;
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
                for (number, numbers) in terms.values(areas)?.as_chunks::<4>().0.iter().enumerate() {
                    let area = area(builder, numbers.map(|number| number as usize))?;
                    let values = match with {
                        _ if area.height * area.width == 0 => continue,
                        Filling::Colour(colour) => per_channel(&terms.values(colour)?, channels)?
                            .iter()
                            .map(|&level| level as f32)
                            .collect(),
                        Filling::Colours(colours) => {
                            let colours = terms.values(colours)?;
                            let colour = colours.chunks(channels).nth(number).unwrap_or_default();
                            per_channel(colour, channels)?.iter().map(|&level| level as f32).collect()
                        }
                        Filling::Static(seed) => {
                            let words = Words(terms.number(seed)?.to_bits());
                            let (bits, unit) =
                                if builder.dtype() == Dtype::U8 { (8, 1.0) } else { (24, 0.5f32.powi(24)) };
                            let noise = |_| {
                                drawn = drawn.wrapping_add(1);
                                (words.at(drawn) >> (32 - bits)) as f32 * unit
                            };
                            (0..area.height * area.width * channels).map(noise).collect()
                        }
                        Filling::Noise(seed) => {
                            let (first, count) = (drawn.wrapping_add(1), area.height * area.width * channels);
                            drawn = drawn.wrapping_add(count as u32);
                            normal_noise(Words(terms.number(seed)?.to_bits()), first, count)
                        }
                    };
                    builder.plan.push(Primitive::Patch(Patch { area, values }));
                }
            }
        }
        Ok(())
    }
}

/// The table is seldom in the cache. With the hashes done beforehand, many of its misses overlap.
fn normal_noise(words: Words, first: u32, count: usize) -> Vec<f32> {
    let (mut places, table) = (vec![0u16; count], quantiles::normal_table());
    dispatch!(simd::level(), _simd => for (index, place) in places.iter_mut().enumerate() {
        *place = words.at(first.wrapping_add(index as u32)) as u16;
    });
    places.iter().map(|&place| table[usize::from(place)]).collect()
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

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename_all = "snake_case")]
enum Recolouring {
    ShiftHsv { shifts: [i32; 3] },
    MixColours { weights: [[f32; 3]; 3] },
}

impl Kernel for Recolouring {
    fn takes_deep(&self) -> bool {
        matches!(self, Self::MixColours { .. })
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        match *self {
            Self::ShiftHsv { shifts } => hsv::shift_all(source.data(), shifts, target.data_mut()),
            Self::MixColours { weights } if source.dtype() == Dtype::F32 => {
                deep::mix(source, weights, target);
                Ok(())
            }
            Self::MixColours { weights } => mix::mix(source.data(), weights, target.data_mut()),
        }
    }
}
