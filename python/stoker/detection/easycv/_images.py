"""Images as EasyCV has them: BGR."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker import _native
from stoker._arguments import path
from stoker._image import read_image
from stoker.errors import UnsupportedError


def read_rgb(filename: Any) -> NDArray[np.uint8]:
    try:
        return read_image(filename)
    except UnsupportedError as unsupported:
        # EasyCV also reads TIFF and the like.
        from PIL import Image, ImageOps

        try:
            with Image.open(filename) as image:
                return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        except (OSError, Image.DecompressionBombError):
            raise unsupported from None


def size_of(filename: Any) -> tuple[int, ...]:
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
