"""The generators of masks for `BlendAlphaMask`. A mask is float32 from 0 to 1; at 1 the foreground shows."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, Self

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmentables.bbs import BoundingBoxesOnImage
from stoker.imgaug.augmentables.segmaps import SegmentationMapsOnImage
from stoker.imgaug.augmenters.core.augmenter import run_operation
from stoker.imgaug.augmenters.core.colour_spaces import checked_space
from stoker.imgaug.basics.arrays import check_pixels
from stoker.imgaug.basics.predicates import is_single_integer
from stoker.imgaug.basics.types import Array
from stoker.imgaug.imgaug import imresize_single_image
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, OptionArg, ProbabilityArg, lower
from stoker.imgaug.parameters.simple import lower_probability
from stoker.imgaug.random.streams import RNG, Seed
from stoker.program import Program, Sample, run
from stoker.program.nodes import Description
from stoker.program.watch import Watched

__all__ = [
    "BoundingBoxesMaskGen",
    "CheckerboardMaskGen",
    "HorizontalLinearGradientMaskGen",
    "IBatchwiseMaskGenerator",
    "InvertMaskGen",
    "RegularGridMaskGen",
    "SegMapClassIdsMaskGen",
    "SomeColorsMaskGen",
    "StochasticParameterMaskGen",
    "VerticalLinearGradientMaskGen",
]


def _node(mask: Description | None) -> Description:
    return {"operation": {"mask": mask}}


def lower_mask(generator: Any) -> Description | None:
    """The description of a generator's masks; None if Python must make them."""
    if not str(getattr(generator.draw_masks, "__module__", "")).startswith("stoker."):
        return None
    generator._watch()
    description: Description | None = generator._lower()
    return description


class IBatchwiseMaskGenerator(Watched):
    """To write one, override `draw_masks`."""

    def draw_masks(self, batch: WorkingBatch, random_state: Seed = None) -> list[Array]:
        """For each row, an array of shape (height, width) or (height, width, channels)."""
        if (mask := self._lower()) is None:
            raise ArgumentError(f"{type(self).__name__} must define draw_masks(batch, random_state)")
        images = batch.images
        if images is None:
            images = [np.zeros((*shape, 1)[:3], np.uint8) for shape in batch.get_rowwise_shapes()]
        program, key = Program(type(self).__name__, _node(mask)), RNG(random_state)._take(len(images))
        masks = [sample.image for sample in run(program, list(map(Sample, images)), *key)]
        return [found[..., 0] if found.shape[2:] == (1,) else found for found in masks]

    def _lower(self) -> Description | None:
        return None

    def _one(self, image: Array) -> Array:
        return run_operation(_node(self._lower()), image, type(self).__name__).reshape(image.shape[:2])


def _blank(shape: Sequence[int]) -> Array:
    return np.zeros(shape[:2], np.uint8)


def _share(value: Any, name: str) -> iap.StochasticParameter:
    return iap.handle_continuous_param(value, name, (0, 1))


class StochasticParameterMaskGen(IBatchwiseMaskGenerator):
    """A draw of `parameter` for each pixel; in a share `per_channel` of the images, for each channel."""

    def __init__(self, parameter: iap.StochasticParameter, per_channel: ProbabilityArg) -> None:
        self.parameter = parameter
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def _lower(self) -> Description:
        return {
            "elementwise": {
                "value": lower(self.parameter),
                "per_channel": lower_probability(self.per_channel, "per_channel"),
            }
        }


class SomeColorsMaskGen(IBatchwiseMaskGenerator):
    """Parts the hues into `nb_bins`, and gives each bin a draw of `alpha`."""

    #: The deviation of the blur over the hues at a `smoothness` of 1.
    sigma_max = 10.0

    def __init__(
        self,
        nb_bins: IntegerArg = (5, 15),
        smoothness: NumberArg = (0.1, 0.3),
        alpha: NumberArg = [0.0, 1.0],
        rotation_deg: NumberArg = (0, 360),
        from_colorspace: str = "RGB",
    ) -> None:
        self.nb_bins = iap.handle_discrete_param(nb_bins, "nb_bins", (1, 256))
        self.smoothness, self.alpha = _share(smoothness, "smoothness"), _share(alpha, "alpha")
        self.rotation_deg = iap.handle_continuous_param(rotation_deg, "rotation_deg", (-360, 360))
        self.from_colorspace = checked_space(from_colorspace)

    def _lower(self) -> Description:
        parts = {
            "bins": self.nb_bins,
            "smoothness": self.smoothness,
            "alpha": self.alpha,
            "rotation": self.rotation_deg,
        }
        return {"hues": {name: lower(part) for name, part in parts.items()} | {"space": self.from_colorspace}}

    @classmethod
    def generate_mask(
        cls, image: Array, binwise_alphas: Array, sigma: float, rotation_bins: int, from_colorspace: str
    ) -> Array:
        alphas, degrees = iap.DeterministicList(binwise_alphas), rotation_bins % 256 * 360 / 256
        return SomeColorsMaskGen(len(binwise_alphas), sigma / 10, alphas, degrees, from_colorspace)._one(image)


class _LinearGradientMaskGen(IBatchwiseMaskGenerator):
    axis: int

    def __init__(
        self,
        min_value: NumberArg = (0.0, 0.2),
        max_value: NumberArg = (0.8, 1.0),
        start_at: NumberArg = (0.0, 0.2),
        end_at: NumberArg = (0.8, 1.0),
    ) -> None:
        self.min_value, self.max_value = _share(min_value, "min_value"), _share(max_value, "max_value")
        self.start_at, self.end_at = _share(start_at, "start_at"), _share(end_at, "end_at")

    def _lower(self) -> Description:
        ends = (self.min_value, self.max_value, self.start_at, self.end_at)
        return {"gradient": {"vertical": self.axis == 0, "ends": list(map(lower, ends))}}

    @classmethod
    def generate_mask(
        cls, shape: Sequence[int], min_value: float, max_value: float, start_at: float, end_at: float
    ) -> Array:
        return cls(*np.clip([min_value, max_value, start_at, end_at], 0, 1))._one(_blank(shape))


class HorizontalLinearGradientMaskGen(_LinearGradientMaskGen):
    """Rises from `min_value` to `max_value` between the shares `start_at` and `end_at` of the width."""

    axis = 1


class VerticalLinearGradientMaskGen(_LinearGradientMaskGen):
    """Rises from `min_value` to `max_value` between the shares `start_at` and `end_at` of the height."""

    axis = 0


class _Cells(IBatchwiseMaskGenerator):
    alpha: iap.StochasticParameter | None = None

    def __init__(self, nb_rows: IntegerArg, nb_cols: IntegerArg) -> None:
        self.nb_rows = iap.handle_discrete_param(nb_rows, "nb_rows", (1, None), allow_floats=False)
        self.nb_cols = iap.handle_discrete_param(nb_cols, "nb_cols", (1, None), allow_floats=False)

    def _lower(self) -> Description:
        alpha = None if self.alpha is None else lower(self.alpha)
        return {"grid": {"rows": lower(self.nb_rows), "columns": lower(self.nb_cols), "alpha": alpha}}


class RegularGridMaskGen(_Cells):
    """A draw of `alpha` for each cell of a grid."""

    def __init__(self, nb_rows: IntegerArg, nb_cols: IntegerArg, alpha: NumberArg = [0.0, 1.0]) -> None:
        super().__init__(nb_rows, nb_cols)
        self.alpha = _share(alpha, "alpha")

    @classmethod
    def generate_mask(cls, shape: Sequence[int], nb_rows: int, nb_cols: int, alphas: Array) -> Array:
        return RegularGridMaskGen(max(nb_rows, 1), max(nb_cols, 1), iap.DeterministicList(alphas))._one(_blank(shape))


class CheckerboardMaskGen(_Cells):
    """Cells of 1 and 0 in turn."""

    @property
    def grid(self) -> Self:
        """imgaug keeps `nb_rows` and `nb_cols` in an object of this name."""
        return self

    @classmethod
    def generate_mask(cls, shape: Sequence[int], nb_rows: int, nb_cols: int) -> Array:
        return CheckerboardMaskGen(max(nb_rows, 1), max(nb_cols, 1))._one(_blank(shape))


def _wanted(options: Any, count: iap.StochasticParameter | None, rows: int, random_state: Seed) -> list[Any]:
    if count is None:
        return [options] * rows
    rng = RNG(random_state)
    counts = [max(int(drawn), 0) for drawn in count.draw_samples(rows, rng)]
    if isinstance(options, iap.DeterministicList):
        listed = iter(options.draw_samples(sum(counts), rng).tolist())
        return [list(islice(listed, drawn)) for drawn in counts]
    return [options.draw_samples(drawn, rng).tolist() for drawn in counts]


def _column(batch: WorkingBatch, name: str, generator: Any) -> Any:
    if getattr(batch, name) is None:
        raise ArgumentError(f"{type(generator).__name__} needs {name} in the same call")
    return getattr(batch, name)


def _count(value: Any, name: str) -> iap.StochasticParameter | None:
    return None if value is None else iap.handle_discrete_param(value, name, (0, None), allow_floats=False)


class SegMapClassIdsMaskGen(IBatchwiseMaskGenerator):
    """1 where the segmentation map has one of `class_ids`, or one of `nb_sample_classes` draws from them."""

    def __init__(self, class_ids: Any, nb_sample_classes: IntegerArg | None = None) -> None:
        self.nb_sample_classes = _count(nb_sample_classes, "nb_sample_classes")
        if not (self.nb_sample_classes or is_single_integer(class_ids) or np.iterable(class_ids)):
            raise ArgumentError(f"without nb_sample_classes, class_ids must be whole numbers, not {class_ids!r}")
        self.class_ids = (
            _count(class_ids, "class_ids")
            if self.nb_sample_classes
            else [class_ids]
            if is_single_integer(class_ids)
            else list(class_ids)
        )

    def draw_masks(self, batch: WorkingBatch, random_state: Seed = None) -> list[Array]:
        wanted = _wanted(self.class_ids, self.nb_sample_classes, batch.nb_rows, random_state)
        return list(map(self.generate_mask, _column(batch, "segmentation_maps", self), wanted))

    @classmethod
    def generate_mask(cls, segmap: SegmentationMapsOnImage, class_ids: Any) -> Array:
        return imresize_single_image(
            np.asarray(np.isin(segmap.arr, list(class_ids)).any(axis=2), np.float32), segmap.shape[:2]
        )


class BoundingBoxesMaskGen(IBatchwiseMaskGenerator):
    """1 inside the boxes that have one of `labels`, or one of `nb_sample_labels` draws from them; None is all boxes."""

    def __init__(self, labels: OptionArg | None = None, nb_sample_labels: IntegerArg | None = None) -> None:
        self.nb_sample_labels = None if labels is None else _count(nb_sample_labels, "nb_sample_labels")
        self.labels: Any = [labels] if isinstance(labels, str) else labels
        if self.nb_sample_labels is not None:
            self.labels = iap.handle_categorical_string_param(labels, "labels")

    def draw_masks(self, batch: WorkingBatch, random_state: Seed = None) -> list[Array]:
        wanted = _wanted(self.labels, self.nb_sample_labels, batch.nb_rows, random_state)
        return list(map(self.generate_mask, _column(batch, "bounding_boxes", self), wanted))

    @classmethod
    def generate_mask(cls, bbsoi: BoundingBoxesOnImage, labels: Any) -> Array:
        check_pixels(*bbsoi.shape[:2])
        mask = np.zeros(bbsoi.shape[:2], np.float32)
        for box in bbsoi:
            if labels is None or box.label in list(labels):
                x1, y1, x2, y2 = np.nan_to_num(box.coords).clip(0, mask.shape[::-1]).astype(int).ravel()
                mask[y1:y2, x1:x2] = 1
        return mask


class InvertMaskGen(IBatchwiseMaskGenerator):
    """Inverts a share `p` of the masks of `child`."""

    def __init__(self, p: ProbabilityArg, child: IBatchwiseMaskGenerator) -> None:
        self.p = iap.handle_probability_param(p, "p")
        self.child = child

    def draw_masks(self, batch: WorkingBatch, random_state: Seed = None) -> list[Array]:
        if self._lower() is not None:
            return super().draw_masks(batch, random_state)
        rng = RNG(random_state)
        masks = self.child.draw_masks(batch, rng)
        return [
            1 - mask if p >= 0.5 else mask for mask, p in zip(masks, self.p.draw_samples(len(masks), rng), strict=True)
        ]

    def _lower(self) -> Description | None:
        mask = lower_mask(self.child)
        return mask and {"inverted": {"p": lower_probability(self.p, "p"), "mask": mask}}


def lower_for_loader(generator: Any) -> Description | None:
    """The loader also makes the masks of boxes, whose labels are the names of their classes there."""
    if mask := lower_mask(generator):
        return mask
    if type(generator) is InvertMaskGen and (mask := lower_for_loader(generator.child)):
        return {"inverted": {"p": lower_probability(generator.p, "p"), "mask": mask}}
    if type(generator) is not BoundingBoxesMaskGen:
        return None
    if generator.nb_sample_labels is not None:
        return {"boxes": {"names": lower(generator.labels), "count": lower(generator.nb_sample_labels)}}
    names = None if generator.labels is None else {"cycle": [lower(str(label)) for label in generator.labels]}
    return {"boxes": {"names": names, "count": None}}
