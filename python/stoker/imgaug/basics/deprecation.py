"""Warnings, and the marking of old names."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from stoker.errors import StokerWarning
from stoker.imgaug.basics.arrays import check_choice

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class DeprecationWarning(StokerWarning):
    """Unlike Python's class of this name, it is shown by default."""


def warn(msg: str, category: type[Warning] = UserWarning, stacklevel: int = 2) -> None:
    """A `stacklevel` of 2 blames the line that calls this, and 3 that line's caller."""
    warnings.warn(msg, category, stacklevel=stacklevel)


def warn_deprecated(msg: str, stacklevel: int = 2) -> None:
    """`warn`, with imgaug's `DeprecationWarning`."""
    warnings.warn(msg, DeprecationWarning, stacklevel=stacklevel)


def warn_user(msg: str, category: type[Warning] = DeprecationWarning) -> None:
    """Blames the nearest line outside stoker, however many of its constructors lie between."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("stoker."):
        frame, level = frame.f_back, level + 1
    warnings.warn(msg, category, stacklevel=level)


class deprecated:
    """Decorates a function or method, so that calling it warns, or raises with `behavior="raise"`."""

    def __init__(
        self,
        alt_func: str | None = None,
        behavior: str = "warn",
        removed_version: Any = None,
        comment: str | None = None,
    ) -> None:
        check_choice(behavior, "behavior", ("warn", "raise"))
        self.alt_func, self.behavior, self.removed_version, self.comment = alt_func, behavior, removed_version, comment

    def __call__(self, func: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        sentences = [
            self.alt_func and f"Use `{self.alt_func}` instead",
            self.removed_version and f"Version {self.removed_version} drops it",
            self.comment and self.comment.rstrip(". "),
        ]
        advice = "".join(f" {sentence}." for sentence in sentences if sentence)
        is_method = next(iter(inspect.signature(func).parameters), None) in ("self", "cls")

        @functools.wraps(func)
        def warning_first(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            message = f"`{_name_as_called(func, args if is_method else ())}()` is deprecated.{advice}"
            if self.behavior == "raise":
                raise DeprecationWarning(message)
            warn_deprecated(message, stacklevel=3)
            return func(*args, **kwargs)

        warning_first.__doc__ = f"Deprecated.{advice}\n\n{inspect.getdoc(func) or ''}".rstrip()
        return warning_first


def _name_as_called(function: Callable[..., Any], arguments: tuple[Any, ...]) -> str:
    """A method goes by the class of its object: an old class may share `__init__` with others."""
    if not arguments:
        return function.__name__
    owner = arguments[0] if isinstance(arguments[0], type) else type(arguments[0])
    return f"{owner.__name__}.{function.__name__}"
