"""Batches for training and evaluating object detectors."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, Protocol, TypedDict, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from stoker import _cuda, _native
from stoker._support.checks import StrPath, real_number, whole_number
from stoker.errors import ArgumentError, DataWarning
from stoker.loader.choosing import Weights, checked_choosing
from stoker.loader.defaults import IMAGENET_MEAN, IMAGENET_STD
from stoker.loader.epoch import Columns
from stoker.loader.fitting import Fit, FittedLoader, Size, Steps
from stoker.loader.images import Allocate, Images, OutputSpec
from stoker.loader.pipelines import Labelling, Transform
from stoker.sources import Annotations, Source
from stoker.sources.request import ColumnRoles, Target, target_names
from stoker.sources.scanning import Where, given_once, open_source

if TYPE_CHECKING:
    from PIL.Image import Image

#: An instance's outline: for each ring, k x 2.
Rings = list[NDArray[np.float32]]
_Counts = list[NDArray[np.int64]]


class TargetSettings(NamedTuple):
    #: None if the argument was left out.
    targets: tuple[Target, ...] | None = None
    mask_stride: int = 1


class Mixing(NamedTuple):
    """The settings that the native task takes anew for each epoch."""

    mosaic: float
    mixup: float
    min_visibility: float


class DetectionSource(Protocol):
    def to_annotations(self) -> Annotations: ...


class DetectionBatch(TypedDict):
    """One batch of a `DetectionLoader`: a dict of NumPy arrays, for N images with n instances each."""

    #: N x 3 x height x width, RGB and normalised, unless `channels`, `dtype`, `channels_last` or `device` say
    #: otherwise.
    images: Images
    #: With the fits "top-left" and "pad": N x height x width, true on the image and false on its padding. It is on the
    #: same device as `images`.
    pixel_mask: NotRequired[NDArray[np.bool_]]
    #: With the fits "top-left" and "pad": N x 2, the height and width of each image without its padding.
    fitted_sizes: NotRequired[NDArray[np.int64]]
    #: For each image n x 4: x1, y1, x2, y2 in output pixels, clipped to the image.
    boxes: list[NDArray[np.float32]]
    #: For each image, the class of each box, as an index into `loader.data.classes`.
    labels: list[NDArray[np.int64]]
    #: For each image, whether each box marks a crowd or a region to ignore.
    crowd: list[NDArray[np.bool_]]
    #: N x 2: the original height and width of each image, after its EXIF orientation.
    sizes: NDArray[np.int64]
    #: N x 2 x 3: the affine map from (x, y, 1) in the original image to the output. It is NaN where there is none, as
    #: for a mosaic.
    transforms: NDArray[np.float64]
    #: For each image, the index of each of its instances among those of the whole data set.
    instances: list[NDArray[np.int64]]
    #: For each image, the rings of each instance, in output pixels.
    polygons: NotRequired[list[list[Rings]]]
    #: For each image n x height x width, of 0 and 1. `mask_stride` divides the sides.
    masks: NotRequired[list[NDArray[np.uint8]]]
    #: For each image n x K x 3: x, y and the visibility. A point that is unlabelled or outside is all zeros.
    keypoints: NotRequired[list[NDArray[np.float32]]]
    #: For each image n x 4 x 2: the corners of an oriented box around the visible part.
    corners: NotRequired[list[NDArray[np.float32]]]
    #: Each image's entry in `data.image_ids`. It is present with `targets`, or if the file numbers its images.
    image_ids: NotRequired[NDArray[np.int64 | np.object_]]
    #: The index of each sample in the data set.
    indices: NDArray[np.int64]
    #: False for padding and for the replacements of bad samples, which evaluation should skip.
    valid: NDArray[np.bool_]


class DetectionLoader(FittedLoader[DetectionBatch]):
    """Loads batches of images with their boxes, and optionally their masks, keypoints or oriented boxes.

    It decodes, augments, resizes and normalises on native threads, and moves every target along with its pixels.
    Iterating over it gives a `DetectionBatch` for each step of one epoch.

    You can assign to `augment`, `mosaic`, `mixup` and `min_visibility`, which takes effect with the next epoch. The
    other settings are fixed.

    Args:
        data: A path or a table that `stoker.scan` can read, the result of a scan, or one of the EasyCV sources.
        batch_size: The number of samples in each of this rank's batches.
        size: The output size, as (height, width) or as one number for a square. Given a list of sizes, each step draws
            one of them, the same on all ranks.
        fit: How an image is brought to `size`. "letterbox" keeps its aspect ratio and centres it on `fill`, "top-left"
            keeps it and puts the image in the corner, and "stretch" fills the output. "pad" takes no `size`: it keeps
            the size that `augment` gives, and pads to the largest image in the batch. "top-left" and "pad" pad with 0,
            and add `pixel_mask` to the batch.
        size_multiple: With `fit="pad"`, the height and width of a batch are rounded up to a multiple of this.
        targets: What the batches hold besides boxes: any of "polygons", "masks", "keypoints" and "corners".
        mask_stride: The factor by which instance masks are smaller than the image, on each axis.
        augment: An imgaug augmenter, a transform of torchvision or Albumentations, or a function. It runs before the
            image is fitted to `size`, and draws from the loader's seed, not from its own.
        transform: A transform that is the whole pipeline, in place of `size`, `fit`, `augment`, `mean` and `std`.
            Results of different sizes are padded, as by `fit="pad"`.
        channels: 3 for RGB, or 1 for greyscale. Every step then gets one channel, and the default `mean` and `std`
            follow suit.
        mean: The mean to subtract from each channel, on a scale of 0 to 1. By default it is ImageNet's.
        std: The standard deviation to divide each channel by, on the same scale. By default it is ImageNet's.
        train: A preset for training. In this loader it only turns on `shuffle`.
        shuffle: Whether each epoch has a new order. By default it follows `train`.
        seed: Decides the order of the samples and their augmentation. By default it is derived from the global seed of
            torch, or of NumPy if torch is not imported.
        threads: The number of worker threads. By default it is this process's share of the cores.
        drop_last: Whether to leave out the last step of an epoch unless it is full on every rank.
        rank: This process's rank in distributed training. By default it is read from Lightning's trainer,
            `torch.distributed` or the variable RANK when an epoch starts.
        world_size: The number of ranks, which is found in the same way. Pass 1 to read all samples on this rank.
        fill: The colour of the letterbox's borders: one value or three, from 0 to 255.
        prefetch: The number of batches that are prepared ahead, which bounds memory. By default there are enough to
            keep all threads busy.
        max_bad_samples: How many unreadable samples this rank may meet in one epoch before it raises `BadSamplesError`.
            By default it is about a twentieth of its samples.
        weights: A weight for each sample, by which samples are drawn with replacement; or "balanced", to draw each
            class equally often.
        samples_per_epoch: The number of samples in an epoch, over all ranks. By default it is the size of the data set.
        cache: "ram", or a folder on this machine, in which to keep the files that were fetched from slow storage.
        cache_size: The most bytes that `cache` may hold. By default it is a quarter of this process's share of the
            memory, or half of the room on the folder's disk.
        columns: For a table, the column that plays each role, as in `stoker.scan`.
        keep: The names of further columns of a table, to pass on in each batch.
        storage_options: The endpoint and keys for data at a URL, as in `stoker.scan`.
        dtype: The type of the images: float32, float16 or uint8. Images of uint8 are not normalised.
        channels_last: Whether the images are N x height x width x channels, instead of N x channels x height x width.
        device: With "cuda", or such as "cuda:1", the images are a CuPy array on that GPU. The labels stay on the host.
        mosaic: The probability that a sample is a mosaic of four images.
        mixup: The probability that a sample is blended with another.
        min_visibility: A box is dropped if less than this fraction of its area stays in view.
        annotations: Another name for `data`.
    """

    _FIXED = (*FittedLoader._FIXED, "annotations", *TargetSettings._fields)
    _UNRESERVED = (*FittedLoader._UNRESERVED, *TargetSettings._fields)
    _ASSIGNABLE = (*FittedLoader._ASSIGNABLE, *Mixing._fields)

    annotations: Annotations
    mosaic: float
    mixup: float
    min_visibility: float
    #: Plain values, for pickles. One of version 3 has none, and so the defaults.
    _target_fields: Mapping[str, Any] = {}
    _has_warned_of_sides = False

    def __init__(
        self,
        data: Where | Annotations | DetectionSource | None = None,
        *,
        batch_size: int,
        size: Size | Sequence[Size] | None = None,
        fit: Fit = "letterbox",
        size_multiple: int = 1,
        targets: Iterable[Target] | None = None,
        mask_stride: int = 1,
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
        mosaic: float = 0.0,
        mixup: float = 0.0,
        min_visibility: float = 0.0,
        annotations: Annotations | DetectionSource | None = None,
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
        self._keep(mosaic=mosaic, mixup=mixup, min_visibility=min_visibility)
        self._mixing()
        names = target_names(targets)
        if whole_number(mask_stride, "mask_stride", 1, 4096) != 1 and "masks" not in names:
            raise ArgumentError("mask_stride would do nothing without targets=['masks']")
        self._target_fields = TargetSettings(None if targets is None else names, int(mask_stride))._asdict()
        given = given_once(data, annotations, "annotations")
        self._keep(
            annotations=open_source(
                given,
                Annotations,
                targets=names,
                columns=columns,
                keep=self._choosing.keep,
                storage_options=storage_options,
                threads=self.threads,
            )
        )
        self._checked_steps()
        self._set_up()

    def _source(self) -> Source:
        return self.annotations

    @cached_property
    def data(self) -> Annotations:
        """The scan that the loader reads."""
        return self.annotations

    @property
    def _target_settings(self) -> TargetSettings:
        return TargetSettings(**self._target_fields)

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        return self._target_settings.targets or ()

    @cached_property
    def mask_stride(self) -> int:
        return self._target_settings.mask_stride

    def _checked_steps(self) -> Steps:
        """It warns of unknown sides once, since the steps may gain their flip in any epoch."""
        targets = set(self._target_settings.targets or ())
        kinds = {"boxes": True, "points": targets & {"keypoints", "corners"}, "masks": targets & {"polygons", "masks"}}
        flip_idx = self.annotations.flip_idx if "keypoints" in targets else None
        steps = self._steps(Labelling(frozenset(kind for kind in kinds if kinds[kind]), flip_idx))
        has_no_sides = "keypoints" in targets and flip_idx is None and self.annotations.keypoint_names
        if has_no_sides and steps.pipeline and steps.pipeline.may_flip and not self._has_warned_of_sides:
            self._has_warned_of_sides = True
            message = "the keypoints' sides cannot be told, so no image is mirrored; pass flip_idx= to stoker.scan"
            warnings.warn(message, DataWarning, stacklevel=3)
        return steps

    def _mixing(self) -> Mixing:
        # True and False are taken for probabilities here, as switches.
        values = {name: getattr(self, name) for name in Mixing._fields}
        mixing = Mixing(
            *(
                real_number(int(value) if isinstance(value, bool) else value, name, 0, 1)
                for name, value in values.items()
            )
        )
        if self.size is None and (mixing.mosaic or mixing.mixup):
            raise ArgumentError("mosaic and mixup need a size to fill, which fit='pad' and transform= do not have")
        return mixing

    def _build_task(self, output: OutputSpec) -> _native.Engine:
        targets, mask_stride = self._target_settings
        self._task = _native.DetectionTask(
            self.annotations._table, output, self._layout(), list(targets or ()), mask_stride
        )
        return self._task.engine(self)

    def _start_task(self, allocate: Allocate | None) -> _native.Epoch:
        return self._task.start(self._engine, self._checked_steps(), allocate, self._mixing())

    def _arrange(self, batch: Columns) -> object:
        return self._completed(batch)

    def _completed(self, columns: Columns) -> DetectionBatch:
        batch: dict[str, object] = {key: column for key, column in columns.items() if not key.startswith("ring_")}
        if "polygons" in columns:
            points, counts = cast(list[NDArray[np.float32]], columns["polygons"]), cast(dict[str, _Counts], columns)
            batch["polygons"] = list(map(_rings, points, counts["ring_lengths"], counts["ring_counts"]))
        # Other formats make their ids from the names of all files, which a job that only trains on boxes is spared.
        if self._target_settings.targets is not None or self.annotations._scanned.has_column("image_ids"):
            batch["image_ids"] = self.annotations.image_ids[np.asarray(columns["indices"], np.int64)]
        return cast(DetectionBatch, batch)

    def _draw(self, batch: Columns) -> Iterator["Image"]:
        from stoker._support import drawing

        whole = self._completed(batch)
        for place, pixels in enumerate(map(drawing.as_levels, whole["images"])):
            if "masks" in whole:
                pixels = drawing.tinted_by_masks(pixels, whole["masks"][place], self._target_settings.mask_stride)
            image = drawing.with_boxes(pixels, whole["boxes"][place], whole["labels"][place], self.annotations.classes)
            if "polygons" in whole:
                drawing.add_rings(image, whole["polygons"][place])
            if "corners" in whole:
                drawing.add_rings(image, whole["corners"][place][:, None])
            if "keypoints" in whole:
                drawing.add_keypoints(image, whole["keypoints"][place])
            yield image


def _rings(points: NDArray[np.float32], lengths: NDArray[np.int64], counts: NDArray[np.int64]) -> list[Rings]:
    """`lengths` has the number of points in each ring, and `counts` the number of rings in each instance."""
    ends = np.cumsum(lengths).tolist()
    rings = (points[start:end] for start, end in zip([0, *ends], ends, strict=False))
    return [list(islice(rings, count)) for count in counts.tolist()]


def map_back(boxes: ArrayLike, transform: ArrayLike) -> NDArray[np.float32]:
    """Maps boxes from an image of a batch back to the original image, as for saving predictions.

    Args:
        boxes: n x 4: x1, y1, x2, y2 in the pixels of the batch's image.
        transform: That image's entry in `batch["transforms"]`.

    Returns:
        The boxes in the pixels of the original image, n x 4.
    """
    matrix, edges = np.asarray(transform, np.float64), np.asarray(boxes, np.float64)
    if matrix.shape != (2, 3) or not np.isfinite(matrix).all():
        raise ArgumentError(
            "transform must be one sample's 2 x 3; a mosaic, a mixup and a warp that is not affine have none"
        )
    if edges.size and (edges.ndim != 2 or edges.shape[1] != 4):
        raise ArgumentError(f"boxes must be n x 4, not of the shape {edges.shape}")
    corners = (edges.reshape(-1, 4)[:, [[0, 1], [2, 1], [0, 3], [2, 3]]] - matrix[:, 2]) @ np.linalg.inv(
        matrix[:, :2]
    ).T
    return np.hstack([corners.min(axis=1), corners.max(axis=1)], dtype=np.float32)
