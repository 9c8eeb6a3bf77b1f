"""Arguments that augmenters of several modules take, and the draws from them that a subclass may edit."""

from collections.abc import Iterable
from typing import Any

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.basics.types import Array
from stoker.imgaug.imgaug import ALL
from stoker.imgaug.parameters.base import FillArg, OptionArg, PositionArg
from stoker.imgaug.random.streams import RNG

#: For each row, the attributes that stand for its draws; None if the augmenter has no `_draw_samples`.
RowAttributes = list[dict[str, Any]] | None

_ACROSS = {"left": 0.0, "center": 0.5, "right": 1.0}
_DOWN = {"top": 0.0, "center": 0.5, "bottom": 1.0}
_PAD_MODES = ("constant", "edge", "linear_ramp", "maximum", "mean", "median", "minimum", "reflect", "symmetric", "wrap")


def handle_cval(cval: FillArg) -> iap.StochasticParameter:
    return iap.handle_continuous_param((0, 255) if isinstance(cval, str) and cval == ALL else cval, "cval")


def handle_pad_mode(pad_mode: OptionArg) -> iap.StochasticParameter:
    return iap.handle_categorical_string_param(pad_mode, "pad_mode", _PAD_MODES)


def handle_position(position: PositionArg) -> Any:
    """A parameter for x and one for y, from 0 to 1; or one parameter that is drawn for both."""
    if isinstance(position, iap.StochasticParameter):
        return position
    if isinstance(position, tuple) and len(position) == 2:
        return tuple(iap.handle_continuous_param(share, "position", (0, 1)) for share in position)
    if position == "uniform":
        return iap.Uniform(0.0, 1.0), iap.Uniform(0.0, 1.0)
    if position == "normal":
        return tuple(iap.Clip(iap.Normal(0.5, 0.175), 0.0, 1.0) for _ in "xy")
    across, _, down = str("center-center" if position == "center" else position).partition("-")
    if across not in _ACROSS or down not in _DOWN:
        raise ArgumentError(
            f'position must be "uniform", "normal", "center", the like of "left-top" or (x, y), not {position!r}'
        )
    return iap.Deterministic(_ACROSS[across]), iap.Deterministic(_DOWN[down])


def draw_each(parameters: Iterable[iap.StochasticParameter], count: int, random_state: RNG) -> tuple[Array, ...]:
    return tuple(parameter.draw_samples(count, random_state) for parameter in parameters)


def by_row(**samples: Any) -> list[dict[str, Any]]:
    """For each row, its entry of every attribute's samples, as a constant parameter."""
    rows = zip(*samples.values(), strict=True)
    return [dict(zip(samples, map(iap.Deterministic, row), strict=True)) for row in rows]
