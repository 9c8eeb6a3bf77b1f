"""The kernels of YOLO's recipe, on images of 3 x height x width."""

from collections.abc import Sequence

import numpy as np

from stoker.reference._types import Array, Image


def paste(source: Image, to_source: Array, shown: Sequence[float], target: Array) -> Array:
    """Each pixel of `target` whose centre `to_source` takes into the box `shown` gets its colour from `source`."""
    y, x = np.indices(target.shape[1:]) + 0.5
    across, down, depth = (a * x + (b * y + c) for a, b, c in to_source)
    with np.errstate(all="ignore"):
        u, v = across * (1 / depth), down * (1 / depth)
    is_shown = (depth > 0) & (shown[0] <= u) & (u < shown[2]) & (shown[1] <= v) & (v < shown[3])
    (column, right), (row, lower) = (
        np.divmod(np.rint(np.clip(position[is_shown] - 0.5, 0, side - 1) * 128).astype(int), 128)
        for position, side in ((u, source.shape[1]), (v, source.shape[0]))
    )
    levels = np.pad(source.astype(int), [(0, 1), (0, 1), (0, 0)]).transpose(2, 0, 1)

    def mix(first: Array, second: Array, weight: Array) -> Array:
        return np.asarray((first * (128 - weight) + second * weight + 64) >> 7)

    pasted = target.copy()
    before, after = (mix(levels[:, row, at], levels[:, row + 1, at], lower) for at in (column, column + 1))
    pasted[:, is_shown] = mix(before, after, right)
    return pasted


def jitter(planes: Array, turn: float, gains: Sequence[float]) -> Array:
    """Turns the hue by a share of the circle, and multiplies saturation and value, in the kernel's fixed point."""
    (r, g, b), saturation = (levels := planes.astype(int)), np.float32(gains[0])
    value, spread = levels.max(axis=0), np.ptp(levels, axis=0)
    top, sixth = np.minimum(value * min(int(gains[1] * 2**15), 2**16 - 1) >> 15, 255), 16 * spread
    divisor = np.maximum(np.maximum(value, 1).astype(np.float32), spread.astype(np.float32) * saturation)
    slope = np.rint(top.astype(np.float32) * (saturation * np.float32(2**11)) / divisor).astype(int)
    hue = 16 * np.select([value == r, value == g], [g - b, b - r + 2 * spread], r - g + 4 * spread)
    hue = (hue + (spread * int(((turn + 0.5) % 1 - 0.5) * 6 * 2**13) >> 9)) % np.maximum(6 * sixth, 1)
    falls = [2 * sixth - abs(hue - 3 * sixth), abs(hue - 2 * sixth) - sixth, abs(hue - 4 * sixth) - sixth]
    return np.asarray((top - (np.clip(falls, 0, sixth) * slope + 2**14 >> 15)).clip(0), np.uint8)
