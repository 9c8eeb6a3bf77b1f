"""Batches for training and evaluating object detectors."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Protocol, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from stoker import _cuda, _native
from stoker._support.checks import StrPath, real_number
from stoker.errors import ArgumentError
from stoker.loader.defaults import IMAGENET_MEAN, IMAGENET_STD
from stoker.loader.images import Allocate, ImageLoader, Images, OutputSpec
from stoker.program import Lowerable
from stoker.sources import Annotations
from stoker.sources.scanning import given_once, open_source


class Mixing(NamedTuple):
    """The settings that the native task takes anew for each epoch."""

    mosaic: float
    mixup: float
    min_visibility: float


class DetectionSource(Protocol):
    def to_annotations(self) -> Annotations: ...


class DetectionBatch(TypedDict):
    #: N x 3 x height x width, RGB, normalised; or as `dtype`, `channels_last` and `device` say.
    images: Images
    #: For each image n x 4: x1, y1, x2, y2 in output pixels, clipped to the image.
    boxes: list[NDArray[np.float32]]
    labels: list[NDArray[np.int64]]
    crowd: list[NDArray[np.bool_]]
    #: N x 2: the height and width of each upright image.
    sizes: NDArray[np.int64]
    #: N x 2 x 3: from (x, y, 1) in the upright image to the output. NaN for a mix, or a map that is not affine.
    transforms: NDArray[np.float64]
    #: The rows of the annotations that were loaded.
    indices: NDArray[np.int64]
    #: False for padding and for stand-ins of bad samples; evaluation should skip those.
    valid: NDArray[np.bool_]


class DetectionLoader(ImageLoader[DetectionBatch]):
    """Decodes, augments, letterboxes and normalises images, and moves their boxes.

    Args:
        data, annotations: Either is a path, what `stoker.scan` gave for one, or one of the EasyCV sources.
        batch_size: Samples in each of this rank's batches.
        size: The output's (height, width). An image keeps its aspect and is centred on `fill`.
        augment: An augmenter of `stoker.imgaug`, or any `Lowerable`. It draws from the loader's seed, not from its own.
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
        dtype: Of the images: float32, float16, or uint8, which is not normalised.
        channels_last: Whether the images are N x height x width x 3.
        device: With "cuda" or such as "cuda:1", the images are a CuPy array there. The labels stay on the host.
        mosaic, mixup: The probabilities that a sample is made of four images, and that it is blended with another.
        min_visibility: The share of its area that a box must keep.

    `augment` and the last three may be assigned to; that takes effect with the next epoch.
    """

    _FIXED = (*ImageLoader._FIXED, "annotations")
    _UNRESERVED = ("train",)
    _ASSIGNABLE = (*ImageLoader._ASSIGNABLE, *Mixing._fields)

    annotations: Annotations

    def __init__(
        self,
        data: StrPath | Annotations | DetectionSource | None = None,
        *,
        batch_size: int,
        size: tuple[int, int] | int,
        augment: Lowerable | None = None,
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
        )
        self._keep_image_settings(
            size=size,
            fill=fill,
            mean=mean,
            std=std,
            dtype=dtype,
            channels_last=channels_last,
            device=device,
            augment=augment,
        )
        self.mosaic, self.mixup, self.min_visibility = mosaic, mixup, min_visibility
        self._mixing()
        self._keep(
            annotations=open_source(given_once(data, annotations, "annotations"), Annotations, threads=self.threads)
        )
        self._set_up()

    @cached_property
    def data(self) -> Annotations:
        """The scan that the loader reads."""
        return self.annotations

    def _mixing(self) -> Mixing:
        # True and False are taken for probabilities here, as switches.
        values = {name: getattr(self, name) for name in Mixing._fields}
        return Mixing(
            *(
                real_number(int(value) if isinstance(value, bool) else value, name, 0, 1)
                for name, value in values.items()
            )
        )

    def _build_task(self, output: OutputSpec) -> _native.Engine:
        self._task = _native.DetectionTask(self.annotations._table, output)
        return self._task.engine(self)

    def _start_task(self, program: _native.Program | None, allocate: Allocate | None) -> _native.Epoch:
        return self._task.start(self._engine, program, allocate, self._mixing())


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
