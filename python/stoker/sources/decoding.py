"""Decoding one image, as the loaders do."""

from typing import overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker import _native
from stoker._support import checks
from stoker.errors import ArgumentError

_File = checks.StrPath | bytes | bytearray | memoryview


@overload
def read_image(source: _File, *, at_least: tuple[int, int] | None = None, channels: int = 3) -> NDArray[np.uint8]: ...
@overload
def read_image(
    source: _File, *, at_least: tuple[int, int] | None = None, channels: int = 3, dtype: DTypeLike
) -> NDArray[np.uint8 | np.uint16]: ...
def read_image(
    source: _File, *, at_least: tuple[int, int] | None = None, channels: int = 3, dtype: DTypeLike = np.uint8
) -> NDArray[np.uint8 | np.uint16]:
    """Decodes a JPEG, PNG, WebP, BMP, TIFF or GIF file as the loaders do, with its EXIF orientation applied.

    Args:
        source: The path of the file, or its bytes.
        at_least: A height and a width. A larger JPEG is decoded faster at a half, a quarter or an eighth of its size,
            whichever is the smallest that still covers them.
        channels: 3 for RGB, or 1 for greyscale as in Pillow's mode "L".
        dtype: uint8, for which 16-bit samples keep their high byte; or uint16, for which 255 becomes 65,535.

    Returns:
        The pixels, height x width x channels.
    """
    size = None if at_least is None else checks.size(at_least, "at_least")
    if (name := getattr(dtype, "__name__", str(dtype))) not in ("uint8", "uint16"):
        raise ArgumentError(f"dtype must be uint8 or uint16, not {dtype!r}")
    asked = size, checks.channels(channels), name == "uint16"
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.decode_bytes(bytes(source), asked)
    return _native.decode_file(checks.path(source, "source"), asked)
