"""Batches for training and evaluating object detectors."""

from collections.abc import Sequence
from typing import Any, Protocol, TypedDict, runtime_checkable

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker import _arguments, _cuda, _native
from stoker._cuda.pictures import Uploader, levels
from stoker.detection import Annotations
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmenters import Augmenter
from stoker.loader import options
from stoker.loader.engine import Loader, _NativeEpoch
from stoker.loader.python_stage import PythonStage, StagedEpoch

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@runtime_checkable
class DetectionSource(Protocol):
    def to_annotations(self) -> Annotations: ...


class DetectionBatch(TypedDict):
    #: N x 3 x height x width, RGB, normalised; or as `dtype`, `channels_last` and `device` say.
    images: NDArray[Any]
    #: For each image n x 4: x1, y1, x2, y2 in output pixels, clipped to the picture.
    boxes: list[NDArray[np.float32]]
    labels: list[NDArray[np.int64]]
    #: The rows of the annotations that were loaded.
    indices: NDArray[np.int64]
    #: False for padding and for stand-ins of bad samples; evaluation should skip those.
    valid: NDArray[np.bool_]


class DetectionLoader(Loader[DetectionBatch]):
    """Decodes, augments, letterboxes and normalises the images of `annotations`, and moves their boxes.

    Args:
        annotations: What `stoker.detection.scan` gave, or one of the EasyCV sources.
        batch_size: Samples in each of this rank's batches.
        size: The output's (height, width). A picture keeps its aspect and is centred on `fill`.
        augment: An augmenter of `stoker.imgaug`. It draws from the loader's seed, not from its own.
        mean, std: For each channel, on the 0 to 1 scale.
        shuffle: Whether each epoch has a new order.
        seed: Decides the order and the augmentation. By default random, or 0 among several ranks.
        threads: By default this process's share of the cores.
        drop_last: Whether to leave out the last step when it is not full on every rank.
        rank, world_size: By default from torch.distributed, or from RANK and WORLD_SIZE.
        fill: The colour around the picture: one level or three, from 0 to 255.
        prefetch: Batches under way at a time. By default enough to keep all threads busy.
        max_bad_samples: How many bad samples this rank may meet in one epoch before it ends in an error.
        dtype: Of the images: float32, float16, or uint8, which is not normalised.
        channels_last: Whether the images are N x height x width x 3.
        device: With "cuda" or such as "cuda:1", the images are a CuPy array there. The labels stay on the host.
    """

    _FIXED = (*Loader._FIXED, "size", "mean", "std", "fill", "dtype", "channels_last", "device")

    def __init__(
        self,
        annotations: Annotations | DetectionSource,
        *,
        batch_size: int,
        size: tuple[int, int] | int,
        augment: Augmenter | None = None,
        mean: Sequence[float] | float = IMAGENET_MEAN,
        std: Sequence[float] | float = IMAGENET_STD,
        shuffle: bool = False,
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
        device: Any = None,
    ) -> None:
        if isinstance(annotations, DetectionSource):
            annotations = annotations.to_annotations()
        if not isinstance(annotations, Annotations):
            found = type(annotations).__name__
            raise ArgumentTypeError(
                f"annotations must be a source or come from stoker.detection.scan(path), not be a {found}"
            )
        self._annotations = annotations
        #: May be changed or replaced; that takes effect with the next epoch.
        self.augment = augment
        self._program()
        self._size = _arguments.size(size, "size")
        self._mean, self._std = _per_channel(mean, "mean", 1), _per_channel(std, "std", 1)
        if min(self._std) < 1e-6:
            raise ArgumentError(f"std must be above 0, not {std!r}")
        self._fill = [round(level) for level in _per_channel(fill, "fill", 255)]
        self._dtype, self._channels_last = _image_dtype(dtype), bool(channels_last)
        self._device = _cuda.device_number(device)
        self._options = options.resolve(
            batch_size, shuffle, seed, threads, drop_last, rank, world_size, prefetch, max_bad_samples
        )
        self._build()
        self._warn_if_empty(len(annotations))

    @property
    def annotations(self) -> Annotations:
        return self._annotations

    def _build(self) -> None:
        form = (self._dtype.itemsize, self._channels_last)
        self._uploader = None
        if self._device is not None:
            self._uploader = Uploader(self._device, levels(self._mean, self._std, self._dtype), self._channels_last)
            form = (1, True)
        self._task = _native.DetectionTask(
            self._annotations._table, self._size, self._fill, self._mean, self._std, *form
        )
        self._engine = self._task.engine(self._options)
        self._stage = PythonStage("upload", self._engine)

    def _program(self) -> _native.Program | None:
        if self.augment is not None and not isinstance(self.augment, Augmenter):
            raise ArgumentTypeError(
                f"augment must be an augmenter of stoker.imgaug.augmenters, such as a Sequential, "
                f"not {type(self.augment).__module__}.{type(self.augment).__name__}"
            )
        if self.augment is None:
            return None
        compiled = self.augment._compile()
        if not compiled.loadable or compiled.code.encoded[1]:
            raise ArgumentTypeError(
                "the loader's threads run no Python, so augment cannot hold a Lambda, nor an augmenter or a parameter "
                "written in Python; to use those, call the augmenter in a torch DataLoader or an imgaug Pool"
            )
        return compiled.code.program

    def _start(self) -> _NativeEpoch[DetectionBatch]:
        if (uploader := self._uploader) is None:
            return self._task.start(self._engine, self._program(), None)
        epoch = self._task.start(self._engine, self._program(), uploader.pinned)
        return StagedEpoch(self._stage, epoch, lambda batch: batch | {"images": uploader.send(batch["images"])})


def _image_dtype(given: Any) -> np.dtype[Any]:
    name = getattr(given, "__name__", str(given)).removeprefix("torch.")
    if name not in ("float32", "float16", "uint8"):
        raise ArgumentError(f"dtype must be float32, float16 or uint8, not {given!r}")
    return np.dtype(name)


def _per_channel(value: Any, name: str, top: int) -> list[float]:
    try:
        levels = np.broadcast_to(np.asarray(value, np.float64).reshape(-1), 3)
    except (TypeError, ValueError):
        raise ArgumentError(f"{name} must be one number or three, not {value!r}") from None
    if not ((levels >= 0) & (levels <= top)).all():
        raise ArgumentError(f"{name} is on the scale of 0 to {top}, and cannot be {value!r}")
    return [float(level) for level in levels]
