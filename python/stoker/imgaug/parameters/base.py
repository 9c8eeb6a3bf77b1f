"""`StochasticParameter`, and the way from a parameter to the description that Rust draws from."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from stoker import _native
from stoker._support import checks
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.basics.predicates import is_single_integer, is_single_number
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.graphs import histogram
from stoker.imgaug.random import streams
from stoker.imgaug.random.streams import Seed
from stoker.program.nodes import Description
from stoker.program.parameters import Draws, encode
from stoker.program.watch import Watched

#: What the arithmetic operators build. `derived` fills it in, since its classes derive from the one here.
OPERATORS: dict[str, Callable[..., "StochasticParameter"]] = {}


def _operator(name: str, reflected: bool = False) -> Any:
    def combine(self: "StochasticParameter", other: Any) -> Any:
        if not (is_single_number(other) or isinstance(other, StochasticParameter)):
            return NotImplemented
        return OPERATORS[name](*((other, self) if reflected else (self, other)))

    return combine


class StochasticParameter(Watched):
    """A distribution. To write one, override `_draw_samples(size, random_state)`."""

    #: The attributes that its text shows.
    _SHOWN: ClassVar[str] = ""
    # Lets `np.float32(2) * parameter` come to `__rmul__`.
    __array_priority__ = 1

    def draw_sample(self, random_state: Seed = None) -> Any:
        return self.draw_samples(1, random_state=random_state)[0]

    def draw_samples(self, size: int | Iterable[int], random_state: Seed = None) -> Array:
        sides = size if isinstance(size, Iterable) else (size,)
        shape, rng = tuple(checks.whole_number(side, "size") for side in sides), streams.RNG(random_state)
        samples = self._draw_samples(shape, rng)
        rng.advance_()
        return samples

    def _draw_samples(self, size: tuple[int, ...], random_state: streams.RNG) -> Array:
        self._watch()
        drawn = _native.draw_parameter(*encode(self._lower()), random_state._take(1), size)
        if isinstance(drawn, list):
            return np.array(drawn, str if all(isinstance(value, str) for value in drawn) else object).reshape(size)
        narrow = drawn.astype(np.float32 if drawn.dtype.kind == "f" else np.int32)
        return (narrow if drawn.dtype.kind == "f" or np.array_equal(narrow, drawn) else drawn).reshape(size)

    def draw_flat(self, seed: int, shape: tuple[int, ...]) -> Draws:
        """What a program calls to draw a parameter that is written in Python."""
        with streams.covering(rng := streams.at(seed, 0)):
            drawn = np.asarray(self.draw_samples(shape, random_state=rng))
        if drawn.size != np.prod(shape):
            raise ArgumentError(f"{type(self).__name__} drew shape {drawn.shape} when asked for {shape}")
        if drawn.dtype.kind in "biuf":
            return drawn.astype(np.float64 if drawn.dtype.kind == "f" else np.int64).ravel()
        return list(drawn.ravel().tolist())

    def _lower(self) -> Description:
        raise ArgumentTypeError(f"{type(self).__name__} must define _draw_samples(size, random_state)")

    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Subtract"), _operator("Subtract", True)
    __mul__, __rmul__ = _operator("Multiply"), _operator("Multiply", True)
    __truediv__, __rtruediv__ = _operator("Divide"), _operator("Divide", True)
    __floordiv__, __rfloordiv__ = _operator("FloorDivide"), _operator("FloorDivide", True)
    __pow__, __rpow__ = _operator("Power"), _operator("Power", True)

    def copy(self) -> Self:
        return copy.copy(self)

    def deepcopy(self) -> Self:
        return copy.deepcopy(self)

    def draw_distribution_graph(
        self, title: str | bool | None = None, size: tuple[int, ...] = (1000, 1000), bins: int = 100
    ) -> Any:
        """An image of the histogram of `size[0]` draws of shape `size[1:]`. A `title` of False leaves it out."""
        values = np.concatenate([np.ravel(self.draw_samples(size[1:])) for _ in range(size[0])])
        return histogram(values, bins, "" if title is False else str(self if title is None else title))

    def __repr__(self) -> str:
        return str(self)

    def __str__(self) -> str:
        fields = [
            f"{field if field.endswith('=') else ''}{getattr(self, field.rstrip('='))}" for field in self._SHOWN.split()
        ]
        return f"{type(self).__name__}({', '.join(fields)})"


#: A constant, a tuple (low, high) to draw from uniformly, a list to choose from, or a distribution.
NumberArg = float | tuple[float, float] | Sequence[float] | StochasticParameter
IntegerArg = int | tuple[int, int] | Sequence[int] | StochasticParameter
#: A share of the images, or a distribution that draws 1 for yes and 0 for no.
ProbabilityArg = bool | float | StochasticParameter
#: A name or its code in OpenCV, a list to choose from, `ia.ALL`, or a distribution over them.
OptionArg = str | int | Sequence[str | int] | StochasticParameter
#: A level to fill with, or `ia.ALL` for any from 0 to 255.
FillArg = NumberArg | str
#: One argument for both axes, or a dict with "x" and "y".
PerAxisArg = NumberArg | Mapping[str, NumberArg]
#: One argument for all sides or axes, or a tuple with an argument for each.
PerSideArg = NumberArg | tuple[NumberArg, ...]
#: "uniform", "normal", "center" or the like of "left-top", or x and y from 0 to 1.
PositionArg = str | tuple[NumberArg, NumberArg] | StochasticParameter


def lower(parameter: Any) -> Description:
    """The description of a parameter, or of a plain value."""
    if isinstance(parameter, StochasticParameter):
        kind, base = type(parameter), StochasticParameter
        in_python = getattr(kind._draw_samples, "__module__", "").rpartition(".")[0] != __package__
        if in_python or kind.draw_samples is not base.draw_samples:
            return {"python": parameter}
        parameter._watch()
        return parameter._lower()
    if isinstance(parameter, str):
        return {"text": str(parameter)}
    if isinstance(parameter, bool | np.bool_) or is_single_integer(parameter):
        return {"int": int(checked(int(parameter), "a parameter", (-(2**62), 2**62)))}
    return {"float": float(checked(parameter, "a parameter", None))}


def lower_pair(parameters: Any) -> list[Description | None]:
    """A parameter for each of two things, or one whose draw serves both."""
    first, second = parameters if isinstance(parameters, tuple) else (parameters, None)
    return [lower(first), None if second is None else lower(second)]


def checked(value: Any, name: str, value_range: Any = None) -> Any:
    """A finite number within `value_range`: (low, high) with None for no bound, or a function that raises."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not is_single_number(value):
        raise ArgumentTypeError(f"{name} takes numbers or a StochasticParameter, not {value!r}")
    if not abs(value if isinstance(value, int) else float(value)) < 3e38:
        raise ArgumentError(f"{name} must be finite in single precision, not {value}")
    if callable(value_range):
        value_range(value)
    elif value_range is not None:
        low, high = value_range
        if low is not None and value < low:
            raise ArgumentError(f"{name} must be {low} or more, not {value}")
        if high is not None and value > high:
            raise ArgumentError(f"{name} must be {high} or less, not {value}")
    return value.item() if isinstance(value, np.generic) else value
