"""Padding one array, and how much to pad or crop to reach a size. Amounts are (top, right, bottom, left)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.basics.arrays import check_choice, check_pixels, checked_count, checked_image, checked_number
from stoker.imgaug.basics.types import Array, Colour
from stoker.imgaug.dtypes import get_value_range_of_dtype

__all__ = [
    "compute_croppings_to_reach_aspect_ratio",
    "compute_croppings_to_reach_multiples_of",
    "compute_croppings_to_reach_powers_of",
    "compute_paddings_to_reach_aspect_ratio",
    "compute_paddings_to_reach_multiples_of",
    "compute_paddings_to_reach_powers_of",
    "pad",
    "pad_to_aspect_ratio",
    "pad_to_multiples_of",
]

Amounts = tuple[int, int, int, int]

_NUMPY_MODES = (
    "constant",
    "edge",
    "linear_ramp",
    "maximum",
    "mean",
    "median",
    "minimum",
    "reflect",
    "symmetric",
    "wrap",
)
_OPENCV_MODES: dict[Any, str] = {0: "constant", 1: "edge", 2: "symmetric", 3: "wrap", 4: "reflect"}


def pad(
    arr: Array, top: int = 0, right: int = 0, bottom: int = 0, left: int = 0, mode: Any = "constant", cval: Colour = 0
) -> Array:
    """`mode` is one of `numpy.pad`'s, or a BORDER_ constant of OpenCV. `cval` is a number, or one per channel."""
    rows = whole_number(top, "top"), whole_number(bottom, "bottom")
    columns = whole_number(left, "left"), whole_number(right, "right")
    return pad_axes(checked_image(arr, "arr"), [rows, columns], mode, cval)


def pad_axes(array: Array, widths: list[tuple[int, int]], mode: Any, cval: Colour) -> Array:
    """`widths` holds the amounts before and after each of the first axes."""
    check_choice(mode, "mode", (*_NUMPY_MODES, *_OPENCV_MODES))
    mode = _OPENCV_MODES.get(mode, mode) if array.size else "constant"
    widths = widths + [(0, 0)] * (array.ndim - len(widths))
    if not any(map(any, widths)):
        return array.copy()
    check_pixels(array.shape[0] + sum(widths[0]), array.shape[1] + sum(widths[1]))
    if mode not in ("constant", "linear_ramp"):
        return np.ascontiguousarray(np.pad(array, widths, mode))
    values = _fill_values(cval, array)
    if len(values) > 1 and any(widths[2]):
        raise ArgumentError(f"new channels need a single cval, not {cval!r}")
    if mode == "constant":
        return _framed(array, widths, values)
    if len(values) == 1:
        return np.ascontiguousarray(np.pad(array, widths, mode, end_values=values[0]))
    planes = [np.pad(array[:, :, channel], widths[:2], mode, end_values=end) for channel, end in enumerate(values)]
    return np.ascontiguousarray(np.stack(planes, axis=2))


def _framed(array: Array, widths: list[tuple[int, int]], values: list[Any]) -> Array:
    """Constant padding, for which `numpy.pad` spends longer on its arguments than on a small image."""
    axes = list(zip(array.shape, widths, strict=True))
    padded = np.empty([before + side + after for side, (before, after) in axes], array.dtype)
    inner, fill = padded, np.array(values, array.dtype)
    for axis, (side, (before, _)) in enumerate(axes):
        earlier = (slice(None),) * axis
        if inner.shape[axis] != side:
            inner[*earlier, :before] = inner[*earlier, before + side :] = fill
            inner = inner[*earlier, before : before + side]
    inner[...] = array
    return padded


def _fill_values(cval: Colour, array: Array) -> list[Any]:
    """One value or one per channel, within the range of the array's dtype."""
    given = np.ravel(np.array(cval, object))
    values = [value.item() if isinstance(value, np.generic) else value for value in given]
    if not all(isinstance(value, int | float | np.longdouble) for value in values):
        raise ArgumentTypeError(f"cval must be a number or one per channel, not {cval!r}")
    if array.dtype.kind != "f" and any(value != value for value in values):
        raise ArgumentError(f"an array of {array.dtype} cannot be padded with NaN")
    channels = np.atleast_3d(array).shape[2]
    if len(set(values)) == 1:
        values = values[:1]
    elif not values or len(values) != channels:
        raise ArgumentError(f"cval must be a number or one for each of the {channels} channels, not {cval!r}")
    low, _, high = get_value_range_of_dtype(array.dtype)
    if array.dtype.kind == "f":
        low, high = float(low), float(high)
    return [max(min(value, high), low) for value in values]


def pad_to_aspect_ratio(
    arr: Array, aspect_ratio: float, mode: Any = "constant", cval: Colour = 0, return_pad_amounts: bool = False
) -> Any:
    """Pads one axis, evenly, until width / height is `aspect_ratio`."""
    amounts = compute_paddings_to_reach_aspect_ratio(arr, aspect_ratio)
    padded = pad(arr, *amounts, mode, cval)
    return (padded, amounts) if return_pad_amounts else padded


def pad_to_multiples_of(
    arr: Array,
    height_multiple: int | None,
    width_multiple: int | None,
    mode: Any = "constant",
    cval: Colour = 0,
    return_pad_amounts: bool = False,
) -> Any:
    """Pads each side, evenly, to its next multiple. None leaves a side as it is."""
    amounts = compute_paddings_to_reach_multiples_of(arr, height_multiple, width_multiple)
    padded = pad(arr, *amounts, mode, cval)
    return (padded, amounts) if return_pad_amounts else padded


def compute_paddings_to_reach_aspect_ratio(arr: Array, aspect_ratio: float) -> Amounts:
    """`arr` is an array or its shape, here and below. An empty side first gets one pixel."""
    given, ratio = _size(arr), _ratio(aspect_ratio)
    height, width = max(given[0], 1), max(given[1], 1)
    top, right, bottom, left = _halves(
        1 / ratio * width - height if width / height > ratio else 0,
        ratio * height - width if width / height < ratio else 0,
    )
    return top, right + width - given[1], bottom + height - given[0], left


def compute_croppings_to_reach_aspect_ratio(arr: Array, aspect_ratio: float) -> Amounts:
    """At least one row and one column remain."""
    (height, width), ratio = _size(arr), _ratio(aspect_ratio)
    if height == 0:
        raise ArgumentError("an array of height 0 has no aspect ratio to crop from")
    return _halves(
        min(height - width / ratio, height - 1) if width / height < ratio else 0,
        min(width - height * ratio, width - 1) if width / height > ratio else 0,
    )


def compute_paddings_to_reach_multiples_of(
    arr: Array, height_multiple: int | None, width_multiple: int | None
) -> Amounts:
    """An empty side grows to one multiple."""
    return _per_side(
        arr, height_multiple, width_multiple, "multiple", lambda side, step: -side % step if side else step
    )


def compute_croppings_to_reach_multiples_of(
    arr: Array, height_multiple: int | None, width_multiple: int | None
) -> Amounts:
    """A side shorter than its multiple is cropped to nothing."""
    return _per_side(arr, height_multiple, width_multiple, "multiple", lambda side, step: side % step)


def compute_paddings_to_reach_powers_of(
    arr: Array, height_base: int | None, width_base: int | None, allow_zero_exponent: bool = False
) -> Amounts:
    """With `allow_zero_exponent`, 1 counts as a power."""

    def missing(side: int, base: int) -> int:
        power = 1 if allow_zero_exponent else base
        while power < side:
            power *= base
        return power - side

    return _per_side(arr, height_base, width_base, "base", missing)


def compute_croppings_to_reach_powers_of(
    arr: Array, height_base: int | None, width_base: int | None, allow_zero_exponent: bool = False
) -> Amounts:
    """A side shorter than its base is left as it is, or with `allow_zero_exponent` cropped to 1."""

    def surplus(side: int, base: int) -> int:
        power = 1 if allow_zero_exponent else base
        while power * base <= side:
            power *= base
        return max(side - power, 0)

    return _per_side(arr, height_base, width_base, "base", surplus)


def _per_side(arr: Array, for_height: Any, for_width: Any, noun: str, amount: Callable[[int, int], int]) -> Amounts:
    least = 2 if noun == "base" else 1
    rows, columns = (
        0 if number is None else amount(side, checked_count(number, f"{name}_{noun}", least))
        for side, number, name in zip(_size(arr), (for_height, for_width), ("height", "width"), strict=True)
    )
    return _halves(rows, columns)


def _halves(rows: float, columns: float) -> Amounts:
    """The bottom and the right get the larger half."""
    return math.floor(rows / 2), math.ceil(columns / 2), math.ceil(rows / 2), math.floor(columns / 2)


def _size(arr: Array) -> tuple[int, int]:
    shape = getattr(arr, "shape", arr)
    if not isinstance(shape, tuple | list) or len(shape) not in (2, 3):
        raise ArgumentError(f"arr must be an image or a shape, (height, width[, channels]), not {shape!r}")
    return whole_number(shape[0], "the height"), whole_number(shape[1], "the width")


def _ratio(aspect_ratio: float) -> float:
    ratio = checked_number(aspect_ratio, "aspect_ratio")
    if ratio <= 0:
        raise ArgumentError(f"aspect_ratio must be above 0, not {aspect_ratio}")
    return ratio
