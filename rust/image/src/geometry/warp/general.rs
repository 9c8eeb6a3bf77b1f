//! The warp for every map, interpolation, border, dtype and number of channels. The pixels that a row reads are
//! found first, with SIMD, which leaves the loop that reads them without branches.

use fearless_simd::{dispatch, f32x8, f32x16, i32x8, i32x16, prelude::*, u32x8, u32x16};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Buffer, Error, Result, simd};

use super::grid::Positions;
use super::{Interpolation, LANES, SUBPIXELS};
use crate::arithmetic::rows::cubic_weights;
use crate::buffer::real::Real;
use crate::geometry::rearrange::gather;
use crate::{Border, Image, Shape, View};

const STEPS: usize = SUBPIXELS as usize;
/// Channels move this many at a time, so rows have that much slack.
const GROUP: usize = 4;

pub fn warp(
    source: View<'_>,
    positions: Positions<'_>,
    interpolation: Interpolation,
    border: Border,
    fill: &[f64],
    target: &mut Image,
) -> Result<()> {
    let Shape { height, width, .. } = source.shape();
    if height.max(width) >> 30 != 0 || height * width >= u32::MAX as usize {
        return Err(Error::argument(format!("an image of {width} x {height} pixels is too large to warp")));
    }
    let linear = |fraction| [1.0 - fraction, fraction];
    match (interpolation, source.dtype().fits_single()) {
        (Interpolation::Nearest, _) => nearest(source, positions, border, fill, target),
        (Interpolation::Linear | Interpolation::PillowLinear, true) => {
            blend::<f32, 2>(source, positions, linear, border, fill, target)
        }
        (Interpolation::Linear | Interpolation::PillowLinear, false) => {
            blend::<f64, 2>(source, positions, linear, border, fill, target)
        }
        (Interpolation::Cubic | Interpolation::PillowCubic, true) => {
            blend::<f32, 4>(source, positions, cubic_weights, border, fill, target)
        }
        (Interpolation::Cubic | Interpolation::PillowCubic, false) => {
            blend::<f64, 4>(source, positions, cubic_weights, border, fill, target)
        }
    }
}

/// What a block of output pixels reads along one axis. The pixel `side` stands for the fill colour.
#[derive(Clone, Copy)]
struct Taps<const TAPS: usize> {
    pixels: [[u32; LANES]; TAPS],
    steps: [i32; LANES],
}

/// The taps of a row, across and down.
struct Row<const TAPS: usize>([Vec<Taps<TAPS>>; 2]);

impl<const TAPS: usize> Row<TAPS> {
    fn new(positions: &Positions<'_>) -> Self {
        let blank = Taps { pixels: [[0; LANES]; TAPS], steps: [0; LANES] };
        Self([(); 2].map(|()| vec![blank; positions.grid.xs.len()]))
    }

    fn find(&mut self, positions: &mut Positions<'_>, y: usize, shape: Shape, border: Border) {
        let (origin, grid) = (positions.row(y), &positions.grid);
        for (axis, (terms, side)) in
            [(&grid.xs, shape.width), (&grid.ys, shape.height)].into_iter().enumerate()
        {
            let (origin, blocks) = (origin[axis], self.0[axis].iter_mut().zip(terms));
            dispatch!(simd::level(), simd => for (taps, &terms) in blocks {
                let position: i32x8<_> = (f32x8::load_array(simd, terms) + origin).floor().to_int_precise();
                (position & (SUBPIXELS - 1)).store_array(&mut taps.steps);
                let first = match TAPS {
                    1 => ((position >> (SUBPIXELS.ilog2() - 1)) + 1) >> 1,
                    _ => (position >> SUBPIXELS.ilog2()) + (1 - TAPS as i32 / 2),
                };
                for (tap, pixels) in taps.pixels.iter_mut().enumerate() {
                    *pixels = resolve(simd, border, first + tap as i32, side as i32);
                }
            });
        }
    }
}

/// [`Border::resolve`], which takes over for what lies more than a side away.
#[inline(always)]
fn resolve<S: Simd>(simd: S, border: Border, index: i32x8<S>, side: i32) -> [u32; LANES] {
    let (zero, end) = (i32x8::splat(simd, 0), i32x8::splat(simd, side));
    let (before, after) = match border {
        Border::Constant => (end, end),
        Border::Edge => (zero, end - 1),
        Border::Symmetric => (zero - 1 - index, end + (side - 1) - index),
        Border::Reflect => (zero - index, end + (side - 2) - index),
        Border::Wrap => (index + side, index - side),
    };
    let pixels = index.simd_lt(zero).select(before, index.simd_lt(end).select(index, after));
    if border != Border::Constant && (pixels.simd_lt(zero) | pixels.simd_ge(end)).any_true() {
        let exact = |index: i32| border.resolve(index.into(), side as usize).unwrap_or(0) as u32;
        return <[i32; LANES]>::from(index).map(exact);
    }
    bytemuck::cast(<[i32; LANES]>::from(pixels))
}

fn nearest(
    source: View<'_>,
    mut positions: Positions<'_>,
    border: Border,
    fill: &[f64],
    target: &mut Image,
) -> Result<()> {
    let (shape, size) = (source.shape(), source.pixel_size());
    let (fill, data, mut taps) = (source.dtype().encode(fill), source.data(), Row::<1>::new(&positions));
    let mut places = vec![[0; LANES]; positions.grid.xs.len()];
    let mut spare = vec![0; places.len() * LANES * 3 + 1];
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        if border == Border::Constant {
            find_nearest_within(&mut positions, y, shape, &mut places);
        } else {
            taps.find(&mut positions, y, shape, border);
            let blocks = places.iter_mut().zip(&taps.0[0]).zip(&taps.0[1]);
            dispatch!(simd::level(), simd => for ((places, across), down) in blocks {
                let (x, y) = (u32x8::load_array(simd, across.pixels[0]), u32x8::load_array(simd, down.pixels[0]));
                (y * shape.width as u32 + x).store_array(places);
            });
        }
        match size {
            1 => gather_bytes(data, fill[0], &places, &mut spare, row),
            3 => gather_triples(data, &fill, &places, &mut spare, row),
            _ => gather(size, row, |x| data.get(places.as_flattened()[x] as usize * size..).unwrap_or(&fill)),
        }
    }
    Ok(())
}

/// The pixel that each of row `y` reads, or `u32::MAX` beyond the edge. Most warps of masks come to this.
fn find_nearest_within(positions: &mut Positions<'_>, y: usize, shape: Shape, places: &mut [[u32; LANES]]) {
    let (origin, grid) = (positions.row(y), &positions.grid);
    let (xs, ys) = (grid.xs.as_flattened(), grid.ys.as_flattened());
    let (width, height) = (shape.width as u32, shape.height as u32);
    dispatch!(simd::level(), simd => {
        let (wide, rest) = places.as_flattened_mut().as_chunks_mut();
        for ((places, &xs), &ys) in wide.iter_mut().zip(xs.as_chunks().0).zip(ys.as_chunks().0) {
            *places = nearest_places(simd, [xs, ys], origin, [width, height]);
        }
        if let (false, Some(&xs), Some(&ys)) = (rest.is_empty(), grid.xs.last(), grid.ys.last()) {
            let terms = bytemuck::cast([xs, xs, ys, ys]);
            rest.copy_from_slice(&nearest_places(simd, terms, origin, [width, height])[..LANES]);
        }
    });
}

#[inline(always)]
fn nearest_places<S: Simd>(
    simd: S,
    terms: [[f32; 16]; 2],
    origin: [f32; 2],
    [width, height]: [u32; 2],
) -> [u32; 16] {
    let (x, y) = (nearest_pixel(simd, terms[0], origin[0]), nearest_pixel(simd, terms[1], origin[1]));
    (x.simd_lt(width) & y.simd_lt(height)).select(y * width + x, u32x16::splat(simd, u32::MAX)).into()
}

/// A pixel before the first wraps around, to far beyond the last.
#[inline(always)]
fn nearest_pixel<S: Simd>(simd: S, terms: [f32; 16], origin: f32) -> u32x16<S> {
    const MOST: f32 = 2_147_483_520.0;
    let position: i32x16<S> =
        (f32x16::load_array(simd, terms) + origin).floor().max(-MOST).min(MOST).to_int();
    ((position + SUBPIXELS / 2) >> SUBPIXELS.ilog2()).bitcast()
}

fn gather_bytes(data: &[u8], fill: u8, places: &[[u32; LANES]], spare: &mut [u8], row: &mut [u8]) {
    for (levels, places) in spare.as_chunks_mut::<LANES>().0.iter_mut().zip(places) {
        for (level, &place) in levels.iter_mut().zip(places) {
            *level = data.get(place as usize).map_or(fill, |&found| found);
        }
    }
    row.copy_from_slice(&spare[..row.len()]);
}

/// Moves four bytes for three, of which the next pixel overwrites the last.
fn gather_triples(data: &[u8], fill: &[u8], places: &[[u32; LANES]], spare: &mut [u8], row: &mut [u8]) {
    let fill = &fill[..3];
    for (block, places) in places.iter().enumerate() {
        let pixels = &mut spare[block * 3 * LANES..][..3 * LANES + 1];
        for (lane, &place) in places.iter().enumerate() {
            let at = 3 * place as usize;
            match data.get(at..at + 4) {
                Some(bytes) => pixels[3 * lane..][..4].copy_from_slice(bytes),
                None => pixels[3 * lane..][..3].copy_from_slice(data.get(at..at + 3).unwrap_or(fill)),
            }
        }
    }
    row.copy_from_slice(&spare[..row.len()]);
}

fn blend<R: Real, const TAPS: usize>(
    source: View<'_>,
    mut positions: Positions<'_>,
    weights: impl Fn(f64) -> [f64; TAPS],
    border: Border,
    fill: &[f64],
    target: &mut Image,
) -> Result<()> {
    let (shape @ Shape { height, channels, .. }, dtype) = (source.shape(), source.dtype());
    // A copy in floats, with a column and a row of the fill colour.
    let stride = shape.row_len() + channels + GROUP;
    let mut copy = Buffer::new((height + 1).saturating_mul(stride * size_of::<R>()))?;
    let levels: &mut [R] = bytemuck::cast_slice_mut(&mut copy);
    for (y, line) in levels.chunks_exact_mut(stride).enumerate() {
        checkpoint()?;
        let (loaded, rest) = line.split_at_mut(if y < height { shape.row_len() } else { 0 });
        if y < height {
            dtype.load(source.row(y), loaded);
        }
        rest.iter_mut().zip(fill.iter().cycle()).for_each(|(level, &fill)| *level = R::of(fill));
    }
    let kernel = std::array::from_fn(|step| weights(step as f64 / STEPS as f64).map(R::of));
    let black = fill.iter().all(|&level| level == 0.0).then_some([shape.width as u32, height as u32]);
    let (sampler, mut taps) = (Sampler { levels, stride, kernel: &kernel, black }, Row::new(&positions));
    let mut values = vec![R::of(0.0); positions.grid.xs.len() * LANES * channels + GROUP];
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        taps.find(&mut positions, y, shape, border);
        dispatch!(simd::level(), _simd => match channels {
            1 => sampler.row::<1>(&taps, 1, &mut values),
            3 => sampler.row::<GROUP>(&taps, 3, &mut values),
            _ => sampler.row::<GROUP>(&taps, channels, &mut values),
        });
        dtype.store(&values, row);
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Sampler<'a, R, const TAPS: usize> {
    levels: &'a [R],
    stride: usize,
    kernel: &'a [[R; TAPS]; STEPS],
    /// The column and the row of the fill colour, if that is zero.
    black: Option<[u32; 2]>,
}

impl<R: Real, const TAPS: usize> Sampler<'_, R, TAPS> {
    #[inline(always)]
    fn row<const WIDE: usize>(self, Row([xs, ys]): &Row<TAPS>, channels: usize, values: &mut [R]) {
        for (block, (xs, ys)) in xs.iter().zip(ys).enumerate() {
            let only = |taps: &Taps<TAPS>, pixel: u32| {
                taps.pixels.as_flattened().iter().all(|&tapped| tapped == pixel)
            };
            if self.black.is_some_and(|[x, y]| only(xs, x) || only(ys, y)) {
                values[block * LANES * channels..][..LANES * channels].fill(R::of(0.0));
                continue;
            }
            for lane in 0..LANES {
                let across = &self.kernel[xs.steps[lane] as usize % STEPS];
                let down = &self.kernel[ys.steps[lane] as usize % STEPS];
                for first in (0..channels).step_by(WIDE) {
                    let mut sums = [R::of(0.0); WIDE];
                    for (ys, &weight) in ys.pixels.iter().zip(down) {
                        let levels = &self.levels[ys[lane] as usize * self.stride..][..self.stride];
                        let mut line = [R::of(0.0); WIDE];
                        for (xs, &weight) in xs.pixels.iter().zip(across) {
                            let at = xs[lane] as usize * channels + first;
                            line.iter_mut()
                                .zip(&levels[at..at + WIDE])
                                .for_each(|(sum, &level)| *sum += level * weight);
                        }
                        sums.iter_mut().zip(line).for_each(|(sum, line)| *sum += line * weight);
                    }
                    values[(block * LANES + lane) * channels + first..][..WIDE].copy_from_slice(&sums);
                }
            }
        }
    }
}
