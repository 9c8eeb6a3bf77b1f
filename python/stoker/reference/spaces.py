"""Colour spaces in eight bits, scaled as OpenCV scales them."""

from collections.abc import Sequence

import numpy as np

from stoker.reference._steps import Step, twin
from stoker.reference._types import Array, Image, to_image

_F = np.float32
# The weights of red's and blue's distance from luma, and those of the way back.
_DIFFERENCES = {
    "YCrCb": ([11682, 9241], [[22987, -11698, 0], [0, -5636, 29049]]),
    "YUV": ([14369, 8061], [[18678, -9519, 0], [0, -6472, 33292]]),
}
_TO_XYZ = [[0.433953, 0.376219, 0.189828], [0.212671, 0.71516, 0.072169], [0.017758, 0.109477, 0.872765]]
_TO_RGB = [[3.079933, -1.53715, -0.542782], [-0.921235, 1.875991, 0.045244], [0.052891, -0.204043, 1.151152]]
_WHITE_X, _WHITE_Z, _WHITE_U, _WHITE_V = 0.950456, 1.088754, 0.19783943, 0.4683422


@twin
def change_space(image: Image, step: Step) -> Image:
    weight = round(step["alpha"] * 256)
    mixed = convert(image, step["from"], step["to"]).astype(int) * weight + image.astype(int) * (256 - weight)
    return to_image(_scaled(mixed, 8))


def convert(image: Image, source: str, target: str) -> Image:
    """By way of RGB. The spaces have imgaug's names."""
    if source == target:
        return image.copy()
    with np.errstate(all="ignore"):
        return to_image(_encode(to_image(_decode(image, source)), target))


def _encode(rgb: Image, space: str) -> Array:
    whole = rgb.astype(int)
    match space:
        case "BGR":
            return rgb[..., ::-1]
        case "GRAY":
            return _scaled(whole @ [[9798] * 3, [19235] * 3, [3735] * 3], 15)
        case "CIE":
            return _scaled(whole @ [[1689, 871, 79], [1465, 2929, 488], [739, 296, 3892]], 12)
        case "YCrCb" | "YUV":
            luma = _scaled(whole @ [[4899], [9617], [1868]], 14)
            chroma = _scaled((whole[..., ::2] - luma) * _DIFFERENCES[space][0], 14) + 128
            return np.concatenate([luma, chroma[..., ::-1] if space == "YUV" else chroma], -1)
        case "HSV" | "HLS":
            return np.stack(_to_hexagon(rgb.astype(_F), space), -1)
        case "Lab" | "Luv":
            return np.stack(_to_perceptual(rgb.astype(_F), space), -1)
    return rgb


def _decode(image: Image, space: str) -> Array:
    whole = image.astype(int)
    match space:
        case "BGR":
            return image[..., ::-1]
        case "CIE":
            return _scaled(whole @ [[13273, -3970, 228], [-6296, 7684, -836], [-2042, 170, 4331]], 12)
        case "YCrCb" | "YUV":
            chroma = whole[..., [2, 1] if space == "YUV" else [1, 2]] - 128
            return _scaled((whole[..., :1] << 14) + chroma @ _DIFFERENCES[space][1], 14)
        case "HSV" | "HLS":
            return _from_hexagon(image.astype(_F), space)
        case "Lab" | "Luv":
            return _from_perceptual(image.astype(_F), space)
    return image


def _scaled(sums: Array, bits: int) -> Array:
    scaled: Array = (sums + (1 << bits - 1)) >> bits
    return scaled


def _to_hexagon(rgb: Array, space: str) -> list[Array]:
    r, g, b = np.moveaxis(rgb, -1, 0)
    value, spread = rgb.max(axis=-1), np.ptp(rgb, axis=-1)
    turn = np.select([value == r, value == g], [g - b, b - r + 2 * spread], r - g + 4 * spread)
    hue, total = turn * 30 / np.maximum(spread, 1), 2 * value - spread
    if space == "HSV":
        return [np.rint(hue) % 180, spread * 255 / np.maximum(value, 1), value]
    return [hue % 180, total / 2, spread * 255 / np.minimum(total, 510 - total).clip(1)]


def _from_hexagon(pixels: Array, space: str) -> Array:
    hue, second, third = np.split(pixels, 3, axis=-1)
    # A channel is at full value within 30 of its own hue, and at its lowest from 60 away.
    falls = (np.abs((hue - np.array([0, 60, 120], _F) + 90) % 180 - 90) - 30).clip(0, 30)
    if space == "HSV":
        slope = (second * third).astype(int) * 17545 >> 16
        return np.asarray(third - _scaled(slope * falls.astype(int), 11))
    reach = np.minimum(second, 255 - second) * third * _ratio(1, 255)
    rgb: Array = second + reach - 2 * reach * _ratio(1, 30) * falls
    return rgb


def _ratio(a: float, b: float) -> np.float32:
    return _F(a) / _F(b)


def _polynomial(x: Array, *terms: float) -> Array:
    return np.polyval(np.array(terms, _F), x)


def _product(rows: list[list[float]], planes: Sequence[Array]) -> list[Array]:
    return [a * planes[0] + b * planes[1] + c * planes[2] for a, b, c in rows]


def _root(x: Array) -> Array:
    curved = _polynomial(np.sqrt(x), 0.7818875, -2.5671175, 3.396098, -2.4721558, 1.804998, 0.056646504)
    return np.where(x > 0.008856, curved, x * 7.787 + _ratio(16, 116))


def _cube(x: Array) -> Array:
    return np.where(x > 0.206893, x * x * x, (x - _ratio(16, 116)) * _ratio(1, 7.787))


def _to_perceptual(rgb: Array, space: str) -> list[Array]:
    unit = np.moveaxis(rgb, -1, 0) * _ratio(1, 255)
    curved = _polynomial(unit, -0.11709325, 0.5263241, 0.5611061, 0.028093686, 0.0010700634)
    x, y, z = _product(_TO_XYZ, list(np.where(unit > 0.04045, curved, unit * _ratio(1, 12.92))))
    lightness = _root(y) * 295.8 - 40.8
    if space == "Lab":
        return [lightness, (_root(x) - _root(y)) * 500 + 128, (_root(y) - _root(z)) * 200 + 128]
    x, z, scale = x * _WHITE_X, z * _WHITE_Z, lightness * _ratio(13, 2.55)
    share = 1 / np.maximum(x + 15 * y + 3 * z, 1e-7)
    u, v = scale * (4 * x * share - _WHITE_U), scale * (9 * y * share - _WHITE_V)
    return [lightness, (u + 134) * _ratio(255, 354), (v + 140) * _ratio(255, 262)]


def _from_perceptual(pixels: Array, space: str) -> Array:
    lightness, a, b = np.moveaxis(pixels, -1, 0)
    root = (lightness + 40.8) * _ratio(1, 295.8)
    y = _cube(root)
    if space == "Lab":
        x, z = _cube(root + (a - 128) * 0.002), _cube(root - (b - 128) * 0.005)
    else:
        scale = lightness * _ratio(13, 2.55)
        u = 3 * (a * _ratio(354, 255) - 134 + scale * _WHITE_U)
        share = (0.25 / (b * _ratio(262, 255) - 140 + scale * _WHITE_V)).clip(-0.25, 0.25)
        x = (3 * y * u * share).clip(0, 2) * _ratio(1, _WHITE_X)
        z = (y * ((12 * scale - u) * share - 5)).clip(0, 2) * _ratio(1, _WHITE_Z)
    light = np.stack(_product(_TO_RGB, [x, y, z]), -1).clip(0, 1)
    curved = _polynomial(np.sqrt(light), -78.94795, 214.93369, -240.9605, 369.22156, -9.436888)
    return np.where(light > 0.0031308, curved, light * 3294.6)
