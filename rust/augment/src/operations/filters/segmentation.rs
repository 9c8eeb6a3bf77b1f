//! `Superpixels` and `Voronoi`: segments of a reduced image take on their mean colour.

use serde::{Deserialize, Serialize};
use stoker_image::geometry::resize::Filter;
use stoker_image::raster::segments;
use stoker_image::{Image, Shape, View};
use stoker_runtime::{Error, Result};

use crate::Parameter;
use crate::draw::builder::PlanBuilder;
use crate::draw::{Draws, Size};
use crate::plan::Kernel;

#[derive(Debug, Clone, Deserialize)]
pub struct Segmentation {
    cells: Cells,
    replace: Parameter,
    max_size: Option<usize>,
    interpolation: Option<Parameter>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cells {
    Superpixels(Parameter),
    Voronoi(Points),
}

/// imgaug's point samplers.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Points {
    Given(Vec<[f64; 2]>),
    Uniform(Parameter),
    Grid { rows: Parameter, columns: Parameter, relative: bool },
    Dropout { points: Box<Points>, keep: Parameter },
    Subsample { points: Box<Points>, most: usize },
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename_all = "snake_case")]
enum Paint {
    /// About as many as `chosen` is long.
    Superpixels {
        chosen: Vec<bool>,
    },
    Voronoi {
        points: Vec<[f64; 2]>,
        chosen: Vec<bool>,
    },
}

impl Kernel for Paint {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        match self {
            Self::Superpixels { chosen } => segments::paint(
                source,
                &segments::superpixels(source, chosen.len())?,
                chosen,
                f64::round_ties_even,
                target,
            ),
            Self::Voronoi { points, chosen } => segments::paint(
                source,
                &segments::voronoi(source.shape(), points)?,
                chosen,
                f64::trunc,
                target,
            ),
        }
    }

    fn cost(&self) -> usize {
        if matches!(self, Self::Voronoi { .. }) { 40 } else { 400 }
    }
}

impl Segmentation {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let shape = builder.shape();
        let factor =
            self.max_size.map_or(1.0, |most| (most as f64 / shape.height.max(shape.width) as f64).min(1.0));
        let [height, width] = shape.size().map(|side| ((side as f64 * factor) as usize).max(1));
        let paint = match &self.cells {
            Cells::Superpixels(count) => {
                let count = (count.number(draws)? as usize).clamp(1, height * width);
                let chosen = coins(&self.replace, count, draws)?;
                if !chosen.contains(&true) {
                    return Ok(());
                }
                Some(Paint::Superpixels { chosen })
            }
            Cells::Voronoi(points) => {
                let points = points.draw(shape.resized(height, width), draws)?;
                let chosen = coins(&self.replace, points.len(), draws)?;
                chosen.contains(&true).then_some(Paint::Voronoi { points, chosen })
            }
        };
        let filter = self.interpolation.as_ref().map(|name| name.draw(draws)?.filter()).transpose()?;
        builder.resize(filter.unwrap_or(Filter::Linear), [height, width])?;
        if let Some(paint) = paint {
            builder.apply(paint);
        }
        builder.resize(filter.unwrap_or(Filter::Area), shape.size())
    }
}

fn coins(parameter: &Parameter, count: usize, draws: &mut Draws<'_>) -> Result<Vec<bool>> {
    Ok(parameter.numbers(draws, Size::whole(&[count]))?.into_iter().map(|number| number > 0.5).collect())
}

impl Points {
    fn draw(&self, shape: Shape, draws: &mut Draws<'_>) -> Result<Vec<[f64; 2]>> {
        const MAX_POINTS: f64 = 1e7;
        let (height, width) = (shape.height as f64, shape.width as f64);
        Ok(match self {
            Self::Given(points) => points.clone(),
            Self::Uniform(count) => match count.number(draws)? {
                count if count > MAX_POINTS => {
                    return Err(Error::argument(format!(
                        "n_points must be at most {MAX_POINTS}, not {count}"
                    )));
                }
                count => (0..(count as usize).max(1))
                    .map(|_| [width, height].map(|side| (draws.unit() * side).round()))
                    .collect(),
            },
            Self::Grid { rows, columns, relative } => {
                let count = |number: f64, side: f64| {
                    (if *relative { (number * side).round_ties_even() } else { number }).clamp(1.0, side)
                        as usize
                };
                let (rows, columns) =
                    (count(rows.number(draws)?, height), count(columns.number(draws)?, width));
                let centre = |at: usize, count: usize, side: f64| (at as f64 + 0.5) * side / count as f64;
                (0..rows * columns)
                    .map(|at| [centre(at % columns, columns, width), centre(at / columns, rows, height)])
                    .collect()
            }
            Self::Dropout { points, keep } => {
                let points = points.draw(shape, draws)?;
                let mut kept = coins(keep, points.len(), draws)?;
                if !kept.is_empty() && !kept.contains(&true) {
                    kept[(points.len() - 1) / 2] = true;
                }
                points.into_iter().zip(kept).filter_map(|(point, kept)| kept.then_some(point)).collect()
            }
            Self::Subsample { points, most } => {
                let mut points = points.draw(shape, draws)?;
                if points.len() > *most {
                    draws.shuffle(&mut points);
                    points.truncate(*most);
                }
                points
            }
        })
    }
}
