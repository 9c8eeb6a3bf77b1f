//! The maps that bend an image and keep its size. Positions are pixel indices.

use std::ops::Range;

use serde::Deserialize;
use stoker_image::Shape;
use stoker_image::geometry::warp::{Axes, Knots, Lens, Remap};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::random::Words;
use stoker_runtime::{Error, Result, quantiles};

use crate::draw::expression::{Evaluation, Id};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distortion {
    /// Where each column and each row comes from.
    Axes { columns: Id, rows: Id },
    /// Each has two numbers, as in [`Lens`].
    Lens { centre: Id, source_centre: Id, units: Id, terms: Id },
    /// Shifts by blurred normal noise of deviation `strength`, whose edges repeat. Unless `is_diagonal`, the noise for
    /// the shifts down lies below that for the shifts across. `seed` is a uniform draw.
    Elastic { strength: Id, sigma: Id, radius: Id, seed: Id, is_diagonal: bool },
}

impl Distortion {
    pub fn draw(&self, shape: Shape, values: &mut Evaluation<'_>) -> Result<Remap> {
        Ok(match *self {
            Self::Axes { columns, rows } => {
                let mut positions = |id, side: usize| match values.values(id)? {
                    all if all.len() == side && all.iter().all(|position| position.is_finite()) => {
                        Ok(all.iter().map(|&position| position as f32).collect())
                    }
                    _ => Err(Error::argument(format!("needs a finite position for each of {side} pixels"))),
                };
                Remap::Axes(Axes {
                    columns: positions(columns, shape.width)?,
                    rows: positions(rows, shape.height)?,
                })
            }
            Self::Lens { centre, source_centre, units, terms } => Remap::Lens(Lens {
                centre: values.numbers(centre)?,
                source_centre: values.numbers(source_centre)?,
                units: values.numbers(units)?,
                terms: values.numbers(terms)?,
            }),
            Self::Elastic { strength, sigma, radius, seed, is_diagonal } => {
                let bell = Bell::new(values.number(sigma)?, values.counts::<1>(radius)?[0]);
                let noise =
                    (Words(values.number(seed)?.to_bits()), values.number(strength)?.clamp(-1e6, 1e6) as f32);
                Remap::Knots(elastic(shape, &bell, noise, is_diagonal)?)
            }
        })
    }
}

/// A Gaussian blur. It is smooth over `spacing` pixels, so that one draw can stand for the noise of so many.
struct Bell {
    radius: i64,
    spacing: usize,
    /// The share of the weight that lies before each tap.
    shares: Vec<f64>,
}

impl Bell {
    fn new(sigma: f64, radius: usize) -> Self {
        let (sigma, reach, mut shares) = (sigma.max(1e-3), radius as i64, vec![0.0]);
        for tap in -reach..=reach {
            shares.push(shares[shares.len() - 1] + (-0.5 * (tap as f64 / sigma).powi(2)).exp());
        }
        let total = shares[shares.len() - 1];
        shares.iter_mut().for_each(|share| *share /= total);
        Self { radius: reach, spacing: ((sigma / 2.0) as usize).min(radius / 8).max(1), shares }
    }

    /// The pixels that share a draw. The two at the ends stand alone, since the border repeats them.
    fn cells(&self, side: usize) -> Vec<Range<i64>> {
        let inner = (1..side).step_by(self.spacing).chain((side > 1).then(|| side - 1));
        let mut cuts = Vec::from_iter([0].into_iter().chain(inner).chain([side]).map(|cut| cut as i64));
        cuts.dedup();
        cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// Blurs `rows`, one for each of `cells`, and gives the result at each of `places` as a column.
    fn blur_and_transpose(&self, rows: &[f32], cells: &[Range<i64>], places: &[usize]) -> Result<Vec<f32>> {
        let (width, last) = (rows.len() / cells.len(), cells.len() - 1);
        let (mut columns, mut sums) = (vec![0.0; width * places.len()], vec![0.0; width]);
        for (column, &place) in places.iter().enumerate() {
            checkpoint()?;
            let place = place as i64;
            let before =
                |cut: i64| self.shares[(cut - place + self.radius).clamp(0, 2 * self.radius + 1) as usize];
            let first = cells.partition_point(|cell| cell.end <= place - self.radius).min(last);
            sums.fill(0.0);
            for (number, cell) in cells.iter().enumerate().skip(first) {
                if cell.start > place + self.radius {
                    break;
                }
                let share = if number == last { 1.0 } else { before(cell.end) }
                    - if number == 0 { 0.0 } else { before(cell.start) };
                let weight = (share / ((cell.end - cell.start) as f64).sqrt()) as f32;
                sums.iter_mut().zip(&rows[number * width..]).for_each(|(sum, value)| *sum += weight * value);
            }
            columns[column..]
                .iter_mut()
                .step_by(places.len())
                .zip(&sums)
                .for_each(|(value, &sum)| *value = sum);
        }
        Ok(columns)
    }
}

fn elastic(shape: Shape, bell: &Bell, (words, strength): (Words, f32), is_diagonal: bool) -> Result<Knots> {
    let spacing = bell.spacing.min(shape.height.max(shape.width));
    let knots =
        |side: usize, start: usize| (0..(side - 1) / spacing + 2).map(move |knot| start + knot * spacing);
    let fields = if is_diagonal { 1 } else { 2 };
    let (down, across) = (bell.cells(fields * shape.height), bell.cells(shape.width));
    let table = quantiles::normal_table();
    let draw = |index: usize| strength * table[words.at(index as u32) as usize % table.len()];
    let noise = Vec::from_iter((0..down.len() * across.len()).map(draw));
    let rows = Vec::from_iter((0..fields).flat_map(|field| knots(shape.height, field * shape.height)));
    let columns = Vec::from_iter(knots(shape.width, 0));
    let mut first =
        bell.blur_and_transpose(&bell.blur_and_transpose(&noise, &down, &rows)?, &across, &columns)?;
    let second = if is_diagonal { first.clone() } else { first.split_off(first.len() / 2) };
    Ok(Knots { spacing, columns: columns.len(), shifts: [first, second] })
}
