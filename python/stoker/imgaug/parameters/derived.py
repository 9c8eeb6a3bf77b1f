"""Parameters that change the draws of another."""

import math
from typing import Any, ClassVar

from stoker._support import checks
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.basics.predicates import is_single_number
from stoker.imgaug.parameters.base import (
    OPERATORS,
    IntegerArg,
    NumberArg,
    OptionArg,
    ProbabilityArg,
    StochasticParameter,
    checked,
    lower,
)
from stoker.imgaug.parameters.simple import (
    handle_categorical_string_param,
    handle_continuous_param,
    handle_discrete_param,
    handle_probability_param,
    lower_probability,
)
from stoker.program.nodes import Description


class Derived(StochasticParameter):
    def __init__(self, other_param: StochasticParameter) -> None:
        if not isinstance(other_param, StochasticParameter):
            raise ArgumentTypeError(f"{type(self).__name__} takes a StochasticParameter, not {other_param!r}")
        self.other_param = other_param

    def _changed(self, change: str, **fields: Any) -> Description:
        return {"derived": [lower(self.other_param), {change: fields}]}


class _Arithmetic(Derived):
    """`val` is drawn anew for each value if `elementwise`, and else once for the array."""

    _SHOWN = "other_param val elementwise"
    _OPERATOR: ClassVar[str]

    def __init__(self, other_param: NumberArg, val: NumberArg, elementwise: bool = False) -> None:
        super().__init__(handle_continuous_param(other_param, "other_param"))
        self.val = handle_continuous_param(val, "val")
        self.elementwise = elementwise

    def _lower(self) -> Description:
        each = bool(self.elementwise)
        return self._changed("arithmetic", operator=self._OPERATOR, operand=lower(self.val), elementwise=each)


class Add(_Arithmetic):
    """`other_param + val`."""

    _OPERATOR = "add"


class Subtract(_Arithmetic):
    """`other_param - val`."""

    _OPERATOR = "subtract"


class Multiply(_Arithmetic):
    """`other_param * val`."""

    _OPERATOR = "multiply"


class Divide(_Arithmetic):
    """`other_param / val`, where a `val` of 0 counts as 1."""

    _OPERATOR = "divide"


class Power(_Arithmetic):
    """The real part of `other_param ** val`."""

    _OPERATOR = "power"


class Clip(Derived):
    """Kept within `minval` and `maxval`."""

    _SHOWN = "other_param minval maxval"

    def __init__(
        self, other_param: StochasticParameter, minval: float | None = None, maxval: float | None = None
    ) -> None:
        super().__init__(other_param)
        self.minval, self.maxval = minval, maxval
        self._lower()

    def _lower(self) -> Description:
        def bound(value: Any, name: str) -> float | None:
            return None if value is None or (is_single_number(value) and math.isinf(value)) else checked(value, name)

        return self._changed("clip", low=bound(self.minval, "minval"), high=bound(self.maxval, "maxval"))


class Discretize(Derived):
    """Rounded to a whole number, or without `round` cut to one."""

    _SHOWN = "other_param round="

    def __init__(self, other_param: StochasticParameter, round: bool = True) -> None:
        super().__init__(other_param)
        self.round = round

    def _lower(self) -> Description:
        return self._changed("discretize", round=bool(self.round))


def _rounded_quotient(dividend: NumberArg, divisor: NumberArg) -> Discretize:
    """What `//` gives: imgaug rounds to the nearest whole number, not down."""
    return Discretize(Divide(dividend, divisor))


OPERATORS.update(
    {kind.__name__: kind for kind in (Add, Subtract, Multiply, Divide, Power)}, FloorDivide=_rounded_quotient
)


class Absolute(Derived):
    """The absolute value of another parameter's draws."""

    _SHOWN = "other_param"

    def _lower(self) -> Description:
        return self._changed("force_sign", positive=True, rerolls=0)


class RandomSign(Derived):
    """Positive with probability `p_positive`, else negative."""

    _SHOWN = "other_param p_positive"

    def __init__(self, other_param: StochasticParameter, p_positive: float = 0.5) -> None:
        super().__init__(other_param)
        self.p_positive = checked(p_positive, "p_positive", (0, 1))

    def _lower(self) -> Description:
        return self._changed("random_sign", positive=checked(self.p_positive, "p_positive", (0, 1)))


class ForceSign(Derived):
    """Mirrors draws of the wrong sign; in the `mode` "reroll", only after `reroll_count_max` further tries."""

    _SHOWN = "other_param positive mode reroll_count_max"

    def __init__(
        self, other_param: StochasticParameter, positive: bool, mode: str = "invert", reroll_count_max: int = 2
    ) -> None:
        super().__init__(other_param)
        self.positive, self.mode, self.reroll_count_max = positive, mode, reroll_count_max
        self._lower()

    def _lower(self) -> Description:
        if self.mode not in ("invert", "reroll"):
            raise ArgumentError(f'mode must be "invert" or "reroll", not {self.mode!r}')
        rerolls = checks.whole_number(self.reroll_count_max, "reroll_count_max", 0, 10**6)
        return self._changed("force_sign", positive=bool(self.positive), rerolls=rerolls * (self.mode == "reroll"))


def Positive(other_param: StochasticParameter, mode: str = "invert", reroll_count_max: int = 2) -> ForceSign:
    return ForceSign(other_param, True, mode, reroll_count_max)


def Negative(other_param: StochasticParameter, mode: str = "invert", reroll_count_max: int = 2) -> ForceSign:
    return ForceSign(other_param, False, mode, reroll_count_max)


class IterativeNoiseAggregator(Derived):
    """The "min", "max" or "avg" of `iterations` draws."""

    _SHOWN = "other_param iterations aggregation_method"

    def __init__(
        self,
        other_param: StochasticParameter,
        iterations: IntegerArg = (1, 3),
        aggregation_method: OptionArg = ["max", "avg"],
    ) -> None:
        super().__init__(other_param)
        self.iterations = handle_discrete_param(iterations, "iterations", (1, 10000), allow_floats=False)
        self.aggregation_method = handle_categorical_string_param(
            aggregation_method, "aggregation_method", ("min", "max", "avg")
        )

    def _lower(self) -> Description:
        return self._changed("aggregate", iterations=lower(self.iterations), method=lower(self.aggregation_method))


class Sigmoid(Derived):
    """The logistic function of `x * mul + add - threshold`, in a share `activated` of the arrays."""

    _SHOWN = "other_param threshold activated mul add"

    def __init__(
        self,
        other_param: StochasticParameter,
        threshold: NumberArg = (-10, 10),
        activated: ProbabilityArg = True,
        mul: float = 1,
        add: float = 0,
    ) -> None:
        super().__init__(other_param)
        self.threshold = handle_continuous_param(threshold, "threshold")
        self.activated = handle_probability_param(activated, "activated")
        self.mul, self.add = checked(mul, "mul", (0, None)), checked(add, "add")

    @staticmethod
    def create_for_noise(
        other_param: StochasticParameter, threshold: Any = (-10, 10), activated: Any = True
    ) -> "Sigmoid":
        """A sigmoid that is scaled for draws from 0 to 1."""
        return Sigmoid(other_param, threshold, activated, mul=20, add=-10)

    def _lower(self) -> Description:
        activated = lower_probability(self.activated, "activated")
        return self._changed(
            "sigmoid", threshold=lower(self.threshold), activated=activated, mul=self.mul, add=self.add
        )
