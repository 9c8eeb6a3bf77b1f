"""Kernels that move pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stoker.reference._types import Array, Image, real, to_image
from stoker.reference.filters import cubic_weights

SUBPIXELS = 128


def pad(image: Image, top: int, left: int, height: int, width: int, mode: Any, fill: float) -> Image:
    """Pads to `height` x `width`, with `mode` as in `numpy.pad`."""
    if mode == "constant" or image.size == 0:
        padded = np.full((height, width, image.shape[2]), to_image(np.array([fill]), image.dtype))
        padded[top : top + image.shape[0], left : left + image.shape[1]] = image
        return padded
    for axis, (before, side) in enumerate([(top, height), (left, width)]):
        amounts = (before, side - before - image.shape[axis])
        if mode in ("edge", "symmetric", "reflect", "wrap"):
            image = image.take(_resolve(np.arange(side) - before, image.shape[axis], mode), axis)
        elif mode == "linear_ramp":
            first, last = _ramp(image.take([0], axis), axis, amounts[0], fill), image.take([-1], axis)
            image = np.concatenate([first, image, np.flip(_ramp(last, axis, amounts[1], fill), axis)], axis)
        else:
            widths = [amounts if other == axis else (0, 0) for other in range(3)]
            padded = to_image(np.pad(image.astype(np.float64), widths, mode), image.dtype)
            np.moveaxis(padded, axis, 0)[before : side - amounts[1]] = np.moveaxis(image, axis, 0)
            image = padded
    return image


def warp(
    image: Image, inverse: ArrayLike, height: int, width: int, interpolation: str, border: str, fill: Sequence[float]
) -> Image:
    """`inverse` (2 x 3) maps output to input coordinates."""
    centres_x, centres_y = np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5
    positions = [
        (a * centres_x * SUBPIXELS).astype(np.float32)
        + ((b * centres_y + c - 0.5) * SUBPIXELS + 0.5).astype(np.float32)
        for a, b, c in np.asarray(inverse, np.float64)
    ]
    return sample(image, positions, interpolation, border, fill)


def sample(image: Image, positions: Sequence[Array], interpolation: str, border: str, fill: Sequence[float]) -> Image:
    """`positions` holds x and y in 128ths of a pixel from the first pixel's centre, which are rounded down."""
    if interpolation.startswith("pillow_") and image.dtype == np.uint8:
        return _sample_as_pillow(image, positions, interpolation == "pillow_cubic", fill)
    interpolation = interpolation.removeprefix("pillow_")
    columns, rows = (
        _taps(np.floor(axis).astype(np.float64).clip(-(2**31), 2**31 - 1) / SUBPIXELS, interpolation)
        for axis in positions
    )

    def pixels(levels: Array, y: Array, x: Array) -> Array:
        found: Array = levels[_resolve(y, image.shape[0], border), _resolve(x, image.shape[1], border)]
        if border == "constant":
            found[(y < 0) | (y >= image.shape[0]) | (x < 0) | (x >= image.shape[1])] = to_image(
                np.array(fill), levels.dtype
            )
        return found

    if interpolation == "nearest":
        return pixels(image, rows[0][0], columns[0][0])
    levels = image.astype(real(image))
    total = np.zeros((*positions[0].shape, image.shape[2]), levels.dtype)
    for y, y_weight in rows:
        line = np.zeros_like(total)
        for x, x_weight in columns:
            line += x_weight.astype(levels.dtype) * pixels(levels, y, x)
        total += y_weight.astype(levels.dtype) * line
    return to_image(total, image.dtype)


def _sample_as_pillow(image: Image, positions: Sequence[Array], is_cubic: bool, fill: Sequence[float]) -> Image:
    subpixels, sides = [np.floor(axis.clip(-1e9, 2e9)).astype(np.int64) for axis in positions], image.shape[1::-1]
    taps = []
    for axis, side in zip(subpixels, sides, strict=True):
        d = axis % SUBPIXELS / SUBPIXELS
        cubic = [-d * (1 - d) ** 2, (d - 2) * d**2 + 1, ((1 - d) * d + 1) * d, (d - 1) * d**2]
        weights = np.diff(
            np.rint(np.cumsum(cubic if is_cubic else [0 * d, 1 - d, d, 0 * d], 0) * 2**11), axis=0, prepend=0
        )
        taps.append([((axis // SUBPIXELS - 1 + tap).clip(0, side - 1), weights[tap, ..., None]) for tap in range(4)])
    total = sum(image[y, x] * across * down for x, across in taps[0] for y, down in taps[1])
    inside = [
        (axis >= -SUBPIXELS // 2) & (axis < (side - 0.5) * SUBPIXELS)
        for axis, side in zip(subpixels, sides, strict=True)
    ]
    return to_image(np.where((inside[0] & inside[1])[..., None], total // 2**22, fill))


def _taps(position: Array, interpolation: str) -> list[tuple[Array, Array]]:
    """The pixels that each position reads along one axis, with their weights."""
    first, fraction = np.floor(position), position % 1
    if interpolation == "nearest":
        first, weights = np.floor(position + 0.5), np.ones((*position.shape, 1))
    elif interpolation == "linear":
        weights = np.stack([1 - fraction, fraction], axis=-1)
    else:
        first, weights = first - 1, cubic_weights(fraction)
    return [(first.astype(np.int64) + tap, weights[..., [tap]]) for tap in range(weights.shape[-1])]


def _resolve(index: Array, side: int, border: str) -> Array:
    resolved: Array
    if border == "wrap":
        resolved = index % side
    elif border == "symmetric":
        resolved = np.minimum(index % (2 * side), (-1 - index) % (2 * side))
    elif border == "reflect" and side > 1:
        resolved = np.minimum(index % (2 * side - 2), -index % (2 * side - 2))
    else:
        resolved = index.clip(0, side - 1)
    return resolved


def _ramp(edge: Image, axis: int, steps: int, fill: float) -> Image:
    """Levels that rise evenly from `fill` to just before `edge`."""
    step = np.arange(steps).reshape([-1 if other == axis else 1 for other in range(3)])
    levels = step * ((edge.astype(np.float64) - fill) / max(steps, 1)) + fill
    return to_image(levels if edge.dtype.kind == "f" else np.floor(levels), edge.dtype)
