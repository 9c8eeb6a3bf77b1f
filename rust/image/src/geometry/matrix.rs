//! Affine maps of the plane, in continuous pixel coordinates: the first pixel's centre is (0.5, 0.5).

use serde::Serialize;

/// Two rows: `x' = a x + b y + c` and `y' = d x + e y + f`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Matrix(pub [[f64; 3]; 2]);

impl Matrix {
    pub const IDENTITY: Self = Self::translation(0.0, 0.0);

    pub const fn translation(x: f64, y: f64) -> Self {
        Self([[1.0, 0.0, x], [0.0, 1.0, y]])
    }

    pub const fn scaling(x: f64, y: f64) -> Self {
        Self([[x, 0.0, 0.0], [0.0, y, 0.0]])
    }

    /// This map, followed by `next`.
    pub fn then(self, next: Self) -> Self {
        let [[a, b, c], [d, e, f]] = self.0;
        Self(next.0.map(|[x, y, shift]| [x * a + y * d, x * b + y * e, x * c + y * f + shift]))
    }

    pub fn is_finite(self) -> bool {
        self.0.as_flattened().iter().all(|value| value.is_finite())
    }

    /// `None` when the map flattens the plane.
    pub fn inverse(self) -> Option<Self> {
        let [[a, b, c], [d, e, f]] = self.0;
        let determinant = a * e - b * d;
        let adjugate = [[e, -b, b * f - e * c], [-d, a, d * c - a * f]];
        Some(Self(adjugate.map(|row| row.map(|value| value / determinant)))).filter(|m| m.is_finite())
    }

    #[inline]
    pub fn apply(self, [x, y]: [f64; 2]) -> [f64; 2] {
        self.0.map(|[a, b, c]| a * x + b * y + c)
    }

    /// The upright box around the image of the box `[x1, y1, x2, y2]`. NaN spreads to all four.
    pub fn bounds(self, [x1, y1, x2, y2]: [f64; 4]) -> [f64; 4] {
        let corners = [[x1, y1], [x2, y1], [x2, y2], [x1, y2]].map(|corner| self.apply(corner));
        if corners.as_flattened().iter().any(|value| value.is_nan()) {
            return [f64::NAN; 4];
        }
        let extreme = |axis: usize, pick: fn(f64, f64) -> f64| {
            corners.iter().fold(corners[0][axis], |best, corner| pick(best, corner[axis]))
        };
        [extreme(0, f64::min), extreme(1, f64::min), extreme(0, f64::max), extreme(1, f64::max)]
    }

    /// The most that any length is stretched: the larger singular value.
    pub fn largest_stretch(self) -> f64 {
        let [[a, b, _], [d, e, _]] = self.0;
        ((a + e).hypot(d - b) + (a - e).hypot(d + b)) / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_undoes_the_map() {
        let map = Matrix([[2.0, 1.0, 3.0], [-2.0, 1.0, 5.0]]);
        assert_eq!(map.then(map.inverse().unwrap()), Matrix::IDENTITY);
        assert_eq!(Matrix::scaling(0.0, 1.0).inverse(), None);
    }

    #[test]
    fn stretch_ignores_rotation_and_mirroring() {
        let turn = Matrix([[0.6, -0.8, 0.0], [0.8, 0.6, 0.0]]);
        assert!((Matrix::scaling(-3.0, 0.5).then(turn).largest_stretch() - 3.0).abs() < 1e-12);
    }
}
