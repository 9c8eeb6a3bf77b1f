"""Kernels that change each pixel on its own."""

from collections.abc import Sequence

import numpy as np

from stoker.reference._types import Array, Image, to_image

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
    """Adds to 8-bit HSV, whose hue counts to 180. `space` is "RGB", "BGR" or "HSV"."""
    if space == "BGR":
        return np.ascontiguousarray(hue_saturation(image[..., ::-1], "RGB", hue, saturation)[..., ::-1])
    hsv = image.astype(_F) if space == "HSV" else _to_hsv(image.astype(_F))
    hsv[..., 0] = (hsv[..., 0] + hue) % 180
    hsv[..., 1] = (hsv[..., 1] + saturation).clip(0, 255)
    return to_image(hsv if space == "HSV" else _to_rgb(hsv))


def _to_hsv(rgb: Array) -> Array:
    r, g, b = np.moveaxis(rgb, -1, 0)
    value = rgb.max(axis=-1)
    spread = value - rgb.min(axis=-1)
    turn = np.select([value == r, value == g], [g - b, b - r + 2 * spread], r - g + 4 * spread)
    hue = np.rint(turn * 30 / np.maximum(spread, 1))
    return np.stack([hue, np.rint(spread * 255 / np.maximum(value, 1)), value], axis=-1)


def _to_rgb(hsv: Array) -> Array:
    hue, saturation, value = np.split(hsv, 3, axis=-1)
    # A channel is at full value within 30 of its own hue, and at its lowest from 60 away.
    away = np.abs((hue - np.array([0, 60, 120], _F) + 90) % 180 - 90)
    rgb: Array = value - value * saturation * (_F(1) / _F(255 * 30)) * (away - 30).clip(0, 30)
    return rgb
