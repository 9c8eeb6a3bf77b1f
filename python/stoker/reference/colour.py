"""Kernels that change each pixel on its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker.reference._types import Array, Image, to_image
from stoker.reference.spaces import convert

_F = np.float32


def tone(image: Image, curve: Any, values: Sequence[float]) -> Image:
    """`values` has one number for all channels, or one for each. uint8 results are mostly rounded down."""
    match curve:
        case {"invert": {"range": [low, high], "threshold": threshold, "above": above}}:
            chosen = (np.array(values) > 0.5) & (threshold is None or (image.astype(float) >= threshold) == above)
            return np.where(chosen, _inverted(image, low, high), image)
        case {"quantise": {"centred": centred}}:
            width = _F(256 / values[0])
            return to_image(np.floor(image / width) * width + (centred and width > 1) * width / _F(2))
        case {"table": levels}:
            tables = np.broadcast_to(np.reshape(levels, (-1, 256)), (image.shape[2], 256))
            return np.asarray(tables[np.arange(image.shape[2]), image], np.uint8)
        case "scale":
            return to_image(image * np.array(values, _F))
    if image.dtype != np.uint8:
        return to_image(_curve(image, curve, np.array(values)), image.dtype)
    if curve == "log" or "sigmoid" in curve:
        return to_image(np.floor(_curve(image, curve, np.array(values)).astype(_F)))
    levels, value = image.astype(_F), np.array(values, _F)
    result: Array
    with np.errstate(divide="ignore", over="ignore"):
        if curve == "add":
            result = levels + np.rint(value)
        elif curve == "multiply":
            result = levels * value
        elif curve == "linear_contrast":
            result = _F(127) + value * (levels - _F(127))
        else:
            result = ((levels / _F(255)).astype(np.float64) ** value).astype(_F) * _F(255)
    return to_image(np.floor(result))


def _inverted(image: Image, low: float, high: float) -> Image:
    levels = image.astype(np.float64)
    if image.dtype == np.uint8:
        return to_image(np.floor(np.maximum(high - np.abs(levels - low), low)))
    if image.dtype.kind != "f" and image.dtype.itemsize == 8:
        return ~image
    return to_image(-levels if low == -high else low + high - levels.clip(low, high), image.dtype)


def _curve(image: Image, curve: Any, value: Array) -> Array:
    kind, levels = image.dtype.kind, image.astype(np.float64)
    top = float(np.iinfo(image.dtype).max) if kind in "iu" else 1.0
    centre = {"u": top // 2, "b": 0.5}.get(kind, 0.0)
    with np.errstate(all="ignore"):
        if "sigmoid" in curve:
            return np.asarray(top / (1 + np.exp(value * (curve["sigmoid"]["cutoffs"] - levels / top))))
        results: dict[str, Array] = {
            "log": np.copysign(np.log2(1 + np.abs(levels) / top), levels) * top * value,
            "add": levels + value,
            "multiply": levels * value,
            "linear_contrast": centre + value * (levels - centre),
            "gamma": np.copysign((np.abs(levels) / top) ** value * top, levels),
        }
        return results[curve]


def hue_saturation(image: Image, space: str, hue: int, saturation: int) -> Image:
    """Adds to 8-bit HSV, whose hue counts to 180."""
    hsv = convert(image, space, "HSV").astype(int) + np.array([hue, saturation, 0])
    hsv[..., 0] %= 180
    return convert(to_image(hsv), "HSV", space)
