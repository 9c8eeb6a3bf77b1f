"""Parameters that are written in Python, which Rust calls back while it draws."""

import json
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from stoker.errors import ArgumentTypeError
from stoker.program.nodes import Description

#: An array of int64 or float64, or a list if there is text among the draws.
Draws = NDArray[np.number[Any]] | list[int | float | str]


@runtime_checkable
class PythonParameter(Protocol):
    """It stands in a description as `{"python": parameter}`."""

    def draw_flat(self, seed: int, shape: tuple[int, ...]) -> Draws:
        """As many values as an array of `shape` has, which depend on `seed` alone."""


class PythonParameters(list[PythonParameter]):
    """The Python parameters of one description, by the numbers that stand for them in its JSON."""

    def number(self, value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, PythonParameter):
            raise ArgumentTypeError(f"cannot use {value!r} as an argument")
        self.append(value)
        return len(self) - 1

    def __call__(self, index: int, seed: int, shape: tuple[int, ...]) -> Draws:
        return self[index].draw_flat(seed, shape)


def encode(description: Description) -> tuple[str, PythonParameters]:
    parameters = PythonParameters()
    return json.dumps(description, default=parameters.number), parameters
