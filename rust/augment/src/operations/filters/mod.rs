//! Operations on each pixel's neighbourhood.

mod blurs;
mod convolution;
mod outlines;
mod segmentation;

use serde::Deserialize;
use stoker_image::geometry::pool::Statistic;
use stoker_image::geometry::resize::Filter;
use stoker_image::{Border, Dtype};
use stoker_runtime::{Error, Result};

use super::Pair;
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::{Parameter, Primitive, Subject};
pub use blurs::{average, motion};
pub use convolution::convolve;
use convolution::{directed_edges, mix};

pub const MAX_WINDOW: f64 = 1023.0;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    GaussianBlur {
        sigma: Parameter,
        radius: Option<usize>,
    },
    AverageBlur {
        size: Pair,
    },
    MedianBlur {
        size: Parameter,
    },
    BilateralBlur {
        diameter: Parameter,
        sigmas: Pair,
    },
    MotionBlur {
        k: Parameter,
        angle: Parameter,
        direction: Parameter,
        order: Parameter,
    },
    MeanShiftBlur {
        radii: Pair,
    },
    Pooling {
        block: Pair,
        statistic: Statistic,
        keep_size: bool,
    },
    Canny(outlines::Canny),
    Cartoon(outlines::Cartoon),
    Segmentation(segmentation::Segmentation),
    /// No rows stand for no change.
    Convolve {
        matrix: Vec<Vec<f64>>,
    },
    Sharpen {
        alpha: Parameter,
        lightness: Parameter,
    },
    Emboss {
        alpha: Parameter,
        strength: Parameter,
    },
    EdgeDetect {
        alpha: Parameter,
    },
    DirectedEdgeDetect {
        alpha: Parameter,
        direction: Parameter,
    },
}

impl Operation {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            Self::Pooling { block, statistic, keep_size } => {
                pool(builder, block.numbers(draws)?, *statistic, *keep_size)
            }
            _ if !builder.has_colours() => Ok(()),
            Self::GaussianBlur { sigma, radius: None } => gaussian_blur(sigma.number(draws)?, builder),
            Self::GaussianBlur { sigma, radius: Some(radius) } => {
                gaussian(builder, sigma.number(draws)?, *radius, Border::Reflect)
            }
            Self::AverageBlur { size } => blurs::average(builder, size.numbers(draws)?),
            Self::MedianBlur { size } => blurs::median(builder, size.number(draws)?),
            Self::BilateralBlur { diameter, sigmas } => {
                blurs::bilateral(builder, diameter.number(draws)?, sigmas.numbers(draws)?)
            }
            Self::MotionBlur { k, angle, direction, order } => blurs::motion(
                builder,
                k.number(draws)?,
                angle.number(draws)?,
                direction.number(draws)?,
                order.number(draws)?,
            ),
            Self::MeanShiftBlur { radii } => {
                let [radius, colour_radius] = radii.numbers(draws)?;
                // imgaug lets OpenCV write over its source.
                blurs::mean_shift(builder, radius, colour_radius, true)
            }
            Self::Canny(canny) => canny.draw(builder, draws),
            Self::Cartoon(cartoon) => cartoon.draw(builder, draws),
            Self::Segmentation(segmentation) => segmentation.draw(builder, draws),
            Self::Convolve { matrix } => matrix.first().map_or(Ok(()), |row| {
                convolve(builder, &matrix.concat(), matrix.len(), row.len(), Border::Reflect, 0.0)
            }),
            Self::Sharpen { alpha, lightness } => {
                let (alpha, mut effect) = (alpha.number(draws)?, [-1.0; 9]);
                effect[4] = 8.0 + lightness.number(draws)?;
                mix(builder, alpha, effect)
            }
            Self::Emboss { alpha, strength } => {
                let (alpha, s) = (alpha.number(draws)?, strength.number(draws)?);
                mix(builder, alpha, [-1.0 - s, -s, 0.0, -s, 1.0, s, 0.0, s, 1.0 + s])
            }
            Self::EdgeDetect { alpha } => {
                mix(builder, alpha.number(draws)?, [0.0, 1.0, 0.0, 1.0, -4.0, 1.0, 0.0, 1.0, 0.0])
            }
            Self::DirectedEdgeDetect { alpha, direction } => {
                mix(builder, alpha.number(draws)?, directed_edges(direction.number(draws)?))
            }
        }
    }
}

/// A drawn size in whole pixels; none if it is negative.
fn window(size: f64, what: &str) -> Result<usize> {
    if size > MAX_WINDOW {
        return Err(Error::argument(format!("{what} must be at most {MAX_WINDOW}, not {size}")));
    }
    Ok(size as usize)
}

fn pool(
    builder: &mut PlanBuilder,
    [rows, columns]: [f64; 2],
    statistic: Statistic,
    keep_size: bool,
) -> Result<()> {
    let block = [window(rows, "kernel_size")?.max(1), window(columns, "kernel_size")?.max(1)];
    let pooled = |size: [usize; 2]| [0, 1].map(|axis| size[axis].div_ceil(block[axis]));
    let (size, frame) = (builder.shape().size(), builder.frame);
    if block == [1, 1] || frame.is_empty() || (keep_size && builder.subject != Subject::Image) {
        return Ok(());
    }
    if builder.subject == Subject::Image {
        builder.resample(Primitive::Pool { block, statistic }, pooled(size))?;
    }
    match keep_size {
        true => builder.resize_to(Filter::Area, size, size),
        false => builder.resize_to(Filter::Cubic, pooled(frame.size()), pooled(size)),
    }
}

/// Blurs over `radius` pixels to each side. A constant border is zero, and a `sigma` of 0.001 or less does nothing.
pub fn gaussian(builder: &mut PlanBuilder, sigma: f64, radius: usize, border: Border) -> Result<()> {
    const MAX_SIGMA: f64 = 2000.0;
    const MAX_RADIUS: usize = 10_000;
    if sigma > MAX_SIGMA {
        return Err(Error::argument(format!("sigma must be at most {MAX_SIGMA}, not {sigma}")));
    }
    if radius > MAX_RADIUS {
        return Err(Error::argument(format!("a blur's radius must be at most {MAX_RADIUS}, not {radius}")));
    }
    if sigma > 1e-3 {
        builder.plan.push(Primitive::GaussianBlur { sigma, radius, border });
    }
    Ok(())
}

/// imgaug cuts its kernel off much earlier than the usual three deviations a side.
pub fn gaussian_blur(sigma: f64, builder: &mut PlanBuilder) -> Result<()> {
    // Except for the dtypes that it leaves to SciPy.
    if matches!(builder.dtype(), Dtype::U32 | Dtype::U64 | Dtype::I64 | Dtype::F128) {
        return gaussian(builder, sigma, (4.0 * sigma + 0.5) as usize, Border::Reflect);
    }
    let deviations = match sigma {
        ..3.0 => 3.3,
        3.0..5.0 => 2.9,
        _ => 2.6,
    };
    gaussian(builder, sigma, ((sigma * deviations) as usize).max(5) / 2, Border::Reflect)
}
