//! Operations with a draw for each pixel, and those that blank out parts of an image.

use fearless_simd::{dispatch, f32x16, prelude::*};
use serde::{Deserialize, Serialize};
use stoker_image::buffer::real;
use stoker_image::{Dtype, Image, Shape, View};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result, simd};

use super::Position;
use crate::draw::builder::PlanBuilder;
use crate::draw::{Draws, Size};
use crate::plan::Kernel;
use crate::plan::field::Field;
use crate::plan::noise::{Distribution, Shifts};
use crate::{Parameter, Primitive};

const MAX_CUTOUTS: f64 = 10_000.0;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    AddElementwise {
        value: Parameter,
        per_channel: Parameter,
    },
    MultiplyElementwise {
        value: Parameter,
        per_channel: Parameter,
    },
    ReplaceElementwise {
        mask: Parameter,
        replacement: Parameter,
        per_channel: Parameter,
    },
    Cutout(Box<Cutout>),
    /// `keep` is drawn for each channel, of which `least` stay; or without `least`, once for all.
    DropChannels {
        keep: Parameter,
        least: Option<usize>,
    },
    ShuffleChannels {
        p: Parameter,
        channels: Option<Vec<i64>>,
    },
}

impl Operation {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let shape = builder.shape();
        let field = |value, per_channel: &Parameter, draws: &mut Draws<'_>| {
            let shape = if per_channel.happens(draws)? { shape } else { shape.with_channels(1) };
            Field::draw(value, draws, shape).map(|field| (field, shape))
        };
        match self {
            Self::DropChannels { keep, least } => drop_channels(keep, *least, builder, draws)?,
            _ if !builder.has_colours() => {}
            Self::AddElementwise { value, per_channel } => {
                builder.combine(Operator::Add, field(value, per_channel, draws)?.0)
            }
            Self::MultiplyElementwise { value, per_channel } => {
                builder.combine(Operator::Multiply, field(value, per_channel, draws)?.0)
            }
            Self::ReplaceElementwise { mask, replacement, per_channel } => {
                let (mask, shape) = field(mask, per_channel, draws)?;
                let mut rows = mask.rows(shape);
                let count =
                    (0..shape.height).map(|y| rows.get(y).iter().filter(|&&value| value > 0.5).count()).sum();
                let values = replacement.numbers(draws, Size::whole(&[count]))?;
                builder.apply(Replace { mask, channels: shape.channels, values });
            }
            Self::Cutout(cutout) => cutout.draw(builder, draws)?,
            Self::ShuffleChannels { p, channels } if p.happens(draws)? && shape.channels > 1 => {
                let places = channel_numbers(channels.as_deref(), shape.channels)?;
                let (mut keys, mut order) = (places.clone(), (0..shape.channels).collect::<Vec<_>>());
                draws.shuffle(&mut keys);
                places.into_iter().zip(keys).for_each(|(place, source)| order[place] = source);
                builder.apply(Select { channels: order });
            }
            Self::ShuffleChannels { .. } => {}
        }
        Ok(())
    }
}

/// Negative ones count from the end; `None` is all.
pub fn channel_numbers(channels: Option<&[i64]>, count: usize) -> Result<Vec<usize>> {
    let number = |&channel: &i64| match (-(count as i64)..count as i64).contains(&channel) {
        true => Ok(channel.rem_euclid(count as i64) as usize),
        false => Err(Error::argument(format!("an image of {count} channels has no channel {channel}"))),
    };
    channels.map_or_else(|| Ok((0..count).collect()), |channels| channels.iter().map(number).collect())
}

fn drop_channels(
    keep: &Parameter,
    least: Option<usize>,
    builder: &mut PlanBuilder,
    draws: &mut Draws<'_>,
) -> Result<()> {
    let count = if least.is_some() { builder.frame.channels } else { 1 };
    let keeps = keep.numbers(draws, Size::row(&[count]))?;
    let mut dropped: Vec<usize> = (0..count).filter(|&channel| keeps[channel] < 0.5).collect();
    draws.shuffle(&mut dropped);
    dropped.truncate(count.saturating_sub(least.unwrap_or(0)));
    if dropped.len() == count && count > 0 {
        builder.plan.push(Primitive::Erase);
    } else if !dropped.is_empty() && builder.has_colours() {
        let fill = (0..count).map(|channel| dropped.contains(&channel).then_some(0.0)).collect();
        let [height, width] = builder.shape().size();
        builder.apply(Patches {
            patches: vec![Patch { edges: [0, 0, width, height], fill: Fill::Levels(fill) }],
        });
    }
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Add,
    Multiply,
}

impl PlanBuilder {
    pub fn combine(&mut self, operator: Operator, field: Field) {
        match field {
            Field::Coins { .. } if operator == Operator::Multiply => {
                self.plan.push(Primitive::Keep { field })
            }
            _ => self.apply(Combine { operator, field }),
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "combine")]
struct Combine {
    operator: Operator,
    field: Field,
}

impl Kernel for Combine {
    fn takes_deep(&self) -> bool {
        true
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        if let (Field::Noise(noise), Operator::Add, Dtype::U8) = (&self.field, self.operator, source.dtype())
            && let Some(shifts) = Shifts::new(noise, source.shape())
        {
            return shifts.add(source, target);
        }
        let (mut rows, adds) = (self.field.rows(source.shape()), self.operator == Operator::Add);
        if source.dtype() != Dtype::U8 {
            target.data_mut().copy_from_slice(source.data());
            return real::change_rows(target, |y, levels| {
                for (level, &value) in levels.iter_mut().zip(rows.get(y)) {
                    *level = if adds { *level + f64::from(value) } else { *level * f64::from(value) };
                }
            });
        }
        for (y, row) in target.rows_mut().enumerate() {
            checkpoint()?;
            let triples = row.iter_mut().zip(source.row(y)).zip(rows.get(y));
            // imgaug rounds what it adds, and cuts off the fraction of a product.
            dispatch!(simd::level(), _simd => match adds {
                true => triples.for_each(|((to, &level), &value)| *to = real::to_u8(f32::from(level) + value)),
                false => triples.for_each(|((to, &level), &value)| *to = real::to_u8((f32::from(level) * value).floor())),
            });
        }
        Ok(())
    }
}

/// `values` go in turn to where `mask` is above a half.
#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "replace")]
struct Replace {
    mask: Field,
    channels: usize,
    values: Vec<f64>,
}

impl Kernel for Replace {
    fn takes_deep(&self) -> bool {
        true
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        target.data_mut().copy_from_slice(source.data());
        let (dtype, mut rows) = (source.dtype(), self.mask.rows(source.shape().with_channels(self.channels)));
        let encoded = dtype.encode(&self.values);
        let (mut values, size) = (encoded.chunks(dtype.size()), source.pixel_size() / self.channels);
        let mut places = Vec::new();
        for (y, row) in target.rows_mut().enumerate() {
            checkpoint()?;
            find_over_half(rows.get(y), &mut places);
            for (&at, value) in places.iter().zip(&mut values) {
                let place = &mut row[at * size..][..size];
                match (place, value) {
                    ([level], &[byte]) => *level = byte,
                    (pixel @ [_, _, _], &[byte]) => pixel.copy_from_slice(&[byte; 3]),
                    (place, _) => {
                        place.chunks_exact_mut(value.len()).for_each(|level| level.copy_from_slice(value))
                    }
                }
            }
        }
        Ok(())
    }
}

/// Such values are usually few, so it passes over 16 at a time.
fn find_over_half(mask: &[f32], places: &mut Vec<usize>) {
    let (blocks, rest) = mask.as_chunks();
    places.clear();
    dispatch!(simd::level(), simd => for (number, block) in blocks.iter().enumerate() {
        let mut bits = f32x16::load_array_ref(simd, block).simd_gt(0.5).to_bitmask();
        while bits != 0 {
            places.push(16 * number + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    });
    places.extend((mask.len() - rest.len()..mask.len()).filter(|&at| mask[at] > 0.5));
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "select")]
pub struct Select {
    pub channels: Vec<usize>,
}

impl Kernel for Select {
    fn takes_deep(&self) -> bool {
        true
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        stoker_image::geometry::rearrange::copy_channels(
            source,
            self.channels.iter().copied().zip(0..),
            target,
        )
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Cutout {
    count: Parameter,
    position: Position,
    size: Parameter,
    squared: Parameter,
    fill_mode: Parameter,
    cval: Parameter,
    per_channel: Parameter,
    /// The edges of one fixed patch, which takes the place of drawn ones.
    edges: Option<[f64; 4]>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum FillMode {
    Constant,
    Gaussian,
}

impl Cutout {
    fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let count = self.count.number(draws)?;
        if count > MAX_CUTOUTS {
            return Err(Error::argument(format!("nb_iterations must be at most {MAX_CUTOUTS}, not {count}")));
        }
        // Each patch of the batch takes the next place in a list. Only a listed count is worth adding up.
        let first = match self.count {
            Parameter::Cycle(_) => {
                draws.before(|draws| Ok(self.count.number(draws)?.min(MAX_CUTOUTS) as usize))?
            }
            _ => draws.row * count as usize,
        };
        let patch = |entry| {
            draws.entry = entry;
            self.draw_patch(builder, draws)
        };
        let patches = (first..first + count as usize).map(patch).collect::<Result<_>>()?;
        builder.apply(Patches { patches });
        Ok(())
    }

    fn draw_patch(&self, builder: &PlanBuilder, draws: &mut Draws<'_>) -> Result<Patch> {
        let (Shape { height, width, channels }, dtype) = (builder.shape(), builder.dtype());
        let ([x, y], size) = (self.position.draw(draws)?, self.size.numbers(draws, Size::row(&[2]))?);
        // In single precision, as imgaug does it, since the edges are cut to whole pixels.
        let around = |centre: f64, size: f64, side: usize| {
            [-0.5, 0.5].map(|half| (centre as f32 + size as f32 * half) * side as f32)
        };
        let ([mut x1, mut x2], [y1, y2]) = (around(x, size[1], width), around(y, size[0], height));
        if self.squared.happens(draws)? {
            [x1, x2] = [-0.5, 0.5].map(|half| x1 + (x2 - x1) / 2.0 + (y2 - y1) * half);
        }
        let [x1, y1, x2, y2] =
            self.edges.unwrap_or([x1, y1, x2, y2].map(f64::from)).map(|edge| edge as usize);
        let (x1, y1) = (x1.min(width), y1.min(height));
        let edges @ [_, _, x2, y2] = [x1, y1, x2.clamp(x1, width), y2.clamp(y1, height)];

        let mode: FillMode = self.fill_mode.draw(draws)?.choice("fill_mode")?;
        let levels = self.cval.numbers(draws, Size::row(&[channels]))?;
        let colours = if self.per_channel.happens(draws)? { channels } else { 1 };
        if mode == FillMode::Constant {
            return Ok(Patch {
                edges,
                fill: Fill::Levels(
                    (0..channels).map(|channel| Some(dtype.level(levels[channel % colours]))).collect(),
                ),
            });
        }
        let [low, high] = if dtype.is_float() { [0.0, 1.0] } else { dtype.range() };
        let shape = Shape { height: y2 - y1, width: x2 - x1, channels: colours };
        Ok(Patch {
            edges,
            fill: Fill::Noise(Field::noise(
                Distribution::Normal,
                (low + high) / 2.0,
                (high - low) / 6.0,
                draws,
                shape,
            )),
        })
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "patches")]
struct Patches {
    patches: Vec<Patch>,
}

#[derive(Debug, Serialize)]
struct Patch {
    /// x1, y1, x2, y2
    edges: [usize; 4],
    fill: Fill,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Fill {
    /// `None` leaves a channel as it is.
    Levels(Vec<Option<f64>>),
    /// Floats are kept within 0 to 1.
    Noise(Field),
}

impl Kernel for Patches {
    fn takes_deep(&self) -> bool {
        self.patches.iter().all(|patch| matches!(patch.fill, Fill::Levels(_)))
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        target.data_mut().copy_from_slice(source.data());
        let (dtype, size) = (source.dtype(), source.pixel_size());
        for &Patch { edges: [x1, y1, x2, y2], ref fill } in
            self.patches.iter().filter(|patch| patch.edges[0] < patch.edges[2])
        {
            checkpoint()?;
            let rows = target.rows_mut().take(y2).skip(y1).map(|row| &mut row[x1 * size..x2 * size]);
            match fill {
                Fill::Levels(levels) => {
                    let pixel = |pick: &dyn Fn(&Option<f64>) -> Vec<u8>| {
                        levels.iter().flat_map(pick).collect::<Vec<u8>>().repeat(x2 - x1)
                    };
                    let kept = pixel(&|level| vec![if level.is_some() { 0 } else { u8::MAX }; dtype.size()]);
                    let bytes = pixel(&|level| dtype.encode(&[level.unwrap_or(0.0)]));
                    rows.for_each(|row| {
                        row.iter_mut()
                            .zip(&kept)
                            .zip(&bytes)
                            .for_each(|((to, kept), byte)| *to = *to & kept | byte)
                    });
                }
                Fill::Noise(field) => {
                    let mut noise = field.rows(field.shape().with_channels(source.shape().channels));
                    for (y, row) in rows.enumerate() {
                        let level = |&value: &f32| {
                            if dtype.is_float() {
                                value.clamp(0.0, 1.0).into()
                            } else {
                                dtype.level(value.into())
                            }
                        };
                        dtype.store(&noise.get(y).iter().map(level).collect::<Vec<f64>>(), row);
                    }
                }
            }
        }
        Ok(())
    }
}
