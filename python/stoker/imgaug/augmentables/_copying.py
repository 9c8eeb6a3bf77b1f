"""Copies of labels, and of whatever users have attached to them."""

import copy
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np

Object = TypeVar("Object")

IMMUTABLE = frozenset({type(None), str, int, float, bool})


def copy_value(value: Any) -> Any:
    """A deep copy, or the value itself where it has none, as a lock or an open file has not."""
    try:
        return copy.deepcopy(value)
    except (TypeError, RuntimeError, copy.Error):
        return value


def copy_label(label: str | None) -> Any:
    """An object that equals only itself is kept, since its copy would be another label."""
    kind: Any = type(label)
    return label if kind in IMMUTABLE or kind.__eq__ is object.__eq__ else copy_value(label)


def attributes_of(source: object, without: Collection[str]) -> dict[str, Any]:
    state: Any = object.__getstate__(source)
    parts = state if isinstance(state, tuple) else (state,)  # A subclass may have slots.
    return {name: value for part in parts if part for name, value in part.items() if name not in without}


def blank_like(source: Object, without: Collection[str], deep: bool = True) -> Object:
    """An object of the same class with the other attributes. `__init__` is not run: a subclass's may take anything."""
    made = object.__new__(type(source))
    for name, value in attributes_of(source, without).items():
        object.__setattr__(made, name, copy_value(value) if deep else value)
    return made


def same_label(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    return first is second or bool(first == second)
