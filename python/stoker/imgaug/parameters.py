"""Distributions for augmenters' arguments. Each describes itself to Rust, which does the drawing."""

import copy
import json
import math
from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug import random
from stoker.imgaug._watch import Watched
from stoker.imgaug.imgaug import ALL, is_single_integer, is_single_number

Range = tuple[float | None, float | None] | None


class StochasticParameter(Watched):
    def draw_sample(self, random_state: Any = None) -> Any:
        return self.draw_samples(1, random_state)[0]

    def draw_samples(self, size: int | Iterable[int], random_state: Any = None) -> NDArray[Any]:
        shape = tuple(size) if isinstance(size, Iterable) else (size,)
        seed, position = random.resolve(random_state).take(1)
        values = np.array(_native.draw_parameter(json.dumps(lower(self)), seed, position, math.prod(shape)))
        narrow = {"i": np.int32, "f": np.float32}.get(values.dtype.kind, values.dtype)
        return values.astype(narrow).reshape(shape)

    def copy(self) -> Self:
        return copy.copy(self)

    def deepcopy(self) -> Self:
        return copy.deepcopy(self)

    def _lower(self) -> dict[str, Any]:
        raise ArgumentTypeError(f"{type(self).__name__}: parameters written in Python are not supported")

    def __repr__(self) -> str:
        fields = (f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(fields)})"


def lower(parameter: Any) -> dict[str, Any]:
    """The description of a parameter, or of a plain value, that Rust reads."""
    if isinstance(parameter, StochasticParameter):
        parameter._watch()
        builtin = not hasattr(parameter, "_draw_samples")
        return parameter._lower() if builtin else StochasticParameter._lower(parameter)
    if isinstance(parameter, str):
        return {"text": parameter}
    if isinstance(parameter, bool | np.bool_) or is_single_integer(parameter):
        return {"int": int(_checked(int(parameter), "a parameter", (-(2**62), 2**62)))}
    return {"float": float(_checked(parameter, "a parameter", None))}


def lower_probability(parameter: Any, name: str) -> dict[str, Any]:
    """Also reads a plain number, which a user may have assigned to an attribute, as a probability."""
    return lower(handle_probability_param(parameter, name))


def lower_pair(parameters: Any) -> list[dict[str, Any] | None]:
    """A parameter for each of two things, or one whose draw serves both."""
    first, second = parameters if isinstance(parameters, tuple) else (parameters, None)
    return [lower(first), None if second is None else lower(second)]


class Deterministic(StochasticParameter):
    """Always `value`."""

    def __init__(self, value: Any) -> None:
        self.value = value.draw_sample() if isinstance(value, StochasticParameter) else value
        lower(self.value)

    def _lower(self) -> dict[str, Any]:
        return lower(self.value)


class Choice(StochasticParameter):
    """One of `a`, with the probabilities `p` or equal ones."""

    def __init__(self, a: Iterable[Any], replace: bool = True, p: Iterable[float] | None = None) -> None:
        if not isinstance(a, Iterable):
            raise ArgumentTypeError(f"Choice takes a list of options, not {a!r}")
        # Tuples, since an edit in place would go unnoticed.
        self.a = tuple(a)
        self.replace = replace
        self.p = None if p is None else tuple(p)
        self._lower()

    def _lower(self) -> dict[str, Any]:
        if not self.a:
            raise ArgumentError("Choice needs at least one option")
        weights = None if self.p is None else [float(_checked(p, "Choice's p", (0, 1))) for p in self.p]
        if weights is not None and (len(weights) != len(self.a) or abs(sum(weights) - 1) > 1e-4):
            raise ArgumentError(f"Choice's p must be {len(self.a)} numbers that sum to 1, not {self.p}")
        options = [lower(option) for option in self.a]
        return {"choice": {"options": options, "weights": weights, "replace": bool(self.replace)}}


class Binomial(StochasticParameter):
    """1 with probability `p`, else 0."""

    def __init__(self, p: Any) -> None:
        self.p = handle_continuous_param(p, "p", (0, 1))

    def _lower(self) -> dict[str, Any]:
        return {"binomial": lower(self.p)}


class DiscreteUniform(StochasticParameter):
    """A whole number from `a` to `b`, both included."""

    def __init__(self, a: Any, b: Any) -> None:
        self.a = handle_discrete_param(a, "a")
        self.b = handle_discrete_param(b, "b")

    def _lower(self) -> dict[str, Any]:
        return {"discrete_uniform": [lower(self.a), lower(self.b)]}


class Uniform(StochasticParameter):
    """A number between `a` and `b`."""

    def __init__(self, a: Any, b: Any) -> None:
        self.a = handle_continuous_param(a, "a")
        self.b = handle_continuous_param(b, "b")

    def _lower(self) -> dict[str, Any]:
        return {"uniform": [lower(self.a), lower(self.b)]}


class Normal(StochasticParameter):
    """Normally distributed, with mean `loc` and standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        self.loc = handle_continuous_param(loc, "loc")
        self.scale = handle_continuous_param(scale, "scale", (0, None))

    def _lower(self) -> dict[str, Any]:
        return {"normal": [lower(self.loc), lower(self.scale)]}


class Multiply(StochasticParameter):
    """The draws of `other_param` times `val`, which is drawn anew for each of them if `elementwise`."""

    def __init__(self, other_param: Any, val: Any, elementwise: bool = False) -> None:
        self.other_param = handle_continuous_param(other_param, "other_param")
        self.val = handle_continuous_param(val, "val")
        self.elementwise = elementwise

    def _lower(self) -> dict[str, Any]:
        factors = [lower(self.other_param), lower(self.val)]
        return {"multiply": {"factors": factors, "elementwise": bool(self.elementwise)}}


def handle_continuous_param(
    param: Any,
    name: str,
    value_range: Range = None,
    tuple_to_uniform: bool = True,
    list_to_choice: bool = True,
) -> StochasticParameter:
    """Reads a number as a constant, a pair as an interval, and a list as a choice."""
    if isinstance(param, StochasticParameter):
        return param
    if isinstance(param, tuple) and tuple_to_uniform:
        if len(param) != 2:
            raise ArgumentError(f"{name} as a tuple must be (low, high), not {param!r}")
        return Uniform(*(_checked(end, name, value_range) for end in param))
    if _is_list(param) and list_to_choice:
        if not (options := [_checked(option, name, value_range) for option in param]):
            raise ArgumentError(f"{name} is an empty list")
        return Choice(options)
    return Deterministic(_checked(param, name, value_range))


def handle_discrete_param(
    param: Any,
    name: str,
    value_range: Range = None,
    tuple_to_uniform: bool = True,
    list_to_choice: bool = True,
    allow_floats: bool = True,
) -> StochasticParameter:
    """Like `handle_continuous_param`, for whole numbers."""
    if isinstance(param, StochasticParameter):
        return param
    several = isinstance(param, tuple) or _is_list(param)
    values = list(param) if several else [param]
    handle_continuous_param(values if _is_list(param) else param, name, value_range, tuple_to_uniform, list_to_choice)
    if not (allow_floats or all(map(is_single_integer, values))):
        raise ArgumentTypeError(f"{name} takes whole numbers, not {param!r}")
    whole = [int(value) for value in values]
    if isinstance(param, tuple):
        return DiscreteUniform(*whole)
    return Choice(whole) if several else Deterministic(whole[0])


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


def _is_list(value: Any) -> bool:
    return isinstance(value, list | range) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _checked(value: Any, name: str, value_range: Range) -> Any:
    if not is_single_number(value):
        raise ArgumentTypeError(f"{name} takes numbers or a StochasticParameter, not {value!r}")
    if not abs(float(value)) < 3e38:
        raise ArgumentError(f"{name} must be finite in single precision, not {value}")
    low, high = value_range or (None, None)
    if low is not None and value < low:
        raise ArgumentError(f"{name} must be {low} or more, not {value}")
    if high is not None and value > high:
        raise ArgumentError(f"{name} must be {high} or less, not {value}")
    return value.item() if isinstance(value, np.generic) else value
