"""Filling outlines by COCO's rule: each side is walked on a grid five times as fine as the pixels."""

from collections.abc import Sequence

import numpy as np

from stoker.reference._types import Array

_STEPS = 5


def fill_rings(rings: Sequence[Array], has_holes: bool, height: int, width: int) -> Array:
    """The union of the rings or, if they have holes, the pixels that lie in an odd number of them."""
    masks = np.array([_fill(np.asarray(ring), height, width) for ring in rings], bool).reshape(-1, height, width)
    return np.asarray(masks.sum(axis=0) % 2 == 1 if has_holes else masks.any(axis=0))


def _fill(ring: Array, height: int, width: int) -> Array:
    corners, crossings = (ring * _STEPS + 0.5).astype(int), np.zeros((height + 1, width), int)
    for ends in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        long = int(np.argmax(abs(ends[1] - ends[0])))
        start, end = sorted(ends, key=lambda point: int(point[long]))
        steps = np.arange(end[long] - start[long] + 1)
        walk = (start + (end - start) / max(steps[-1], 1) * steps[:, None] + 0.5).astype(int)
        x, y = np.minimum(walk[:-1], walk[1:])[walk[:-1, 0] != walk[1:, 0]].T
        crosses = (x % _STEPS == _STEPS // 2) & (x >= 0) & (x < width * _STEPS)
        np.add.at(crossings, (((y[crosses] + _STEPS // 2) // _STEPS).clip(0, height), x[crosses] // _STEPS), 1)
    return np.asarray(crossings.cumsum(axis=0)[:height] % 2 == 1)
