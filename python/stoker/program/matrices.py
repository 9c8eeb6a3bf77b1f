"""Affine maps whose entries are expressions. Coordinates are continuous: the first pixel's centre is (0.5, 0.5)."""

from typing import NamedTuple

from stoker.program.expressions import Expression, Value, cos, of, sin


class Matrix(NamedTuple):
    """Takes (x, y) to (a x + b y + c, d x + e y + f)."""

    a: Value = 1
    b: Value = 0
    c: Value = 0
    d: Value = 0
    e: Value = 1
    f: Value = 0

    def then(self, later: "Matrix") -> "Matrix":
        (a, d), (b, e) = later.linear(self.a, self.d), later.linear(self.b, self.e)
        c, f = later.apply(self.c, self.f)
        return Matrix(a, b, c, d, e, f)

    def linear(self, x: Value, y: Value) -> tuple[Expression, Expression]:
        """Where it takes a direction, which no shift moves."""
        return of(self.a) * x + of(self.b) * y, of(self.d) * x + of(self.e) * y

    def apply(self, x: Value, y: Value) -> tuple[Expression, Expression]:
        across, down = self.linear(x, y)
        return across + self.c, down + self.f

    def about(self, x: Value, y: Value) -> "Matrix":
        """The same map with this point as its origin."""
        across, down = self.linear(x, y)
        return self._replace(c=x - across + self.c, f=y - down + self.f)


def translation(x: Value, y: Value) -> Matrix:
    return Matrix(c=x, f=y)


def scaling(x: Value, y: Value) -> Matrix:
    return Matrix(a=x, e=y)


def rotation(angle: Value) -> Matrix:
    """Clockwise, in radians."""
    cosine, sine = cos(angle), sin(angle)
    return Matrix(a=cosine, b=-sine, d=sine, e=cosine)
