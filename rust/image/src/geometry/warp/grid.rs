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
        Self { matrix, xs, ys }
    }

    /// How far x and y move from one row to the next, in pixels.
    #[cfg(target_arch = "x86_64")]
    pub fn heading(&self) -> [f64; 2] {
        self.matrix.0.map(|[_, slope, _]| slope)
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
        Ok(Self { grid: Grid::new(matrix, output.width, |x| x as f64 + 0.5), writer })
    }

    pub fn is_affine(&self) -> bool {
        self.writer.is_none()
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
