"""Arithmetic on random draws and on the image's size, which Rust works out for each sample.

With these a lowering states how its library draws. Every value is a list of numbers, and a list of one goes with a list
of any length, as in NumPy. An expression that is used twice is drawn once. Comparisons give 0 or 1.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from stoker.program.nodes import Description

#: What stands for an expression: one, a number, or a list of either, which are joined.
Value: TypeAlias = "Expression | float | Sequence[Value]"

_serials = itertools.count()
#: JSON has no infinity.
_LARGEST = 1e300


class Expression:
    __slots__ = ("arguments", "kind", "serial")

    def __init__(self, kind: str, *arguments: object) -> None:
        self.kind, self.arguments, self.serial = kind, arguments, next(_serials)

    def __add__(self, other: Value) -> "Expression":
        return _binary("add", self, other)

    def __sub__(self, other: Value) -> "Expression":
        return _binary("subtract", self, other)

    def __rsub__(self, other: Value) -> "Expression":
        return _binary("subtract", other, self)

    def __mul__(self, other: Value) -> "Expression":
        return _binary("multiply", self, other)

    def __truediv__(self, other: Value) -> "Expression":
        return _binary("divide", self, other)

    def __rtruediv__(self, other: Value) -> "Expression":
        return _binary("divide", other, self)

    def __floordiv__(self, other: Value) -> "Expression":
        return floor(self / other)

    def __mod__(self, other: Value) -> "Expression":
        return self - self // other * other

    def __pow__(self, other: Value) -> "Expression":
        return _binary("power", self, other)

    def __rpow__(self, other: Value) -> "Expression":
        return _binary("power", other, self)

    def __neg__(self) -> "Expression":
        return self * -1

    def __abs__(self) -> "Expression":
        return Expression("unary", "abs", self)

    def __round__(self) -> "Expression":
        return Expression("unary", "round", self)

    def __lt__(self, other: Value) -> "Expression":
        return _binary("less", self, other)

    def __le__(self, other: Value) -> "Expression":
        return _binary("less_equal", self, other)

    def __gt__(self, other: Value) -> "Expression":
        return _binary("less", other, self)

    def __ge__(self, other: Value) -> "Expression":
        return _binary("less_equal", other, self)

    def __and__(self, other: Value) -> "Expression":
        """`other` is not worked out if this is one 0."""
        return where(self, other, 0)

    def __or__(self, other: Value) -> "Expression":
        return where(self, 1, other)

    def __invert__(self) -> "Expression":
        return 1 - self

    def __getitem__(self, places: Value) -> "Expression":
        return Expression("take", self, of(places))

    def __bool__(self) -> bool:
        raise TypeError("an expression has a value only for a sample; use where(), & and |")

    __radd__, __rmul__ = __add__, __mul__
    #: Without this, Python would iterate by `__getitem__`, for ever.
    __iter__ = None


def of(value: Value) -> Expression:
    if isinstance(value, Expression):
        return value
    parts = value if isinstance(value, Sequence) else [value]
    if any(isinstance(part, Expression | Sequence) for part in parts):
        return Expression("join", *map(of, parts))
    numbers = [float(part) for part in parts]  # type: ignore[arg-type]
    if any(map(math.isnan, numbers)):
        raise ValueError("NaN is no argument")
    return Expression("constant", *(max(-_LARGEST, min(number, _LARGEST)) for number in numbers))


def _binary(name: str, first: Value, second: Value) -> Expression:
    return Expression("binary", name, of(first), of(second))


def _function(kind: str, name: str) -> Callable[[Value], Expression]:
    return lambda value: Expression(kind, name, of(value))


floor, ceil, trunc, sqrt = (_function("unary", name) for name in ("floor", "ceil", "trunc", "sqrt"))
exp, log, sin, cos, tan = (_function("unary", name) for name in ("exp", "log", "sin", "cos", "tan"))
#: Rounds to the nearest float32.
single = _function("unary", "single")
count, total, running_total = (_function("reduce", name) for name in ("count", "sum", "running_sum"))
least, most = _function("reduce", "min"), _function("reduce", "max")

HEIGHT, WIDTH, CHANNELS = (Expression("shape", axis) for axis in range(3))
#: x1, y1, x2 and y2, each of all the boxes that are still in view.
BOXES = tuple(Expression("boxes", edge) for edge in range(4))


def minimum(first: Value, second: Value) -> Expression:
    return _binary("minimum", first, second)


def maximum(first: Value, second: Value) -> Expression:
    return _binary("maximum", first, second)


def arctan2(y: Value, x: Value) -> Expression:
    return _binary("arctan2", y, x)


def clip(value: Value, low: Value, high: Value) -> Expression:
    return minimum(maximum(value, low), high)


def radians(degrees: Value) -> Expression:
    return of(degrees) * (math.pi / 180)


def where(condition: Value, then: Value, otherwise: Value) -> Expression:
    return Expression("where", of(condition), of(then), of(otherwise))


def arange(end: Value) -> Expression:
    return Expression("range", of(end))


#: The levels of uint8, from which a table is computed.
LEVELS = arange(256)


def uniform(low: Value = 0, high: Value = 1, size: Value = 1) -> Expression:
    return Expression("uniform", of(size)) * (of(high) - low) + low


def log_uniform(low: Value, high: Value) -> Expression:
    return exp(uniform(log(low), log(high)))


def integer(low: Value, high: Value, size: Value = 1) -> Expression:
    """Both ends are included."""
    return floor(uniform(low, of(high) + 1, size))


def normal(centre: Value = 0, scale: Value = 1, size: Value = 1) -> Expression:
    return Expression("normal", of(size)) * scale + centre


def beta(first: Value, second: Value) -> Expression:
    return Expression("beta", of(first), of(second))


def permutation(size: Value) -> Expression:
    return Expression("permutation", of(size))


def chance(probability: Value) -> Expression:
    return Expression("uniform", of(1)) < probability


def choice(options: Sequence[Value]) -> Expression:
    return of(options)[integer(0, len(options) - 1)]


def either_sign(value: Value) -> Expression:
    return where(chance(0.5), 1, -1) * value


def retry(tries: int, attempt: Callable[[], tuple[Value, Value]], otherwise: Value) -> Expression:
    """`attempt` gives whether a try is accepted, and its result. What it draws is drawn anew for each try."""
    first_serial = next(_serials)
    accepted, result = attempt()
    return Expression("retry", tries, first_serial, of(accepted), of(result), of(otherwise))


class Terms(list[Description]):
    """Expressions in the form that `rust/augment/src/draw/expression.rs` reads: each after those that it is made of."""

    def __init__(self) -> None:
        super().__init__()
        self._places: dict[object, int] = {}
        self._serials: list[int] = []

    def place(self, expression: Expression) -> int:
        kind = expression.kind
        identity = expression.arguments if kind == "constant" else expression.serial
        if (known := self._places.get(identity)) is not None:
            return known
        parts = [self.place(part) if isinstance(part, Expression) else part for part in expression.arguments]
        if kind == "retry":
            tries, first_serial, accepted, result, otherwise = parts
            redrawn = list(self._made_between(first_serial, expression.serial))  # type: ignore[arg-type]
            fields = {"tries": tries, "accepted": accepted, "result": result, "otherwise": otherwise}
            self.append({kind: fields | {"redrawn": redrawn}})
        else:
            self.append({kind: parts if len(parts) != 1 or kind in ("constant", "join") else parts[0]})
        self._serials.append(expression.serial)
        self._places[identity] = len(self) - 1
        return len(self) - 1

    def _made_between(self, first: int, last: int) -> Iterable[int]:
        return (place for place, serial in enumerate(self._serials) if first < serial < last)


def parameter(value: Value) -> Description:
    """One number as the parameter of any operation. It cannot depend on the image."""
    terms = Terms()
    terms.place(of(value))
    return {"computed": terms}
