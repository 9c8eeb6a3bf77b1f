"""Distributions that are not uniform. Their own arguments may be random too, and are drawn once for each array."""

import math
from typing import Any

from stoker.imgaug.basics.predicates import is_single_number
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, StochasticParameter, checked, lower
from stoker.imgaug.parameters.simple import handle_continuous_param, handle_discrete_param
from stoker.program.nodes import Description

# Stands for infinity, which a parameter may not be.
_FAR = 1e38


class _Centred(StochasticParameter):
    _SHOWN = "loc= scale="

    def __init__(self, loc: NumberArg, scale: NumberArg) -> None:
        self.loc = handle_continuous_param(loc, "loc")
        self.scale = handle_continuous_param(scale, "scale", (0, None))


class Normal(_Centred):
    """The normal distribution with mean `loc` and standard deviation `scale`."""

    def _lower(self) -> Description:
        return {"normal": [lower(self.loc), lower(self.scale)]}


class Laplace(_Centred):
    """Falls off exponentially on both sides of `loc`."""

    def _lower(self) -> Description:
        return {"laplace": [lower(self.loc), lower(self.scale)]}


class TruncatedNormal(_Centred):
    """The part of a normal distribution that lies between `low` and `high`."""

    _SHOWN = "loc= scale= low= high="

    def __init__(self, loc: NumberArg, scale: NumberArg, low: Any = -math.inf, high: Any = math.inf) -> None:
        super().__init__(loc, scale)
        self.low = handle_continuous_param(_finite(low), "low")
        self.high = handle_continuous_param(_finite(high), "high")

    def _lower(self) -> Description:
        return {"truncated_normal": [lower(_finite(part)) for part in (self.loc, self.scale, self.low, self.high)]}


def _finite(end: Any) -> Any:
    return math.copysign(_FAR, end) if is_single_number(end) and math.isinf(end) else end


class Poisson(StochasticParameter):
    """Whole numbers with mean `lam`."""

    _SHOWN = "lam"

    def __init__(self, lam: NumberArg) -> None:
        self.lam = handle_continuous_param(lam, "lam")

    def _lower(self) -> Description:
        return {"poisson": lower(self.lam)}


class ChiSquare(StochasticParameter):
    """The chi-square distribution with `df` degrees of freedom."""

    _SHOWN = "df="

    def __init__(self, df: IntegerArg) -> None:
        self.df = handle_discrete_param(df, "df", (1, None))

    def _lower(self) -> Description:
        return {"chi_square": lower(self.df)}


class Weibull(StochasticParameter):
    """The Weibull distribution with shape `a` and scale 1."""

    _SHOWN = "a="

    def __init__(self, a: NumberArg) -> None:
        self.a = handle_continuous_param(a, "a", (1e-4, None))

    def _lower(self) -> Description:
        return {"weibull": lower(self.a)}


class Beta(StochasticParameter):
    """Between 0 and 1. `alpha` and `beta` count as at least `epsilon`."""

    _SHOWN = "alpha beta"

    def __init__(self, alpha: NumberArg, beta: NumberArg, epsilon: float = 1e-4) -> None:
        self.alpha = handle_continuous_param(alpha, "alpha")
        self.beta = handle_continuous_param(beta, "beta")
        self.epsilon = checked(epsilon, "epsilon")

    def _lower(self) -> Description:
        return {"beta": [lower(self.alpha), lower(self.beta), lower(self.epsilon)]}
