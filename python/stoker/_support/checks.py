"""Checks that turn a wrong argument into a message before it reaches native code."""

import operator
import os
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import SupportsIndex, cast

import numpy as np

from stoker import _native
from stoker.errors import ArgumentError, ArgumentTypeError, OutOfRangeError

StrPath = str | os.PathLike[str]


def can_list_classes(value: object) -> bool:
    """A set's order differs from one process to the next, and a dict's need not be that of its labels."""
    is_unordered = isinstance(value, Set | Mapping) and not isinstance(value, type({}.keys()))
    return isinstance(value, Iterable) and not is_unordered and not isinstance(value, str | bytes)


def whole_number(value: object, name: str, low: int = 0, high: int = 2**63 - 1) -> int:
    try:
        number = operator.index(cast(SupportsIndex, value))
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or getattr(value, "ndim", False):
        raise ArgumentTypeError(f"{name} must be a whole number, not {value!r}")
    if number < low:
        raise ArgumentError(f"{name} must be {low} or more, not {number}")
    if number > high:
        raise ArgumentError(f"{name} must be {high} or less, not {number}")
    return number


def real_number(value: object, name: str, low: float, high: float = sys.float_info.max) -> float:
    if isinstance(value, bool) or not hasattr(value, "__float__") or getattr(value, "ndim", False):
        raise ArgumentTypeError(f"{name} must be a number, not {value!r}")
    if not low <= (number := cast(float, value)) <= high:
        wanted = f"from {low:g} to {high:g}" if high < sys.float_info.max else f"{low:g} or more"
        raise ArgumentError(f"{name} must be {wanted}, not {value}")
    return float(number)


def sample_rate(value: object) -> int:
    """Manifests and configs often hold a rate as 16000.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return whole_number(value, "sample_rate", 1, 50_000_000)


def seed(value: object, name: str = "seed") -> int:
    """Negative seeds wrap around, as torch's do."""
    return whole_number(value, name, -(2**63), 2**64 - 1) % 2**64


def threads(value: object) -> int:
    return _native.default_threads() if value is None else whole_number(value, "threads", 1, 1024)


def size(value: object, name: str) -> tuple[int, int]:
    """(height, width), from a pair or from one number for both."""
    try:
        height, width = cast(Sequence[object], value) if hasattr(value, "__len__") else (value, value)
    except (TypeError, ValueError):
        raise ArgumentError(f"{name} must be (height, width), not {value!r}") from None
    return whole_number(height, f"the height in {name}", 1), whole_number(width, f"the width in {name}", 1)


def path(value: object, name: str) -> str:
    """A `~` at its start is the home folder, as it is for torchvision's `ImageFolder` and for pandas."""
    if not isinstance(value, str | os.PathLike):
        raise ArgumentTypeError(f"{name} must be text or a path, not {type(value).__name__}")
    return os.path.expanduser(os.fsdecode(value))


def fresh_seed() -> int:
    """From the operating system; 53 bits, which any JSON reader keeps whole."""
    return int.from_bytes(os.urandom(8), "little") >> 11


def index(value: object, count: int, items: str = "images") -> int:
    """A place among `count` items; a negative one counts from the end."""
    number = whole_number(value, "an index", -(2**200), 2**200)
    if not -count <= number < count:
        raise OutOfRangeError(f"index {number} is out of range for {count} {items}")
    return number % count


def channels(value: int) -> int:
    if (count := whole_number(value, "channels", 1, 3)) == 2:
        raise ArgumentError("channels must be 1 for grey or 3 for RGB, not 2")
    return count
