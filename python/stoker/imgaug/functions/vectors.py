"""Angles and crossings of straight lines."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from stoker.errors import ArgumentError


def angle_between_vectors(v1: ArrayLike, v2: ArrayLike) -> float:
    """In radians, from 0 to pi. A vector of length 0 is at a right angle to every other."""
    first, second = np.asarray(v1, np.float64), np.asarray(v2, np.float64)
    if first.ndim != 1 or first.shape != second.shape:
        raise ArgumentError(f"v1 and v2 must be vectors of one length, not of shapes {first.shape} and {second.shape}")
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    angle: float = np.arccos(np.clip(first @ second / lengths if lengths else 0.0, -1, 1))
    return angle


def compute_line_intersection_point(
    x1: float, y1: float, x2: float, y2: float, x3: float, y3: float, x4: float, y4: float
) -> tuple[float, float] | Literal[False]:
    """Where the endless line through points 1 and 2 meets that through 3 and 4, or False if they are parallel."""
    x1, y1, x2, y2, x3, y3, x4, y4 = map(float, (x1, y1, x2, y2, x3, y3, x4, y4))
    cross = (x2 - x1) * (y4 - y3) - (y2 - y1) * (x4 - x3)
    if cross == 0:
        return False
    along = ((x3 - x1) * (y4 - y3) - (y3 - y1) * (x4 - x3)) / cross
    return x1 + along * (x2 - x1), y1 + along * (y2 - y1)
