"""Affine warps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED
from stoker.imgaug.augmenters.geometric.warps import (
    Warp,
    resampling_of,
)
from stoker.imgaug.basics.deprecation import warn_deprecated
from stoker.imgaug.basics.types import ShapeLike
from stoker.imgaug.imgaug import is_single_number
from stoker.imgaug.parameters import StochasticParameter
from stoker.imgaug.parameters.base import FillArg, NumberArg, OptionArg, PerAxisArg, lower_pair
from stoker.imgaug.parameters.simple import lower_number
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = ["Affine", "AffineCv2", "Rotate", "ScaleX", "ScaleY", "ShearX", "ShearY", "TranslateX", "TranslateY"]

_NO_SHEAR = iap.Deterministic(0.0)


def _per_axis(value: Any, name: str, neutral: int, handle: Callable[[Any, str], StochasticParameter]) -> Any:
    """A pair of parameters for a dict of "x" and "y"; else one parameter, whose draw serves both."""
    if not isinstance(value, dict):
        return handle(value, name)
    if not value or not value.keys() <= {"x", "y"}:
        raise ArgumentError(f'{name} as a dict takes the keys "x" and "y", not {list(value)}')
    return tuple(handle(value.get(axis, neutral), f"{name}[{axis!r}]") for axis in "xy")


@dataclass
class _AffineSamplingResult:
    """What `Affine._draw_samples` gives: an entry for each row, and pairs for x and y."""

    scale: Any = None
    translate: Any = None
    translate_mode: str = "px"
    rotate: Any = None
    shear: Any = None
    cval: Any = None
    mode: Any = None
    order: Any = None

    def copy(self) -> "_AffineSamplingResult":
        return replace(self)

    def _geometry_of(self, row: int) -> dict[str, Any]:
        scale, shift, shear = (
            tuple(float(axis[row]) for axis in pair) for pair in (self.scale, self.translate, self.shear)
        )
        return {
            "scale": scale,
            "translate": (*shift, self.translate_mode),
            "rotate": float(self.rotate[row]),
            "shear": shear,
        }

    def get_affine_parameters(self, idx: int, arr_shape: ShapeLike, image_shape: ShapeLike) -> dict[str, Any]:
        found = {"rotate_deg": self.rotate[idx]}
        for index, axis in enumerate("xy"):
            unit = arr_shape[1 - index] / (1 if self.translate_mode == "percent" else image_shape[1 - index])
            found[f"scale_{axis}"], found[f"shear_{axis}_deg"] = self.scale[index][idx], self.shear[index][idx]
            found[f"translate_{axis}_px"] = self.translate[index][idx] * unit
        return found | {name[:-3] + "rad": np.deg2rad(value) for name, value in found.items() if name.endswith("deg")}

    def to_matrix(
        self, idx: int, arr_shape: ShapeLike, image_shape: ShapeLike, fit_output: bool, shift_add: Any = (0.5, 0.5)
    ) -> tuple[Any, Any]:
        """An object whose `params` is the 3 x 3 matrix, and the output's shape. The origin is at `shift_add`."""
        found, fixed = self.get_affine_parameters(idx, arr_shape, image_shape), Affine(rotate=0, fit_output=fit_output)
        vars(fixed).update(self._geometry_of(idx), translate=(found["translate_x_px"], found["translate_y_px"], "px"))
        matrix, shape = np.eye(3), arr_shape
        for step in fixed.peek_plan(arr_shape)["steps"]:
            matrix[:2], shape = step["matrix"], (step["output"]["height"], step["output"]["width"], *arr_shape[2:])
        matrix[:2, 2] += (matrix[:2, :2] - np.eye(2)) @ shift_add[::-1]
        return SimpleNamespace(params=matrix), shape

    def to_matrix_cba(
        self, idx: int, arr_shape: ShapeLike, fit_output: bool, shift_add: Any = (0.0, 0.0)
    ) -> tuple[Any, Any]:
        return self.to_matrix(idx, arr_shape, arr_shape, fit_output, shift_add)


class Affine(Warp):
    """Scales, rotates and shears about the centre, then shifts. Angles are in degrees, clockwise.

    `order` is 0 for the nearest pixel, 1 for bilinear, and more for bicubic interpolation. `mode` says
    what appears from beyond the edge, and `cval` is the level for "constant". `fit_output` makes the
    result as large as the warped image. Every `backend` runs the same kernel.
    """

    #: The axes that `shear` acts on, unless it is a pair.
    shear_axes = "xy"

    def __init__(
        self,
        scale: PerAxisArg | None = None,
        translate_percent: PerAxisArg | None = None,
        translate_px: PerAxisArg | None = None,
        rotate: NumberArg | None = None,
        shear: PerAxisArg | None = None,
        order: OptionArg = 1,
        cval: FillArg = 0,
        mode: OptionArg = "constant",
        fit_output: bool = False,
        backend: str = "auto",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        if all(value is None for value in (scale, translate_percent, translate_px, rotate, shear)):
            scale = dict.fromkeys("xy", (0.9, 1.1))
            translate_percent = dict.fromkeys("xy", (-0.1, 0.1))
            rotate = (-15, 15)
            shear = dict.fromkeys("xy", (-10, 10))
        if translate_percent is not None and translate_px is not None:
            raise ArgumentError("pass translate_percent or translate_px, not both")
        if backend not in ("auto", "skimage", "cv2"):
            raise ArgumentError(f'backend must be "auto", "skimage" or "cv2", not {backend!r}')

        continuous = iap.handle_continuous_param
        self.scale = _per_axis(
            1.0 if scale is None else scale, "scale", 1, partial(continuous, value_range=(1e-4, None))
        )
        if translate_percent is None:
            whole = partial(iap.handle_discrete_param, allow_floats=False)
            shift, unit = (
                _per_axis(0 if translate_px is None else translate_px, "translate_px", 0, whole),
                "px",
            )
        else:
            shift, unit = _per_axis(translate_percent, "translate_percent", 0, continuous), "percent"
        self.translate = (*shift, unit) if isinstance(shift, tuple) else (shift, None, unit)
        self.rotate = continuous(0.0 if rotate is None else rotate, "rotate")
        # One number shears along x alone, whereas a range shears along both axes by the same angle.
        shear = 0.0 if shear is None else shear
        self.shear = _per_axis(shear, "shear", 0, continuous)
        self.shear_axes = "x" if is_single_number(shear) else "xy"

        self._set_resampling(order, cval, mode, (0, 1, 3, 4, 5) if backend == "skimage" else (0, 1, 3))
        self.fit_output = fit_output
        self.backend = backend

    def get_parameters(self) -> list[object]:
        return [
            self.scale,
            self.translate,
            self.rotate,
            self.shear,
            self.order,
            self.cval,
            self.mode,
            self.backend,
            self.fit_output,
        ]

    def _shears(self) -> object:
        along_x = self.shear_axes == "x" and not isinstance(self.shear, tuple)
        return (self.shear, _NO_SHEAR) if along_x else self.shear

    def _lower(self) -> Description:
        return operation(
            "affine",
            scale=lower_pair(self.scale),
            translate=lower_pair(self.translate[:2]),
            translate_in_pixels=self.translate[2] == "px",
            rotate=lower_number(self.rotate, "rotate"),
            shear=lower_pair(self._shears()),
            resampling=self._resampling(),
            fit_output=bool(self.fit_output),
        )

    def _draw_samples(self, nb_samples: int, random_state: RNG) -> _AffineSamplingResult:
        def pair(parameters: Any) -> tuple[Any, Any]:
            first, second = parameters if isinstance(parameters, tuple) else (parameters, None)
            across = first.draw_samples(nb_samples, random_state)
            return across, across if second is None else second.draw_samples(nb_samples, random_state)

        geometry = pair(self.scale), pair(self.translate[:2]), self.translate[2], pair(self.rotate)[0]
        return _AffineSamplingResult(
            *geometry, pair(self._shears()), **self._draw_resampling((nb_samples, 3), random_state)
        )

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        samples = self._draw_samples(batch.nb_rows, random_state)
        return [samples._geometry_of(row) | resampling_of(samples, row) for row in range(batch.nb_rows)]


class _ScaleOneAxis(Affine):
    #: The axis that it acts on, "x" or "y".
    _AXIS: ClassVar[str]

    def __init__(
        self,
        scale: NumberArg = (0.5, 1.5),
        order: OptionArg = 1,
        cval: FillArg = 0,
        mode: OptionArg = "constant",
        fit_output: bool = False,
        backend: str = "auto",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = order, cval, mode, fit_output, backend, seed, name, random_state, deterministic
        super().__init__({self._AXIS: scale}, None, None, None, None, *passed_on)


class ScaleX(_ScaleOneAxis):
    """`Affine` that only scales along x."""

    _AXIS = "x"


class _TranslateOneAxis(Affine):
    #: The axis that it acts on, "x" or "y".
    _AXIS: ClassVar[str]

    def __init__(
        self,
        percent: NumberArg | None = None,
        px: NumberArg | None = None,
        order: OptionArg = 1,
        cval: FillArg = 0,
        mode: OptionArg = "constant",
        fit_output: bool = False,
        backend: str = "auto",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = order, cval, mode, fit_output, backend, seed, name, random_state, deterministic
        shares, pixels = _shift(self._AXIS, percent, px)
        super().__init__(None, shares, pixels, None, None, *passed_on)


class TranslateX(_TranslateOneAxis):
    """`Affine` that only shifts across: by the fraction `percent`, or by `px` pixels."""

    _AXIS = "x"


class _ShearOneAxis(Affine):
    #: The axis that it acts on, "x" or "y".
    _AXIS: ClassVar[str]

    def __init__(
        self,
        shear: NumberArg = (-30, 30),
        order: OptionArg = 1,
        cval: FillArg = 0,
        mode: OptionArg = "constant",
        fit_output: bool = False,
        backend: str = "auto",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = order, cval, mode, fit_output, backend, seed, name, random_state, deterministic
        super().__init__(None, None, None, None, {self._AXIS: shear}, *passed_on)


class ShearX(_ShearOneAxis):
    """`Affine` that only shears along x."""

    _AXIS = "x"


class ScaleY(_ScaleOneAxis):
    """`Affine` that only scales along y."""

    _AXIS = "y"


class TranslateY(_TranslateOneAxis):
    """`Affine` that only shifts down: by the fraction `percent`, or by `px` pixels."""

    _AXIS = "y"


class ShearY(_ShearOneAxis):
    """`Affine` that only shears along y."""

    _AXIS = "y"


class Rotate(Affine):
    """`Affine` that only rotates."""

    def __init__(
        self,
        rotate: NumberArg = (-30, 30),
        order: OptionArg = 1,
        cval: FillArg = 0,
        mode: OptionArg = "constant",
        fit_output: bool = False,
        backend: str = "auto",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = order, cval, mode, fit_output, backend, seed, name, random_state, deterministic
        super().__init__(None, None, None, rotate, None, *passed_on)


def _shift(axis: str, percent: Any, px: Any) -> tuple[Any, Any]:
    percent = (-0.25, 0.25) if percent is None and px is None else percent
    return None if percent is None else {axis: percent}, None if px is None else {axis: px}


class AffineCv2(Affine):
    """An old `Affine` that takes OpenCV's names and constants for `order` and `mode`, and shears along x.

    Its labels count from the centre of the first pixel, where those of every other augmenter count from its corner.
    """

    def __init__(
        self,
        scale: PerAxisArg = 1.0,
        translate_percent: PerAxisArg | None = None,
        translate_px: PerAxisArg | None = None,
        rotate: NumberArg = 0.0,
        shear: NumberArg = 0.0,
        order: OptionArg = 1,
        cval: FillArg = 0,
        mode: OptionArg = 0,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        warn_deprecated("`AffineCv2` is deprecated. Use `Affine` instead.", stacklevel=4)
        passed_on = seed, name, random_state, deterministic
        super().__init__(
            scale, translate_percent, translate_px, rotate, shear, 1, 0, "constant", False, "auto", *passed_on
        )
        orders = _renamed(order, {"nearest": 0, "linear": 1, "cubic": 3, "lanczos4": 4})
        modes = _renamed(mode, {"constant": 0, "replicate": 1, "reflect": 2, "wrap": 3, "reflect_101": 4})
        self._set_resampling(orders, cval, modes, (0, 1, 2, 4), range(5))
        self.shear_axes = "x"

    def get_parameters(self) -> list[object]:
        return super().get_parameters()[:7]

    def _lower(self) -> Description:
        return operation("affine", **super()._lower()["operation"]["affine"], labels_from_centre=True)


def _renamed(value: Any, numbers: dict[str, int]) -> Any:
    if isinstance(value, list):
        return [_renamed(option, numbers) for option in value]
    return numbers.get(value, value) if isinstance(value, str) else value
