"""Batches for training and evaluating semantic segmentation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NotRequired, TypedDict

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker import _cuda, _native
from stoker._support.checks import StrPath, whole_number
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.loader.choosing import Weights, checked_choosing
from stoker.loader.defaults import IMAGENET_MEAN, IMAGENET_STD
from stoker.loader.epoch import Columns
from stoker.loader.fitting import Fit, FittedLoader, Size
from stoker.loader.images import Allocate, Images, OutputSpec
from stoker.loader.pipelines import Labelling, Transform
from stoker.sources import SegmentedImages, Source
from stoker.sources.request import ColumnRoles
from stoker.sources.scanning import Where, open_source

if TYPE_CHECKING:
    from PIL.Image import Image

_VOID, _LARGEST_VALUE = 255, 2**16 - 1
_LABELS = -(2**31), 2**31 - 1


class SegmentationBatch(TypedDict):
    """One batch of a `SegmentationLoader`: a dict of NumPy arrays, for N images.

    It also has `images`, `pixel_mask`, `fitted_sizes`, `sizes`, `transforms`, `indices` and `valid`, which are as in a
    `DetectionBatch`.
    """

    images: Images
    pixel_mask: NotRequired[NDArray[np.bool_]]
    fitted_sizes: NotRequired[NDArray[np.int64]]
    #: N x height x width: the label of each pixel, and `ignore_index` wherever the image is not.
    masks: NDArray[np.int64]
    sizes: NDArray[np.int64]
    transforms: NDArray[np.float64]
    indices: NDArray[np.int64]
    valid: NDArray[np.bool_]


class SegmentationLoader(FittedLoader[SegmentationBatch]):
    """Loads batches of images with their class maps, for semantic segmentation.

    Each class map goes through the same geometric steps as its image. Iterating over the loader gives a
    `SegmentationBatch` for each step of one epoch.

    The other arguments are as for `stoker.DetectionLoader`.

    Args:
        data: A folder of images with their class maps, a table or a pack of them, or the result of `stoker.scan`.
        ignore_index: The label for the loss to ignore, by default 255. It is given to padding, to whatever a step
            brings in from outside the image, and to the pixels that the files mark with 255.
        relabel: New labels for some of the values in the files, such as `{255: 1}` for masks in black and white.
        classes: The names of the values in the files, if the data set has none.
    """

    _FIXED = (*FittedLoader._FIXED, "segmented_images", "ignore_index", "relabel")

    segmented_images: SegmentedImages
    ignore_index: int
    relabel: dict[int, int]

    def __init__(
        self,
        data: Where | SegmentedImages,
        *,
        batch_size: int,
        size: Size | Sequence[Size] | None = None,
        fit: Fit = "letterbox",
        size_multiple: int = 1,
        ignore_index: int = _VOID,
        relabel: Mapping[int, int] | None = None,
        classes: Iterable[str] | None = None,
        augment: Transform | None = None,
        transform: Transform | None = None,
        channels: int = 3,
        mean: Sequence[float] | float = IMAGENET_MEAN,
        std: Sequence[float] | float = IMAGENET_STD,
        train: bool = False,
        shuffle: bool | None = None,
        seed: int | None = None,
        threads: int | None = None,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        fill: Sequence[int] | int = 0,
        prefetch: int | None = None,
        max_bad_samples: int | None = None,
        weights: Weights | None = None,
        samples_per_epoch: int | None = None,
        cache: StrPath | None = None,
        cache_size: int | None = None,
        columns: ColumnRoles | None = None,
        keep: Iterable[str] | None = None,
        storage_options: Mapping[str, object] | None = None,
        dtype: DTypeLike = np.float32,
        channels_last: bool = False,
        device: _cuda.Device = None,
    ) -> None:
        super().__init__(
            batch_size=batch_size,
            train=train,
            shuffle=shuffle,
            seed=seed,
            threads=threads,
            drop_last=drop_last,
            rank=rank,
            world_size=world_size,
            prefetch=prefetch,
            max_bad_samples=max_bad_samples,
            choosing=checked_choosing(weights, samples_per_epoch, cache, cache_size, keep),
        )
        self._keep_image_settings(
            channels=channels,
            fill=fill,
            mean=mean,
            std=std,
            dtype=dtype,
            channels_last=channels_last,
            device=device,
            augment=augment,
        )
        self._keep_fit(fit, size, size_multiple, transform)
        self._keep(ignore_index=whole_number(ignore_index, "ignore_index", *_LABELS), relabel=_checked(relabel))
        self._keep(
            segmented_images=open_source(
                data,
                SegmentedImages,
                classes=classes,
                columns=columns,
                keep=self._choosing.keep,
                storage_options=storage_options,
                threads=self.threads,
            )
        )
        if self.ignore_index == _VOID < len(self.classes) and _VOID not in self.relabel:
            raise ArgumentError(
                f"255 is one of the {len(self.classes)} classes; pass another ignore_index, such as -100"
            )
        self._set_up()

    def _source(self) -> Source:
        return self.segmented_images

    @cached_property
    def data(self) -> SegmentedImages:
        """The scan that the loader reads."""
        return self.segmented_images

    @property
    def classes(self) -> list[str]:
        """The names of the values in the files. It is empty if the data set has none."""
        return self.segmented_images.classes

    def _build_task(self, output: OutputSpec) -> _native.Engine:
        scanned = self.segmented_images._scanned
        self._task = _native.SegmentationTask(scanned, output, self._layout(), self.ignore_index, self.relabel)
        return self._task.engine(self)

    def _start_task(self, allocate: Allocate | None) -> _native.Epoch:
        return self._task.start(
            self._engine, self._steps(Labelling(frozenset(["class_map"]), ignore_index=self.ignore_index)), allocate
        )

    def _draw(self, batch: Columns) -> Iterator["Image"]:
        from stoker._support import drawing

        for pixels, mask in zip(batch["images"], batch["masks"], strict=True):
            yield drawing.with_classes(
                drawing.as_levels(np.asarray(pixels)), np.asarray(mask, np.int64), self.ignore_index
            )


def _checked(relabel: Mapping[int, int] | None) -> dict[int, int]:
    if not isinstance(relabel, Mapping | None):
        raise ArgumentTypeError(f"relabel must be a dict from values in the files to labels, not {relabel!r}")
    return {
        whole_number(value, "each key of relabel", 0, _LARGEST_VALUE): whole_number(
            label, "each label in relabel", *_LABELS
        )
        for value, label in (relabel or {}).items()
    }
