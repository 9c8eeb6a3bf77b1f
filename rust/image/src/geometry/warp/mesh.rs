//! A piecewise affine map. An even grid of knots spans the output, and each knot names a place in the
//! source. Each cell is two triangles, parted by the diagonal from its top left corner.

use serde::Serialize;

use super::SUBPIXELS;
use crate::Shape;

type Point = [f64; 2];

/// Places count pixels from the centre of the first one. The knots run from there to the height and the
/// width, so the last ones lie a pixel outside, as in imgaug.
#[derive(Debug, Clone, Serialize)]
pub struct Mesh {
    /// There are at least two rows and two columns of knots.
    pub rows: usize,
    pub columns: usize,
    /// x and y in the source for each knot, row by row; all within its pixels' centres.
    pub places: Vec<Point>,
}

impl Mesh {
    /// Where the source's `point` appears in an output of `shape`. Where the mesh folds, it is the copy that
    /// moved least. A point that appears nowhere keeps its offset from the nearest one that does.
    pub fn forward(&self, shape: Shape, point: Point) -> Point {
        let point = point.map(|value| value - 0.5);
        let cell =
            [shape.width as f64 / (self.columns - 1) as f64, shape.height as f64 / (self.rows - 1) as f64];
        let mut best = ((f64::INFINITY, f64::INFINITY), point);
        let mut consider = |knots: [(usize, usize); 3], weights: [f64; 3], inside: bool| {
            let (mut from, mut to) = ([0.0; 2], [0.0; 2]);
            for ((row, column), weight) in knots.into_iter().zip(weights) {
                from = add(from, self.places[row * self.columns + column], weight);
                to = add(to, [column as f64 * cell[0], row as f64 * cell[1]], weight);
            }
            let (offset, shift) = (add(point, from, -1.0), add(to, point, -1.0));
            // Rounded, so that a place that two knots share counts as equally near through both.
            let distance =
                if inside { 0.0 } else { (dot(offset, offset) * f64::from(1 << 20)).round_ties_even() };
            let score = (distance, dot(shift, shift));
            if score < best.0 {
                best = (score, add(to, offset, 1.0));
            }
        };
        let mut found = false;
        for (knots, [a, b, c]) in self.triangles() {
            let [a, b, c] = [a, b, c].map(|corner| add(corner, point, -1.0));
            let areas = [cross(b, c), cross(c, a), cross(a, b)];
            let total: f64 = areas.iter().sum();
            if total != 0.0 && areas.iter().all(|area| area * total >= 0.0) {
                consider(knots, areas.map(|area| area / total), true);
                found = true;
            }
        }
        for (knots, corners) in self.triangles().take_while(|_| !found) {
            for (start, end) in [(0, 1), (1, 2), (2, 0)] {
                let edge = add(corners[end], corners[start], -1.0);
                let along =
                    dot(add(point, corners[start], -1.0), edge) / dot(edge, edge).max(f64::MIN_POSITIVE);
                let mut weights = [0.0; 3];
                (weights[start], weights[end]) = (1.0 - along.clamp(0.0, 1.0), along.clamp(0.0, 1.0));
                consider(knots, weights, false);
            }
        }
        best.1.map(|value| value + 0.5)
    }

    fn triangles(&self) -> impl Iterator<Item = ([(usize, usize); 3], [Point; 3])> {
        let cells = (1..self.rows).flat_map(|row| (1..self.columns).map(move |column| (row, column)));
        cells
            .flat_map(|(row, column)| {
                [(row - 1, column), (row, column - 1)]
                    .map(|side| [(row - 1, column - 1), side, (row, column)])
            })
            .map(|knots| (knots, knots.map(|(row, column)| self.places[row * self.columns + column])))
    }
}

fn add(a: Point, b: Point, factor: f64) -> Point {
    [a[0] + b[0] * factor, a[1] + b[1] * factor]
}

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

fn cross(a: Point, b: Point) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

/// The cell of a pixel on one axis, and how far across it the pixel lies.
#[inline(always)]
fn locate(pixel: usize, knots: usize, side: usize) -> (usize, f32) {
    let position = pixel as f64 * ((knots - 1) as f64 / side as f64);
    (position as usize, (position - position as usize as f64) as f32)
}

/// At `u` across a cell and `v` down it, a position is `top + v * drop + min(u, v) * twist`, of which only `v`
/// changes from row to row.
pub(super) struct MeshRows<'a> {
    mesh: &'a Mesh,
    height: usize,
    cells: Vec<usize>,
    across: Vec<f32>,
    /// The row of cells that `terms` is for.
    band: Option<usize>,
    /// For x and y: top, drop and twist for each column.
    terms: [[Vec<f32>; 3]; 2],
}

impl<'a> MeshRows<'a> {
    pub fn new(mesh: &'a Mesh, Shape { height, width, .. }: Shape) -> Self {
        let (cells, across) = (0..width).map(|x| locate(x, mesh.columns, width)).unzip();
        Self {
            mesh,
            height,
            cells,
            across,
            band: None,
            terms: [(); 2].map(|()| [(); 3].map(|()| vec![0.0; width])),
        }
    }

    /// Writes the x and the y of row `y` in subpixels.
    #[inline(always)]
    pub fn write(&mut self, y: usize, positions: [&mut [f32]; 2]) {
        let (band, down) = locate(y, self.mesh.rows, self.height);
        if self.band.replace(band) != Some(band) {
            self.enter(band);
        }
        for (positions, [tops, drops, twists]) in positions.into_iter().zip(&self.terms) {
            let terms = tops.iter().zip(drops).zip(twists).zip(&self.across);
            for (position, (((top, drop), twist), &across)) in positions.iter_mut().zip(terms) {
                *position = top + down * drop + crate::arithmetic::rows::lesser(across, down) * twist;
            }
        }
    }

    fn enter(&mut self, band: usize) {
        let (upper, lower) = self.mesh.places[band * self.mesh.columns..].split_at(self.mesh.columns);
        for (axis, [tops, drops, twists]) in self.terms.iter_mut().enumerate() {
            let mut start = 0;
            for run in self.cells.chunk_by(|a, b| a == b) {
                let (cell, span) = (run[0], start..start + run.len());
                let [a, b, c, d] = [upper[cell], upper[cell + 1], lower[cell], lower[cell + 1]]
                    .map(|place| (place[axis] * f64::from(SUBPIXELS)) as f32);
                for (top, across) in tops[span.clone()].iter_mut().zip(&self.across[span.clone()]) {
                    *top = a + across * (b - a);
                }
                drops[span.clone()].fill(c - a);
                twists[span].fill((d - c) - (b - a));
                start += run.len();
            }
        }
    }
}
