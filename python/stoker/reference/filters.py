"""Filters that weigh pixels. Sums run in the order of the native kernels, and for uint8 in their fixed point."""

import math
from typing import Any

import numpy as np

from stoker.reference._steps import Step, twin
from stoker.reference._types import Array, Image, real, to_image


def extended(image: Image, margins: list[tuple[int, int]], border: str) -> Image:
    """As `numpy.pad`, which in NumPy 1 goes wrong when a margin is wider than the image."""
    padded = image
    for axis, (before, after) in enumerate(margins):
        side = image.shape[axis]
        places = np.arange(-before, side + after)
        if border == "constant":
            places = np.where((places >= 0) & (places < side), places, -1)
        elif border == "edge":
            places = places.clip(0, side - 1)
        else:
            back = {"wrap": slice(0), "symmetric": slice(None, None, -1), "reflect": slice(-2, 0, -1)}[border]
            places = np.concatenate([np.arange(side), np.arange(side)[back]]).take(places, mode="wrap")
        # The last pixel is a zero, for a constant border.
        padded = np.concatenate([padded, np.zeros_like(padded.take([0], axis))], axis).take(places, axis)
    return padded


def shifted(image: Image, rows: int, columns: int, border: str) -> list[Image]:
    """What each place of a window sees as it moves over the image, row by row."""
    padded = extended(image, [(size // 2, (size - 1) // 2) for size in (rows, columns)], border)
    return [padded[y : y + image.shape[0], x : x + image.shape[1]] for y, x in np.ndindex(rows, columns)]


def gaussian_blur(image: Image, sigma: float, radius: int, border: str = "reflect") -> Image:
    bell = [math.exp(-0.5 * (offset / sigma) * (offset / sigma)) for offset in range(-radius, radius + 1)]
    weights = np.array(bell) / np.cumsum(bell)[-1]
    if image.dtype == np.uint8 and len(bell) <= 31:
        return separable(image, [_quantised(weights, 7)] * 2, border, [256, 256])
    return separable(image, [weights] * 2, border)


def separable(image: Image, weights: list[Array], border: str, scales: list[int] | None = None) -> Image:
    """Down, then across. With `scales`, weights are whole, and each sum is scaled by scale / 2 ** 15 and rounded."""
    values: Array = image if scales else image.astype(real(image))
    for axis, taps in enumerate(weights):
        terms = shifted(values, 1 if axis else len(taps), len(taps) if axis else 1, border)
        values = (
            _fixed_sum([np.tensordot(taps, terms, 1)], [scales[axis]]) if scales else _float_sum(terms, taps, values)
        )
    return to_image(values, image.dtype)


@twin
def convolve(image: Image, step: Step) -> Image:
    weights, columns, offset = np.array(step["weights"]), step["columns"], step["offset"]
    places = shifted(image, len(weights) // columns, columns, step["border"])
    terms, weights = [places[index] for index in np.flatnonzero(weights)], weights[weights != 0]
    reach = 255 * max(weights.clip(0).sum(), (-weights).clip(0).sum()) + abs(offset)
    bits = sum(int(reach * 2**bits <= 32000) for bits in range(1, 7))
    if image.dtype == np.uint8 and bits and 0 < len(terms) <= 2**bits:
        total = _fixed_sum([term.astype(int) << 7 for term in terms], _quantised(weights, bits + 8))
        return to_image((total + round((offset + 0.5) * 2**bits)) >> bits)
    return to_image(_float_sum(terms, weights, image) + real(image)(offset), image.dtype)


def _quantised(weights: Array, bits: int) -> Array:
    """In units of 2 ** -bits, and with the same sum along the last axis."""
    units: Array = np.diff(np.rint(np.cumsum(weights, axis=-1) * 2**bits), prepend=0).astype(int).clip(None, 32767)
    return units


def _fixed_sum(terms: Any, weights: Any) -> Any:
    return sum((term * weight + 2**14) >> 15 for term, weight in zip(terms, weights, strict=True))


def _float_sum(terms: list[Array], weights: Array, like: Array) -> Array:
    total = np.zeros(like.shape, real(like))
    for term, weight in zip(terms, weights.astype(total.dtype), strict=True):
        total += weight * term.astype(total.dtype)
    return total


def resize(image: Image, height: int, width: int, filter: str) -> Image:
    """`filter` is "nearest", "linear", "area" or "cubic", each by OpenCV's rules."""
    shrinking = height <= image.shape[0] and width <= image.shape[1]
    if filter == "nearest":
        return image[nearest_pixels(image.shape[0], height)][:, nearest_pixels(image.shape[1], width)]

    def terms(values: Array, axis: int) -> tuple[list[Array], Array]:
        first, weights = _taps(filter, image.shape[axis], (height, width)[axis], shrinking)
        return [values.take(first.astype(int) + tap, axis, mode="clip") for tap in range(weights.shape[1])], weights

    many_taps = filter == "area" and shrinking and (image.shape[0] > 2.9 * height or image.shape[1] > 2.9 * width)
    if image.dtype == np.uint8 and not many_taps:
        # Negated and centred, as in the native kernel, which matters to the rounding.
        columns, weights = terms(image.astype(int), 1)
        rows, weights = terms(2**14 + np.sum(_quantised(-weights, 7).T[:, None, :, None] * columns, axis=0), 0)
        return to_image((_fixed_sum(rows, _quantised(-weights, 14).T[..., None, None]) + 2**13 + 32) >> 6)
    rows, weights = terms(image, 0)
    columns, across = terms(_float_sum(rows, weights.T[..., None, None], rows[0]), 1)
    return to_image(_float_sum(columns, across.T[..., None], columns[0]), image.dtype)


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
