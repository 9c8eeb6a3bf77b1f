"""Exact arithmetic, which `compare` holds rounded sums against."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike


def exact_dot(a: ArrayLike, b: ArrayLike = 1.0) -> Fraction:
    """Of finite values, widened to float64."""
    (first, first_power), (second, second_power) = (
        np.frexp(each.astype(np.float64).ravel()) for each in np.broadcast_arrays(a, b)
    )
    powers = first_power + second_power
    least = int(powers.min(initial=0))
    whole = [np.ldexp(each, 53).astype(np.int64).tolist() for each in (first, second)]
    total = sum(x * y << shift for x, y, shift in zip(*whole, (powers - least).tolist(), strict=True))
    return Fraction(total) * Fraction(2) ** (least - 106)


def ulps(value: float, exact: Fraction) -> float:
    """The error, in steps between the doubles near `exact`."""
    return float(abs(Fraction(value) - exact) / Fraction(math.ulp(float(exact))))
