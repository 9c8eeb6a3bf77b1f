//! Quarter turns, and the warps that are not affine.

use serde::Deserialize;
use stoker_image::geometry::pad::PadMode;
use stoker_image::geometry::resize::Filter;
use stoker_image::geometry::warp::{Flow, Homography, Interpolation, Jigsaw, Mesh, Remap};
use stoker_image::{Border, Shape};
use stoker_runtime::{Error, Result};

use super::Resampling;
use crate::draw::builder::{PlanBuilder, Sampling};
use crate::draw::{Draws, Size};
use crate::{Parameter, Primitive, Subject};

const MAX_CELLS_PER_SIDE: f64 = 1000.0;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    QuarterTurns {
        k: Parameter,
        keep_size: bool,
    },
    /// `jitter` is down, then across, for each knot.
    PiecewiseAffine {
        rows: Parameter,
        columns: Parameter,
        jitter: Parameter,
        in_pixels: bool,
        resampling: Resampling,
    },
    Perspective {
        jitter: Parameter,
        keep_size: bool,
        fit_output: bool,
        resampling: Resampling,
    },
    Elastic {
        alpha: Parameter,
        sigma: Parameter,
        resampling: Resampling,
    },
    Jigsaw {
        rows: Parameter,
        columns: Parameter,
        steps: Parameter,
        diagonal: bool,
        allow_pad: bool,
    },
}

impl Operation {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let (frame, array_size) = (builder.frame, builder.shape().size());
        match self {
            Self::QuarterTurns { k, keep_size } => {
                let turns = k.number(draws)?.rem_euclid(4.0) as usize % 4;
                if turns % 2 == 1 {
                    builder.frame = frame.resized(frame.width, frame.height);
                }
                if turns > 0 {
                    builder.plan.push_resizing(
                        Primitive::Turn { turns },
                        array_size[turns % 2],
                        array_size[1 - turns % 2],
                    )?;
                }
                if *keep_size { builder.restore_size(frame, array_size) } else { Ok(()) }
            }
            _ if array_size.contains(&0) || frame.size().contains(&0) => Ok(()),
            Self::PiecewiseAffine { rows, columns, jitter, in_pixels, resampling } => {
                let knots = |draws: &mut Draws<'_>| -> Result<_> {
                    Ok((cells(rows, draws)?.max(2), cells(columns, draws)?.max(2)))
                };
                let count = |draws: &mut Draws<'_>| knots(draws).map(|(rows, columns)| rows * columns * 2);
                let (rows, columns) = knots(draws)?;
                let jitter = jitter.ragged_numbers(draws, &[rows * columns, 2], count)?;
                let sampling = resampling.draw(builder, draws, &[])?;
                if array_size.contains(&1) || jitter.iter().all(|&amount| amount == 0.0) {
                    return Ok(());
                }
                let sides = array_size.map(|side| side as f64);
                let units = if *in_pixels { builder.density() } else { sides };
                let place = |(index, amounts): (usize, &[f64; 2])| {
                    let share = [
                        (index / columns) as f64 / (rows - 1) as f64,
                        (index % columns) as f64 / (columns - 1) as f64,
                    ];
                    [1, 0].map(|axis| {
                        (share[axis] * sides[axis] + amounts[axis] * units[axis])
                            .clamp(0.0, sides[axis] - 1.0)
                    })
                };
                let places = jitter.as_chunks().0.iter().enumerate().map(place).collect();
                builder.remap(Remap::Mesh(Mesh { rows, columns, places }), sampling, array_size)
            }
            Self::Perspective { jitter, keep_size, fit_output, resampling } => {
                let jitter = jitter.numbers(draws, Size::row(&[4, 2]))?;
                let mut sampling = resampling.draw(builder, draws, &[3])?;
                if builder.subject == Subject::Heatmap {
                    sampling.interpolation = Interpolation::Linear;
                }
                let [height, width] = perspective(&jitter, frame.size(), *fit_output)?.1;
                let (homography, size) = perspective(&jitter, array_size, *fit_output)?;
                builder.remap(Remap::Perspective(homography), sampling, size)?;
                builder.frame = frame.resized(height, width);
                if *keep_size { builder.restore_size(frame, array_size) } else { Ok(()) }
            }
            Self::Elastic { alpha, sigma, resampling } => {
                let (alpha, sigma) = (alpha.number(draws)?, sigma.number(draws)?);
                let sampling = resampling.draw(builder, draws, &[])?;
                let flow = Flow::new(frame.size(), draws.next_u64(), alpha, sigma)?;
                at_full_size(builder, |builder| builder.remap(Remap::Flow(flow), sampling, frame.size()))
            }
            Self::Jigsaw { rows, columns, steps, diagonal, allow_pad } => {
                let (rows, columns) = (cells(rows, draws)?.max(1), cells(columns, draws)?.max(1));
                let destinations = shuffled_cells(rows, columns, cells(steps, draws)?, *diagonal, draws)?;
                let [down, across] = [(frame.height, rows), (frame.width, columns)]
                    .map(|(side, count)| (side.next_multiple_of(count) - side) as i64);
                if !allow_pad && down + across > 0 {
                    let Shape { height, width, .. } = frame;
                    return Err(Error::argument(format!(
                        "{rows} x {columns} cells do not divide {height} x {width} pixels; pass allow_pad=True"
                    )));
                }
                builder.was_resized = true;
                at_full_size(builder, |builder| {
                    let amounts = [down / 2, across - across / 2, down - down / 2, across / 2];
                    builder.crop_and_pad(amounts, PadMode::Border(Border::Constant), 0.0)?;
                    let sampling = builder.unblended();
                    builder.remap(
                        Remap::Jigsaw(Jigsaw { rows, columns, destinations }),
                        sampling,
                        builder.frame.size(),
                    )
                })
            }
        }
    }
}

impl PlanBuilder {
    pub fn remap(
        &mut self,
        map: Remap,
        Sampling { interpolation, border, fill }: Sampling,
        size: [usize; 2],
    ) -> Result<()> {
        self.resample(Primitive::Remap { map, interpolation, border, fill }, size)
    }

    pub fn unblended(&self) -> Sampling {
        Sampling {
            interpolation: Interpolation::Nearest,
            ..self.sampling(Interpolation::Nearest, Border::Constant, &[0.0])
        }
    }
}

/// Lets `work` see a map at its image's size.
pub fn at_full_size(
    builder: &mut PlanBuilder,
    work: impl FnOnce(&mut PlanBuilder) -> Result<()>,
) -> Result<()> {
    let array_size = builder.shape().size();
    let was_resized = builder.was_resized || array_size != builder.frame.size();
    builder.resize_to(Filter::Cubic, builder.frame.size(), builder.frame.size())?;
    work(builder)?;
    if builder.is_map() {
        builder.resize_to(Filter::Cubic, builder.frame.size(), array_size)?;
    }
    builder.was_resized = was_resized;
    Ok(())
}

fn cells(parameter: &Parameter, draws: &mut Draws<'_>) -> Result<usize> {
    match parameter.number(draws)? {
        count @ ..=MAX_CELLS_PER_SIDE => Ok(count as usize),
        count => Err(Error::argument(format!(
            "takes at most {MAX_CELLS_PER_SIDE} rows, columns or steps, not {count}"
        ))),
    }
}

/// Each cell has a budget of steps, and swaps with a neighbour while both have some left.
fn shuffled_cells(
    rows: usize,
    columns: usize,
    steps: usize,
    diagonal: bool,
    draws: &mut Draws<'_>,
) -> Result<Vec<usize>> {
    let mut destinations: Vec<usize> = (0..rows * columns).collect();
    let mut budgets: Vec<u64> = destinations.iter().map(|_| draws.below(steps as u64 + 1)).collect();
    for _ in 0..steps {
        stoker_runtime::cancel::checkpoint()?;
        for cell in 0..rows * columns {
            let (down, across) = [(-1, 0), (0, 1), (1, 0), (0, -1), (-1, -1), (-1, 1), (1, 1), (1, -1)]
                [draws.below(4 << u8::from(diagonal)) as usize];
            let row = (cell / columns).saturating_add_signed(down).min(rows - 1);
            let other = row * columns + (cell % columns).saturating_add_signed(across).min(columns - 1);
            if other != cell && budgets[cell] > 0 && budgets[other] > 0 {
                destinations.swap(cell, other);
                budgets[cell] -= 1;
                budgets[other] -= 1;
            }
        }
    }
    Ok(destinations)
}

/// The most by which `fit_output` may multiply the area.
const MAX_FITTED_GROWTH: f64 = 256.0;

/// Stretches the quadrilateral whose corners lie `jitter` inside the image's over an output of about its size.
fn perspective(
    jitter: &[f64],
    [height, width]: [usize; 2],
    fit_output: bool,
) -> Result<(Homography, [usize; 2])> {
    let rectangle = |height: f64, width: f64| [[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]];
    let (sides, unit) = ([width as f64, height as f64], rectangle(1.0, 1.0));
    let mut corners: [[f64; 2]; 4] = std::array::from_fn(|corner| {
        [0, 1].map(|axis| (unit[corner][axis] - jitter[2 * corner + axis].abs() % 1.0).abs() * sides[axis])
    });
    // Large jitter can carry corners past one another; going round the centre keeps the outline from crossing.
    let centre = [0, 1].map(|axis| corners.iter().map(|corner| corner[axis]).sum::<f64>() / 4.0);
    let angle = |[x, y]: &[f64; 2]| ((y - centre[1]) / sides[1]).atan2((x - centre[0]) / sides[0]);
    corners.sort_by(|a, b| angle(a).total_cmp(&angle(b)));

    let longer = |pairs: [(usize, usize); 2]| {
        let lengths =
            pairs.map(|(a, b)| (corners[a][0] - corners[b][0]).hypot(corners[a][1] - corners[b][1]));
        f64::from(lengths[0].max(lengths[1]) as f32).floor().max(2.0)
    };
    let mut size = [longer([(1, 2), (0, 3)]), longer([(0, 1), (3, 2)])];
    let flat = || Error::argument("drew corners that lie on a line; lower the scale");
    let mut homography = Homography::between(corners, rectangle(size[0], size[1])).ok_or_else(flat)?;
    if fit_output {
        let whole = rectangle(sides[1], sides[0]);
        let moved = whole.map(|corner| homography.forward(corner));
        let least = [0, 1].map(|axis| moved.iter().map(|corner| corner[axis]).fold(f64::INFINITY, f64::min));
        let moved = moved.map(|corner| [0, 1].map(|axis| (corner[axis] - least[axis]).round_ties_even()));
        let fitted = [1, 0].map(|axis| moved.iter().map(|corner| corner[axis]).fold(1.0, f64::max));
        // A corner near the horizon flies off. One such draw in thousands must not end a training run.
        if fitted[0] * fitted[1] <= MAX_FITTED_GROWTH * sides[0] * sides[1]
            && let Some(fit) = Homography::between(whole, moved)
        {
            (homography, size) = (fit, fitted);
        }
    }
    Ok((homography, size.map(|side| side as usize)))
}
