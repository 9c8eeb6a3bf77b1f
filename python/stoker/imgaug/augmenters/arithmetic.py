"""Arithmetic on pixel values."""

from typing import Any

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters._base import DEPRECATED, Augmenter, operation
from stoker.imgaug.augmenters._levels import (
    ContrastNormalization as ContrastNormalization,
    Invert as Invert,
    JpegCompression as JpegCompression,
    Solarize as Solarize,
    add_scalar as add_scalar,
    compress_jpeg as compress_jpeg,
    invert as invert,
    invert_ as invert_,
    multiply_scalar as multiply_scalar,
    solarize as solarize,
    solarize_ as solarize_,
)
from stoker.imgaug.augmenters._tone import Tone
from stoker.imgaug.parameters._base import Description
from stoker.imgaug.parameters._simple import lower_number, lower_probability

__all__ = [
    "Add",
    "CoarseDropout",
    "ContrastNormalization",
    "Dropout",
    "Invert",
    "JpegCompression",
    "Multiply",
    "MultiplyElementwise",
    "Solarize",
    "add_scalar",
    "compress_jpeg",
    "invert",
    "invert_",
    "multiply_scalar",
    "solarize",
    "solarize_",
]


class Add(Tone):
    """Adds `value` to every pixel."""

    def __init__(
        self,
        value: Any = (-20, 20),
        per_channel: Any = False,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.value = iap.handle_continuous_param(value, "value")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[Any]:
        return [self.value, self.per_channel]

    def _lower(self) -> Description:
        return self._tone("add", self.value)


class Multiply(Tone):
    """Multiplies every pixel by `mul`."""

    def __init__(
        self,
        mul: Any = (0.8, 1.2),
        per_channel: Any = False,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.mul = iap.handle_continuous_param(mul, "mul")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[Any]:
        return [self.mul, self.per_channel]

    def _lower(self) -> Description:
        return self._tone("multiply", self.mul)


class MultiplyElementwise(Augmenter):
    """Multiplies each pixel by its own draw of `mul`; in a share `per_channel` of the images, each channel."""

    def __init__(
        self,
        mul: Any = (0.8, 1.2),
        per_channel: Any = False,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.mul = iap.handle_continuous_param(mul, "mul")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[Any]:
        return [self.mul, self.per_channel]

    def _lower(self) -> Description:
        per_channel = lower_probability(self.per_channel, "per_channel")
        return operation("multiply_elementwise", value=lower_number(self.mul, "mul"), per_channel=per_channel)


def _keeping(p: Any) -> iap.StochasticParameter:
    """Draws 0 with the probability `p`, else 1. A parameter in its place is taken to do that already."""
    if isinstance(p, iap.StochasticParameter):
        return p
    chance = iap.handle_continuous_param(p, "p", (0, 1))
    return iap.Binomial(1 - (chance.value if isinstance(chance, iap.Deterministic) else chance))


def _coarse(cells: iap.StochasticParameter, size_px: Any, size_percent: Any, min_size: int) -> iap.StochasticParameter:
    if size_px is None and size_percent is not None:
        return iap.FromLowerResolution(cells, size_percent=size_percent, min_size=min_size)
    return iap.FromLowerResolution(cells, size_px=(3, 8) if size_px is None else size_px, min_size=min_size)


class Dropout(MultiplyElementwise):
    """Sets a share `p` of the pixels to zero."""

    def __init__(
        self,
        p: Any = (0.0, 0.05),
        per_channel: Any = False,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        super().__init__(_keeping(p), per_channel, seed, name, random_state, deterministic)


class CoarseDropout(MultiplyElementwise):
    """`Dropout` of the cells of a grid: `size_px` cells a side, or the fraction `size_percent` of the image's size."""

    def __init__(
        self,
        p: Any = (0.02, 0.1),
        size_px: Any = None,
        size_percent: Any = None,
        per_channel: Any = False,
        min_size: int = 3,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        super().__init__(
            _coarse(_keeping(p), size_px, size_percent, min_size), per_channel, seed, name, random_state, deterministic
        )
