//! Operations on each pixel's neighbourhood.

mod convolution;

use serde::Deserialize;
use stoker_image::Border;
use stoker_runtime::{Error, Result};

use crate::draft::Draft;
use crate::draws::Draws;
use crate::{Parameter, Primitive};
pub use convolution::convolve;
use convolution::{directed_edges, mix};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    GaussianBlur {
        sigma: Parameter,
    },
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
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            _ if !draft.has_colours() => Ok(()),
            Self::GaussianBlur { sigma } => gaussian_blur(sigma.number(draws)?, draft),
            Self::Convolve { matrix } => matrix.first().map_or(Ok(()), |row| {
                convolve(draft, &matrix.concat(), matrix.len(), row.len(), Border::Reflect, 0.0)
            }),
            Self::Sharpen { alpha, lightness } => {
                let (alpha, mut effect) = (alpha.number(draws)?, [-1.0; 9]);
                effect[4] = 8.0 + lightness.number(draws)?;
                mix(draft, alpha, effect)
            }
            Self::Emboss { alpha, strength } => {
                let (alpha, s) = (alpha.number(draws)?, strength.number(draws)?);
                mix(draft, alpha, [-1.0 - s, -s, 0.0, -s, 1.0, s, 0.0, s, 1.0 + s])
            }
            Self::EdgeDetect { alpha } => {
                mix(draft, alpha.number(draws)?, [0.0, 1.0, 0.0, 1.0, -4.0, 1.0, 0.0, 1.0, 0.0])
            }
            Self::DirectedEdgeDetect { alpha, direction } => {
                mix(draft, alpha.number(draws)?, directed_edges(direction.number(draws)?))
            }
        }
    }
}

/// Blurs over `radius` pixels to each side. A constant border is zero, and a `sigma` of 0.001 or less does nothing.
pub fn gaussian(draft: &mut Draft, sigma: f64, radius: usize, border: Border) -> Result<()> {
    const MAX_SIGMA: f64 = 2000.0;
    const MAX_RADIUS: usize = 10_000;
    if sigma > MAX_SIGMA {
        return Err(Error::argument(format!("sigma must be at most {MAX_SIGMA}, not {sigma}")));
    }
    if radius > MAX_RADIUS {
        return Err(Error::argument(format!("a blur's radius must be at most {MAX_RADIUS}, not {radius}")));
    }
    if sigma > 1e-3 {
        draft.plan.push(Primitive::GaussianBlur { sigma, radius, border });
    }
    Ok(())
}

/// imgaug cuts its kernel off much earlier than the usual three deviations a side.
pub fn gaussian_blur(sigma: f64, draft: &mut Draft) -> Result<()> {
    let deviations = match sigma {
        ..3.0 => 3.3,
        3.0..5.0 => 2.9,
        _ => 2.6,
    };
    gaussian(draft, sigma, ((sigma * deviations) as usize).max(5) / 2, Border::Reflect)
}
