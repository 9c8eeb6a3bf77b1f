"""Images as EasyCV has them: BGR."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker import _native
from stoker._support.checks import StrPath, path
from stoker.errors import UnsupportedError
from stoker.sources.decoding import read_image


def read_rgb(filename: StrPath) -> NDArray[np.uint8]:
    try:
        return read_image(filename)
    except UnsupportedError as unsupported:
        # EasyCV also reads PPM and the like.
        from PIL import Image, ImageOps

        try:
            with Image.open(filename) as image:
                return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        except (OSError, Image.DecompressionBombError):
            raise unsupported from None


def read_as_drawn(filename: StrPath, width: int | None, height: int | None) -> NDArray[np.uint8]:
    """The upright pixels, or the stored ones if a record of this width and height describes those."""
    rgb = read_rgb(filename)
    if width is None or height is None or width == height or rgb.shape[:2] != (width, height):
        return rgb
    try:
        (_, x_from_y, _), (y_from_x, _, _) = _native.to_upright(path(filename, "filename"), (int(width), int(height)))
    except UnsupportedError:
        return rgb
    return rgb[:: int(y_from_x), :: int(x_from_y)].transpose(1, 0, 2) if x_from_y else rgb


def size_of(filename: StrPath) -> tuple[int, ...]:
    """The upright height and width."""
    try:
        return _native.image_size(path(filename, "filename"))
    except UnsupportedError:
        return read_rgb(filename).shape[:2]


def to_bgr(rgb: NDArray[np.uint8], dtype: DTypeLike) -> NDArray[Any]:
    bgr = np.empty(rgb.shape, dtype)
    # Several times faster than converting a reversed view, whose inner loop is three values long.
    for channel in range(3):
        bgr[..., channel] = rgb[..., 2 - channel]
    return bgr
