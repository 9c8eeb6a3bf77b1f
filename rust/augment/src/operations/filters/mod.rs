//! Operations on each pixel's neighbourhood.

use serde::Deserialize;
use stoker_runtime::{Error, Result};

use crate::draft::Draft;
use crate::draws::Draws;
use crate::{Parameter, Primitive};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    GaussianBlur { sigma: Parameter },
}

impl Operation {
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        match self {
            _ if !draft.has_colours() => Ok(()),
            Self::GaussianBlur { sigma } => gaussian_blur(sigma.number(draws)?, draft),
        }
    }
}

fn gaussian_blur(sigma: f64, draft: &mut Draft) -> Result<()> {
    const MAX_SIGMA: f64 = 2000.0;
    if sigma > MAX_SIGMA {
        return Err(Error::argument(format!("sigma must be at most {MAX_SIGMA}, not {sigma}")));
    }
    if sigma > 1e-3 {
        // imgaug cuts its kernel off much earlier than the usual three deviations a side.
        let width = sigma
            * if sigma < 3.0 {
                3.3
            } else if sigma < 5.0 {
                2.9
            } else {
                2.6
            };
        draft.plan.push(Primitive::GaussianBlur { sigma, radius: (width as usize).max(5) / 2 });
    }
    Ok(())
}
