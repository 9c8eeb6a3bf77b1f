"""Images with their labels, before and after augmentation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables import _forms
from stoker.imgaug.augmentables._forms import NAMES, Columns
from stoker.imgaug.augmentables.utils import copy_augmentables, deepcopy_fast
from stoker.imgaug.basics.deprecation import warn_deprecated

__all__ = ["Batch", "UnnormalizedBatch"]

DEFAULT: Any = "DEFAULT"

columns_of = attrgetter(*NAMES)
inputs_of = attrgetter(*(f"{name}_unaug" for name in NAMES))
outputs_of = attrgetter(*(f"{name}_aug" for name in NAMES))


class _AugmentableColumn(NamedTuple):
    name: str
    value: Any
    attr_name: str


def _present(values: Columns) -> list[_AugmentableColumn]:
    filled = [(name, value) for name, value in zip(NAMES, values, strict=True) if value is not None and len(value)]
    return [_AugmentableColumn(name, value, name) for name, value in filled]


def _copied(values: Columns) -> list[Any]:
    return [None if value is None else copy_augmentables(value) for value in values]


class _BeforeAndAfter:
    def __init__(
        self,
        images: Any = None,
        heatmaps: Any = None,
        segmentation_maps: Any = None,
        keypoints: Any = None,
        bounding_boxes: Any = None,
        polygons: Any = None,
        line_strings: Any = None,
        data: Any = None,
    ) -> None:
        self.images_unaug = images
        self.heatmaps_unaug = heatmaps
        self.segmentation_maps_unaug = segmentation_maps
        self.keypoints_unaug = keypoints
        self.bounding_boxes_unaug = bounding_boxes
        self.polygons_unaug = polygons
        self.line_strings_unaug = line_strings
        self._fill((None,) * len(NAMES))
        self.data = data

    def _fill(self, columns: Columns) -> Self:
        (
            self.images_aug,
            self.heatmaps_aug,
            self.segmentation_maps_aug,
            self.keypoints_aug,
            self.bounding_boxes_aug,
            self.polygons_aug,
            self.line_strings_aug,
        ) = columns
        return self

    def _shell(self) -> Self:
        """A shallow copy, several times quicker than `copy.copy`."""
        shell = object.__new__(type(self))
        shell.__dict__ = self.__dict__.copy()
        return shell

    def get_column_names(self) -> list[str]:
        given = zip(NAMES, inputs_of(self), strict=True)
        return [name for name, value in given if value is not None and (not hasattr(value, "__len__") or len(value))]


class UnnormalizedBatch(_BeforeAndAfter):
    """Takes every form that `Augmenter.augment` takes. `images_aug` and its kin come in the same forms."""

    def to_normalized_batch(self) -> "Batch":
        if any(value is not None for value in outputs_of(self)):
            raise ArgumentError("this batch has been augmented already")
        images, *labels = _forms.normalized(inputs_of(self))
        return Batch(*(_forms.with_channels(images), *labels, self.data))

    def fill_from_augmented_normalized_batch_(self, batch_aug_norm: "Batch") -> Self:
        return self._fill(_forms.restored(outputs_of(batch_aug_norm), inputs_of(self)))

    def fill_from_augmented_normalized_batch(self, batch_aug_norm: "Batch") -> Self:
        batch = self._shell()
        batch.data = batch_aug_norm.data
        return batch.fill_from_augmented_normalized_batch_(batch_aug_norm)


def _old_name(name: str) -> property:
    def read(batch: "Batch") -> Any:
        warn_deprecated(f"`Batch.{name}` is deprecated. Use `{name}_unaug` instead.", stacklevel=3)
        return getattr(batch, f"{name}_unaug")

    return property(read)


class Batch(_BeforeAndAfter):
    """Images, and for each kind of label a list with one OnImage object for each. `data` is carried along."""

    images, heatmaps, segmentation_maps, keypoints, bounding_boxes = map(_old_name, NAMES[:5])

    def to_normalized_batch(self) -> Self:
        return self

    def to_batch_in_augmentation(self) -> "_BatchInAugmentation":
        return _BatchInAugmentation(*_copied(inputs_of(self)))

    def fill_from_batch_in_augmentation_(self, batch_in_augmentation: "_BatchInAugmentation") -> Self:
        return self._fill(columns_of(batch_in_augmentation))

    def deepcopy(
        self,
        images_unaug: Any = DEFAULT,
        images_aug: Any = DEFAULT,
        heatmaps_unaug: Any = DEFAULT,
        heatmaps_aug: Any = DEFAULT,
        segmentation_maps_unaug: Any = DEFAULT,
        segmentation_maps_aug: Any = DEFAULT,
        keypoints_unaug: Any = DEFAULT,
        keypoints_aug: Any = DEFAULT,
        bounding_boxes_unaug: Any = DEFAULT,
        bounding_boxes_aug: Any = DEFAULT,
        polygons_unaug: Any = DEFAULT,
        polygons_aug: Any = DEFAULT,
        line_strings_unaug: Any = DEFAULT,
        line_strings_aug: Any = DEFAULT,
    ) -> Self:
        """A deep copy, with the given values in place of this batch's."""
        changes = {name: value for name, value in locals().items() if name != "self" and value is not DEFAULT}
        batch = self._shell()
        vars(batch).update({name: deepcopy_fast(value) for name, value in (vars(self) | changes).items()})
        return batch


class _BatchInAugmentation:
    """What `_augment_batch_` gets: the columns under their plain names, which it may change in place."""

    #: The numbers of these rows in the whole batch, and the size of that. Draws go by them.
    _part: tuple[Sequence[int], int] | None = None

    def __init__(
        self,
        images: Any = None,
        heatmaps: Any = None,
        segmentation_maps: Any = None,
        keypoints: Any = None,
        bounding_boxes: Any = None,
        polygons: Any = None,
        line_strings: Any = None,
        data: Any = None,
    ) -> None:
        self._fill((images, heatmaps, segmentation_maps, keypoints, bounding_boxes, polygons, line_strings))
        self.data = data

    def _fill(self, columns: Columns) -> Self:
        (
            self.images,
            self.heatmaps,
            self.segmentation_maps,
            self.keypoints,
            self.bounding_boxes,
            self.polygons,
            self.line_strings,
        ) = columns
        return self

    def _rows(self) -> tuple[Sequence[int], int]:
        rows = self.nb_rows
        return self._part if self._part is not None and len(self._part[0]) == rows else (range(rows), rows)

    @property
    def nb_rows(self) -> int:
        return _forms.count_rows(columns_of(self))

    @property
    def empty(self) -> bool:
        return self.nb_rows == 0

    @property
    def columns(self) -> list[_AugmentableColumn]:
        return _present(columns_of(self))

    def get_column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def get_rowwise_shapes(self) -> list[Any]:
        return [entry.shape for column in self.columns[:1] for entry in column.value]

    def subselect_rows_by_indices(self, indices: Sequence[int]) -> "_BatchInAugmentation":
        part, (numbers, total) = _BatchInAugmentation(data=self.data), self._rows()
        part._part = [numbers[index] for index in indices], total
        for name, value, _ in self.columns if len(indices) else ():
            setattr(
                part,
                name,
                value[list(indices)] if isinstance(value, np.ndarray) else [value[index] for index in indices],
            )
        return part

    def invert_subselect_rows_by_indices_(
        self, indices: Sequence[int], batch_subselected: "_BatchInAugmentation"
    ) -> Self:
        for name, entries, _ in batch_subselected.columns:
            column = getattr(self, name)
            if column is None:
                continue
            if len(entries) != len(indices):
                raise ArgumentError(f"{len(indices)} {name} went into an augmenter, but {len(entries)} came out")
            if not isinstance(column, np.ndarray) or any(
                (entry.shape, entry.dtype) != (column.shape[1:], column.dtype) for entry in entries
            ):
                column = list(column)
            for index, entry in zip(indices, entries, strict=True):
                column[index] = entry
            setattr(self, name, column)
        return self

    @contextmanager
    def propagation_hooks_ctx(self, augmenter: Any, hooks: Any, parents: Any) -> Iterator[Self]:
        """Within it, the columns that `hooks` keeps from the augmenter's children are None."""
        withheld = self.apply_propagation_hooks_(augmenter, hooks, parents)
        try:
            yield self
        finally:
            self.invert_apply_propagation_hooks_(withheld or [])

    def apply_propagation_hooks_(self, augmenter: Any, hooks: Any, parents: Any) -> list[tuple[str, Any]] | None:
        if hooks is None:
            return None
        return self._withhold(
            lambda value: hooks.is_propagating(value, augmenter=augmenter, parents=parents, default=True)
        )

    def _withhold(self, passes: Any) -> list[tuple[str, Any]]:
        withheld = [(name, value) for name, value, _ in self.columns if not passes(value)]
        vars(self).update((name, None) for name, _ in withheld)
        return withheld

    def invert_apply_propagation_hooks_(self, noned_info: list[tuple[str, Any]]) -> Self:
        vars(self).update(noned_info)
        return self

    def to_batch_in_augmentation(self) -> Self:
        return self

    def fill_from_batch_in_augmentation_(self, batch_in_augmentation: "_BatchInAugmentation") -> Self:
        return self._fill(columns_of(batch_in_augmentation))

    def to_batch(self, batch_before_aug: Batch) -> Batch:
        return batch_before_aug._shell().fill_from_batch_in_augmentation_(self)

    def deepcopy(self) -> "_BatchInAugmentation":
        batch = _BatchInAugmentation(*(*_copied(columns_of(self)), deepcopy_fast(self.data)))
        batch._part = self._part
        return batch


#: imgaug's name for the class is private, though users' augmenters are given its instances.
WorkingBatch = _BatchInAugmentation


def columns_of_batch(batch: Any) -> _forms.Columns:
    if isinstance(batch, Batch):
        columns: _forms.Columns = inputs_of(batch)
        return columns
    if isinstance(batch, UnnormalizedBatch):
        return _forms.normalized(inputs_of(batch))
    raise not_a_batch(batch)


def shell_of(batch: Any) -> Any:
    if not isinstance(batch, (Batch, UnnormalizedBatch)):
        raise not_a_batch(batch)
    return batch._shell()


def not_a_batch(value: Any) -> Exception:
    return ArgumentTypeError(f"a batch must be a Batch or an UnnormalizedBatch, not {type(value).__name__}")
