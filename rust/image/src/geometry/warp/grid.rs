//! Where each output pixel falls: a term for its column plus a term for its row. Under an affine map the
//! column terms serve every row; other maps write them anew for each.

use super::remap::Writer;
use super::{LANES, Map, SUBPIXELS};
use crate::{Matrix, Shape};
use stoker_runtime::Result;

/// Keeps every term finite, so that no sum is NaN.
const FAR: f64 = 1e30;

/// Positions count subpixels from the centre of the first pixel, and carry half a subpixel extra so that
/// their floor is the nearest one.
pub struct Grid {
    matrix: Matrix,
    /// How far x and y move in three rows, in pixels.
    heading: [isize; 2],
    /// Whether a row's positions lie in order on a line.
    pub is_straight: bool,
    /// The column terms of x and y, padded to whole blocks with copies of the last.
    pub xs: Vec<[f32; LANES]>,
    pub ys: Vec<[f32; LANES]>,
}

impl Grid {
    /// `centre` gives the horizontal coordinate at which a column is sampled.
    pub fn new(matrix: Matrix, width: usize, centre: impl Fn(usize) -> f64) -> Self {
        let [xs, ys] = matrix.0.map(|[slope, _, _]| {
            let term = |x: usize| subpixels(slope * centre(x.min(width - 1)), 0.0);
            (0..width).step_by(LANES).map(|x| std::array::from_fn(|lane| term(x + lane))).collect()
        });
        Self {
            matrix,
            heading: matrix.0.map(|[_, slope, _]| (slope * 3.0).round().clamp(-99.0, 99.0) as isize),
            is_straight: true,
            xs,
            ys,
        }
    }

    /// How far x and y move from one column to the next under an affine map, in pixels.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub fn slopes(&self) -> [f64; 2] {
        self.matrix.0.map(|[slope, _, _]| slope)
    }

    /// How many bytes further on in RGB the third row from here reads. A turned row crosses the source's rows, which the
    /// processor does not foresee.
    #[inline]
    pub fn ahead(&self, row_len: usize) -> isize {
        self.heading[1] * row_len as isize + self.heading[0] * 3
    }

    /// The row terms of x and y for the row that is sampled at the vertical coordinate `centre`.
    #[inline]
    pub fn row(&self, centre: f64) -> [f32; 2] {
        self.matrix.0.map(|[_, slope, shift]| subpixels(slope * centre + shift - 0.5, 0.5))
    }
}

/// The positions of any map, a row at a time.
pub struct Positions<'a> {
    pub grid: Grid,
    writer: Option<Writer<'a>>,
}

impl<'a> Positions<'a> {
    pub fn new(map: Map<'a>, input: Shape, output: Shape) -> Result<Self> {
        let (matrix, writer) = match map {
            Map::Affine(matrix) => (matrix, None),
            Map::Other(remap) => (Matrix::IDENTITY, Some(remap.writer(input, output)?)),
        };
        let grid =
            Grid { is_straight: writer.is_none(), ..Grid::new(matrix, output.width, |x| x as f64 + 0.5) };
        Ok(Self { grid, writer })
    }

    /// Readies `grid` for row `y`, and gives the row terms.
    #[inline(always)]
    pub fn row(&mut self, y: usize) -> [f32; 2] {
        let Some(write) = &mut self.writer else { return self.grid.row(y as f64 + 0.5) };
        write(y, [self.grid.xs.as_flattened_mut(), self.grid.ys.as_flattened_mut()]);
        [0.5; 2]
    }
}

#[inline]
fn subpixels(pixels: f64, extra: f64) -> f32 {
    let value = pixels * f64::from(SUBPIXELS) + extra;
    if value.is_nan() { FAR as f32 } else { value.clamp(-FAR, FAR) as f32 }
}
