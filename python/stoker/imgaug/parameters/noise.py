"""Parameters that draw images: a small one, enlarged to the size that was asked for."""

from stoker.errors import ArgumentError
from stoker.imgaug.basics.arrays import checked_count
from stoker.imgaug.basics.predicates import is_single_number
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, OptionArg, StochasticParameter, lower
from stoker.imgaug.parameters.derived import Derived
from stoker.imgaug.parameters.simple import (
    DiscreteUniform,
    Uniform,
    handle_continuous_param,
    handle_discrete_param,
    handle_interpolation,
    is_list,
)
from stoker.program.nodes import Description


class FromLowerResolution(Derived):
    """`other_param` on a grid of `size_px` cells a side, or of the fraction `size_percent` of the size."""

    def __init__(
        self,
        other_param: StochasticParameter,
        size_percent: NumberArg | None = None,
        size_px: IntegerArg | None = None,
        method: OptionArg = "nearest",
        min_size: int = 1,
    ) -> None:
        super().__init__(other_param)
        if size_percent is None and size_px is None:
            raise ArgumentError("pass size_percent or size_px")
        self.size_method = "px" if size_percent is None else "percent"
        self.size_px = self.size_percent = None
        # Here imgaug reads a list of two as an interval too.
        size = size_px if size_percent is None else size_percent
        size = tuple(size) if is_list(size) and len(size) == 2 else size
        if isinstance(size, tuple) and len(size) == 2 and not all(map(is_single_number, size)):
            size = DiscreteUniform(*size) if size_percent is None else Uniform(*size)
        if size_percent is None:
            self.size_px = handle_discrete_param(size, "size_px", (0, None))
        else:
            self.size_percent = handle_continuous_param(size, "size_percent", (0, None))
        self.method = handle_interpolation(method, "method")
        self.min_size = min_size
        self._lower()

    def _lower(self) -> Description:
        in_pixels = self.size_method == "px"
        fields = {
            "inner": lower(self.other_param),
            "size": lower(self.size_px if in_pixels else self.size_percent),
            "in_pixels": in_pixels,
            "method": lower(self.method),
            "min_size": checked_count(self.min_size, "min_size"),
        }
        return {"coarse": fields}

    def __str__(self) -> str:
        size = f"size_{self.size_method}={self.size_percent or self.size_px}"
        return f"FromLowerResolution({size}, method={self.method}, other_param={self.other_param})"


class _Texture(StochasticParameter):
    exponent: StochasticParameter | None = None

    def _set(self, size_px_max: IntegerArg, upscale_method: OptionArg) -> None:
        self.size_px_max = handle_discrete_param(size_px_max, "size_px_max", (1, 10000))
        self.upscale_method = handle_interpolation(upscale_method, "upscale_method")

    def _lower(self) -> Description:
        exponent = None if self.exponent is None else lower(self.exponent)
        return {
            "texture": {
                "exponent": exponent,
                "longest_side": lower(self.size_px_max),
                "method": lower(self.upscale_method),
            }
        }


class SimplexNoise(_Texture):
    """Blobs of values from 0 to 1, drawn at most `size_px_max` pixels a side."""

    _SHOWN = "size_px_max upscale_method"

    def __init__(self, size_px_max: IntegerArg = (2, 16), upscale_method: OptionArg = ["linear", "nearest"]) -> None:
        self._set(size_px_max, upscale_method)


class FrequencyNoise(_Texture):
    """Values from 0 to 1 whose waves are scaled by their frequency to the power of `exponent`: -4 is smooth."""

    _SHOWN = "exponent size_px_max upscale_method"

    def __init__(
        self,
        exponent: NumberArg = (-4, 4),
        size_px_max: IntegerArg = (4, 32),
        upscale_method: OptionArg = ["linear", "nearest"],
    ) -> None:
        self.exponent = handle_continuous_param(exponent, "exponent")
        self._set(size_px_max, upscale_method)
