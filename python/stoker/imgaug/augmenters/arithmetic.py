"""Arithmetic on pixel values."""

from typing import Any

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters._base import DEPRECATED
from stoker.imgaug.augmenters._elementwise import (
    AddElementwise as AddElementwise,
    AdditiveGaussianNoise as AdditiveGaussianNoise,
    AdditiveLaplaceNoise as AdditiveLaplaceNoise,
    AdditivePoissonNoise as AdditivePoissonNoise,
    CoarseDropout as CoarseDropout,
    CoarsePepper as CoarsePepper,
    CoarseSalt as CoarseSalt,
    CoarseSaltAndPepper as CoarseSaltAndPepper,
    Cutout as Cutout,
    Dropout as Dropout,
    Dropout2d as Dropout2d,
    ImpulseNoise as ImpulseNoise,
    MultiplyElementwise as MultiplyElementwise,
    Pepper as Pepper,
    ReplaceElementwise as ReplaceElementwise,
    Salt as Salt,
    SaltAndPepper as SaltAndPepper,
    TotalDropout as TotalDropout,
    add_elementwise as add_elementwise,
    cutout as cutout,
    cutout_ as cutout_,
    multiply_elementwise as multiply_elementwise,
    replace_elementwise_ as replace_elementwise_,
)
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

__all__ = [
    "Add",
    "AddElementwise",
    "AdditiveGaussianNoise",
    "AdditiveLaplaceNoise",
    "AdditivePoissonNoise",
    "CoarseDropout",
    "CoarsePepper",
    "CoarseSalt",
    "CoarseSaltAndPepper",
    "ContrastNormalization",
    "Cutout",
    "Dropout",
    "Dropout2d",
    "ImpulseNoise",
    "Invert",
    "JpegCompression",
    "Multiply",
    "MultiplyElementwise",
    "Pepper",
    "ReplaceElementwise",
    "Salt",
    "SaltAndPepper",
    "Solarize",
    "TotalDropout",
    "add_elementwise",
    "add_scalar",
    "compress_jpeg",
    "cutout",
    "cutout_",
    "invert",
    "invert_",
    "multiply_elementwise",
    "multiply_scalar",
    "replace_elementwise_",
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
