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

    pub fn mirrors(self) -> bool {
        let [[a, b, _], [d, e, _]] = self.0;
        a * e < b * d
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

/// A map that keeps lines straight. A point `(x, y, 1)` is multiplied by the rows, and divided by the third result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Projective(pub [[f64; 3]; 3]);

impl From<Matrix> for Projective {
    fn from(Matrix([first, second]): Matrix) -> Self {
        Self([first, second, [0.0, 0.0, 1.0]])
    }
}

impl Projective {
    /// This map, followed by `next`.
    pub fn then(self, next: impl Into<Self>) -> Self {
        let product =
            |row: [f64; 3]| [0, 1, 2].map(|column| (0..3).map(|k| row[k] * self.0[k][column]).sum());
        Self(next.into().0.map(product))
    }

    /// Negative for a map that mirrors.
    pub fn determinant(self) -> f64 {
        (0..3).map(|column| self.0[0][column] * self.cofactor(0, column)).sum()
    }

    fn cofactor(self, row: usize, column: usize) -> f64 {
        let at = |down: usize, across: usize| self.0[(row + down) % 3][(column + across) % 3];
        at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1)
    }

    /// `None` when the map flattens the plane. The inverse of an affine map has exactly 0, 0, 1 as its last row.
    pub fn inverse(self) -> Option<Self> {
        if let [first, second, [0.0, 0.0, 1.0]] = self.0 {
            return Matrix([first, second]).inverse().map(Self::from);
        }
        let determinant = self.determinant();
        let inverse = [0, 1, 2].map(|row| [0, 1, 2].map(|column| self.cofactor(column, row) / determinant));
        inverse.as_flattened().iter().all(|value| value.is_finite()).then_some(Self(inverse))
    }

    /// A point beyond the horizon goes far out on its side.
    pub fn apply(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [across, down, depth] = self.0.map(|[a, b, c]| a * x + b * y + c);
        [across, down].map(|value| value / depth.max(1e-6))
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
