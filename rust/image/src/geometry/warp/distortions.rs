//! Three smooth maps: one for each axis, one about a centre, and one between knots. Their positions are pixel indices,
//! and lead from the output back to the source.

use fearless_simd::dispatch;
use serde::Serialize;
use stoker_runtime::simd;

use super::SUBPIXELS;
use super::remap::Writer;
use crate::arithmetic::rows::{greater, lesser};

type Point = [f64; 2];

#[inline(always)]
fn in_subpixels(position: f32) -> f32 {
    lesser(greater(position * SUBPIXELS as f32, -1e9), 1e9)
}

/// Where each column and each row of the output lies in the source. Neither list is empty.
#[derive(Debug, Clone, Serialize)]
pub struct Axes {
    pub columns: Vec<f32>,
    pub rows: Vec<f32>,
}

impl Axes {
    pub(super) fn writer(&self) -> Writer<'_> {
        let columns = Vec::from_iter(self.columns.iter().map(|&x| in_subpixels(x)));
        Box::new(move |y, [xs, ys]| {
            xs.iter_mut().zip(&columns).for_each(|(x, &column)| *x = column);
            ys.fill(in_subpixels(self.rows[y]));
        })
    }

    pub(super) fn forward(&self, [x, y]: Point) -> Point {
        [first_place(&self.columns, x), first_place(&self.rows, y)]
    }
}

/// Where `positions` first reach `position`. Beyond their ends they rise by one for each place.
fn first_place(positions: &[f32], position: f64) -> f64 {
    let at = |place: usize| f64::from(positions[place]);
    match (0..positions.len()).find(|&place| at(place) >= position) {
        Some(0) => position - at(0),
        Some(place) => place as f64 - (at(place) - position) / (at(place) - at(place - 1)),
        None => {
            (positions.len() - 1) as f64 + position
                - positions.iter().fold(at(0), |most, &each| most.max(each.into()))
        }
    }
}

/// A lens: a distance r from `centre`, in `units` across and down, comes from r (1 + a r² + b r⁴) from `source_centre`.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Lens {
    pub centre: Point,
    pub source_centre: Point,
    pub units: Point,
    /// a and b.
    pub terms: [f64; 2],
}

impl Lens {
    pub(super) fn write(&self, y: usize, [xs, ys]: [&mut [f32]; 2]) {
        let [centre, source, units, [a, b]] = [self.centre, self.source_centre, self.units, self.terms]
            .map(|pair| pair.map(|number| number as f32));
        let (rise, per_unit) = (y as f32 - centre[1], units.map(|unit| 1.0 / unit));
        let down = rise * per_unit[1];
        dispatch!(simd::level(), _simd => for (column, (x, y)) in xs.iter_mut().zip(ys).enumerate() {
            let run = column as i32 as f32 - centre[0];
            let across = run * per_unit[0];
            let square = across * across + down * down;
            let gain = 1.0 + square * (a + square * b);
            (*x, *y) = (in_subpixels(source[0] + run * gain), in_subpixels(source[1] + rise * gain));
        });
    }

    /// A point that the lens shows nowhere goes to where the image folds back.
    pub(super) fn forward(&self, point: Point) -> Point {
        let offset = [0, 1].map(|axis| point[axis] - self.source_centre[axis]);
        let goal = (offset[0] / self.units[0]).hypot(offset[1] / self.units[1]);
        let source = |share: f64| {
            let square = (share * goal).powi(2);
            share * (1.0 + square * (self.terms[0] + square * self.terms[1]))
        };
        const STRIDE: f64 = 1.0 / 16.0;
        let mut share = 0.0;
        while share < 16.0 && (source(share)..1.0).contains(&source(share + STRIDE)) {
            share += STRIDE;
        }
        for halvings in 1..30 {
            let next = share + STRIDE / f64::from(1 << halvings);
            share = if (source(share)..1.0).contains(&source(next)) { next } else { share };
        }
        [0, 1].map(|axis| self.centre[axis] + offset[axis] * share)
    }
}

/// Each pixel comes from its own place plus a shift, which is blended between knots that lie `spacing` pixels apart.
#[derive(Debug, Clone, Serialize)]
pub struct Knots {
    pub spacing: usize,
    /// The knots of a row. Rows and columns reach at least one knot past the last pixel.
    pub columns: usize,
    /// Across and down, row by row.
    pub shifts: [Vec<f32>; 2],
}

impl Knots {
    pub(super) fn writer(&self, width: usize) -> Writer<'_> {
        let share = |pixel: usize| (pixel % self.spacing) as f32 / self.spacing as f32;
        let places = Vec::from_iter((0..width).map(|x| (x / self.spacing, share(x))));
        // For each axis, the rows of knots above and below the pixels, with a value for each pixel.
        let (mut spread, mut band) = ([(); 2].map(|()| [vec![0.0; width], vec![0.0; width]]), None);
        Box::new(move |y, positions| {
            let (row, part) = (y / self.spacing, share(y));
            let before = band.replace(row);
            for (axis, ([above, below], positions)) in spread.iter_mut().zip(positions).enumerate() {
                let fill = |row: usize, values: &mut [f32]| {
                    let knots = &self.shifts[axis][row * self.columns..][..self.columns];
                    for (value, &(knot, share)) in values.iter_mut().zip(&places) {
                        *value = knots[knot] + (knots[knot + 1] - knots[knot]) * share;
                    }
                };
                if before != Some(row) {
                    match before.is_some_and(|before| before + 1 == row) {
                        true => std::mem::swap(above, below),
                        false => fill(row, above),
                    }
                    fill(row + 1, below);
                }
                let (start, slope) = if axis == 0 { (0.0, 1.0) } else { (y as f32, 0.0) };
                let pixels = positions.iter_mut().zip(above.iter().zip(below.iter())).enumerate();
                dispatch!(simd::level(), _simd => for (column, (position, (above, below))) in pixels {
                    *position = in_subpixels(start + slope * column as i32 as f32 + (above + (below - above) * part));
                });
            }
        })
    }

    fn shift_at(&self, point: Point) -> Point {
        let counts = [self.columns, self.shifts[0].len() / self.columns];
        let [(left, across), (top, down)] = [0, 1].map(|axis| {
            let place = (point[axis] / self.spacing as f64).clamp(0.0, (counts[axis] - 1) as f64);
            let knot = (place as usize).min(counts[axis] - 2);
            (knot, place - knot as f64)
        });
        self.shifts.each_ref().map(|shifts| {
            let along = |row: usize| {
                let [a, b] = [left, left + 1].map(|column| f64::from(shifts[row * self.columns + column]));
                a + (b - a) * across
            };
            along(top) + (along(top + 1) - along(top)) * down
        })
    }

    /// Steps towards the place that shows `point`. Where the map folds, it gives the nearest miss.
    pub(super) fn forward(&self, point: Point) -> Point {
        let (mut place, mut best) = (point, (f64::INFINITY, point));
        for _ in 0..64 {
            let shift = self.shift_at(place);
            let miss = [0, 1].map(|axis| place[axis] + shift[axis] - point[axis]);
            let distance = miss[0].abs() + miss[1].abs();
            best = if distance < best.0 { (distance, place) } else { best };
            if distance < 1e-3 {
                break;
            }
            place = [0, 1].map(|axis| place[axis] - 0.7 * miss[axis]);
        }
        best.1
    }
}
