"""Colour spaces, and conversion between them."""

from typing import Any, ClassVar

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes, by_row, draw_each
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.core.colour_spaces import (
    CSPACE_ALL,
    CSPACE_BGR,
    CSPACE_CIE,
    CSPACE_GRAY,
    CSPACE_HLS,
    CSPACE_HSV,
    CSPACE_RGB,
    CSPACE_YUV,
    CSPACE_Lab,
    CSPACE_Luv,
    CSPACE_YCrCb,
    checked_space,
    handle_spaces,
)
from stoker.imgaug.augmenters.core.tone import for_each, written_back
from stoker.imgaug.basics.types import Array, MutableImages
from stoker.imgaug.parameters.base import NumberArg, OptionArg, lower
from stoker.imgaug.parameters.simple import lower_number
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = ["ChangeColorspace", "Grayscale", "change_colorspace_", "change_colorspaces_"]


def _conversion(to: Any, source: Any, alpha: Any) -> Description:
    return operation(
        "change_space", to=lower(to), alpha=lower_number(alpha, "alpha"), **{"from": checked_space(source)}
    )


def change_colorspace_(image: Array, to_colorspace: str, from_colorspace: str = CSPACE_RGB) -> Array:
    """Converts a uint8 image of three channels, in place where it can. Grey has three equal channels."""
    node = _conversion(checked_space(to_colorspace, "to_colorspace", CSPACE_ALL), from_colorspace, 1)
    result = run_operation(node, image, "change_colorspace_")
    return result if to_colorspace == CSPACE_GRAY else written_back(result, image)


def change_colorspaces_(images: MutableImages, to_colorspaces: Any, from_colorspaces: Any = CSPACE_RGB) -> Any:
    """`change_colorspace_` on each image. The spaces are one name, or one for each image."""
    pairs = zip(
        for_each(to_colorspaces, images, "to_colorspaces"),
        for_each(from_colorspaces, images, "from_colorspaces"),
        strict=True,
    )
    for index, pair in enumerate(pairs):
        images[index] = change_colorspace_(images[index], *pair)
    return images


class ChangeColorspace(Augmenter):
    """Converts to another colour space, and keeps a share `1 - alpha` of the values as they were."""

    RGB, BGR, GRAY, CIE, YCrCb = CSPACE_RGB, CSPACE_BGR, CSPACE_GRAY, CSPACE_CIE, CSPACE_YCrCb
    HSV, HLS, Lab, Luv = CSPACE_HSV, CSPACE_HLS, CSPACE_Lab, CSPACE_Luv
    COLORSPACES = CSPACE_ALL - {CSPACE_YUV}
    #: OpenCV's codes for the conversions.
    CV_VARS: ClassVar[dict[str, int]] = {
        f"{source}2{to}": code
        for source, codes in {
            RGB: {BGR: 4, GRAY: 7, CIE: 33, YCrCb: 37, HSV: 41, HLS: 53, Lab: 45, Luv: 51},
            BGR: {RGB: 4, GRAY: 6, CIE: 32, YCrCb: 36, HSV: 40, HLS: 52, Lab: 44, Luv: 50},
            HSV: {RGB: 55, BGR: 54},
            HLS: {RGB: 61, BGR: 60},
            Lab: {RGB: 57, BGR: 56},
        }.items()
        for to, code in codes.items()
    }
    eps = 0.001

    def __init__(
        self,
        to_colorspace: OptionArg,
        from_colorspace: str = CSPACE_RGB,
        alpha: NumberArg = 1.0,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.alpha = iap.handle_continuous_param(alpha, "alpha", (0, 1))
        self.to_colorspace = handle_spaces(to_colorspace)
        self.from_colorspace = checked_space(from_colorspace)

    def get_parameters(self) -> list[object]:
        return [self.to_colorspace, self.alpha]

    def _lower(self) -> Description:
        return _conversion(handle_spaces(self.to_colorspace), self.from_colorspace, self.alpha)

    def _draw_samples(self, n_augmentables: int, random_state: RNG) -> tuple[Array, ...]:
        return draw_each((self.alpha, self.to_colorspace), n_augmentables, random_state)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        alphas, spaces = self._draw_samples(batch.nb_rows, random_state)
        return by_row(alpha=alphas, to_colorspace=spaces)


class Grayscale(ChangeColorspace):
    """Takes away a share `alpha` of the colour. The image keeps its three channels."""

    def __init__(
        self,
        alpha: NumberArg = 1,
        from_colorspace: str = CSPACE_RGB,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(CSPACE_GRAY, from_colorspace, alpha, seed, name, random_state, deterministic)
