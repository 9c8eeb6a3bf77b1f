"""Noise and dropout: the augmenters of `arithmetic` that draw for each pixel or for patches."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug import dtypes, parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes, handle_cval, handle_position
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.core.tone import written_back
from stoker.imgaug.basics.arrays import as_image, checked_count, checked_number
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters import StochasticParameter
from stoker.imgaug.parameters.base import (
    FillArg,
    IntegerArg,
    NumberArg,
    OptionArg,
    PositionArg,
    ProbabilityArg,
    lower,
    lower_pair,
)
from stoker.imgaug.parameters.simple import lower_number, lower_probability
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "AddElementwise",
    "AdditiveGaussianNoise",
    "AdditiveLaplaceNoise",
    "AdditivePoissonNoise",
    "CoarseDropout",
    "CoarsePepper",
    "CoarseSalt",
    "CoarseSaltAndPepper",
    "Cutout",
    "Dropout",
    "Dropout2d",
    "ImpulseNoise",
    "MultiplyElementwise",
    "Pepper",
    "ReplaceElementwise",
    "Salt",
    "SaltAndPepper",
    "TotalDropout",
    "add_elementwise",
    "cutout",
    "cutout_",
    "multiply_elementwise",
    "replace_elementwise_",
]


def _each_pixel(name: str, value: Any, per_channel: NumberArg) -> Description:
    return operation(
        name, value=lower_number(value, "the value"), per_channel=lower_probability(per_channel, "per_channel")
    )


class _Given(StochasticParameter):
    """A user's array, in place of draws."""

    def __init__(self, values: Any) -> None:
        self.values = np.asarray(values)
        if self.values.dtype.kind not in "biuf":
            raise ArgumentTypeError(f"the values must be numbers, not {self.values.dtype}")

    def _draw_samples(self, size: tuple[int, ...], random_state: Seed) -> Array:
        return self._broadcast(size)

    def _broadcast(self, size: tuple[int, ...]) -> Array:
        try:
            return np.broadcast_to(np.atleast_3d(self.values) if len(size) == 3 else self.values, size)
        except ValueError:
            raise ArgumentError(f"got values of shape {self.values.shape} where {size} are needed") from None


def _combined(name: str, image: Array, values: Array) -> Array:
    folded, given = as_image(image, "image"), _Given(values)
    if folded.ndim != image.ndim:
        given = _Given(given._broadcast(image.shape).reshape(folded.shape))
    return run_operation(_each_pixel(name, given, True), folded, name).reshape(image.shape)


def add_elementwise(image: Array, values: Array) -> Array:
    return _combined("add_elementwise", image, values)


def multiply_elementwise(image: Array, multipliers: Array) -> Array:
    return _combined("multiply_elementwise", image, multipliers)


def replace_elementwise_(image: Array, mask: Array, replacements: Array) -> Array:
    """Puts `replacements` in turn where `mask` is above a half, in every channel if it has only one."""
    as_image(image, "image")
    cube = np.atleast_3d(image)
    chosen = np.broadcast_to(np.atleast_3d(mask) > 0.5, cube.shape)
    if np.size(replacements) not in (1, chosen.sum()):
        raise ArgumentError(f"the mask picks {chosen.sum()} values, but there are {np.size(replacements)} replacements")
    cube[chosen] = dtypes.change_dtype_(np.array(replacements), image.dtype)
    return image


class AddElementwise(Augmenter):
    """Adds to each pixel its own draw of `value`; in a share `per_channel` of the images, to each channel."""

    def __init__(
        self,
        value: NumberArg = (-20, 20),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.value = iap.handle_continuous_param(value, "value")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[object]:
        return [self.value, self.per_channel]

    def _lower(self) -> Description:
        return _each_pixel("add_elementwise", self.value, self.per_channel)


class AdditiveGaussianNoise(AddElementwise):
    """Adds normal noise with mean `loc` and deviation `scale`."""

    def __init__(
        self,
        loc: NumberArg = 0,
        scale: NumberArg = (0, 15),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(iap.Normal(loc, scale), per_channel, seed, name, random_state, deterministic)


class AdditiveLaplaceNoise(AddElementwise):
    """Adds noise that has more outliers than normal noise."""

    def __init__(
        self,
        loc: NumberArg = 0,
        scale: NumberArg = (0, 15),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(iap.Laplace(loc, scale), per_channel, seed, name, random_state, deterministic)


class AdditivePoissonNoise(AddElementwise):
    """Adds or takes away counts with mean `lam`."""

    def __init__(
        self,
        lam: NumberArg = (0.0, 15.0),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        counts = iap.Poisson(iap.handle_continuous_param(lam, "lam", (0, None)))
        super().__init__(iap.RandomSign(counts), per_channel, seed, name, random_state, deterministic)


class MultiplyElementwise(Augmenter):
    """Multiplies each pixel by its own draw of `mul`; in a share `per_channel` of the images, each channel."""

    def __init__(
        self,
        mul: NumberArg = (0.8, 1.2),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.mul = iap.handle_continuous_param(mul, "mul")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[object]:
        return [self.mul, self.per_channel]

    def _lower(self) -> Description:
        return _each_pixel("multiply_elementwise", self.mul, self.per_channel)


def _keeping(p: NumberArg) -> iap.StochasticParameter:
    """Draws 0 with the probability `p`, else 1. A parameter in its place is taken to do that already."""
    if isinstance(p, iap.StochasticParameter):
        return p
    chance = iap.handle_continuous_param(p, "p", (0, 1))
    return iap.Binomial(1 - (chance.value if isinstance(chance, iap.Deterministic) else chance))


def _coarse(
    cells: iap.StochasticParameter, size_px: Any, size_percent: NumberArg | None, min_size: int
) -> iap.StochasticParameter:
    if size_px is None and size_percent is not None:
        return iap.FromLowerResolution(cells, size_percent=size_percent, min_size=min_size)
    return iap.FromLowerResolution(cells, size_px=(3, 8) if size_px is None else size_px, min_size=min_size)


class Dropout(MultiplyElementwise):
    """Sets a share `p` of the pixels to zero."""

    def __init__(
        self,
        p: NumberArg = (0.0, 0.05),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(_keeping(p), per_channel, seed, name, random_state, deterministic)


class CoarseDropout(MultiplyElementwise):
    """`Dropout` of the cells of a grid: `size_px` cells a side, or the fraction `size_percent` of the image's size."""

    def __init__(
        self,
        p: NumberArg = (0.02, 0.1),
        size_px: IntegerArg | None = None,
        size_percent: NumberArg | None = None,
        per_channel: ProbabilityArg = False,
        min_size: int = 3,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(
            _coarse(_keeping(p), size_px, size_percent, min_size), per_channel, seed, name, random_state, deterministic
        )


class Dropout2d(Augmenter):
    """Sets a share `p` of the channels to zero, but leaves `nb_keep_channels`. With the last, the labels go too."""

    _HIDES_SAMPLES = True

    def __init__(
        self,
        p: NumberArg = 0.1,
        nb_keep_channels: int = 1,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.p = _keeping(p)
        self.nb_keep_channels = max(checked_count(nb_keep_channels, "nb_keep_channels", -(2**63)), 0)

    def get_parameters(self) -> list[object]:
        return [self.p, self.nb_keep_channels]

    def _lower(self) -> Description:
        return operation("drop_channels", keep=lower(_keeping(self.p)), least=self.nb_keep_channels)


class TotalDropout(Augmenter):
    """Sets a share `p` of the images to zero, and drops their labels."""

    def __init__(
        self,
        p: NumberArg = 1,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.p = _keeping(p)

    def get_parameters(self) -> list[object]:
        return [self.p]

    def _lower(self) -> Description:
        return operation("drop_channels", keep=lower(_keeping(self.p)), least=None)

    def _draw_samples(self, batch: WorkingBatch, random_state: RNG) -> Array:
        return self.p.draw_samples(batch.nb_rows, random_state) < 0.5

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        return [{"p": int(dropped)} for dropped in self._draw_samples(batch, random_state)]


def _chance(p: NumberArg, name: str) -> StochasticParameter:
    return iap.handle_probability_param(p, name, tuple_to_uniform=True, list_to_choice=True)


class ReplaceElementwise(Augmenter):
    """Replaces a share `mask` of the pixels by draws of `replacement`."""

    def __init__(
        self,
        mask: NumberArg,
        replacement: NumberArg,
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.mask = _chance(mask, "mask")
        self.replacement = iap.handle_continuous_param(replacement, "replacement")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[object]:
        return [self.mask, self.replacement, self.per_channel]

    def _lower(self) -> Description:
        return operation(
            "replace_elementwise",
            mask=lower(_chance(self.mask, "mask")),
            replacement=lower_number(self.replacement, "replacement"),
            per_channel=lower_probability(self.per_channel, "per_channel"),
        )


def _specks(light: bool | None) -> StochasticParameter:
    """Levels that crowd towards white, towards black, or with None towards both."""
    levels: Any = iap.Beta(0.5, 0.5)
    return iap.Multiply(levels if light is None else iap.ForceSign(levels - 0.5, light) + 0.5, 255)


class SaltAndPepper(ReplaceElementwise):
    """Makes a share `p` of the pixels near black or near white."""

    def __init__(
        self,
        p: NumberArg = (0.0, 0.03),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(p, _specks(None), per_channel, seed, name, random_state, deterministic)


class _CoarseSpecks(ReplaceElementwise):
    #: True for salt, False for pepper, and None for both.
    _BRIGHT: ClassVar[bool | None]

    def __init__(
        self,
        p: NumberArg = (0.02, 0.1),
        size_px: IntegerArg | None = None,
        size_percent: NumberArg | None = None,
        per_channel: ProbabilityArg = False,
        min_size: int = 3,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = per_channel, seed, name, random_state, deterministic
        super().__init__(_coarse(_chance(p, "p"), size_px, size_percent, min_size), _specks(self._BRIGHT), *passed_on)


class CoarseSaltAndPepper(_CoarseSpecks):
    """`SaltAndPepper` on all pixels of some cells of a grid, which is as in `CoarseDropout`."""

    _BRIGHT = None


class Salt(ReplaceElementwise):
    """Makes a share `p` of the pixels near white."""

    def __init__(
        self,
        p: NumberArg = (0.0, 0.03),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(p, _specks(True), per_channel, seed, name, random_state, deterministic)


class CoarseSalt(_CoarseSpecks):
    """`Salt` on all pixels of some cells of a grid, which is as in `CoarseDropout`."""

    _BRIGHT = True


class Pepper(ReplaceElementwise):
    """Makes a share `p` of the pixels near black."""

    def __init__(
        self,
        p: NumberArg = (0.0, 0.05),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(p, _specks(False), per_channel, seed, name, random_state, deterministic)


class CoarsePepper(_CoarseSpecks):
    """`Pepper` on all pixels of some cells of a grid, which is as in `CoarseDropout`."""

    _BRIGHT = False


class ImpulseNoise(SaltAndPepper):
    """`SaltAndPepper` in each channel on its own."""

    def __init__(
        self,
        p: NumberArg = (0.0, 0.03),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(p, True, seed, name, random_state, deterministic)


class Cutout(Augmenter):
    """Fills `nb_iterations` rectangles, whose sides are the fraction `size` of the image's, with `cval` or noise."""

    _HIDES_SAMPLES = True

    def __init__(
        self,
        nb_iterations: IntegerArg = 1,
        position: PositionArg = "uniform",
        size: NumberArg = 0.2,
        squared: ProbabilityArg = True,
        fill_mode: OptionArg = "constant",
        cval: FillArg = 128,
        fill_per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.nb_iterations = iap.handle_discrete_param(nb_iterations, "nb_iterations", (0, None), allow_floats=False)
        self.position = handle_position(position)
        self.size = iap.handle_continuous_param(size, "size", (0, 1.0001))
        self.squared = iap.handle_probability_param(squared, "squared")
        self.fill_mode = iap.handle_categorical_string_param(fill_mode, "fill_mode", ("constant", "gaussian"))
        self.cval = handle_cval(cval)
        self.fill_per_channel = iap.handle_probability_param(fill_per_channel, "fill_per_channel")

    def get_parameters(self) -> list[object]:
        return [
            self.nb_iterations,
            self.position,
            self.size,
            self.squared,
            self.fill_mode,
            self.cval,
            self.fill_per_channel,
        ]

    def _lower(self, edges: list[float] | None = None) -> Description:
        return operation(
            "cutout",
            count=lower(self.nb_iterations),
            position=lower_pair(self.position),
            size=lower_number(self.size, "size"),
            squared=lower_probability(self.squared, "squared"),
            fill_mode=lower(self.fill_mode),
            cval=lower_number(self.cval, "cval"),
            per_channel=lower_probability(self.fill_per_channel, "fill_per_channel"),
            edges=edges,
        )


def cutout(
    image: Array,
    x1: float,
    y1: float,
    x2: float,
    y2: float,
    fill_mode: str = "constant",
    cval: FillArg = 0,
    fill_per_channel: Any = False,
    seed: Seed = None,
) -> Array:
    levels = iap.DeterministicList(cval) if isinstance(cval, Iterable) else cval
    filler = Cutout(fill_mode=fill_mode, cval=levels, fill_per_channel=bool(fill_per_channel >= 0.5))
    return run_operation(
        filler._lower([int(checked_number(edge, "an edge")) for edge in (x1, y1, x2, y2)]), image, "cutout", seed
    )


def cutout_(
    image: Array,
    x1: float,
    y1: float,
    x2: float,
    y2: float,
    fill_mode: str = "constant",
    cval: FillArg = 0,
    fill_per_channel: Any = False,
    seed: Seed = None,
) -> Array:
    return written_back(cutout(image, x1, y1, x2, y2, fill_mode, cval, fill_per_channel, seed), image)
