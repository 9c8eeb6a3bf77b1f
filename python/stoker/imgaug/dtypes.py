"""The ranges of dtypes, and moving arrays between them. A name that ends in `_` may change its argument."""

import functools
import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError, ArgumentTypeError, StokerWarning
from stoker.imgaug.basics.arrays import check_choice, checked_array
from stoker.imgaug.basics.deprecation import warn
from stoker.imgaug.basics.types import Array, Images

__all__ = [
    "KIND_TO_DTYPES",
    "change_dtype_",
    "change_dtypes_",
    "clip_",
    "clip_to_dtype_value_range_",
    "copy_dtypes_for_restore",
    "gate_dtypes",
    "get_minimal_dtype",
    "get_value_range_of_dtype",
    "increase_array_resolutions_",
    "increase_itemsize_of_dtype",
    "normalize_dtype",
    "normalize_dtypes",
    "promote_array_dtypes_",
    "restore_dtypes_",
]

KIND_TO_DTYPES = {
    "i": [f"int{bits}" for bits in (8, 16, 32, 64)],
    "u": [f"uint{bits}" for bits in (8, 16, 32, 64)],
    "b": ["bool"],
    "f": [f"float{bits}" for bits in (16, 32, 64, 128)],
}


def normalize_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """The dtype of an array or NumPy scalar, or the one that a name or type stands for."""
    if isinstance(dtype, np.ndarray | np.generic):
        return dtype.dtype
    try:
        if not isinstance(dtype, list):
            found: np.dtype[Any] = np.dtype(dtype)
            return found
    except (TypeError, ValueError):
        pass
    raise ArgumentTypeError(f"a dtype must be an array, a NumPy type or its name, not {dtype!r}")


def normalize_dtypes(dtypes: Any) -> list[np.dtype[Any]]:
    """A list of dtypes, from a list or from a single one."""
    return [normalize_dtype(dtype) for dtype in (dtypes if isinstance(dtypes, list | tuple) else [dtypes])]


def get_value_range_of_dtype(dtype: DTypeLike) -> tuple[Any, Any, Any]:
    """The lowest, the middle and the highest value. bool has None for its middle."""
    dtype = normalize_dtype(dtype)
    if dtype.kind == "b":
        return 0, None, 1
    if dtype.kind == "f":
        return np.finfo(dtype).min, 0.0, np.finfo(dtype).max
    if dtype.kind not in "iu":
        raise ArgumentTypeError(f"only bool, integer and float dtypes have a range, not {dtype}")
    limits = np.iinfo(dtype)
    return limits.min, (limits.min + limits.max) / 2, limits.max


def clip_(array: Array, min_value: Any, max_value: Any) -> Array:
    """Clips in place and keeps the dtype. A bound may be None, or lie beyond what the dtype holds."""
    if not isinstance(array, np.generic):
        checked_array(array, "array")
    low, _, high = map(_exact, get_value_range_of_dtype(array))
    bounds = []
    for bound, inwards in ((_exact(min_value), math.ceil), (_exact(max_value), math.floor)):
        if bound is not None and array.dtype.kind != "f":
            bound = inwards(min(max(bound, low), high))
        elif bound is not None and not low <= bound <= high:
            bound = math.inf if bound > 0 else -math.inf
        bounds.append(None if bound is None else array.dtype.type(bound))
    if all(bound is None for bound in bounds):
        return array
    clipped: Array = np.clip(array, bounds[0], bounds[1], out=array if array.ndim and array.flags.writeable else None)
    return clipped


def _exact(number: Any) -> Any:
    """Python's numbers compare exactly, where NumPy's would first cast one side."""
    return number.item() if isinstance(number, np.generic) else number


def clip_to_dtype_value_range_(
    array: Array, dtype: DTypeLike, validate: bool | int = True, validate_values: tuple[Any, Any] | None = None
) -> Array:
    """Clips to the range of `dtype`, and keeps the array's own.

    With `validate`, values outside that range are an error instead. A number looks at only so many values, and
    `validate_values` gives the lowest and highest value where they are known.
    """
    low, _, high = map(_exact, get_value_range_of_dtype(dtype))
    if validate:
        values: Any = array
        if not isinstance(validate, bool | np.bool_):
            if validate_values is not None:
                raise ArgumentError(f"validate_values needs validate=True, not validate={validate!r}")
            values = array.flat[: whole_number(validate, "validate", 1)]
        if validate_values is None:
            validate_values = (np.min(values), np.max(values)) if np.size(values) else (low, high)
        if not all(low <= _exact(value) <= high for value in validate_values):
            least, most = validate_values
            raise ArgumentError(f"values from {least} to {most} do not fit {normalize_dtype(dtype)} ({low} to {high})")
    return clip_(array, low, high)


def change_dtype_(arr: Array, dtype: DTypeLike, clip: bool = True, round: bool = True) -> Array:
    """Casts, after rounding floats that become integers and clipping to the new range."""
    arr, dtype = checked_array(arr, "arr"), normalize_dtype(dtype)
    if arr.dtype == dtype:
        return arr
    float_to_whole = arr.dtype.kind == "f" and dtype.kind in "biu"
    if round and float_to_whole:
        arr = np.asarray(np.rint(arr))
    if not clip:
        return arr.astype(dtype)
    low, _, high = get_value_range_of_dtype(dtype)
    if not float_to_whole or dtype.kind == "b":
        return np.asarray(clip_(arr, low, high), dtype)
    # The largest integer may round upwards as a float, and would then wrap around in the cast.
    arr = arr.astype(np.promote_types(arr.dtype, np.float32), copy=False)
    too_high = arr >= arr.dtype.type(high)
    changed: Array = np.where(too_high, arr.dtype.type(0), np.maximum(arr, arr.dtype.type(low))).astype(dtype)
    changed[too_high] = high
    return changed


def change_dtypes_(images: Images, dtypes: Any, clip: bool = True, round: bool = True) -> Any:
    """`change_dtype_` for a batch, with one dtype or a list of one per image. A list is updated in place."""
    if not isinstance(images, np.ndarray | list | tuple):
        raise ArgumentTypeError(f"images must be an array or a list of arrays, not {type(images).__name__}")
    targets, is_list = normalize_dtypes(dtypes), isinstance(dtypes, list | tuple)
    if is_list and len(targets) != len(images):
        raise ArgumentError(f"there are {len(images)} images, but {len(targets)} dtypes")
    if isinstance(images, np.ndarray):
        if len(set(targets)) > 1:
            raise ArgumentError(f"one array cannot take several dtypes: {', '.join(map(str, targets))}")
        return change_dtype_(images, targets[0], clip, round) if targets else images
    changed = images if isinstance(images, list) else list(images)
    changed[:] = [change_dtype_(image, targets[n if is_list else 0], clip, round) for n, image in enumerate(images)]
    return changed


def restore_dtypes_(images: Images, dtypes: Any, clip: bool = True, round: bool = True) -> Any:
    """`change_dtypes_`, back to what `copy_dtypes_for_restore` noted."""
    return change_dtypes_(images, dtypes, clip, round)


def copy_dtypes_for_restore(images: Images, force_list: bool = False) -> Any:
    """An array's dtype, or a list with each image's."""
    if isinstance(images, np.ndarray) and not force_list:
        return images.dtype
    return [image.dtype for image in images]


def increase_itemsize_of_dtype(dtype: DTypeLike, factor: int) -> np.dtype[Any]:
    """The dtype of the same kind with `factor` times the bytes."""
    dtype = normalize_dtype(dtype)
    check_choice(factor, "factor", (1, 2, 4, 8))
    if dtype.kind == "b":
        raise ArgumentTypeError("bool has no wider dtype")
    try:
        return np.dtype(f"{dtype.kind}{dtype.itemsize * factor}")
    except TypeError:
        raise ArgumentTypeError(f"NumPy has no dtype {factor} times as wide as {dtype}") from None


def get_minimal_dtype(arrays: list[Any], increase_itemsize_factor: int = 1) -> np.dtype[Any]:
    """The smallest dtype that holds the values of all these arrays or dtypes, widened by the factor."""
    dtypes = normalize_dtypes(arrays)
    if not dtypes:
        raise ArgumentError("arrays must hold at least one array or dtype")
    common = functools.reduce(np.promote_types, dtypes)
    return increase_itemsize_of_dtype(common, increase_itemsize_factor) if increase_itemsize_factor > 1 else common


def promote_array_dtypes_(arrays: Any, dtypes: Any = None, increase_itemsize_factor: int = 1) -> Any:
    """Casts all arrays to the minimal dtype of `dtypes`, by default of their own."""
    common = get_minimal_dtype(arrays if dtypes is None else dtypes, increase_itemsize_factor)
    return change_dtypes_(arrays, common, clip=False, round=False)


def increase_array_resolutions_(arrays: Any, factor: int) -> Any:
    """Casts each array to its own dtype, widened by `factor`."""
    wider = [increase_itemsize_of_dtype(dtype, factor) for dtype in normalize_dtypes(arrays)]
    return change_dtypes_(arrays, wider[0] if isinstance(arrays, np.ndarray) else wider, clip=False, round=False)


def gate_dtypes(dtypes: Any, allowed: Collection[str], disallowed: Collection[str], augmenter: Any = None) -> None:
    """Raises for a dtype whose name is in `disallowed`, and warns of one that is in neither list."""
    if not allowed or not all(isinstance(name, str) for name in (*allowed, *disallowed)):
        raise ArgumentError(f"allowed (not empty) and disallowed must list names, not {allowed!r} and {disallowed!r}")
    if both := set(allowed) & set(disallowed):
        raise ArgumentError(f"a dtype cannot be both allowed and disallowed: {', '.join(sorted(both))}")
    subject = "this function" if augmenter is None else f"{type(augmenter).__name__} {augmenter.name!r}"
    for dtype in normalize_dtypes(dtypes):
        if dtype.name in disallowed:
            raise ArgumentTypeError(f"{subject} takes {', '.join(allowed)}, not {dtype.name}")
        if dtype.name not in allowed:
            warn(f"{subject} is made for {', '.join(allowed)}, and may mishandle {dtype.name}", StokerWarning, 3)
