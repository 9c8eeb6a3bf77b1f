"""Checks of arguments that the functions on single arrays share."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug._checks import is_single_number

Array = NDArray[Any]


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
    if not math.isfinite(value):
        raise ArgumentError(f"{name} must be finite, not {value}")
    return float(value)


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    if not (value is None or isinstance(value, str | int | np.integer)) or value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
