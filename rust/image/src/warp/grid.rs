//! Where each output pixel falls under an affine map: a term for its column plus a term for its row.

use super::{LANES, SUBPIXELS};
use crate::Matrix;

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

    /// The row terms of x and y for the row that is sampled at the vertical coordinate `centre`.
    #[inline]
    pub fn row(&self, centre: f64) -> [f32; 2] {
        self.matrix.0.map(|[_, slope, shift]| subpixels(slope * centre + shift - 0.5, 0.5))
    }
}

#[inline]
fn subpixels(pixels: f64, extra: f64) -> f32 {
    let value = pixels * f64::from(SUBPIXELS) + extra;
    if value.is_nan() { FAR as f32 } else { value.clamp(-FAR, FAR) as f32 }
}
