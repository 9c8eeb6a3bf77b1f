//! The masks that say how much of a blend's foreground shows.

use serde::{Deserialize, Serialize};
use stoker_image::{Border, Dtype, Image, Shape, View};
use stoker_runtime::{Error, Result};

use super::colours::{self, Space};
use super::elementwise::Select;
use crate::draw::builder::PlanBuilder;
use crate::draw::{Draws, Size};
use crate::plan::Kernel;
use crate::plan::field::Field;
use crate::{Parameter, Plan, Variate};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mask {
    /// One factor for the image, or for each channel.
    Factor {
        value: Parameter,
        per_channel: Parameter,
    },
    Elementwise {
        value: Parameter,
        per_channel: Parameter,
    },
    /// `ends` are the values before and after, and the shares of the side between which it changes.
    Gradient {
        vertical: bool,
        ends: [Parameter; 4],
    },
    /// Without `alpha`, the grid is a checkerboard.
    Grid {
        rows: Parameter,
        columns: Parameter,
        alpha: Option<Parameter>,
    },
    Hues {
        bins: Parameter,
        smoothness: Parameter,
        alpha: Parameter,
        rotation: Parameter,
        space: Space,
    },
    /// Only a loader has the boxes for this mask. With `count`, that many of `names` are drawn; without, they are all of a list.
    Boxes {
        names: Option<Parameter>,
        count: Option<Parameter>,
    },
    Inverted {
        p: Parameter,
        mask: Box<Mask>,
    },
    /// Only a host can make it.
    Python,
    /// What a host has made for one row.
    #[serde(skip)]
    Given(Field),
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Alpha {
    Field(Field),
    /// `plan` gives a level for each pixel, and `table` the alpha for each level.
    Table {
        plan: Plan,
        table: Vec<f32>,
    },
}

impl Mask {
    pub fn needs_boxes(&self) -> bool {
        match self {
            Self::Inverted { mask, .. } => mask.needs_boxes(),
            other => matches!(other, Self::Boxes { .. }),
        }
    }

    pub fn draw(&self, builder: &PlanBuilder, draws: &mut Draws<'_>) -> Result<Alpha> {
        let frame @ Shape { height, width, channels } = builder.frame;
        let plane = frame.with_channels(1);
        // Labels that come alone can claim any size.
        if !matches!(self, Self::Factor { .. }) {
            frame.check_limit()?;
        }
        Ok(Alpha::Field(match self {
            _ if frame.is_empty() => Field::constant(&[0.0]),
            Self::Python => {
                return Err(Error::argument("its masks are made in Python, and cannot be made here"));
            }
            Self::Given(field) => {
                let mask = field.shape();
                let fits = [(mask.height, height), (mask.width, width), (mask.channels, channels)];
                if mask.is_empty()
                    || (builder.has_colours() && fits.iter().any(|&(side, full)| side != 1 && side != full))
                {
                    let [mask, image] =
                        [mask, frame].map(|shape| (shape.height, shape.width, shape.channels));
                    return Err(Error::argument(format!(
                        "cannot blend images of shape {image:?} by a mask of {mask:?}"
                    )));
                }
                field.clone()
            }
            Self::Factor { value, per_channel } => {
                let count = if per_channel.happens(draws)? { channels } else { 1 };
                Field::constant(&value.numbers(draws, Size::row(&[channels]))?[..count])
            }
            Self::Elementwise { value, per_channel } => match per_channel.happens(draws)? {
                true => Field::draw(value, draws, frame)?,
                false if matches!(value, Parameter::Coarse(_)) => Field::draw(value, draws, plane)?,
                false => Field::draw_as(value, draws, plane, &[height, width])?,
            },
            Self::Gradient { vertical, ends } => {
                let [low, high, start, end] =
                    [0, 1, 2, 3].map(|index| ends[index].number(draws).map(|value| value.clamp(0.0, 1.0)));
                let (low, high, shape) =
                    (low?, high?, if *vertical { plane.resized(height, 1) } else { plane.resized(1, width) });
                let [start, end] = [start?, end?].map(|share| (share * shape.len() as f64) as usize);
                let (first, last) = (start.min(end), start.max(end));
                Field::of(
                    shape,
                    (0..shape.len()).map(|place| {
                        let share = if place >= last {
                            1.0
                        } else {
                            place.saturating_sub(first) as f64
                                / (last - first).saturating_sub(1).max(1) as f64
                        };
                        let value = low + (high - low) * share;
                        if end < start { 1.0 - value } else { value }
                    }),
                )
            }
            Self::Grid { rows, columns, alpha } => {
                let grid = |draws: &mut Draws<'_>| -> Result<_> {
                    let rows = (rows.number(draws)? as usize).clamp(1, height);
                    Ok((rows, (columns.number(draws)? as usize).clamp(1, width)))
                };
                let count = |draws: &mut Draws<'_>| grid(draws).map(|(rows, columns)| rows * columns);
                let (rows, columns) = grid(draws)?;
                let cells = match alpha {
                    Some(alpha) => alpha.ragged_numbers(draws, &[rows * columns], count)?,
                    None => (0..rows * columns)
                        .map(|cell| f64::from((cell / columns + cell % columns) % 2 == 0))
                        .collect(),
                };
                let (down, across) = (cells_along(height, rows), cells_along(width, columns));
                Field::of(
                    plane,
                    down.iter().flat_map(|row| across.iter().map(|column| cells[*row * columns + column])),
                )
            }
            Self::Hues { bins, smoothness, alpha, rotation, space } => {
                let count =
                    |draws: &mut Draws<'_>| bins.number(draws).map(|bins| (bins as usize).clamp(1, 256));
                let bins = count(draws)?;
                let sigma = smoothness.number(draws)?.clamp(0.0, 1.0) * 10.0;
                let turn =
                    (rotation.number(draws)? * 256.0 / 360.0).round_ties_even().rem_euclid(256.0) as usize;
                let table = hue_table(&alpha.ragged_numbers(draws, &[bins], count)?, sigma, turn);
                if !builder.has_colours() {
                    // Labels have no pixels to go by, and follow the mean.
                    return Ok(Alpha::Field(Field::constant(&[
                        f64::from(table[..180].iter().sum::<f32>()) / 180.0
                    ])));
                }
                let mut hue = builder.branch();
                colours::convert(&mut hue, *space, Space::Hsv)?;
                hue.convert(Select { channels: vec![0] }, plane, Dtype::U8)?;
                return Ok(Alpha::Table { plan: hue.plan, table });
            }
            Self::Boxes { names, count } => {
                let wanted = match (names, count) {
                    (Some(names), Some(count)) => {
                        let count = count.number(draws)? as usize;
                        Some(names.array(draws, Size::whole(&[count]))?)
                    }
                    (Some(names @ Parameter::Cycle(all)), None) => {
                        Some(names.array(draws, Size::whole(&[all.len()]))?)
                    }
                    _ => None,
                };
                let mut values = vec![0.0; plane.len()];
                for (edges, name) in builder.boxes_by_now() {
                    if wanted.as_ref().is_none_or(|wanted| wanted.contains(&Variate::Text(&name))) {
                        let [x1, y1, x2, y2] = edges.map(|edge| edge as usize);
                        values.chunks_mut(width).take(y2).skip(y1).for_each(|row| row[x1..x2].fill(1.0));
                    }
                }
                Field::Values { shape: plane, values }
            }
            Self::Inverted { p, mask } => {
                let (inverts, opposite) = (p.happens(draws)?, |values: Vec<f32>| {
                    values.into_iter().map(|value| 1.0 - value).collect()
                });
                return Ok(match mask.draw(builder, draws)? {
                    alpha if !inverts => alpha,
                    Alpha::Table { plan, table } => Alpha::Table { plan, table: opposite(table) },
                    Alpha::Field(field) => Alpha::Field(Field::Values {
                        shape: field.shape(),
                        values: opposite(field.values(field.shape())?),
                    }),
                });
            }
        }))
        .and_then(Alpha::checked)
    }
}

/// The cell of each pixel. Cells are whole pixels, and the rest is mirrored onto both ends.
fn cells_along(side: usize, count: usize) -> Vec<usize> {
    let (cell, margin) = (side / count, (side % count / 2) as i64);
    (0..side as i64)
        .map(|place| Border::Reflect.resolve(place - margin, cell * count).unwrap_or(0) / cell)
        .collect()
}

fn hue_table(bins: &[f64], sigma: f64, turn: usize) -> Vec<f32> {
    let level = |hue: usize| bins[(hue + turn) % 256 / 256usize.div_ceil(bins.len())].clamp(0.0, 1.0);
    let radius = if sigma > 0.01 { ((sigma * 2.5) as usize).max(3) / 2 } else { 0 };
    let weights: Vec<f64> = (0..=2 * radius)
        .map(|tap| (-0.5 * ((tap as f64 - radius as f64) / sigma.max(0.01)).powi(2)).exp())
        .collect();
    let smooth = |hue: usize| {
        weights.iter().zip(hue + 256 - radius..).map(|(weight, hue)| weight * level(hue)).sum::<f64>()
    };
    (0..256).map(|hue| (smooth(hue) / weights.iter().sum::<f64>() * 255.0).round() as f32 / 255.0).collect()
}

impl Alpha {
    fn checked(self) -> Result<Self> {
        if let Self::Field(Field::Values { values, .. }) = &self
            && let Some(value) = values.iter().find(|value| !(-1e-4..=1.0001).contains(*value))
        {
            return Err(Error::argument(format!("a blend's factor must be from 0 to 1, not {value}")));
        }
        Ok(self)
    }

    pub fn field_for(&self, source: View<'_>) -> Result<std::borrow::Cow<'_, Field>> {
        Ok(match self {
            Self::Field(field) => std::borrow::Cow::Borrowed(field),
            Self::Table { plan, table } => {
                let levels = plan.run(source)?;
                let values = levels.view().data().iter().map(|&level| table[usize::from(level)]).collect();
                std::borrow::Cow::Owned(Field::Values { shape: levels.shape(), values })
            }
        })
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "mask")]
struct ShowMask {
    alpha: Alpha,
}

impl Kernel for ShowMask {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        let values = self.alpha.field_for(source)?.values(target.shape())?;
        target.data_mut().copy_from_slice(bytemuck::cast_slice(&values));
        Ok(())
    }
}

/// The operation that turns an image into its mask.
#[derive(Debug, Clone, Deserialize)]
pub struct AsImage(Mask);

impl AsImage {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let alpha = self.0.draw(builder, draws)?;
        let channels = if let Alpha::Field(field) = &alpha { field.shape().channels } else { 1 };
        builder.convert(ShowMask { alpha }, builder.shape().with_channels(channels), Dtype::F32)
    }
}
