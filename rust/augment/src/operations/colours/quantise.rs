//! Operations that leave fewer colours, or less detail.

use serde::{Deserialize, Serialize};
use stoker_image::colour::kmeans;
use stoker_image::{Image, View, codec};
use stoker_runtime::Result;

use super::alpha::beside_alpha;
use super::{Space, convert, tone};
use crate::Parameter;
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::plan::Kernel;
use crate::plan::tone::Curve;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Method {
    Bins { centred: bool },
    Bits,
    Kmeans { rounds: usize, rest: f64 },
}

#[derive(Debug, Clone, Deserialize)]
pub struct Quantise {
    method: Method,
    count: Parameter,
    /// A colour image's space, and the space to quantise it in.
    through: Option<(Space, Parameter)>,
    /// A larger image is shrunk to this for the while.
    max_size: Option<usize>,
    interpolation: Parameter,
    keep_alpha: bool,
}

impl Quantise {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        builder.require_colour(if self.through.is_some() { &[1, 3, 4] } else { &[] })?;
        let (count, filter) =
            (self.count.number(draws)?.round_ties_even(), self.interpolation.draw(draws)?.filter()?);
        let [from, to] = match &self.through {
            Some((from, to)) if builder.shape().channels > 1 => {
                [*from, to.draw(draws)?.choice("colour space")?]
            }
            _ => [Space::Rgb; 2],
        };
        let (size, frame) = (builder.shape().size(), builder.frame.size());
        let share = self.max_size.map_or(1.0, |most| (most as f64 / size[0].max(size[1]) as f64).min(1.0));
        builder.resize_to(filter, frame, size.map(|side| ((side as f64 * share) as usize).max(1)))?;
        let add = |builder: &mut PlanBuilder| {
            convert(builder, from, to)?;
            self.method.add(count, builder);
            convert(builder, to, from)
        };
        if self.keep_alpha { beside_alpha(builder, add) } else { add(builder) }?;
        builder.resize_to(filter, frame, size)
    }
}

impl Method {
    fn add(self, count: f64, builder: &mut PlanBuilder) {
        let [height, width] = builder.shape().size();
        match self {
            Self::Bins { centred } => {
                tone(builder, Curve::Quantise { centred }, vec![count.clamp(2.0, 256.0)])
            }
            Self::Bits => {
                tone(builder, Curve::Quantise { centred: false }, vec![count.clamp(1.0, 8.0).exp2()])
            }
            Self::Kmeans { rounds, rest } => {
                let count = count.max(2.0) as usize;
                if count < height * width {
                    builder.apply(Kmeans { count, rounds: rounds.clamp(2, 100), rest });
                }
            }
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "kmeans")]
struct Kmeans {
    count: usize,
    rounds: usize,
    rest: f64,
}

impl Kernel for Kmeans {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        kmeans::quantise(source, self.count, self.rounds, self.rest, target)
    }

    fn cost(&self) -> usize {
        self.rounds * (8 + self.count / 4)
    }
}

/// Saves a uint8 image of one or three channels as a JPEG, and reads it again. `quality` is from 1 to 100.
pub fn jpeg(builder: &mut PlanBuilder, quality: u8) -> Result<()> {
    if builder.has_colours() {
        builder.require_colour(&[1, 3])?;
        builder.apply(Jpeg { quality: quality.clamp(1, 100) });
    }
    Ok(())
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "jpeg_round_trip")]
struct Jpeg {
    quality: u8,
}

impl Kernel for Jpeg {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        codec::jpeg_round_trip(source, self.quality, target)
    }
}
