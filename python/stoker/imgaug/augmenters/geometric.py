"""Warps."""

from collections.abc import Callable
from functools import partial
from typing import Any

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters._base import DEPRECATED, Augmenter, operation
from stoker.imgaug.imgaug import ALL, is_single_number
from stoker.imgaug.parameters import StochasticParameter, lower, lower_pair

_MODES = ("constant", "edge", "symmetric", "reflect", "wrap")


def _per_axis(value: Any, name: str, neutral: int, handle: Callable[[Any, str], StochasticParameter]) -> Any:
    """A pair of parameters for a dict of "x" and "y"; else one parameter, whose draw serves both."""
    if not isinstance(value, dict):
        return handle(value, name)
    if not value or not value.keys() <= {"x", "y"}:
        raise ArgumentError(f'{name} as a dict takes the keys "x" and "y", not {list(value)}')
    return tuple(handle(value.get(axis, neutral), f"{name}[{axis!r}]") for axis in "xy")


class Affine(Augmenter):
    """Scales, rotates and shears about the centre, then shifts. Angles are in degrees, clockwise.

    `order` is 0 for the nearest pixel, 1 for bilinear, and more for bicubic interpolation. `mode` says
    what appears from beyond the edge, and `cval` is the level for "constant". `fit_output` makes the
    result as large as the warped image. Every `backend` runs the same kernel.
    """

    def __init__(
        self,
        scale: Any = None,
        translate_percent: Any = None,
        translate_px: Any = None,
        rotate: Any = None,
        shear: Any = None,
        order: Any = 1,
        cval: Any = 0,
        mode: Any = "constant",
        fit_output: bool = False,
        backend: str = "auto",
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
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
        self.shear = _per_axis({"x": shear} if is_single_number(shear) else shear, "shear", 0, continuous)

        if isinstance(order, str) and order == ALL:
            order = [0, 1, 3, 4, 5] if backend == "skimage" else [0, 1, 3]
        self.order = iap.handle_discrete_param(order, "order", (0, 5), tuple_to_uniform=False, allow_floats=False)
        self.cval = continuous((0, 255) if isinstance(cval, str) and cval == ALL else cval, "cval")
        self.mode = iap.handle_categorical_string_param(mode, "mode", _MODES)
        self.fit_output = fit_output
        self.backend = backend

    def get_parameters(self) -> list[Any]:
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

    def _lower(self) -> dict[str, Any]:
        return operation(
            "affine",
            scale=lower_pair(self.scale),
            translate=lower_pair(self.translate[:2]),
            translate_in_pixels=self.translate[2] == "px",
            rotate=lower(iap.handle_continuous_param(self.rotate, "rotate")),
            shear=lower_pair(self.shear),
            order=lower(self.order),
            mode=lower(self.mode),
            cval=lower(iap.handle_continuous_param(self.cval, "cval")),
            fit_output=bool(self.fit_output),
        )
