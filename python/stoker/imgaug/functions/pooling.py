"""Shrinking an array block by block."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError
from stoker.imgaug.basics.arrays import checked_image
from stoker.imgaug.basics.deprecation import warn_deprecated
from stoker.imgaug.basics.types import Array, Colour
from stoker.imgaug.functions.padding import pad_axes


def pool(
    arr: Array,
    block_size: int | Sequence[int],
    func: Callable[..., Any],
    pad_mode: str = "constant",
    pad_cval: Colour = 0,
    preserve_dtype: bool = True,
    cval: Colour | None = None,
) -> Array:
    """Reduces each block with `func(blocks, axis=...)`, after padding evenly to whole blocks.

    `block_size` is one number, (height, width) or (height, width, channels). `preserve_dtype` casts the result back,
    which drops an integer's fraction. `cval` is the old name of `pad_cval`.
    """
    arr = checked_image(arr, "arr")
    block = _block(block_size, arr.ndim)
    if cval is not None:
        warn_deprecated("`cval` is deprecated. Use `pad_cval` instead.", stacklevel=3)
        pad_cval = cval
    if arr.size == 0:
        return arr.copy()
    missing = [-side % step for side, step in zip(arr.shape, block, strict=True)]
    widths = [(count // 2, count - count // 2) for count in missing[:2]] + [(0, count) for count in missing[2:]]
    padded = pad_axes(arr, widths, pad_mode, pad_cval)
    split = [size for side, step in zip(padded.shape, block, strict=True) for size in (side // step, step)]
    blocks = padded.reshape(split).transpose(*range(0, len(split), 2), *range(1, len(split), 2))
    reduced = func(blocks, axis=tuple(range(arr.ndim, len(split))))
    return np.ascontiguousarray(reduced, arr.dtype if preserve_dtype else None)


def _block(block_size: int | Sequence[int], dimensions: int) -> list[int]:
    given = block_size if np.iterable(block_size) else (block_size, block_size)
    block = [whole_number(side, "block_size", 1) for side in given]
    if len(block) not in (2, 3) or block[dimensions:] not in ([], [1]):
        raise ArgumentError(f"block_size must be one number or one per axis of the array, not {block_size!r}")
    return [*block, 1][:dimensions]


def avg_pool(
    arr: Array,
    block_size: int | Sequence[int],
    pad_mode: str = "reflect",
    pad_cval: Colour = 128,
    preserve_dtype: bool = True,
    cval: Colour | None = None,
) -> Array:
    """`pool` with each block's mean."""
    return pool(arr, block_size, np.mean, pad_mode, pad_cval, preserve_dtype, cval)


def max_pool(
    arr: Array,
    block_size: int | Sequence[int],
    pad_mode: str = "edge",
    pad_cval: Colour = 0,
    preserve_dtype: bool = True,
    cval: Colour | None = None,
) -> Array:
    """`pool` with each block's largest value."""
    return pool(arr, block_size, np.max, pad_mode, pad_cval, preserve_dtype, cval)


def min_pool(
    arr: Array,
    block_size: int | Sequence[int],
    pad_mode: str = "edge",
    pad_cval: Colour = 255,
    preserve_dtype: bool = True,
) -> Array:
    """`pool` with each block's smallest value."""
    return pool(arr, block_size, np.min, pad_mode, pad_cval, preserve_dtype)


def median_pool(
    arr: Array,
    block_size: int | Sequence[int],
    pad_mode: str = "reflect",
    pad_cval: Colour = 128,
    preserve_dtype: bool = True,
) -> Array:
    """`pool` with each block's median."""
    return pool(arr, block_size, np.median, pad_mode, pad_cval, preserve_dtype)
