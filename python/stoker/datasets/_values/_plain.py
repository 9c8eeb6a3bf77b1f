"""What the core asks of Python: the values that it does not know itself."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stoker.datasets._schema._types import NUMBERS
from stoker.datasets._values import _times
from stoker.errors import ArgumentTypeError

KNOWN = (type(None), bool, int, float, str, bytes, list, tuple, dict)
NUMPY_NUMBERS = frozenset(np.dtype(dtype).type for dtype in NUMBERS | {"bool"})
#: Pillow's modes whose pixels, without the mode or the palette, would be taken for other colours.
_INDIRECT_MODES = ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV")


def plain(value: Any, opaque_dtype: str | None = None) -> Any:
    """`value` as one of `KNOWN`, or as a contiguous array of numbers. For an opaque dtype, a tuple of its bytes."""
    if opaque_dtype is not None:
        content = _times.stored(value, opaque_dtype)
        return None if content is None else (content,)
    if type(value) in NUMPY_NUMBERS:
        return np.asarray(value)
    if isinstance(value, np.ma.MaskedArray):
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biuf":
            dtype = value.dtype.newbyteorder("=") if value.dtype.itemsize <= 8 else np.float64
            return np.asarray(value, dtype, order="C")
        if value.dtype.kind in "mM" and value.ndim:
            return list(value)  # type: ignore[arg-type]
        if value.dtype.kind in "OUST":
            return value.tolist()
    elif hasattr(value, "detach"):
        tensor = value.detach().cpu()
        return plain((tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy())
    elif hasattr(value, "to_pylist") or hasattr(value, "as_py"):
        return value.to_pylist() if hasattr(value, "to_pylist") else value.as_py()
    elif isinstance(value, Mapping):
        return dict(value)
    elif isinstance(value, bytearray | memoryview):
        return bytes(value)
    elif isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    elif hasattr(value, "isna") and hasattr(value, "dtype") and value.dtype.kind not in "fmM" and value.isna().any():
        return value.astype(object).where(~value.isna(), None).tolist()
    elif hasattr(value, "getpalette") and value.mode in _INDIRECT_MODES:
        raise ArgumentTypeError(
            f'an image of the mode "{value.mode}" would lose its colours; '
            'make the column an Image, or store image.convert("RGB"), or '
            "np.asarray(image) for its raw values, such as the ids of a mask"
        )
    elif hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        return plain(np.asarray(value))
    elif isinstance(value, Sequence):
        return list(value)
    raise ArgumentTypeError(
        f"a value of the type {getattr(value, 'dtype', type(value).__name__)} cannot be stored here"
    )


def is_pillow_image(kind: type) -> bool:
    """It does not import Pillow."""
    return hasattr(kind, "putpixel")


def restore(stored: bytes, opaque_dtype: str) -> object:
    return _times.restorer(opaque_dtype)(stored)
