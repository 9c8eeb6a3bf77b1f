//! `PiecewiseAffine`: a grid of knots, each moved at random.

use serde::Deserialize;
use stoker_image::Shape;
use stoker_image::warp::Mesh;
use stoker_runtime::{Error, Result};

use super::Resampling;
use crate::draft::{Draft, Sampling};
use crate::draws::{Draws, Size};
use crate::{Parameter, Primitive};

const MAX_KNOTS_PER_SIDE: f64 = 1000.0;

#[derive(Debug, Clone, Deserialize)]
pub struct PiecewiseAffine {
    rows: Parameter,
    columns: Parameter,
    /// Down, then across, for each knot.
    jitter: Parameter,
    in_pixels: bool,
    resampling: Resampling,
}

impl PiecewiseAffine {
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>) -> Result<()> {
        let (rows, columns) = (knots(self.rows.number(draws)?)?, knots(self.columns.number(draws)?)?);
        let jitter = self.jitter.numbers(draws, Size::whole(&[rows * columns, 2]))?;
        let Sampling { interpolation, border, fill } = self.resampling.draw(draft, draws, &[])?;
        let shape @ Shape { height, width, .. } = draft.shape();
        if height < 2 || width < 2 || jitter.iter().all(|&amount| amount == 0.0) {
            return Ok(());
        }
        let sides = shape.size().map(|side| side as f64);
        let units = if self.in_pixels { draft.density() } else { sides };
        let place = |(index, amounts): (usize, &[f64; 2])| {
            let share = [
                (index / columns) as f64 / (rows - 1) as f64,
                (index % columns) as f64 / (columns - 1) as f64,
            ];
            [1, 0].map(|axis| {
                (share[axis] * sides[axis] + amounts[axis] * units[axis]).clamp(0.0, sides[axis] - 1.0)
            })
        };
        let mesh =
            Mesh { rows, columns, places: jitter.as_chunks().0.iter().enumerate().map(place).collect() };
        draft.resample(Primitive::Mesh { mesh, interpolation, border, fill }, shape.size())
    }
}

fn knots(count: f64) -> Result<usize> {
    if count > MAX_KNOTS_PER_SIDE {
        return Err(Error::argument(format!(
            "nb_rows and nb_cols must be at most {MAX_KNOTS_PER_SIDE}, not {count}"
        )));
    }
    Ok(count.max(2.0) as usize)
}
