"""The kernels of YOLO's recipe, on images of 3 x height x width."""

from collections.abc import Sequence

import numpy as np

from stoker.reference._types import Array, Image
from stoker.reference.spaces import convert


def paste(source: Image, to_source: Array, shown: Sequence[float], target: Array) -> Array:
    """Each pixel of `target` whose centre `to_source` takes into the box `shown` gets its colour from `source`."""
    y, x = np.indices(target.shape[1:]) + 0.5
    across, down, depth = (a * x + (b * y + c) for a, b, c in to_source)
    with np.errstate(all="ignore"):
        u, v = across / depth, down / depth
    is_shown = (depth > 0) & (shown[0] <= u) & (u < shown[2]) & (shown[1] <= v) & (v < shown[3])
    (column, right), (row, lower) = (
        np.divmod((np.clip(position[is_shown] - 0.5, 0, side - 1) * 128 + 0.5).astype(int), 128)
        for position, side in ((u, source.shape[1]), (v, source.shape[0]))
    )
    levels = np.pad(source.astype(int), [(0, 1), (0, 1), (0, 0)]).transpose(2, 0, 1)

    def mix(first: Array, second: Array, weight: Array) -> Array:
        return np.asarray((first * (128 - weight) + second * weight + 64) >> 7)

    pasted = target.copy()
    before, after = (mix(levels[:, row, at], levels[:, row + 1, at], lower) for at in (column, column + 1))
    pasted[:, is_shown] = mix(before, after, right)
    return pasted


def scale_hsv(planes: Array, hue: int, gains: Sequence[float]) -> Array:
    """Turns the 8-bit hue, and multiplies saturation and value by gains that have 15 bits of fraction."""
    hsv = convert(planes.transpose(1, 2, 0), "RGB", "HSV").astype(int)
    hsv[..., 0] = (hsv[..., 0] + hue) % 180
    hsv[..., 1:] = np.minimum(hsv[..., 1:] * np.floor(np.multiply(gains, 2**15) + 0.5).clip(0, 2**16 - 1) // 2**15, 255)
    return convert(hsv.astype(np.uint8), "HSV", "RGB").transpose(2, 0, 1)
