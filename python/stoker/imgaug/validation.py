"""Checks on the types of a collection's items."""

from collections.abc import Iterable
from typing import Any

from stoker.errors import ArgumentTypeError

__all__ = ["assert_is_iterable_of", "convert_iterable_to_string_of_types", "is_iterable_of"]


def convert_iterable_to_string_of_types(iterable_var: Iterable[Any]) -> str:
    return ", ".join(str(type(item)) for item in iterable_var)


def is_iterable_of(iterable_var: Any, classes: Any) -> bool:
    """`classes` is one class or several. An empty collection passes."""
    wanted = _as_tuple(classes)
    return isinstance(iterable_var, Iterable) and all(isinstance(item, wanted) for item in iterable_var)


def assert_is_iterable_of(iterable_var: Any, classes: Any) -> None:
    wanted = _as_tuple(classes)
    names = " or ".join(getattr(kind, "__name__", str(kind)) for kind in wanted)
    if not isinstance(iterable_var, Iterable):
        raise ArgumentTypeError(f"this takes a collection of {names}, not {type(iterable_var).__name__}")
    for index, item in enumerate(iterable_var):
        if not isinstance(item, wanted):
            raise ArgumentTypeError(f"every item must be {names}, but item {index} is {type(item).__name__}")


def _as_tuple(classes: Any) -> tuple[Any, ...]:
    return tuple(classes) if isinstance(classes, tuple | list | set) else (classes,)
