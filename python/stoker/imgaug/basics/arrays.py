"""Checks of arguments that the functions on single arrays share."""

import math
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from stoker import _native
from stoker._support.checks import whole_number
from stoker.errors import ArgumentError, ArgumentTypeError, LimitError
from stoker.imgaug.basics.predicates import is_single_number
from stoker.imgaug.basics.types import Array


def checked_array(value: Any, name: str) -> Array:
    if not isinstance(value, np.ndarray):
        raise ArgumentTypeError(f"{name} must be a NumPy array, not {type(value).__name__}")
    return value


def checked_image(value: Any, name: str) -> Array:
    """An image or a map, of any dtype that holds real numbers."""
    array = checked_array(value, name)
    if array.dtype.kind not in "biuf":
        raise ArgumentTypeError(f"{name} must hold bools, integers or floats, not {array.dtype}")
    if array.ndim not in (2, 3):
        raise ArgumentError(f"{name} must be (height, width) or (height, width, channels), not {array.shape}")
    return array


def checked_number(value: Any, name: str) -> float:
    if not is_single_number(value):
        raise ArgumentTypeError(f"{name} must be a number, not {value!r}")
    if not abs(value if isinstance(value, int) else float(value)) <= sys.float_info.max:
        raise ArgumentError(f"{name} must be finite, not {value}")
    return float(value)


def checked_count(value: Any, name: str, low: int = 0, high: int = 2**63 - 1) -> int:
    """A whole number, which may be a float such as `448 / 2`."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return whole_number(int(value) if whole else value, name, low, high)


def check_pixels(height: int, width: int) -> None:
    if height * width > (limit := _native.get_limits()["max_pixels"]):
        raise LimitError(f"an image of {height} x {width} pixels is over max_pixels ({limit}); see stoker.set_limits")


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    if not (value is None or isinstance(value, str | int | np.integer)) or value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def as_image(value: Any, name: str) -> Array:
    """An array of any number of axes in the shape of an image, for what treats each value alone.

    From three axes on, the last is that of the channels.
    """
    array = checked_array(value, name)
    if array.ndim < 2:
        array = array.reshape(1, array.size)
    elif array.ndim > 3:
        array = array.reshape(math.prod(array.shape[:-2]), *array.shape[-2:])
    return checked_image(array, name)
