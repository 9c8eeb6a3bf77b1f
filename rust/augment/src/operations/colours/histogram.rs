//! Equalisation and its kin.

use serde::{Deserialize, Serialize};
use stoker_image::colour::histogram::{self, Clahe, Method};
use stoker_image::{Dtype, Image, View};
use stoker_runtime::{Error, Result};

use super::Space;
use super::alpha::beside_alpha;
use super::shifts::by_channel;
use crate::Parameter;
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::plan::Kernel;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Equalise,
    EqualiseInSteps,
    PillowEqualise,
    Stretch {
        cutoff: Parameter,
        ignore: Vec<u8>,
        per_channel: Parameter,
    },
    /// `grid` is down, then across; one draw may serve both.
    Clahe {
        limit: Parameter,
        grid: (Parameter, Option<Parameter>),
        least: f64,
        per_channel: Parameter,
    },
}

#[derive(Debug, Clone, Deserialize)]
pub struct Histogram {
    kind: Kind,
    /// From a colour image's space to the one whose brightness alone is to change.
    through: Option<[Space; 2]>,
}

impl Histogram {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        if !matches!((&self.kind, self.through, builder.dtype()), (Kind::Clahe { .. }, None, Dtype::U16)) {
            builder.require_colour(&[])?;
        }
        let methods = self.methods(builder, draws)?;
        let through = self.through.filter(|_| matches!(builder.shape().channels, 3 | 4));
        let add = |builder: &mut PlanBuilder| {
            builder.apply(Spread { methods, through });
            Ok(())
        };
        if through.is_some() { beside_alpha(builder, add) } else { add(builder) }
    }

    fn methods(&self, builder: &PlanBuilder, draws: &mut Draws<'_>) -> Result<Vec<Method>> {
        let shape = builder.shape();
        match &self.kind {
            Kind::Equalise => Ok(vec![Method::Equalise]),
            Kind::PillowEqualise => Ok(vec![Method::EqualiseInSteps { highest: true }]),
            // imgaug hands only small colour images to Pillow, and its own version differs.
            Kind::EqualiseInSteps => {
                Ok(vec![Method::EqualiseInSteps { highest: shape.channels == 3 && shape.len() < 4096 }])
            }
            Kind::Stretch { cutoff, ignore, per_channel } => {
                let cutoffs = by_channel(cutoff, per_channel.happens(draws)?, builder, draws)?;
                Ok(cutoffs
                    .iter()
                    .map(|cutoff| Method::Stretch {
                        cutoff: cutoff.clamp(0.0, 100.0),
                        ignore: ignore.clone(),
                    })
                    .collect())
            }
            Kind::Clahe { limit, grid, least, per_channel } => {
                let each = per_channel.happens(draws)?;
                let (limits, rows) =
                    (by_channel(limit, each, builder, draws)?, by_channel(&grid.0, each, builder, draws)?);
                let columns = grid
                    .1
                    .as_ref()
                    .map_or(Ok(rows.clone()), |columns| by_channel(columns, each, builder, draws))?;
                let grids = rows
                    .into_iter()
                    .zip(columns)
                    .map(|(rows, columns)| [rows, columns].map(|count| count.max(*least).max(1.0).trunc()));
                limits
                    .into_iter()
                    .zip(grids)
                    .map(|(limit, grid)| clahe(limit, grid, builder.dtype()))
                    .collect()
            }
        }
    }
}

/// Each channel of a uint8 image.
pub fn equalise(builder: &mut PlanBuilder) {
    builder.apply(Spread { methods: vec![Method::Equalise], through: None });
}

fn clahe(limit: f64, grid @ [rows, columns]: [f64; 2], dtype: Dtype) -> Result<Method> {
    // Each tile has a table of all levels.
    let most = if dtype == Dtype::U8 { 65_536.0 } else { 1024.0 };
    if rows * columns > most {
        return Err(Error::argument(format!(
            "takes at most {most} tiles for {}, not {rows} x {columns}",
            dtype.name()
        )));
    }
    Ok(if grid == [1.0; 2] {
        Method::Keep
    } else {
        Method::Clahe(Clahe { limit, grid: grid.map(|count| count as usize) })
    })
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "histogram")]
struct Spread {
    methods: Vec<Method>,
    through: Option<[Space; 2]>,
}

impl Kernel for Spread {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        histogram::spread(source, &self.methods, self.through, target)
    }
}
