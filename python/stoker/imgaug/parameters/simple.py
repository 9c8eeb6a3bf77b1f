"""The parameters that plain arguments stand for, and the functions that read those arguments."""

from collections.abc import Collection, Iterable
from typing import Any, TypeGuard

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.basics.predicates import flatten, is_single_integer, is_single_number
from stoker.imgaug.basics.types import Array
from stoker.imgaug.imgaug import ALL
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, OptionArg, StochasticParameter, checked, lower
from stoker.imgaug.random.streams import RNG
from stoker.program.nodes import Description
from stoker.program.watch import WatchedList


class Deterministic(StochasticParameter):
    """Always `value`."""

    def __init__(self, value: float | str | StochasticParameter) -> None:
        self.value: Any = value.draw_sample() if isinstance(value, StochasticParameter) else value
        lower(self.value)

    def _lower(self) -> Description:
        return lower(self.value)

    def __str__(self) -> str:
        if is_single_integer(self.value):
            return f"Deterministic(int {self.value})"
        return (
            f"Deterministic(float {self.value:.8f})" if is_single_number(self.value) else f"Deterministic({self.value})"
        )


class DeterministicList(StochasticParameter):
    """`values` in turn, from the first in each call. Under an augmenter they run on from image to image."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.values = np.array(values if isinstance(values, np.ndarray) else list(flatten(values))).ravel()
        if not isinstance(values, np.ndarray) and self.values.dtype.kind in "if":
            self.values = self.values.astype(f"{self.values.dtype.kind}4")
        if not self.values.size:
            raise ArgumentError("DeterministicList needs at least one value")

    def _draw_samples(self, size: tuple[int, ...], random_state: RNG) -> Array:
        return np.resize(self.values, size)

    def _lower(self) -> Description:
        return {"cycle": [lower(value) for value in np.ravel(self.values).tolist()]}

    def __str__(self) -> str:
        shown = (f"{value:.4f}" if isinstance(value, float) else repr(value) for value in self.values.tolist())
        return f"DeterministicList([{', '.join(shown)}])"


class Choice(StochasticParameter):
    """One of `a`, with the probabilities `p` or equal ones."""

    def __init__(self, a: Iterable[Any], replace: bool = True, p: Iterable[float] | None = None) -> None:
        if not isinstance(a, Iterable):
            raise ArgumentTypeError(f"Choice takes a list of options, not {a!r}")
        self.a = WatchedList(a)
        self.replace = replace
        self.p = None if p is None else WatchedList(p)
        self._weights()

    def _weights(self) -> list[float] | None:
        if not len(self.a):
            raise ArgumentError("Choice needs at least one option")
        weights = None if self.p is None else [float(checked(p, "Choice's p", (0, 1))) for p in self.p]
        if weights is not None and (len(weights) != len(self.a) or abs(sum(weights) - 1) > 1e-4):
            raise ArgumentError(f"Choice's p must be {len(self.a)} numbers that sum to 1, not {self.p}")
        return weights

    def _draw_samples(self, size: tuple[int, ...], random_state: RNG) -> Array:
        if all(is_single_number(option) or isinstance(option, str | StochasticParameter) for option in self.a):
            return super()._draw_samples(size, random_state)
        places = Choice(range(len(self.a)), self.replace, self.p).draw_samples(size, random_state)
        options: Array = np.array(self.a)[places]
        return options

    def _lower(self) -> Description:
        for edited in (self.a, self.p):
            if isinstance(edited, WatchedList):
                edited._watch()
        options = [lower(option) for option in self.a]
        return {"choice": {"options": options, "weights": self._weights(), "replace": bool(self.replace)}}

    def __str__(self) -> str:
        return f"Choice(a={list(self.a)}, replace={self.replace}, p={None if self.p is None else list(self.p)})"


class Binomial(StochasticParameter):
    """1 with probability `p`, else 0."""

    _SHOWN = "p"

    def __init__(self, p: NumberArg) -> None:
        self.p = handle_continuous_param(p, "p", (0, 1))

    def _lower(self) -> Description:
        return {"binomial": lower(self.p)}


class DiscreteUniform(StochasticParameter):
    """A whole number from `a` to `b`, both included."""

    _SHOWN = "a b"

    def __init__(self, a: IntegerArg, b: IntegerArg) -> None:
        self.a = handle_discrete_param(a, "a")
        self.b = handle_discrete_param(b, "b")

    def _lower(self) -> Description:
        return {"discrete_uniform": [lower(self.a), lower(self.b)]}


class Uniform(StochasticParameter):
    """A number between `a` and `b`."""

    _SHOWN = "a b"

    def __init__(self, a: NumberArg, b: NumberArg) -> None:
        self.a = handle_continuous_param(a, "a")
        self.b = handle_continuous_param(b, "b")

    def _lower(self) -> Description:
        return {"uniform": [lower(self.a), lower(self.b)]}


def handle_continuous_param(
    param: Any, name: str, value_range: Any = None, tuple_to_uniform: bool = True, list_to_choice: bool = True
) -> StochasticParameter:
    """Reads a number as a constant, a pair as an interval, and a list as a choice."""
    if isinstance(param, StochasticParameter):
        return param
    if isinstance(param, tuple) and tuple_to_uniform:
        if len(param) != 2:
            raise ArgumentError(f"{name} as a tuple must be (low, high), not {param!r}")
        return Uniform(*(checked(end, name, value_range) for end in param))
    if is_list(param) and list_to_choice:
        if not (options := [checked(option, name, value_range) for option in param]):
            raise ArgumentError(f"{name} is an empty list")
        return Choice(options)
    return Deterministic(checked(param, name, value_range))


def handle_discrete_param(
    param: Any,
    name: str,
    value_range: Any = None,
    tuple_to_uniform: bool = True,
    list_to_choice: bool = True,
    allow_floats: bool = True,
) -> StochasticParameter:
    """Like `handle_continuous_param`, for whole numbers."""
    if isinstance(param, StochasticParameter):
        return param
    several = isinstance(param, tuple) or is_list(param)
    values = list(param) if several else [param]
    handle_continuous_param(values if is_list(param) else param, name, value_range, tuple_to_uniform, list_to_choice)
    if not (allow_floats or all(map(is_single_integer, values))):
        raise ArgumentTypeError(f"{name} takes whole numbers, not {param!r}")
    whole = [int(value) for value in values]
    if isinstance(param, tuple):
        return DiscreteUniform(*whole)
    return Choice(whole) if several else Deterministic(whole[0])


def handle_discrete_kernel_size_param(
    param: Any, name: str, value_range: Any = (1, None), allow_floats: bool = True
) -> tuple[StochasticParameter, StochasticParameter | None]:
    """A parameter for the height and one for the width, which is None if one draw serves both."""

    def handle(value: Any) -> StochasticParameter:
        return handle_discrete_param(value, name, value_range, allow_floats=allow_floats)

    if isinstance(param, tuple) and len(param) == 2 and not all(map(is_single_number, param)):
        return handle(param[0]), handle(param[1])
    return handle(param), None


def handle_probability_param(
    param: Any, name: str, tuple_to_uniform: bool = False, list_to_choice: bool = False
) -> StochasticParameter:
    """A parameter that draws 1 with the given probability, else 0."""
    if isinstance(param, StochasticParameter):
        return param
    if isinstance(param, bool | np.bool_) or (is_single_number(param) and param in (0, 1)):
        return Deterministic(int(param))
    return Binomial(handle_continuous_param(param, name, (0, 1), tuple_to_uniform, list_to_choice))


def handle_categorical_string_param(
    param: Any, name: str, valid_values: Collection[Any] | None = None
) -> StochasticParameter:
    """Reads one of `valid_values` as a constant, and a list of them or `ALL` as a choice."""
    if isinstance(param, StochasticParameter):
        return param
    if isinstance(param, str) and param == ALL and valid_values is not None:
        return Choice(valid_values)
    several = isinstance(param, list | tuple)
    for option in param if several else [param]:
        plain = isinstance(option, str) or is_single_integer(option)
        if not plain or (valid_values is not None and option not in valid_values):
            expected = "text" if valid_values is None else "one of " + ", ".join(map(repr, valid_values))
            raise ArgumentError(f"{name} must be {expected}, not {option!r}")
    return Choice(param) if several else Deterministic(param)


def handle_interpolation(interpolation: OptionArg, name: str) -> StochasticParameter:
    names = ("nearest", "linear", "area", "cubic")
    # The numbers are OpenCV's INTER_ constants.
    known = names if isinstance(interpolation, str) else (*names, 0, 1, 2, 3)
    return handle_categorical_string_param(interpolation, name, known)


def lower_number(parameter: Any, name: str, value_range: Any = None) -> Description:
    """Also reads a pair or a list, which a user may have assigned to an attribute."""
    return lower(handle_continuous_param(parameter, name, value_range))


def lower_probability(parameter: Any, name: str) -> Description:
    """Also reads a plain number, which a user may have assigned to an attribute, as a probability."""
    if isinstance(parameter, int) and parameter in (0, 1):
        return {"int": int(parameter)}
    return lower(handle_probability_param(parameter, name))


def is_list(value: object) -> TypeGuard[Collection[Any]]:
    return isinstance(value, list | range | set) or (isinstance(value, np.ndarray) and value.ndim == 1)
