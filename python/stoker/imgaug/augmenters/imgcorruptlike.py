"""The corruptions of ImageNet-C (Hendrycks and Dietterich, 2019), for uint8 images of one or three channels.

A severity is from 1 to 5. The imagecorruptions package is not needed.
"""

from collections.abc import Callable
from typing import Any

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes, by_row
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.base import IntegerArg, lower
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "Brightness",
    "Contrast",
    "DefocusBlur",
    "ElasticTransform",
    "Fog",
    "Frost",
    "GaussianBlur",
    "GaussianNoise",
    "GlassBlur",
    "ImpulseNoise",
    "JpegCompression",
    "MotionBlur",
    "Pixelate",
    "Saturate",
    "ShotNoise",
    "Snow",
    "Spatter",
    "SpeckleNoise",
    "ZoomBlur",
    "apply_brightness",
    "apply_contrast",
    "apply_defocus_blur",
    "apply_elastic_transform",
    "apply_fog",
    "apply_frost",
    "apply_gaussian_blur",
    "apply_gaussian_noise",
    "apply_glass_blur",
    "apply_impulse_noise",
    "apply_jpeg_compression",
    "apply_motion_blur",
    "apply_pixelate",
    "apply_saturate",
    "apply_shot_noise",
    "apply_snow",
    "apply_spatter",
    "apply_speckle_noise",
    "apply_zoom_blur",
    "get_corruption_names",
]


_GROUPS = {
    "noise": ["gaussian_noise", "shot_noise", "impulse_noise"],
    "blur": ["defocus_blur", "glass_blur", "motion_blur", "zoom_blur"],
    "weather": ["snow", "frost", "fog", "brightness"],
    "digital": ["contrast", "elastic_transform", "pixelate", "jpeg_compression"],
}
_COMMON = [name for group in _GROUPS.values() for name in group]
_VALIDATION = ["speckle_noise", "gaussian_blur", "spatter", "saturate"]
_SUBSETS = {"common": _COMMON, "validation": _VALIDATION, "all": _COMMON + _VALIDATION, **_GROUPS}


def get_corruption_names(subset: str = "common") -> tuple[list[str], list[Callable[..., Array]]]:
    """The names in a subset, and the function for each."""
    if subset not in _SUBSETS:
        raise ArgumentError(f"subset must be one of {', '.join(_SUBSETS)}, not {subset!r}")
    return list(_SUBSETS[subset]), [globals()[f"apply_{name}"] for name in _SUBSETS[subset]]


def _corruption(kind: str, severity: IntegerArg) -> Description:
    return operation("corruption", kind=kind, severity=lower(severity))


def _apply(kind: str, image: Array, severity: int, seed: Seed) -> Array:
    return run_operation(_corruption(kind, severity), image, f"apply_{kind}", seed)


def apply_gaussian_noise(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("gaussian_noise", x, severity, seed)


def apply_shot_noise(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("shot_noise", x, severity, seed)


def apply_impulse_noise(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("impulse_noise", x, severity, seed)


def apply_speckle_noise(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("speckle_noise", x, severity, seed)


def apply_gaussian_blur(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("gaussian_blur", x, severity, seed)


def apply_glass_blur(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("glass_blur", x, severity, seed)


def apply_defocus_blur(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("defocus_blur", x, severity, seed)


def apply_motion_blur(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("motion_blur", x, severity, seed)


def apply_zoom_blur(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("zoom_blur", x, severity, seed)


def apply_fog(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("fog", x, severity, seed)


def apply_frost(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("frost", x, severity, seed)


def apply_snow(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("snow", x, severity, seed)


def apply_spatter(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("spatter", x, severity, seed)


def apply_contrast(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("contrast", x, severity, seed)


def apply_brightness(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("brightness", x, severity, seed)


def apply_saturate(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("saturate", x, severity, seed)


def apply_jpeg_compression(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("jpeg_compression", x, severity, seed)


def apply_pixelate(x: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("pixelate", x, severity, seed)


def apply_elastic_transform(image: Array, severity: int = 1, seed: Seed = None) -> Array:
    return _apply("elastic_transform", image, severity, seed)


class _Corruption(Augmenter):
    _KIND: str

    def __init__(
        self,
        severity: IntegerArg = (1, 5),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.severity = iap.handle_discrete_param(severity, "severity", (1, 5), allow_floats=False)

    @property
    def func(self) -> Any:
        return globals()[f"apply_{self._KIND}"]

    def get_parameters(self) -> list[object]:
        return [self.severity]

    def _lower(self) -> Description:
        return _corruption(self._KIND, self.severity)

    def _draw_samples(self, nb_rows: int, random_state: RNG) -> tuple[Array, Any]:
        return self.severity.draw_samples(nb_rows, random_state), random_state.integers(2**31, size=nb_rows)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        return by_row(severity=self._draw_samples(batch.nb_rows, random_state)[0])


class GaussianNoise(_Corruption):
    """Adds normal noise."""

    _KIND = "gaussian_noise"


class ShotNoise(_Corruption):
    """The noise of counting few photons."""

    _KIND = "shot_noise"


class ImpulseNoise(_Corruption):
    """Sets some values to black or white."""

    _KIND = "impulse_noise"


class SpeckleNoise(_Corruption):
    """Multiplies by normal noise."""

    _KIND = "speckle_noise"


class GaussianBlur(_Corruption):
    """Blurs with a deviation of 1 to 6 pixels."""

    _KIND = "gaussian_blur"


class GlassBlur(_Corruption):
    """Blurs the image as frosted glass does."""

    _KIND = "glass_blur"


class DefocusBlur(_Corruption):
    """Averages over a disc."""

    _KIND = "defocus_blur"


class MotionBlur(_Corruption):
    """Smears to one side."""

    _KIND = "motion_blur"


class ZoomBlur(_Corruption):
    """Averages enlargements of the centre."""

    _KIND = "zoom_blur"


class Fog(_Corruption):
    """Adds a fractal mist."""

    _KIND = "fog"


class Frost(_Corruption):
    """Adds ice crystals, which are drawn and not photographed."""

    _KIND = "frost"


class Snow(_Corruption):
    """Whitens, and adds streaks of snow."""

    _KIND = "snow"


class Spatter(_Corruption):
    """Adds drops of water, or from severity 4 of mud."""

    _KIND = "spatter"


class Contrast(_Corruption):
    """Moves each channel towards its mean."""

    _KIND = "contrast"


class Brightness(_Corruption):
    """Raises the value of HSV."""

    _KIND = "brightness"


class Saturate(_Corruption):
    """Lowers saturation, or from severity 3 raises it."""

    _KIND = "saturate"


class JpegCompression(_Corruption):
    """JPEG at a quality of 25 to 7."""

    _KIND = "jpeg_compression"


class Pixelate(_Corruption):
    """Shrinks, and enlarges without blending."""

    _KIND = "pixelate"


class ElasticTransform(_Corruption):
    """Moves pixels a little way along smooth noise. Labels follow."""

    _KIND = "elastic_transform"
