"""Decoding one image, as the loaders do."""

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks


def read_image(
    source: checks.StrPath | bytes | bytearray | memoryview, *, at_least: tuple[int, int] | None = None
) -> NDArray[np.uint8]:
    """Decodes a JPEG, PNG, WebP or BMP file, or its bytes, to upright RGB pixels (height x width x 3).

    With `at_least=(height, width)`, a larger JPEG is decoded faster at a half, a quarter or an eighth of
    its size: the smallest of these that still covers `at_least`.
    """
    size = None if at_least is None else checks.size(at_least, "at_least")
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.decode_bytes(bytes(source), size)
    return _native.decode_file(checks.path(source, "source"), size)
