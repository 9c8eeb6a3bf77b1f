"""Measures of open paths. A point that is not finite, and the edges at it, count as absent."""

import math

import numpy as np
from numpy.typing import NDArray

from stoker.imgaug.basics.types import Array

Points = Array

# A path is cut this far inside the right and bottom edges, which belong to no pixel.
_INSET = 1e-3
# A cut this near to the path's own next point adds no point.
_NEAR = 1e-2


def finite(points: Points) -> Points:
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def inside(points: Points, size: tuple[int, int]) -> NDArray[np.bool_]:
    return np.asarray(((points >= 0) & (points < size)).all(axis=1))


def subdivide(points: Points, count: int) -> NDArray[np.float64]:
    """The path with `count` more points on each edge."""
    starts = points[:-1, None].astype(np.float64)
    between = starts + (points[1:, None] - starts) * (np.arange(1, count + 1) / (count + 1))[:, None]
    return np.concatenate([np.concatenate([starts, between], axis=1).reshape(-1, 2), points[-1:]])


def distances(points: Points, path: Points) -> NDArray[np.float64]:
    """From each point to the nearest place on a path of one or more points."""
    points, path = points.astype(np.float64), path.astype(np.float64)
    result = np.full(len(points), np.nan)
    with np.errstate(invalid="ignore"):
        steps = np.nan_to_num(np.diff(path, axis=0, append=path[-1:]), posinf=0, neginf=0)
        squares = np.maximum((steps**2).sum(axis=1), np.finfo(np.float64).tiny)
        block = 2**18 // len(path) + 1
        for first in range(0, len(points), block):
            offsets = points[first : first + block, None] - path
            shares = (offsets * steps).sum(axis=2).clip(0, squares) / squares
            gaps = np.linalg.norm(offsets - shares[..., None] * steps, axis=2)
            result[first : first + block] = np.fmin.reduce(gaps, axis=1)
    return result


def clip(points: Points, size: tuple[int, int]) -> list[NDArray[np.float32]]:
    """The runs of a path that lie inside an image."""
    if 0 in size:
        return []
    limits = [min(extent - _INSET, float(np.nextafter(np.float32(extent), np.float32(0)))) for extent in size]
    corners, shown = points.tolist(), inside(points, size).tolist()
    runs: list[list[list[float]]] = [[]]
    for index, end in enumerate(corners):
        start = corners[index - 1]
        if index and not (shown[index - 1] and shown[index]) and (span := _span(start, end, limits)):
            entry, leaving = span
            if not shown[index - 1] and not (shown[index] and math.dist(entry, end) <= _NEAR):
                runs[-1].append(entry)
            if not shown[index] and math.dist(leaving, runs[-1][-1]) > _NEAR:
                runs[-1].append(leaving)
        if shown[index]:
            runs[-1].append(end)
        elif runs[-1]:
            runs.append([])
    return [np.array(run, np.float32) for run in runs if run]


def _span(start: list[float], end: list[float], limits: list[float]) -> list[list[float]]:
    """The first and last point of an edge between the origin and `limits`, or none."""
    if not math.isfinite(sum(start + end)):
        return []
    first, last = 0.0, 1.0
    axes = list(zip(start, end, limits, strict=True))
    for source, target, limit in axes:
        if source != target:
            low, high = sorted((bound - source) / (target - source) for bound in (0, limit))
            first, last = max(first, low), min(last, high)
        elif not 0 <= source <= limit:
            return []
    if first > last:
        return []
    return [
        [min(max(source + share * (target - source), 0), limit) for source, target, limit in axes]
        for share in (first, last)
    ]
