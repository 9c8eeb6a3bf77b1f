"""Separable filters. Sums run down the columns first, as in the native kernels."""

import math

import numpy as np

from stoker.reference._types import Array, Image, real, to_image


def gaussian_blur(image: Image, sigma: float, radius: int) -> Image:
    bell = [math.exp(-0.5 * (offset / sigma) * (offset / sigma)) for offset in range(-radius, radius + 1)]
    weights = np.array(bell) / np.cumsum(bell)[-1]
    values: Array = image.astype(real(image))
    for axis, side in enumerate(image.shape[:2]):
        mirrored = np.pad(np.arange(side), radius, "reflect")
        pixels = np.lib.stride_tricks.sliding_window_view(mirrored, len(bell))
        values = _weigh(values, axis, pixels, np.broadcast_to(weights, pixels.shape))
    return to_image(values, image.dtype)


def resize(image: Image, height: int, width: int, filter: str) -> Image:
    """`filter` is "nearest", "linear", "area" or "cubic", each by OpenCV's rules."""
    shrinking = height <= image.shape[0] and width <= image.shape[1]
    if filter == "nearest":
        return image[nearest_pixels(image.shape[0], height)][:, nearest_pixels(image.shape[1], width)]
    values: Array = image.astype(real(image))
    for axis, side in enumerate((height, width)):
        first, weights = _taps(filter, image.shape[axis], side, shrinking)
        pixels = (first[:, None] + np.arange(weights.shape[1])).clip(0, image.shape[axis] - 1)
        values = _weigh(values, axis, pixels.astype(int), weights)
    return to_image(values, image.dtype)


def nearest_pixels(before: int, after: int) -> Array:
    return (np.arange(after) * (1 / (after / before))).astype(int).clip(0, before - 1)


def cubic_weights(fraction: Array) -> Array:
    """Keys' weights with a = -0.75 for the pixels at -1, 0, 1 and 2, along a new last axis."""
    d = np.stack([1 + fraction, fraction, 1 - fraction, 2 - fraction], axis=-1)
    near, far = (1.25 * d - 2.25) * d * d + 1, ((-0.75 * d + 3.75) * d - 6) * d + 3
    weights: Array = np.where([False, True, True, False], near, far)
    return weights


def _taps(filter: str, before: int, after: int, shrinking: bool) -> tuple[Array, Array]:
    """For each output position, the first input pixel, and the weights of it and those after it."""
    growth = after / before
    step, position = 1 / growth, np.arange(after, dtype=np.float64)
    start, end, centre = position * step, (position + 1) * step, (position + 0.5) * step - 0.5
    if filter == "cubic":
        return np.floor(centre) - 1, cubic_weights(centre - np.floor(centre))
    if filter == "area" and shrinking:
        pixels = np.floor(start)[:, None] + np.arange(math.ceil(step) + 1)
        overlap = np.minimum(end[:, None], pixels + 1) - np.maximum(start[:, None], pixels)
        return np.floor(start), overlap.clip(0) / step
    if filter == "area":
        overhang = (position + 1 - (np.floor(start) + 1) * growth).astype(np.float32)
        first, fraction = np.floor(start), overhang.astype(np.float64).clip(0) % 1
    else:
        first, fraction = np.floor(centre), centre - np.floor(centre)
    return first, np.stack([1 - fraction, fraction], axis=-1)


def _weigh(values: Array, axis: int, pixels: Array, weights: Array) -> Array:
    lines = np.moveaxis(values, axis, 0)
    total = np.zeros((len(pixels), *lines.shape[1:]), values.dtype)
    for pixel, weight in zip(pixels.T, weights.T.astype(values.dtype), strict=True):
        total += weight[:, None, None] * lines[pixel]
    return np.moveaxis(total, 0, axis)
