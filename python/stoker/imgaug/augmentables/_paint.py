"""Putting colour on images in place. An image keeps its dtype."""

from typing import Any

import numpy as np

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError
from stoker.imgaug.augmentables import _raster
from stoker.imgaug.augmentables._coordinates import cast, numbers_of
from stoker.imgaug.basics.arrays import checked_image, checked_number
from stoker.imgaug.basics.types import Array, Colour, Size


def canvas(image: Array, copy: bool) -> Array:
    array = checked_image(image, "image")
    if not (copy or array.flags.writeable):
        raise ArgumentError("the image is read-only, so it cannot be drawn on with copy=False")
    return array.copy() if copy else array


def colour_values(color: Colour) -> Array:
    values = numbers_of(color, "a color", np.float64).ravel()
    if not (len(values) and np.isfinite(values).all()):
        raise ArgumentError(f"a color must be one or more finite numbers, not {color!r}")
    return values


def ink(color: Colour, image: Array) -> Array:
    """One value per channel. RGB is opaque on an RGBA image, and its brightest part on a grey one."""
    values, channels = colour_values(color), np.atleast_3d(image).shape[2]
    if len(values) == channels:
        return values
    if len(values) == 1 or (len(values), channels) == (3, 1):
        return np.full(channels, values.max())
    if (len(values), channels) == (3, 4):
        return np.append(values, 255)
    raise ArgumentError(f"a color must be a number, or one for each of the {channels} channels, not {color!r}")


def share(alpha: Any) -> float:
    value = checked_number(alpha, "alpha")
    if not 0 <= value <= 1:
        raise ArgumentError(f"alpha must be from 0 to 1, not {alpha}")
    return value


def opacity(alpha: Any) -> float:
    """Within 0.01 of either end counts as that end."""
    value = share(alpha)
    return 0.0 if value < 0.01 else 1.0 if value >= 0.99 else value


def thickness(size: Size, name: str = "size") -> int:
    return whole_number(int(size) if isinstance(size, float) and size.is_integer() else size, name)


def rectangle(image: Array, left: int, top: int, right: int, bottom: int) -> Array:
    """A view with a channel axis, of as much of the rectangle as the image has."""
    return np.atleast_3d(image)[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]


def tint(pixels: Array, colour: Array, alpha: float) -> None:
    """Blends, and rounds integers towards zero, as imgaug does for points and boxes."""
    if alpha == 0:
        return
    mixed = colour
    if alpha < 1:
        precision = np.result_type(pixels, np.float32)
        mixed = (pixels.astype(precision) * precision.type(1 - alpha) + alpha * colour).astype(precision)
    pixels[...] = mixed if pixels.dtype.kind == "f" else cast(np.trunc(mixed), pixels.dtype)


def dot(image: Array, x: int, y: int, colour: Array, alpha: float, size: int) -> bool:
    """Draws a square around a pixel, and says whether any of it shows."""
    reach = size // 2
    pixels = rectangle(image, x - reach, y - reach, x + reach + 1, y + reach + 1)
    tint(pixels, colour, alpha)
    return pixels.size > 0


def frame(image: Array, left: int, top: int, right: int, bottom: int, colour: Array, alpha: float, size: int) -> None:
    """Draws the outline through the given pixels, thickened outwards."""
    if size > 0:
        outer_left, outer_right = left + 1 - size, right + size
        tint(rectangle(image, outer_left, top + 1 - size, outer_right, top + 1), colour, alpha)
        tint(rectangle(image, outer_left, max(bottom, top + 1), outer_right, bottom + size), colour, alpha)
        tint(rectangle(image, outer_left, top + 1, left + 1, bottom), colour, alpha)
        tint(rectangle(image, max(right, left + 1), top + 1, outer_right, bottom), colour, alpha)


def path(
    image: Array,
    points: Array,
    colour: Array,
    alpha: float,
    size: int,
    antialiased: bool,
    face: tuple[Array, float] | None = None,
) -> None:
    """Draws a line through `points`, over the face that they enclose if its colour and alpha are given."""
    window, corners = _raster.window_around(points, size, image.shape)
    pixels = np.atleast_3d(image)[window]
    mixed = pixels.astype(np.result_type(pixels, np.float32))
    if face is not None:
        inside = _raster.face_mask(corners, pixels.shape)
        filled = mixed[inside]
        tint(filled, *face)
        mixed[inside] = filled
    if size > 0:
        cover = _raster.thicken(_raster.line_cover(corners, pixels.shape, antialiased), size)
        covered = cover > 0
        under = mixed[covered]
        mixed[covered] = under + (cover[covered] * np.float32(alpha))[:, None] * (colour - under)
    pixels[...] = cast(mixed, image.dtype)
