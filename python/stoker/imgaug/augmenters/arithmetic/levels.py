"""Inversion, JPEG artefacts, and arithmetic with one number for each channel."""

from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.contrast import LinearContrast
from stoker.imgaug.augmenters.core.arguments import RowAttributes
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.core.tone import run_tone, written_back
from stoker.imgaug.basics.arrays import as_image, checked_number
from stoker.imgaug.basics.deprecation import deprecated
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.base import NumberArg, ProbabilityArg
from stoker.imgaug.parameters.simple import lower_number, lower_probability
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "ContrastNormalization",
    "Invert",
    "JpegCompression",
    "Solarize",
    "add_scalar",
    "compress_jpeg",
    "invert",
    "invert_",
    "multiply_scalar",
    "solarize",
    "solarize_",
]


def add_scalar(image: Array, value: Any) -> Array:
    """`value` is a number, or one for each channel."""
    return run_tone("add_scalar", image, "add", value=value)


def multiply_scalar(image: Array, multiplier: Any) -> Array:
    """`multiplier` is a number, or one for each channel."""
    return run_tone("multiply_scalar", image, "multiply", multiplier=multiplier)


def _inversion(p: NumberArg, per_channel: NumberArg, low: Any, high: Any, threshold: Any, above: Any) -> Description:
    return operation(
        "invert",
        p=lower_probability(p, "p"),
        per_channel=lower_probability(per_channel, "per_channel"),
        range=[
            None if end is None else checked_number(end, name)
            for end, name in ((low, "min_value"), (high, "max_value"))
        ],
        threshold=None if threshold is None else lower_number(threshold, "threshold"),
        above=lower_probability(above, "invert_above_threshold"),
    )


def invert(
    image: Array,
    min_value: Any = None,
    max_value: Any = None,
    threshold: Any = None,
    invert_above_threshold: bool = True,
) -> Array:
    """Mirrors the levels within a range, by default the dtype's: all, those from `threshold` on, or those below."""
    node = _inversion(1, 0, min_value, max_value, threshold, bool(invert_above_threshold))
    return run_operation(node, as_image(image, "image"), "invert").reshape(image.shape)


def invert_(
    image: Array,
    min_value: Any = None,
    max_value: Any = None,
    threshold: Any = None,
    invert_above_threshold: bool = True,
) -> Array:
    return written_back(invert(image, min_value, max_value, threshold, invert_above_threshold), image)


def solarize(image: Array, threshold: Any = 128) -> Array:
    """Inverts the levels from `threshold` on."""
    return invert(image, threshold=threshold)


def solarize_(image: Array, threshold: Any = 128) -> Array:
    return invert_(image, threshold=threshold)


def _jpeg(compression: Any) -> Description:
    return operation("jpeg", compression=lower_number(compression, "compression", (0, 100)))


def compress_jpeg(image: Array, compression: float) -> Array:
    """What saving as a JPEG would make of the image, from 0 for the best quality to 100 for the worst."""
    return run_operation(_jpeg(checked_number(compression, "compression")), image, "compress_jpeg")


class Invert(Augmenter):
    """Mirrors the levels of a share `p` of the images or channels, within `min_value` to `max_value`.

    With a `threshold`, only the levels from it on change, or those below, as `invert_above_threshold` draws.
    """

    #: The dtypes for which imgaug takes `min_value` and `max_value`.
    ALLOW_DTYPES_CUSTOM_MINMAX: ClassVar[list[np.dtype[np.generic]]] = [
        np.dtype(name) for name in ("uint8", "uint16", "uint32", "int8", "int16", "int32", "float16", "float32")
    ]

    def __init__(
        self,
        p: ProbabilityArg = 1,
        per_channel: ProbabilityArg = False,
        min_value: NumberArg | None = None,
        max_value: NumberArg | None = None,
        threshold: NumberArg | None = None,
        invert_above_threshold: ProbabilityArg = 0.5,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.p = iap.handle_probability_param(p, "p")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")
        self.min_value, self.max_value = min_value, max_value
        self.threshold = None if threshold is None else iap.handle_continuous_param(threshold, "threshold")
        self.invert_above_threshold = iap.handle_probability_param(invert_above_threshold, "invert_above_threshold")
        self._lower()

    def get_parameters(self) -> list[Any]:
        return [self.p, self.per_channel, self.min_value, self.max_value, self.threshold, self.invert_above_threshold]

    def _lower(self) -> Description:
        return _inversion(*Invert.get_parameters(self))

    def _draw_samples(self, batch: WorkingBatch, random_state: RNG) -> SimpleNamespace:
        rows, channels = batch.nb_rows, max(image.shape[2] for image in batch.images)
        return SimpleNamespace(
            p=self.p.draw_samples((rows, channels), random_state) > 0.5,
            per_channel=self.per_channel.draw_samples(rows, random_state) > 0.5,
            min_value=[self.min_value] * rows,
            max_value=[self.max_value] * rows,
            threshold=[None] * rows if self.threshold is None else self.threshold.draw_samples(rows, random_state),
            invert_above_threshold=self.invert_above_threshold.draw_samples(rows, random_state) > 0.5,
        )

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        if batch.images is None:
            return None
        samples = vars(self._draw_samples(batch, random_state))
        return [
            {name: drawn[row] for name, drawn in samples.items()} | {"p": iap.DeterministicList(samples["p"][row] * 1)}
            for row in range(batch.nb_rows)
        ]


class Solarize(Invert):
    """`Invert` of the bright levels."""

    def __init__(
        self,
        p: ProbabilityArg = 1,
        per_channel: ProbabilityArg = False,
        min_value: NumberArg | None = None,
        max_value: NumberArg | None = None,
        threshold: NumberArg = (64, 192),
        invert_above_threshold: ProbabilityArg = True,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = min_value, max_value, threshold, invert_above_threshold, seed, name, random_state, deterministic
        super().__init__(p, per_channel, *passed_on)


class JpegCompression(Augmenter):
    """Adds the artefacts of saving as a JPEG, from 0 for the best quality to 100 for the worst."""

    def __init__(
        self,
        compression: NumberArg = (0, 100),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.compression = iap.handle_continuous_param(compression, "compression", (0, 100))

    def get_parameters(self) -> list[object]:
        return [self.compression]

    def _lower(self) -> Description:
        return _jpeg(self.compression)


@deprecated("LinearContrast")
def ContrastNormalization(
    alpha: NumberArg = 1.0,
    per_channel: ProbabilityArg = False,
    seed: Seed = None,
    name: str | None = None,
    random_state: OldSeed = DEPRECATED,
    deterministic: OldFlag = DEPRECATED,
) -> LinearContrast:
    return LinearContrast(alpha, per_channel, seed, name, random_state, deterministic)
