"""Ready-made combinations of augmenters."""

import math
from typing import Any

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters import arithmetic, flip, meta, pillike, size
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter
from stoker.imgaug.parameters.base import FillArg, IntegerArg
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed

__all__ = ["RandAugment"]


_FULL_MAGNITUDE = 30


def _candidates(m: iap.StochasticParameter, cval: FillArg) -> list[Augmenter]:
    def up_to(most: float) -> iap.StochasticParameter:
        return iap.Multiply(m, most / _FULL_MAGNITUDE, elementwise=True)

    def down_from(start: int, most: int) -> iap.StochasticParameter:
        return iap.Subtract(start, iap.Clip(iap.Discretize(up_to(most), round=False), 0, most), elementwise=True)

    factor = iap.Clip(iap.Add(1.0, iap.RandomSign(up_to(0.9)), elementwise=True), 0.1, 1.9)
    shear, shift = iap.RandomSign(up_to(math.degrees(0.3))), iap.RandomSign(up_to(0.33))
    enhancers = (pillike.EnhanceColor, pillike.EnhanceContrast, pillike.EnhanceBrightness, pillike.EnhanceSharpness)
    return [
        meta.Identity(),
        pillike.Autocontrast(0),
        pillike.Equalize(),
        arithmetic.Invert(),
        pillike.Affine(rotate=iap.RandomSign(up_to(30)), fillcolor=cval),
        pillike.Posterize(down_from(8, 6)),
        pillike.Solarize(threshold=down_from(256, 256)),
        *(enhancer(factor) for enhancer in enhancers),
        *(pillike.Affine(shear={axis: shear}, fillcolor=cval, center=(0.0, 0.0)) for axis in "xy"),
        *(pillike.Affine(translate_percent={axis: shift}, fillcolor=cval, center=(0.0, 0.0)) for axis in "xy"),
        arithmetic.Cutout(size=iap.Clip(up_to(0.625), 0, 0.625), cval=cval),
        pillike.FilterBlur(),
        pillike.FilterSmooth(),
    ]


class RandAugment(meta.Sequential):
    """A flip and a crop, then `n` of 18 changes at a magnitude `m` of up to 30 (Cubuk et al., 2019).

    `cval` fills what warps and cutouts leave empty.
    """

    def __init__(
        self,
        n: IntegerArg | tuple[int, None] = 2,
        m: IntegerArg = (6, 12),
        cval: FillArg = 128,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        m = iap.handle_discrete_param(m, "m", (0, None), allow_floats=False)
        crop = size.Crop(percent=iap.Divide(iap.Uniform(0, m), 224, elementwise=True), keep_size=False)
        first = meta.Sequential([flip.Fliplr(0.5), size.KeepSizeByResize(crop, interpolation="linear")])
        passed_on = seed, name, random_state, deterministic
        super().__init__([first, meta.SomeOf(n, _candidates(m, cval), random_order=True)], False, *passed_on)
        self._m, self._cval = m, cval

    def get_parameters(self) -> list[object]:
        chooser: Any = self[1]
        return [chooser.n, self._m, self._cval]
