"""Colour spaces in eight bits, scaled as OpenCV scales them."""

import numpy as np

from stoker.reference._steps import Step, twin
from stoker.reference._types import Array, Image, to_image

_F = np.float32
# The weights of red's and blue's distance from luma, and those of the way back.
_DIFFERENCES = {
    "YCrCb": ([11682, 9241], [[22987, -11698, 0], [0, -5636, 29049]]),
    "YUV": ([14369, 8061], [[18678, -9519, 0], [0, -6472, 33292]]),
}
_TO_XYZ = [[1777, 1541, 778], [871, 2929, 296], [73, 448, 3575]]
_TO_RGB = [[3.079933, -1.53715, -0.542782], [-0.921235, 1.875991, 0.045244], [0.052891, -0.204043, 1.151152]]
_WHITE_X, _WHITE_Z, _WHITE_U, _WHITE_V = 0.950456, 1.088754, 0.19783943, 0.4683422


@twin
def change_space(image: Image, step: Step) -> Image:
    weight = round(step["alpha"] * 256)
    mixed = convert(image, step["from"], step["to"]).astype(int) * weight + image.astype(int) * (256 - weight)
    return to_image(_scaled(mixed, 8))


def convert(image: Image, source: str, target: str) -> Image:
    """Converts by way of RGB. The spaces have imgaug's names."""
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
            return np.stack(_to_perceptual(rgb, space), -1)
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
    lightness = (value * _ratio(1, 255) + (value - spread) * _ratio(1, 255)) / 2
    return [hue % 180, lightness * 255, spread * 255 / np.minimum(total, 510 - total).clip(1)]


def _from_hexagon(pixels: Array, space: str) -> Array:
    hue, second, third = np.split(pixels, 3, axis=-1)
    # A channel is at full value within 30 of its own hue, and at its lowest from 60 away.
    falls = (np.abs((hue - np.array([0, 60, 120], _F) + 90) % 180 - 90) - 30).clip(0, 30)
    if space == "HSV":
        slope = (second * third).astype(int) * 17544 >> 16
        return np.asarray(third + (-slope * falls.astype(int) >> 11))
    reach = np.minimum(second, 255 - second) * third * _ratio(1, 255)
    rgb: Array = second + reach - 2 * reach * _ratio(1, 30) * falls
    return rgb


def _ratio(a: float, b: float) -> np.float32:
    return _F(a) / _F(b)


def _cube(x: Array) -> Array:
    return np.where(x > 0.206893, x * x * x, (x - _ratio(16, 116)) * _ratio(1, 7.787))


def _to_perceptual(rgb: Image, space: str) -> list[Array]:
    """Light has 2040 steps, as in OpenCV."""
    light = np.rint(2040 * np.where(rgb > 10, ((rgb / 255 + 0.055) / 1.055) ** 2.4, rgb / 255 / 12.92)).astype(int)
    xyz = np.moveaxis(_scaled(light[..., None, :] * _TO_XYZ, 2).sum(axis=-1), -1, 0)
    unit = _scaled(xyz, 10) / 2040
    x, y, z = np.rint(32768 * np.where(unit > 0.008856, np.cbrt(unit), unit * 7.787 + 16 / 116)).astype(int)
    if space == "Lab":
        return [_scaled(296 * y - 1336934, 15), _scaled(500 * (x - y), 15) + 128, _scaled(200 * (y - z), 15) + 128]
    lightness = y.astype(_F) * _ratio(295.8, 32768) - 40.8
    x, y, z = xyz.astype(_F)
    x, z, scale = x * _WHITE_X, z * _WHITE_Z, lightness * _ratio(13, 2.55)
    share = 1 / np.maximum(x + 15 * y + 3 * z, 1)
    u, v = scale * (4 * x * share - _WHITE_U), scale * (9 * y * share - _WHITE_V)
    return [lightness - 0.43, (u + 134) * _ratio(255, 354), (v + 140) * _ratio(255, 262)]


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
    steps = np.stack([4096 * p * x + 4096 * q * y + 4096 * r * z for p, q, r in _TO_RGB], -1)
    light = np.rint(steps).clip(0, 4095).astype(np.float64) / 4096
    return np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, light * 12.92) * 255
