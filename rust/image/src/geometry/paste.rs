//! Draws one planar image on another, through any projective map. Pixels that it does not cover stay as they are, so
//! a mosaic is a few of these and needs no canvas of its own.
//!
//! Sampling is bilinear: first down and then across, each with a weight in 128ths and rounded to whole levels.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u8x16, u8x32, u16x16};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::matrix::Projective;
use crate::buffer::planar::{Planar, PlanarMut};

/// The outputs that one byte shuffle serves, and the bytes that it can choose from.
const GROUP: usize = 8;
const WINDOW: usize = 16;

/// Draws each pixel of `target` whose centre `to_source` takes into `shown`, a box `[x1, y1, x2, y2]` in `source`.
pub fn paste(
    source: &Planar,
    to_source: Projective,
    shown: [f64; 4],
    target: &mut PlanarMut<'_>,
) -> Result<()> {
    match to_source.0 {
        [[a, 0.0, c], [0.0, e, f], [0.0, 0.0, 1.0]] => {
            let (from, to) = (source.shape(), target.shape);
            let across = Axis::new(|x| a * x + c, shown[0]..shown[2], from.width, to.width);
            let down = Axis::new(|y| e * y + f, shown[1]..shown[3], from.height, to.height);
            along_axes(source, &across, &down, target)
        }
        _ => pixel_by_pixel(source, to_source, shown, target),
    }
}

/// The pixel before a position, and the weight of the one after it.
#[derive(Clone, Copy)]
struct Tap {
    pixel: usize,
    weight: u16,
}

impl Tap {
    #[inline(always)]
    fn at(position: f64, side: usize) -> Self {
        let subpixels = ((position - 0.5).max(0.0).min((side - 1) as f64) * 128.0 + 0.5) as i32;
        Self { pixel: subpixels as usize >> 7, weight: subpixels as u16 & 127 }
    }
}

#[inline(always)]
fn mix(first: u8, second: u8, weight: u16) -> u8 {
    ((u16::from(first) * (128 - weight) + u16::from(second) * weight + 64) >> 7) as u8
}

/// The taps of the target's pixels from `first` on, as far as the source is shown.
struct Axis {
    first: usize,
    taps: Vec<Tap>,
}

impl Axis {
    fn new(to_source: impl Fn(f64) -> f64, shown: Range<f64>, from: usize, to: usize) -> Self {
        let positions = (0..to).map(|pixel| to_source(pixel as f64 + 0.5));
        Self {
            first: positions.clone().position(|position| shown.contains(&position)).unwrap_or(0),
            taps: positions.filter(|position| shown.contains(position)).map(|at| Tap::at(at, from)).collect(),
        }
    }
}

/// Makes two groups of outputs, each from a window of its own.
struct Shuffle {
    starts: [usize; 2],
    /// For each output, the places of its two pixels in the window.
    places: [u8; 4 * GROUP],
    weights: [u16; 2 * GROUP],
}

impl Shuffle {
    /// `None` if the taps lie too far apart, which is when the image shrinks to under half.
    fn new(taps: &[Tap], origin: usize) -> Option<Self> {
        let mut shuffle = Self { starts: [0; 2], places: [0; 4 * GROUP], weights: [0; 2 * GROUP] };
        for (half, group) in taps.chunks(GROUP).enumerate() {
            let start = group.iter().map(|tap| tap.pixel).min()?;
            shuffle.starts[half] = start - origin;
            for (output, tap) in (half * GROUP..).zip(group) {
                let place = Some(tap.pixel - start).filter(|place| place + 1 < WINDOW)? as u8;
                shuffle.places[2 * output..][..2].copy_from_slice(&[place, place + 1]);
                shuffle.weights[output] = tap.weight;
            }
        }
        Some(shuffle)
    }

    /// Each of the 16 results is in the low byte of its lane.
    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, row: &[u8]) -> u16x16<S> {
        let window = |half: usize| u8x16::from_slice(simd, &row[self.starts[half]..][..WINDOW]);
        let places = u8x32::load_array_ref(simd, &self.places);
        let pairs: u16x16<S> = window(0).combine(window(1)).swizzle_dyn_within_blocks(places).bitcast();
        let first = pairs & 0xFF;
        // The difference may wrap around, and the sum is right all the same.
        ((first << 7) + ((pairs >> 8) - first) * u16x16::load_array_ref(simd, &self.weights) + 64) >> 7
    }
}

fn along_axes(source: &Planar, across: &Axis, down: &Axis, target: &mut PlanarMut<'_>) -> Result<()> {
    let (Some(one_end), Some(other_end)) = (across.taps.first(), across.taps.last()) else { return Ok(()) };
    let (from, width) = (source.shape(), target.shape.width);
    let columns =
        one_end.pixel.min(other_end.pixel)..(one_end.pixel.max(other_end.pixel) + 2).min(from.width);
    let shuffles: Option<Vec<_>> =
        across.taps.chunks(2 * GROUP).map(|taps| Shuffle::new(taps, columns.start)).collect();
    let (mut between, mut levels) =
        (vec![0; columns.len() + WINDOW], vec![[0; 2 * GROUP]; across.taps.len().div_ceil(2 * GROUP)]);
    for (channel, plane) in target.planes().into_iter().enumerate() {
        let row = |y: usize| &source.plane(channel)[y.min(from.height - 1) * from.width..][columns.clone()];
        for (tap, target) in down.taps.iter().zip(plane.chunks_exact_mut(width).skip(down.first)) {
            checkpoint()?;
            let (above, below, target) =
                (row(tap.pixel), row(tap.pixel + 1), &mut target[across.first..][..across.taps.len()]);
            dispatch!(simd::level(), simd => {
                for ((level, &above), &below) in between.iter_mut().zip(above).zip(below) {
                    *level = mix(above, below, tap.weight);
                }
                if let Some(shuffles) = &shuffles {
                    for (shuffle, levels) in shuffles.iter().zip(&mut levels) {
                        shuffle.apply(simd, &between).store_array(levels);
                    }
                    target.iter_mut().zip(levels.as_flattened()).for_each(|(target, &level)| *target = level as u8);
                } else {
                    for (level, tap) in target.iter_mut().zip(&across.taps) {
                        let place = tap.pixel - columns.start;
                        *level = mix(between[place], between[place + 1], tap.weight);
                    }
                }
            });
        }
    }
    Ok(())
}

fn pixel_by_pixel(
    source: &Planar,
    to_source: Projective,
    [x1, y1, x2, y2]: [f64; 4],
    target: &mut PlanarMut<'_>,
) -> Result<()> {
    let (from, to) = (source.shape(), target.shape);
    let ([[a, b, c], [d, e, f], [g, h, i]], sources) =
        (to_source.0, [0, 1, 2].map(|channel| source.plane(channel)));
    let (mut planes, mut positions) = (target.planes(), vec![[0.0; 3]; to.width]);
    for y in 0..to.height {
        checkpoint()?;
        let centre = y as f64 + 0.5;
        let [c, f, i] = [b * centre + c, e * centre + f, h * centre + i];
        // Each edge of the shown box bounds the row on one side. A pixel of margin leaves the verdict to the exact test.
        let (mut start, mut end) = (0.0, to.width as f64);
        for (slope, offset) in [
            (a - x1 * g, c - x1 * i),
            (x2 * g - a, x2 * i - c),
            (d - y1 * g, f - y1 * i),
            (y2 * g - d, y2 * i - f),
        ] {
            if slope > 1e-9 {
                start = f64::max(start, -offset / slope - 1.5);
            } else if slope < -1e-9 {
                end = f64::min(end, -offset / slope + 1.5);
            }
        }
        let span = (start as usize).min(end as usize)..end as usize;
        dispatch!(simd::level(), _simd => for (x, position) in (span.start as i32..).zip(&mut positions[span.clone()]) {
            let x = f64::from(x) + 0.5;
            let depth = g * x + i;
            *position = [(a * x + c) / depth, (d * x + f) / depth, depth];
        });
        for (x, &[u, v, depth]) in span.clone().zip(&positions[span]) {
            if depth > 0.0 && (x1..x2).contains(&u) && (y1..y2).contains(&v) {
                let (across, down) = (Tap::at(u, from.width), Tap::at(v, from.height));
                let first = down.pixel * from.width + across.pixel;
                // A neighbour without weight may lie past the edge.
                let (right, below) =
                    (usize::from(across.weight > 0), usize::from(down.weight > 0) * from.width);
                for (plane, levels) in planes.iter_mut().zip(sources) {
                    let column = |at: usize| mix(levels[at], levels[at + below], down.weight);
                    plane[y * to.width + x] = mix(column(first), column(first + right), across.weight);
                }
            }
        }
    }
    Ok(())
}
