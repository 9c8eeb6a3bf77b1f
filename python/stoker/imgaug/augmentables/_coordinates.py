"""Reading the shapes and coordinates that users give to labels."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.basics.deprecation import warn_deprecated
from stoker.imgaug.basics.predicates import is_single_number
from stoker.imgaug.basics.types import Array, ShapeLike

Shape = tuple[int, ...]
Coordinates = NDArray[np.float32]

#: The pixel of a NaN coordinate, which no image has.
NO_PIXEL = -(2**31)


def shape_of(image: ShapeLike) -> Shape:
    """The shape of an image, given as the image or as its shape."""
    if type(image) is tuple and 2 <= len(image) <= 3:
        height, width, last = image[0], image[1], image[-1]
        if type(height) is type(width) is type(last) is int and height | width | last >= 0:
            return image
    shape = image.shape if isinstance(image, np.ndarray) and image.ndim != 1 else image
    if not isinstance(shape, tuple | list | np.ndarray):
        raise ArgumentTypeError(f"a shape must be a tuple or an image array, not {type(shape).__name__}")
    if len(shape) not in (2, 3) or not all(is_single_number(n) and n >= 0 and float(n).is_integer() for n in shape):
        raise ArgumentError(f"a shape must be (height, width) or (height, width, channels), not {shape!r}")
    return tuple(map(int, shape))


def size_of(image: ShapeLike) -> tuple[int, int]:
    """(width, height), in the order of a point's coordinates."""
    shape = shape_of(image)
    return shape[1], shape[0]


def numbers_of(values: Any, name: str, dtype: DTypeLike = np.float32) -> Array:
    """`values` in a new array."""
    try:
        if values is not None:
            return np.array(values, dtype, order="C")
    except (TypeError, ValueError):
        pass
    raise ArgumentTypeError(f"{name} must be numbers, in rows of one length, not {values!r:.80}")


def points_of(values: Any, name: str, dtype: DTypeLike = np.float32) -> Array:
    """A new (n, 2) array, from pairs or keypoints."""
    if isinstance(values, list | tuple):
        values = [(point.x, point.y) if hasattr(point, "x") else point for point in values]
    points = numbers_of(values, name, dtype)
    if points.shape[1:] == (2,):
        return points
    if points.shape[:1] != (0,):
        raise ArgumentError(f"{name} must have shape (n, 2), not {points.shape}")
    return points.reshape(0, 2)


def point_of(value: Any, name: str) -> tuple[float, float]:
    """Reads x and y from a pair or a keypoint."""
    point = numbers_of((value.x, value.y) if hasattr(value, "x") else value, name, np.float64)
    if point.shape != (2,):
        raise ArgumentError(f"{name} must be a Keypoint or (x, y), not {value!r:.80}")
    return float(point[0]), float(point[1])


def pixel_of(coordinate: float) -> int:
    return round(float(coordinate)) if math.isfinite(coordinate) else NO_PIXEL


def pixels_of(coordinates: Array) -> NDArray[np.int32]:
    rounded = np.nan_to_num(np.rint(coordinates, dtype=np.float64), nan=NO_PIXEL)
    return np.asarray(rounded.clip(NO_PIXEL, 2**31 - 1), np.int32)


def cast(coordinates: Array, dtype: DTypeLike) -> Array:
    """A copy, rounded and held within the dtype's range where that is an integer one."""
    kind = np.dtype(dtype).kind
    if kind not in "biu":
        return coordinates.astype(dtype)
    low, high = (0, 1) if kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    below_overflow = math.nextafter(high + 1, 0)
    return np.asarray(np.nan_to_num(np.rint(coordinates, dtype=np.float64)).clip(low, below_overflow), dtype)


def all_close(ours: Coordinates, other: Any, max_distance: float) -> bool:
    """Whether no coordinate is further than `max_distance` from its counterpart. NaN matches NaN."""
    theirs = numbers_of(getattr(other, "coords", other), "other", np.float64)
    if theirs.size != ours.size:
        raise ArgumentError(f"other must have {ours.size} coordinates, not {theirs.size}")
    return np.allclose(ours.ravel(), theirs.ravel(), rtol=0, atol=max_distance, equal_nan=True)


def offset_of(x: float, y: float, *sides: float | None) -> tuple[float, float]:
    """Adds to (x, y) the deprecated pushes from the top, right, bottom and left."""
    if all(side is None for side in sides):
        return x, y
    warn_deprecated("`top`, `right`, `bottom` and `left` of `shift()` are deprecated. Use `x` and `y`.", stacklevel=4)
    top, right, bottom, left = (side or 0 for side in sides)
    return x + left - right, y + top - bottom
