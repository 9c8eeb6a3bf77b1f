"""Contrast curves, and histogram equalisation."""

from typing import Any, ClassVar, Self

import numpy as np

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter
from stoker.imgaug.augmenters.core.by_function import ByFunction
from stoker.imgaug.augmenters.core.colour_spaces import checked_space
from stoker.imgaug.augmenters.core.tone import Tone, run_tone
from stoker.imgaug.basics.arrays import checked_number
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.base import NumberArg, PerSideArg, ProbabilityArg, lower_pair
from stoker.imgaug.parameters.simple import lower_number, lower_probability
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation
from stoker.program.watch import WatchedList

__all__ = [
    "CLAHE",
    "AllChannelsCLAHE",
    "AllChannelsHistogramEqualization",
    "GammaContrast",
    "HistogramEqualization",
    "LinearContrast",
    "LogContrast",
    "SigmoidContrast",
    "adjust_contrast_gamma",
    "adjust_contrast_linear",
    "adjust_contrast_log",
    "adjust_contrast_sigmoid",
]


# The cutoffs are filled in by the draw.
_SIGMOID: Description = {"sigmoid": {"cutoffs": []}}


def adjust_contrast_gamma(arr: Array, gamma: Any) -> Array:
    return run_tone("adjust_contrast_gamma", arr, "gamma", gamma=gamma)


def adjust_contrast_sigmoid(arr: Array, gain: Any, cutoff: Any) -> Array:
    return run_tone("adjust_contrast_sigmoid", arr, _SIGMOID, gain=gain, cutoff=cutoff)


def adjust_contrast_log(arr: Array, gain: Any) -> Array:
    return run_tone("adjust_contrast_log", arr, "log", gain=gain)


def adjust_contrast_linear(arr: Array, alpha: Any) -> Array:
    return run_tone("adjust_contrast_linear", arr, "linear_contrast", alpha=alpha)


class Curve(Tone, ByFunction):
    """`func` takes an image, and a draw from each of `params1d`."""

    params1d: list[iap.StochasticParameter]
    dtypes_allowed: tuple[str, ...] = (
        *("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
        *("float16", "float32", "float64"),
    )
    dtypes_disallowed: tuple[str, ...] = ("float96", "float128", "float256", "bool")
    _CURVE: ClassVar[str]

    def _set(self, value: Any, name: str, per_channel: NumberArg, value_range: Any = None) -> None:
        self.params1d = WatchedList([iap.handle_continuous_param(value, name, value_range)])
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[object]:
        return list(self.params1d)

    def _parameters(self) -> list[iap.StochasticParameter]:
        """`params1d`, whose edits count from here on."""
        if isinstance(self.params1d, WatchedList):
            self.params1d._watch()
        return self.params1d

    def _lower(self) -> Description:
        return self._tone(self._CURVE, self._parameters()[0])

    def _call_func(self, image: Array, random_state: RNG) -> Array:
        def call(part: Array) -> Array:
            return self.func(part, *(parameter.draw_sample(random_state) for parameter in self.params1d))

        if self.per_channel.draw_sample(random_state) > 0.5:
            return np.stack([call(plane) for plane in np.moveaxis(image, 2, 0)], axis=2).astype(image.dtype)
        return call(image)


class GammaContrast(Curve):
    """Maps `v` to `255 * (v / 255) ** gamma`."""

    func = staticmethod(adjust_contrast_gamma)
    _CURVE = "gamma"

    def __init__(
        self,
        gamma: NumberArg = (0.7, 1.7),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(gamma, "gamma", per_channel)


class LinearContrast(Curve):
    """Maps `v` to `127 + alpha * (v - 127)`."""

    func = staticmethod(adjust_contrast_linear)
    dtypes_allowed = tuple(name for name in Curve.dtypes_allowed if not name.endswith("int64"))
    dtypes_disallowed = ("uint64", "int64", *Curve.dtypes_disallowed)
    _CURVE = "linear_contrast"

    def __init__(
        self,
        alpha: NumberArg = (0.6, 1.4),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(alpha, "alpha", per_channel)


class SigmoidContrast(Curve):
    """Maps `v` to `255 / (1 + exp(gain * (cutoff - v / 255)))`."""

    func = staticmethod(adjust_contrast_sigmoid)

    def __init__(
        self,
        gain: NumberArg = (5, 6),
        cutoff: NumberArg = (0.3, 0.6),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(gain, "gain", per_channel, (0, None))
        self.params1d.append(iap.handle_continuous_param(cutoff, "cutoff", (0, 1)))

    def _lower(self) -> Description:
        gain, cutoff = self._parameters()
        return self._tone(_SIGMOID, gain, cutoff=lower_number(cutoff, "cutoff"))


class LogContrast(Curve):
    """Maps `v` to `255 * gain * log2(1 + v / 255)`."""

    func = staticmethod(adjust_contrast_log)
    _CURVE = "log"

    def __init__(
        self,
        gain: NumberArg = (0.4, 1.6),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(gain, "gain", per_channel, (0, None))


class AllChannelsCLAHE(Augmenter):
    """Equalises each channel tile by tile, counting no level more than `clip_limit` times the mean.

    Despite its name, `tile_grid_size_px` is the number of tiles along a side.
    """

    def __init__(
        self,
        clip_limit: NumberArg = (0.1, 8),
        tile_grid_size_px: PerSideArg = (3, 12),
        tile_grid_size_px_min: int = 3,
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.clip_limit = iap.handle_continuous_param(clip_limit, "clip_limit", (1e-4, None))
        self.tile_grid_size_px = iap.handle_discrete_kernel_size_param(
            tile_grid_size_px, "tile_grid_size_px", (0, None), allow_floats=False
        )
        self.tile_grid_size_px_min = tile_grid_size_px_min
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")
        self._kind()

    def get_parameters(self) -> list[object]:
        return [self.clip_limit, self.tile_grid_size_px, self.tile_grid_size_px_min, self.per_channel]

    def _kind(self) -> Description:
        self._watch()
        return {
            "clahe": {
                "limit": lower_number(self.clip_limit, "clip_limit"),
                "grid": lower_pair(self.tile_grid_size_px),
                "least": checked_number(self.tile_grid_size_px_min, "tile_grid_size_px_min"),
                "per_channel": lower_probability(self.per_channel, "per_channel"),
            }
        }

    def _lower(self) -> Description:
        return operation("histogram", kind=self._kind())


class AllChannelsHistogramEqualization(Augmenter):
    """Spreads each channel's levels evenly."""

    def _lower(self) -> Description:
        return operation("histogram", kind="equalise")


class _OnBrightness(Augmenter):
    """Changes the brightness channel of `to_colorspace`; in images of other than 3 or 4 channels, every channel."""

    RGB, BGR, HSV, HLS, Lab = "RGB", "BGR", "HSV", "HLS", "Lab"

    @property
    def intensity_channel_based_applier(self) -> Self:
        """imgaug keeps `from_colorspace` and `to_colorspace` in an object of this name."""
        return self

    def _set_spaces(self, source: str, to: str) -> None:
        self.from_colorspace, self.to_colorspace = source, to
        self._lower()

    def get_parameters(self) -> list[object]:
        return [self.from_colorspace, self.to_colorspace]

    def _histogram(self, kind: Any) -> Description:
        to = checked_space(self.to_colorspace, "to_colorspace", (self.HSV, self.HLS, self.Lab))
        return operation("histogram", kind=kind, through=[checked_space(self.from_colorspace), to])


class CLAHE(_OnBrightness):
    """`AllChannelsCLAHE` on the brightness channel of `to_colorspace`."""

    def __init__(
        self,
        clip_limit: NumberArg = (0.1, 8),
        tile_grid_size_px: PerSideArg = (3, 12),
        tile_grid_size_px_min: int = 3,
        from_colorspace: str = "RGB",
        to_colorspace: str = "Lab",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.all_channel_clahe = AllChannelsCLAHE(clip_limit, tile_grid_size_px, tile_grid_size_px_min)
        self._set_spaces(from_colorspace, to_colorspace)

    def get_parameters(self) -> list[object]:
        return self.all_channel_clahe.get_parameters()[:3] + super().get_parameters()

    def _lower(self) -> Description:
        return self._histogram(self.all_channel_clahe._kind())


class HistogramEqualization(_OnBrightness):
    """Spreads the levels of the brightness channel of `to_colorspace` evenly."""

    def __init__(
        self,
        from_colorspace: str = "RGB",
        to_colorspace: str = "Lab",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set_spaces(from_colorspace, to_colorspace)

    @property
    def all_channel_histogram_equalization(self) -> AllChannelsHistogramEqualization:
        """What it applies to the brightness channel."""
        return AllChannelsHistogramEqualization(name=f"{self.name}_AllChannelsHistogramEqualization")

    def _lower(self) -> Description:
        return self._histogram("equalise")
