"""Pillow's equalisation, autocontrast, solarisation, posterisation and affine warp."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters import arithmetic, geometric
from stoker.imgaug.augmenters.color import quantising
from stoker.imgaug.augmenters.contrast import Curve
from stoker.imgaug.augmenters.core.arguments import handle_position
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.core.tone import written_back
from stoker.imgaug.basics.arrays import checked_array, checked_image, checked_number
from stoker.imgaug.basics.types import Array, Colour
from stoker.imgaug.functions.lookup import apply_lut
from stoker.imgaug.parameters.base import FillArg, NumberArg, PerAxisArg, PositionArg, ProbabilityArg, lower, lower_pair
from stoker.imgaug.parameters.simple import lower_number, lower_probability
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "Affine",
    "Autocontrast",
    "Equalize",
    "Posterize",
    "Solarize",
    "autocontrast",
    "equalize",
    "equalize_",
    "posterize",
    "posterize_",
    "warp_affine",
]


def posterize(image: Array, bits: int) -> Array:
    """Keeps the highest `bits` bits of each level."""
    return quantising.posterize(image, bits)


def posterize_(image: Array, bits: int) -> Array:
    return written_back(posterize(image, bits), image)


def equalize(image: Array, mask: Array | None = None) -> Array:
    """Spreads each channel's levels evenly, counting only the pixels at which `mask` is not zero."""
    if mask is None or checked_image(image, "image").size == 0:
        return run_operation(Equalize()._lower(), image, "equalize")
    if checked_array(mask, "mask").shape != image.shape[:2] or image.dtype != np.uint8:
        raise ArgumentError(
            f"equalize takes a uint8 image and a mask of its size, not {image.dtype} {image.shape} and {mask.shape}"
        )
    channels, tables = np.atleast_3d(image)[mask != 0].T, []
    for levels in channels:
        counts = np.bincount(levels, minlength=256)
        step = (len(levels) - counts[levels.max(initial=0) if len(channels) == 3 and image.size < 4096 else 255]) // 255
        spread = step and np.count_nonzero(counts) > 1
        table = (counts.cumsum() - counts + step // 2) // step if spread else np.arange(256)
        tables.append(table.clip(0, 255).astype(np.uint8))
    return apply_lut(image, tables)


def equalize_(image: Array, mask: Array | None = None) -> Array:
    return written_back(equalize(image, mask), image)


def _stretch(cutoff: Any, per_channel: NumberArg, ignore: int | Sequence[int] | None = None) -> Description:
    stretch = {
        "cutoff": lower_number(cutoff, "cutoff", (0, 100)),
        "per_channel": lower_probability(per_channel, "per_channel"),
        "ignore": [] if ignore is None else [whole_number(level, "ignore", 0, 255) for level in np.ravel(ignore)],
    }
    return operation("histogram", kind={"stretch": stretch})


def autocontrast(image: Array, cutoff: float = 0, ignore: int | Sequence[int] | None = None) -> Array:
    """Stretches each channel over all levels, but for `cutoff` percent at either end and the levels in `ignore`."""
    return run_operation(_stretch(checked_number(cutoff, "cutoff"), False, ignore), image, "autocontrast")


def warp_affine(
    image: Array,
    scale_x: float = 1.0,
    scale_y: float = 1.0,
    translate_x_px: float = 0,
    translate_y_px: float = 0,
    rotate_deg: float = 0,
    shear_x_deg: float = 0,
    shear_y_deg: float = 0,
    fillcolor: Colour | None = None,
    center: Any = (0.5, 0.5),
) -> Array:
    """Rotates, shears and scales about `center`, which is x and y in fractions of the size, then shifts.

    As in Pillow, one number as the `fillcolor` of a colour image holds a byte for each channel, red in the lowest.
    """
    fill = np.ravel(0 if fillcolor is None else fillcolor).tolist()
    if np.shape(center) != (2,) or not fill:
        raise ArgumentError(f"warp_affine takes an (x, y) and a colour, not {center!r} and {fillcolor!r}")
    if (
        not np.iterable(fillcolor)
        and checked_image(image, "image").shape[2:] in ((3,), (4,))
        and image.dtype == np.uint8
    ):
        packed = int(checked_number(fill[0], "fillcolor"))
        fill = [packed >> 8 * channel & 255 for channel in range(image.shape[2])]
    node = operation(
        "pillow_affine",
        scale=lower_pair((scale_x, scale_y)),
        translate=lower_pair((translate_x_px, translate_y_px)),
        translate_in_pixels=True,
        rotate=lower(rotate_deg),
        shear=lower_pair((shear_x_deg, shear_y_deg)),
        centre=lower_pair(tuple(center)),
        fill={"cycle": [lower(level) for level in fill]},
        fills=len(fill),
    )
    return run_operation(node, image, "warp_affine")


class Solarize(arithmetic.Invert):
    """Inverts the levels from `threshold` on, in a share `p` of the images."""

    def __init__(
        self,
        p: ProbabilityArg = 1.0,
        threshold: NumberArg = 128,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(p, False, None, None, threshold, True, seed, name, random_state, deterministic)


class Posterize(quantising.Posterize):
    """Keeps the highest `nb_bits` bits of each level."""


class Equalize(Augmenter):
    """Spreads each channel's levels evenly."""

    def _lower(self) -> Description:
        return operation("histogram", kind="equalise_in_steps")


class Autocontrast(Curve):
    """Stretches each channel over all levels, but for `cutoff` percent at either end."""

    func = staticmethod(autocontrast)
    dtypes_allowed = ("uint8",)
    dtypes_disallowed = tuple(name for name in (*Curve.dtypes_allowed, *Curve.dtypes_disallowed) if name != "uint8")

    def __init__(
        self,
        cutoff: NumberArg = (0, 20),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(iap.handle_discrete_param(cutoff, "cutoff", (0, 49)), "cutoff", per_channel)

    def _lower(self) -> Description:
        return _stretch(self._parameters()[0], self.per_channel)


class Affine(geometric.Affine):
    """Rotates, shears and scales about `center`, then shifts, taking the nearest pixel. Labels move along."""

    def __init__(
        self,
        scale: PerAxisArg = 1.0,
        translate_percent: PerAxisArg | None = None,
        translate_px: PerAxisArg | None = None,
        rotate: NumberArg = 0.0,
        shear: PerAxisArg = 0.0,
        fillcolor: FillArg = 0,
        center: PositionArg = (0.5, 0.5),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = seed, name, random_state, deterministic
        super().__init__(
            scale, translate_percent, translate_px, rotate, shear, 1, fillcolor, "constant", False, "auto", *passed_on
        )
        self.center = handle_position(center)

    def get_parameters(self) -> list[object]:
        return [self.scale, self.translate, self.rotate, self.shear, self.cval, self.center]

    def _lower(self) -> Description:
        geometry = super()._lower()["operation"]["affine"]
        del geometry["resampling"], geometry["fit_output"]
        centre = self.center if isinstance(self.center, tuple) else (self.center, self.center)
        return operation(
            "pillow_affine", **geometry, centre=lower_pair(centre), fill=lower_number(self.cval, "fillcolor"), fills=3
        )
