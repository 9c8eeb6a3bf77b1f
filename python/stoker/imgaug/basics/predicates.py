"""Questions about what kind of value something is."""

import numbers
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np


def is_np_array(val: Any) -> bool:
    return isinstance(val, np.ndarray)


def is_np_scalar(val: Any) -> bool:
    return isinstance(val, np.generic)


def is_single_number(val: Any) -> bool:
    return isinstance(val, numbers.Real) and not isinstance(val, bool)


def is_single_integer(val: Any) -> bool:
    return isinstance(val, numbers.Integral) and not isinstance(val, bool)


def is_single_float(val: Any) -> bool:
    return isinstance(val, numbers.Real) and not isinstance(val, numbers.Integral)


def is_single_bool(val: Any) -> bool:
    """Python's own only, as in imgaug; NumPy's is not one."""
    return isinstance(val, bool)


def is_iterable(val: Any) -> bool:
    return isinstance(val, Iterable)


def is_string(val: Any) -> bool:
    return isinstance(val, str)


def is_integer_array(val: Any) -> bool:
    return isinstance(val, np.ndarray) and val.dtype.kind in "iu"


def is_float_array(val: Any) -> bool:
    return isinstance(val, np.ndarray) and val.dtype.kind == "f"


def is_callable(val: Any) -> bool:
    return callable(val)


def is_generator(val: Any) -> bool:
    return isinstance(val, types.GeneratorType)


def flatten(nested_iterable: Any) -> Iterator[Any]:
    """The leaves of nested lists and tuples. Anything else, an array too, is a leaf."""
    if isinstance(nested_iterable, list | tuple):
        for part in nested_iterable:
            yield from flatten(part)
    else:
        yield nested_iterable


def caller_name() -> str:
    """The name of the function that calls this one."""
    return sys._getframe(1).f_code.co_name


def do_assert(condition: object, message: Any = "Assertion failed.") -> None:
    """An `assert` that `python -O` keeps."""
    if not condition:
        raise AssertionError(str(message))
