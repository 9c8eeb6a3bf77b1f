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
    #: N x 3 x height x width, RGB, normalised; or as `channels`, `dtype`, `channels_last` and `device` say.
    images: Images
    #: With the fits "top-left" and "pad", N x height x width: true on the image. It is where `images` is.
    pixel_mask: NotRequired[NDArray[np.bool_]]
    #: With those fits, N x 2: the height and width that each image takes up.
    fitted_sizes: NotRequired[NDArray[np.int64]]
    #: For each image n x 4: x1, y1, x2, y2 in output pixels, clipped to the image.
    boxes: list[NDArray[np.float32]]
    labels: list[NDArray[np.int64]]
    crowd: list[NDArray[np.bool_]]
    #: N x 2: the height and width of each upright image.
    sizes: NDArray[np.int64]
    #: N x 2 x 3: from (x, y, 1) in the upright image to the output. NaN for a mix, or a map that is not affine.
    transforms: NDArray[np.float64]
    #: For each image, the number of each surviving instance among those of the whole data set.
    instances: list[NDArray[np.int64]]
    #: For each image, the rings of each instance, in output pixels.
    polygons: NotRequired[list[list[Rings]]]
    #: For each image n x height x width, of 0 and 1. `mask_stride` divides the sides.
    masks: NotRequired[list[NDArray[np.uint8]]]
    #: For each image n x K x 3: x, y and the visibility. A point that is unlabelled or outside is all zeros.
    keypoints: NotRequired[list[NDArray[np.float32]]]
    #: For each image n x 4 x 2: the corners of a rectangle around the visible part.
    corners: NotRequired[list[NDArray[np.float32]]]
    #: With `targets`, or if the file numbers its images: those of `data.image_ids`.
    image_ids: NotRequired[NDArray[np.int64 | np.object_]]
    #: The rows of the annotations that were loaded.
    indices: NDArray[np.int64]
    #: False for padding and for stand-ins of bad samples; evaluation should skip those.
    valid: NDArray[np.bool_]


class DetectionLoader(FittedLoader[DetectionBatch]):
    """Decodes, augments, fits and normalises images, and moves their boxes and other targets.

    Args:
        data, annotations: Either is anything that `stoker.scan` takes, what it gave, or one of the EasyCV sources.
        batch_size: Samples in each of this rank's batches.
        size: The output's (height, width); or a list of sizes, of which each step takes one, the same on all ranks.
        fit: "letterbox" centres an image on `fill`, and "top-left" puts it in the corner; both keep its aspect, and
            "stretch" does not. "pad" takes no `size`: it keeps the size that `augment` gives, and pads to the batch's
            largest, rounded up to `size_multiple`. "top-left" and "pad" pad with 0, and add `pixel_mask`.
        targets: What the batches hold besides boxes: any of "polygons", "masks", "keypoints" and "corners".
        mask_stride: A mask has one pixel for so many of the image's, on each axis.
        augment: An augmenter, a transform of torchvision or Albumentations, or a function. It acts before the fit, and
            draws from the loader's seed, not from its own.
        transform: Such an object as the whole pipeline, in place of `size`, `fit`, `augment`, `mean` and `std`. Results
            of several sizes are padded, as by the fit "pad".
        channels: 3 for RGB, or 1 for grey, which all steps then get. The default `mean` and `std` follow it.
        mean, std: For each channel, on the 0 to 1 scale.
        train: A preset for training, which shuffles.
        shuffle: Whether each epoch has a new order. By default as `train`.
        seed: Decides the order and the augmentation. By default it follows the global seed.
        threads: By default this process's share of the cores.
        drop_last: Whether to leave out the last step when it is not full on every rank.
        rank, world_size: By default from torch.distributed, or from RANK and WORLD_SIZE, when an epoch starts.
        fill: The colour around the image: one level or three, from 0 to 255.
        prefetch: Batches under way at a time. By default enough to keep all threads busy.
        max_bad_samples: How many bad samples this rank may meet in one epoch before it ends in an error.
        weights: A weight for each sample, by which samples are drawn with replacement; or "balanced", for weights
            that draw each class equally often.
        samples_per_epoch: The length of an epoch, over all ranks. By default that of the data.
        cache, cache_size: "ram" or a folder, which keeps the files that were fetched, up to so many bytes.
        columns, keep, storage_options: As for `stoker.scan`.
        dtype: Of the images: float32, float16, or uint8, which is not normalised.
        channels_last: Whether the images are N x height x width x channels.
        device: With "cuda" or such as "cuda:1", the images are a CuPy array there. The labels stay on the host.
        mosaic, mixup: The probabilities that a sample is made of four images, and that it is blended with another.
        min_visibility: The share of its area that a box must keep.

    `augment` and the last three may be assigned to; that takes effect with the next epoch.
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
    """Takes n x 4 boxes from a batch's image to its upright image, by that image's one of `transforms`."""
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
