"""Pillow's enhancers and filters. They take uint8 images of 1, 3 or 4 channels."""

from typing import Any, ClassVar

import numpy as np

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes, by_row
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, run_operation
from stoker.imgaug.augmenters.core.by_function import ByFunction
from stoker.imgaug.basics.arrays import checked_number
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.base import NumberArg, lower
from stoker.imgaug.parameters.simple import lower_number
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "EnhanceBrightness",
    "EnhanceColor",
    "EnhanceContrast",
    "EnhanceSharpness",
    "FilterBlur",
    "FilterContour",
    "FilterDetail",
    "FilterEdgeEnhance",
    "FilterEdgeEnhanceMore",
    "FilterEmboss",
    "FilterFindEdges",
    "FilterSharpen",
    "FilterSmooth",
    "FilterSmoothMore",
    "enhance_brightness",
    "enhance_color",
    "enhance_contrast",
    "enhance_sharpness",
    "filter_blur",
    "filter_contour",
    "filter_detail",
    "filter_edge_enhance",
    "filter_edge_enhance_more",
    "filter_emboss",
    "filter_find_edges",
    "filter_sharpen",
    "filter_smooth",
    "filter_smooth_more",
]


def _ring(weight: int, centre: int) -> Array:
    return np.pad([[centre]], 1, constant_values=weight)


def _filtered(matrix: Any, offset: float = 0) -> Description:
    return {"filtered": {"weights": (np.ravel(matrix) / (np.sum(matrix) or 1)).tolist(), "offset": offset}}


class _Filter(ByFunction):
    """The pixels at which the matrix would reach over the edge stay as they are."""

    _MATRIX: ClassVar[Description]

    def _lower(self) -> Description:
        return operation("enhance", dull=self._MATRIX)

    @classmethod
    def _run(cls, image: Array, title: str) -> Array:
        return run_operation(operation("enhance", dull=cls._MATRIX), image, title)


def filter_blur(image: Array) -> Array:
    return FilterBlur._run(image, "filter_blur")


class FilterBlur(_Filter):
    """A ring of 5 x 5 pixels."""

    func = staticmethod(filter_blur)
    _MATRIX = _filtered(np.pad(np.zeros((3, 3)), 1, constant_values=1))


def filter_smooth(image: Array) -> Array:
    return FilterSmooth._run(image, "filter_smooth")


class FilterSmooth(_Filter):
    """A slight blur."""

    func = staticmethod(filter_smooth)
    _MATRIX = _filtered(_ring(1, 5))


def filter_smooth_more(image: Array) -> Array:
    return FilterSmoothMore._run(image, "filter_smooth_more")


class FilterSmoothMore(_Filter):
    """A wider slight blur."""

    func = staticmethod(filter_smooth_more)
    _MATRIX = _filtered(np.pad(_ring(5, 44), 1, constant_values=1))


def filter_edge_enhance(image: Array) -> Array:
    return FilterEdgeEnhance._run(image, "filter_edge_enhance")


class FilterEdgeEnhance(_Filter):
    """Strong sharpening."""

    func = staticmethod(filter_edge_enhance)
    _MATRIX = _filtered(_ring(-1, 10))


def filter_edge_enhance_more(image: Array) -> Array:
    return FilterEdgeEnhanceMore._run(image, "filter_edge_enhance_more")


class FilterEdgeEnhanceMore(_Filter):
    """Stronger sharpening."""

    func = staticmethod(filter_edge_enhance_more)
    _MATRIX = _filtered(_ring(-1, 9))


def filter_find_edges(image: Array) -> Array:
    return FilterFindEdges._run(image, "filter_find_edges")


class FilterFindEdges(_Filter):
    """Bright edges on black."""

    func = staticmethod(filter_find_edges)
    _MATRIX = _filtered(_ring(-1, 8))


def filter_contour(image: Array) -> Array:
    return FilterContour._run(image, "filter_contour")


class FilterContour(_Filter):
    """Dark edges on white."""

    func = staticmethod(filter_contour)
    _MATRIX = _filtered(_ring(-1, 8), 255)


def filter_emboss(image: Array) -> Array:
    return FilterEmboss._run(image, "filter_emboss")


class FilterEmboss(_Filter):
    """A relief on grey."""

    func = staticmethod(filter_emboss)
    _MATRIX = _filtered([[0, 0, 0], [0, 1, 0], [-1, 0, 0]], 128)


def filter_sharpen(image: Array) -> Array:
    return FilterSharpen._run(image, "filter_sharpen")


class FilterSharpen(_Filter):
    """Moderate sharpening."""

    func = staticmethod(filter_sharpen)
    _MATRIX = _filtered(_ring(-1, 16))


def filter_detail(image: Array) -> Array:
    return FilterDetail._run(image, "filter_detail")


class FilterDetail(_Filter):
    """Slight sharpening."""

    func = staticmethod(filter_detail)
    _MATRIX = _filtered([[0, -1, 0], [-1, 10, -1], [0, -1, 0]])


class _Enhance(ByFunction):
    #: What a factor of 0 gives.
    _DULL: ClassVar[Any]

    def _set(self, factor: NumberArg) -> None:
        self.factor = iap.handle_continuous_param(factor, "factor", (0, None))

    def get_parameters(self) -> list[object]:
        return [self.factor]

    def _lower(self) -> Description:
        return operation("enhance", dull=self._DULL, factor=lower_number(self.factor, "factor"))

    def _call_func(self, image: Array, random_state: RNG) -> Array:
        return self.func(image, self._draw_samples(1, random_state)[0])

    def _draw_samples(self, nb_rows: int, random_state: RNG) -> Array:
        return self.factor.draw_samples(nb_rows, random_state)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        return by_row(factor=self._draw_samples(batch.nb_rows, random_state))

    @classmethod
    def _run(cls, image: Array, factor: float, title: str) -> Array:
        node = operation("enhance", dull=cls._DULL, factor=lower(checked_number(factor, "factor")))
        return run_operation(node, image, title)


def enhance_color(image: Array, factor: float) -> Array:
    return EnhanceColor._run(image, factor, "enhance_color")


class EnhanceColor(_Enhance):
    """A `factor` of 0 gives a grey image, 1 no change, and more the opposite."""

    func = staticmethod(enhance_color)
    _DULL = "grey"

    def __init__(
        self,
        factor: NumberArg = (0.0, 3.0),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(factor)


def enhance_contrast(image: Array, factor: float) -> Array:
    return EnhanceContrast._run(image, factor, "enhance_contrast")


class EnhanceContrast(_Enhance):
    """A `factor` of 0 gives the mean grey everywhere, 1 no change, and more the opposite."""

    func = staticmethod(enhance_contrast)
    _DULL = "mean"

    def __init__(
        self,
        factor: NumberArg = (0.5, 1.5),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(factor)


def enhance_brightness(image: Array, factor: float) -> Array:
    return EnhanceBrightness._run(image, factor, "enhance_brightness")


class EnhanceBrightness(_Enhance):
    """A `factor` of 0 gives black, 1 no change, and more the opposite."""

    func = staticmethod(enhance_brightness)
    _DULL = "black"

    def __init__(
        self,
        factor: NumberArg = (0.5, 1.5),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(factor)


def enhance_sharpness(image: Array, factor: float) -> Array:
    return EnhanceSharpness._run(image, factor, "enhance_sharpness")


class EnhanceSharpness(_Enhance):
    """A `factor` of 0 gives a slight blur, 1 no change, and more the opposite."""

    func = staticmethod(enhance_sharpness)
    _DULL = FilterSmooth._MATRIX

    def __init__(
        self,
        factor: NumberArg = (0.0, 2.0),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(factor)
