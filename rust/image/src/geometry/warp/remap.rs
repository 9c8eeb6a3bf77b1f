//! The maps that are not affine. Each leads back from the output's pixels, and forth from any point of the source.

use std::f64::consts::{PI, TAU};

use fearless_simd::dispatch;
use serde::Serialize;
use stoker_runtime::{Result, simd};

use super::mesh::MeshRows;
use super::{Axes, Flow, Knots, Lens, Mesh, SUBPIXELS};
use crate::Shape;
use crate::arithmetic::rows::{greater, lesser};

type Point = [f64; 2];
/// Writes the x and the y of an output row, in subpixels from the centre of the source's first pixel.
pub(super) type Writer<'a> = Box<dyn FnMut(usize, [&mut [f32]; 2]) + 'a>;

const STEPS: f64 = SUBPIXELS as f64;

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Remap {
    Mesh(Mesh),
    Perspective(Homography),
    Flow(Flow),
    Polar(Polar),
    Jigsaw(Jigsaw),
    Axes(Axes),
    Lens(Lens),
    Knots(Knots),
}

impl Remap {
    pub fn forward(&self, input: Shape, output: Shape, point: Point) -> Result<Point> {
        let (index, centre) = (point.map(|value| value - 0.5), |index: Point| index.map(|value| value + 0.5));
        Ok(match self {
            Self::Mesh(mesh) => mesh.forward(output, point),
            Self::Perspective(homography) => homography.forward(point),
            Self::Flow(flow) => flow.forward(point)?,
            Self::Polar(polar) => centre(polar.forward(input, output, index)),
            Self::Axes(axes) => centre(axes.forward(index)),
            Self::Lens(lens) => centre(lens.forward(index)),
            Self::Knots(knots) => centre(knots.forward(index)),
            Self::Jigsaw(jigsaw) => jigsaw.forward(input, point),
        })
    }

    pub(super) fn writer(&self, input: Shape, output: Shape) -> Result<Writer<'_>> {
        Ok(match self {
            Self::Mesh(mesh) => {
                let mut rows = MeshRows::new(mesh, output);
                Box::new(move |y, positions| dispatch!(simd::level(), _simd => rows.write(y, positions)))
            }
            Self::Perspective(homography) => Box::new(|y, positions| homography.write(y, positions)),
            Self::Flow(flow) => flow.writer()?,
            Self::Polar(polar) => Box::new(move |y, positions| polar.write(input, output, y, positions)),
            Self::Jigsaw(jigsaw) => jigsaw.writer(input),
            Self::Axes(axes) => axes.writer(),
            Self::Lens(lens) => Box::new(|y, positions| lens.write(y, positions)),
            Self::Knots(knots) => knots.writer(output.width),
        })
    }
}

/// Pixels go by their indices and points by their coordinates, through the same matrix, as in imgaug.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Homography {
    matrix: [[f64; 3]; 3],
    inverse: [[f64; 3]; 3],
}

impl Homography {
    /// `None` if three corners of either lie on a line.
    pub fn between(from: [Point; 4], to: [Point; 4]) -> Option<Self> {
        let (from, to) = (from_square(from), from_square(to));
        let [matrix, inverse] = [product(to, adjugate(from)), product(from, adjugate(to))].map(|matrix| {
            let largest = matrix.as_flattened().iter().fold(0.0, |largest, value| value.abs().max(largest));
            matrix.map(|row| row.map(|value| value / largest))
        });
        let is_sound = product(matrix, inverse)[0][0].abs() > 1e-30;
        is_sound.then_some(Self { matrix, inverse })
    }

    /// Lets pixels go by their centres, and so stay under their points.
    pub fn by_centres(self) -> Self {
        let shift = |by: f64| [[1.0, 0.0, by], [0.0, 1.0, by], [0.0, 0.0, 1.0]];
        Self { inverse: product(shift(-0.5), product(self.inverse, shift(0.5))), ..self }
    }

    pub fn forward(&self, [x, y]: Point) -> Point {
        let [across, down, depth] = self.matrix.map(|[a, b, c]| a * x + b * y + c);
        [across / depth, down / depth]
    }

    fn write(&self, y: usize, [xs, ys]: [&mut [f32]; 2]) {
        let scaled = |row: usize, unit: f64| {
            let [a, b, c] = self.inverse[row];
            [a * unit, (b * y as f64 + c) * unit].map(|term| term as f32)
        };
        let (across, down, depth) = (scaled(0, STEPS), scaled(1, STEPS), scaled(2, 1.0));
        dispatch!(simd::level(), _simd => for (column, (x, y)) in xs.iter_mut().zip(ys).enumerate() {
            let column = column as i32 as f32;
            let nearness = 1.0 / (depth[0] * column + depth[1]);
            // The horizon gives infinity or NaN.
            *x = lesser(greater((across[0] * column + across[1]) * nearness, -1e9), 1e9);
            *y = lesser(greater((down[0] * column + down[1]) * nearness, -1e9), 1e9);
        });
    }
}

/// The homography from the unit square to these corners (Heckbert, 1989).
fn from_square([p0, p1, p2, p3]: [Point; 4]) -> [[f64; 3]; 3] {
    let less = |a: Point, b: Point| [a[0] - b[0], a[1] - b[1]];
    let (first, second, sum) = (less(p1, p2), less(p3, p2), less(less(p0, p1), less(p3, p2)));
    let cross = |a: Point, b: Point| a[0] * b[1] - a[1] * b[0];
    let (g, h) = (cross(sum, second) / cross(first, second), cross(first, sum) / cross(first, second));
    let row = |axis: usize| [p1[axis] * (1.0 + g) - p0[axis], p3[axis] * (1.0 + h) - p0[axis], p0[axis]];
    [row(0), row(1), [g, h, 1.0]]
}

fn adjugate(m: [[f64; 3]; 3]) -> [[f64; 3]; 3] {
    let at = |row: usize, column: usize| m[row % 3][column % 3];
    [0, 1, 2]
        .map(|i| [0, 1, 2].map(|j| at(j + 1, i + 1) * at(j + 2, i + 2) - at(j + 1, i + 2) * at(j + 2, i + 1)))
}

fn product(a: [[f64; 3]; 3], b: [[f64; 3]; 3]) -> [[f64; 3]; 3] {
    a.map(|row| [0, 1, 2].map(|column| (0..3).map(|inner| row[inner] * b[inner][column]).sum()))
}

/// In a polar image x is the distance from the centre, and y the angle.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Polar {
    /// Whether the source is the polar one.
    pub back: bool,
}

impl Polar {
    pub fn size_for([height, width]: [usize; 2]) -> [usize; 2] {
        let radius = (height as f64).hypot(width as f64) / 2.0;
        [radius * PI, radius].map(|side| (side.round_ties_even() as usize).max(1))
    }

    /// The centre of the plain image, the distance of a polar column, and the angle of a polar row.
    fn scales(self, input: Shape, output: Shape) -> (Point, f64, f64) {
        let (plain, polar) = if self.back { (output, input) } else { (input, output) };
        let centre = [plain.width as f64 / 2.0, plain.height as f64 / 2.0];
        (centre, centre[0].hypot(centre[1]) / polar.width as f64, TAU / polar.height as f64)
    }

    /// Where a point goes, with both positions in pixel indices.
    fn forward(self, input: Shape, output: Shape, [x, y]: Point) -> Point {
        let (centre, per_column, per_row) = self.scales(input, output);
        if self.back {
            let (sin, cos) = (y * per_row).sin_cos();
            return [centre[0] + x * per_column * cos, centre[1] + x * per_column * sin];
        }
        let (x, y) = (x - centre[0], y - centre[1]);
        [(x * x + y * y).sqrt() / per_column, y.atan2(x).rem_euclid(TAU) / per_row]
    }

    fn write(self, input: Shape, output: Shape, y: usize, [xs, ys]: [&mut [f32]; 2]) {
        let (centre, per_column, per_row) = self.scales(input, output);
        let ((sin, cos), rise) = ((y as f64 * per_row).sin_cos(), y as f64 - centre[1]);
        // The last half row of angles is nearest to the first.
        let last = input.height as f64 - 0.5 - 0.5 / STEPS;
        let places = xs.iter_mut().zip(ys).enumerate();
        dispatch!(simd::level(), _simd => match self.back {
            true => for (column, (x, y)) in places {
                let run = f64::from(column as i32) - centre[0];
                let angle = rough_bearing(run, rise) / per_row;
                *x = ((run * run + rise * rise).sqrt() / per_column * STEPS) as f32;
                *y = if angle >= last { 0.0 } else { (angle * STEPS) as f32 };
            },
            false => for (column, (x, y)) in places {
                let distance = f64::from(column as i32) * per_column;
                *x = ((centre[0] + distance * cos) * STEPS) as f32;
                *y = ((centre[1] + distance * sin) * STEPS) as f32;
            },
        });
    }
}

/// `atan2` from 0 to a full turn, by the polynomial that OpenCV uses, which is good to a hundredth of a degree.
#[inline(always)]
fn rough_bearing(x: f64, y: f64) -> f64 {
    let slope = x.abs().min(y.abs()) / (x.abs().max(y.abs()) + f64::EPSILON);
    let terms = [-0.044_326_555, 0.155_578_652, -0.325_808_397, 0.999_787_841];
    let angle = terms.iter().fold(0.0, |sum, term| sum * slope * slope + term) * slope;
    let angle = if x.abs() < y.abs() { PI / 2.0 - angle } else { angle };
    let angle = if x < 0.0 { PI - angle } else { angle };
    if y < 0.0 { TAU - angle } else { angle }
}

/// The cells divide the image evenly.
#[derive(Debug, Clone, Serialize)]
pub struct Jigsaw {
    pub rows: usize,
    pub columns: usize,
    pub destinations: Vec<usize>,
}

impl Jigsaw {
    fn writer(&self, shape: Shape) -> Writer<'_> {
        let (tall, wide) = (shape.height / self.rows, shape.width / self.columns);
        let mut origins = self.destinations.clone();
        self.destinations.iter().enumerate().for_each(|(cell, &to)| origins[to] = cell);
        let subpixels = |pixel: usize| pixel as i32 as f32 * STEPS as f32;
        Box::new(move |y, [xs, ys]| {
            let cells = &origins[y / tall * self.columns..][..self.columns];
            for ((xs, ys), from) in xs.chunks_mut(wide).zip(ys.chunks_mut(wide)).zip(cells) {
                xs.iter_mut().zip(from % self.columns * wide..).for_each(|(x, from)| *x = subpixels(from));
                ys.fill(subpixels(from / self.columns * tall + y % tall));
            }
        })
    }

    /// The edges of each cell, and how far it moves.
    pub fn cells(&self, shape: Shape) -> impl Iterator<Item = ([f64; 4], Point)> {
        let (tall, wide) = (shape.height / self.rows, shape.width / self.columns);
        let corner =
            move |cell: usize| [cell % self.columns * wide, cell / self.columns * tall].map(|at| at as f64);
        self.destinations.iter().enumerate().map(move |(cell, &to)| {
            let ([x, y], [new_x, new_y]) = (corner(cell), corner(to));
            ([x, y, x + wide as f64, y + tall as f64], [new_x - x, new_y - y])
        })
    }

    fn forward(&self, shape: Shape, point @ [x, y]: Point) -> Point {
        if !((0.0..shape.width as f64).contains(&x) && (0.0..shape.height as f64).contains(&y)) {
            return point;
        }
        let (tall, wide) = (shape.height / self.rows, shape.width / self.columns);
        let (row, column) = (y as usize / tall, x as usize / wide);
        let to = self.destinations[row * self.columns + column];
        [
            x + (to % self.columns * wide) as f64 - (column * wide) as f64,
            y + (to / self.columns * tall) as f64 - (row * tall) as f64,
        ]
    }
}
