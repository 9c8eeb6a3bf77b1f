"""The pixels that lines and faces cover. Work is bounded by the window, however far outside a point lies."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stoker.imgaug.basics.types import Array

Window = tuple[slice, slice]


def window_around(points: Array, margin: int, shape: tuple[int, ...]) -> tuple[Window, NDArray[np.float64]]:
    """The part of the image near the points, and the points as whole pixels of that part."""
    pixels = np.rint(points, dtype=np.float64)
    pixels[~np.isfinite(pixels).all(axis=1)] = np.nan
    seen = pixels[~np.isnan(pixels[:, 0])]
    if not len(seen):
        return (slice(0, 0), slice(0, 0)), pixels
    bounds = np.clip([seen.min(axis=0) - margin, seen.max(axis=0) + margin + 1], 0, (shape[1], shape[0]))
    (left, top), (right, bottom) = bounds.astype(int).tolist()
    return (slice(top, bottom), slice(left, right)), pixels - bounds[0]


def line_cover(pixels: NDArray[np.float64], shape: tuple[int, ...], antialiased: bool) -> NDArray[np.float32]:
    """From 0 to 1, how much the line through `pixels` covers each pixel. A later edge overwrites an earlier one."""
    cover = np.zeros(shape[:2], np.float32)
    for x1, y1, x2, y2 in np.hstack([pixels[:-1], pixels[1:]]).tolist():
        if math.isnan(x1 + x2):
            continue
        steep = abs(y2 - y1) > abs(x2 - x1)
        target = cover.T if steep else cover
        ends = (y1, x1, y2, x2) if steep else (x1, y1, x2, y2)
        for rows, columns, values in _shallow_edge(*ends, target.shape[1], antialiased):
            shown = (rows >= 0) & (rows < len(target)) & (values > 0)
            target[rows[shown].astype(int), columns[shown]] = values[shown]
    return cover


def _shallow_edge(
    x1: float, y1: float, x2: float, y2: float, width: int, antialiased: bool
) -> Iterator[tuple[Array, ...]]:
    """Rows, columns and cover: the nearest row of each column, or 1 less the distance for the rows around it."""
    columns = np.arange(int(min(max(min(x1, x2), 0), width)), int(max(min(max(x1, x2) + 1, width), 0)))
    run, rise, direction = abs(x2 - x1) or 1, abs(y2 - y1), math.copysign(1, y2 - y1)
    steps = np.abs(columns - x1)
    nearest = (2 * rise * steps + run) // (2 * run)
    if not antialiased:
        yield y1 + direction * nearest, columns, np.ones(len(columns))
        return
    for climbed in (nearest - 1, nearest, nearest + 1):
        distance = np.abs(climbed * run - steps * rise) / math.hypot(run, rise)
        yield y1 + direction * climbed, columns, (1 - distance) * ((climbed >= 0) & (climbed <= rise))


def thicken(cover: NDArray[np.float32], size: int) -> NDArray[np.float32]:
    """The maximum over a square of `size`, which for an even size spreads further right and down."""
    for _ in range(2):
        thick = cover.copy()
        for step in range(1, min(size // 2 + 1, len(cover))):
            np.maximum(thick[step:], cover[:-step], out=thick[step:])
            if 2 * step < size:
                np.maximum(thick[:-step], cover[step:], out=thick[:-step])
        cover = thick.T
    return cover


def face_mask(pixels: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """The pixels inside a ring by the even-odd rule, and those that its edges pass through exactly."""
    height, width = shape[:2]
    pixels = pixels[~np.isnan(pixels[:, 0])]
    # Crossings as seen from just below and right of each pixel, and from just above and left of it.
    below, above = np.zeros((2, height, width + 1), bool)
    for x1, y1, x2, y2 in np.hstack([pixels, np.roll(pixels, -1, axis=0)]).tolist():
        top, bottom = min(y1, y2), max(y1, y2)
        if top == bottom or bottom < 0 or top >= height:
            continue
        rows = np.arange(int(max(top, 0)), int(min(bottom + 1, height)))
        crossings = x1 + (rows - y1) * (x2 - x1) / (y2 - y1)
        below[rows, np.ceil(crossings).clip(0, width).astype(int)] ^= rows < bottom
        above[rows, (np.floor(crossings) + 1).clip(0, width).astype(int)] ^= rows > top
    mask = (np.logical_xor.accumulate(below, axis=1) | np.logical_xor.accumulate(above, axis=1))[:, :width]
    corners = pixels[((pixels >= 0) & (pixels < (width, height))).all(axis=1)].astype(int)
    mask[corners[:, 1], corners[:, 0]] = True
    return np.asarray(mask)
