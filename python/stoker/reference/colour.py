"""Kernels that change each pixel on its own."""

from collections.abc import Sequence

import numpy as np

from stoker.reference._types import Array, Image, to_image
from stoker.reference.spaces import convert

_F = np.float32


def tone(image: Image, curve: str, values: Sequence[float]) -> Image:
    """`values` has one number for all channels, or one for each. uint8 results are rounded down."""
    if image.dtype != np.uint8:
        return _tone_of_any_dtype(image, curve, np.array(values))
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


def _tone_of_any_dtype(image: Image, curve: str, value: Array) -> Image:
    kind, levels = image.dtype.kind, image.astype(np.float64)
    top = float(np.iinfo(image.dtype).max) if kind in "iu" else 1.0
    centre = {"u": top // 2, "b": 0.5}.get(kind, 0.0)
    with np.errstate(all="ignore"):
        results = {
            "add": levels + value,
            "multiply": levels * value,
            "linear_contrast": centre + value * (levels - centre),
            "gamma": np.copysign((np.abs(levels) / top) ** value * top, levels),
        }
        return to_image(results[curve], image.dtype)


def hue_saturation(image: Image, space: str, hue: int, saturation: int) -> Image:
    """Adds to 8-bit HSV, whose hue counts to 180."""
    hsv = convert(image, space, "HSV").astype(int) + np.array([hue, saturation, 0])
    hsv[..., 0] %= 180
    return convert(to_image(hsv), "HSV", space)
