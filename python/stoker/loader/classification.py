"""Batches for training and evaluating image classifiers."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.checks import StrPath, real_number
from stoker.errors import ArgumentError
from stoker.imgaug.augmenters import Augmenter
from stoker.loader.class_folders import list_classes
from stoker.loader.engine import _NativeEpoch
from stoker.loader.options import Options
from stoker.loader.pictures import IMAGENET_MEAN, IMAGENET_STD, Form, PictureLoader, form

_SCALE, _RATIO, _FLIP, _CROP_FRACTION = (0.08, 1.0), (3 / 4, 4 / 3), 0.5, 0.875


class ClassificationBatch(TypedDict):
    #: N x 3 x height x width, RGB, normalised; or as `dtype`, `channels_last` and `device` say.
    images: NDArray[Any]
    #: Places in `classes`.
    labels: NDArray[np.int64]
    #: N x 4: x1, y1, x2, y2 in the upright picture. x1 is the larger if the crop was flipped.
    crops: NDArray[np.float32]
    #: Places in `files`.
    indices: NDArray[np.int64]
    #: False for padding and for stand-ins of bad samples; evaluation should skip those.
    valid: NDArray[np.bool_]


class ClassificationLoader(PictureLoader[ClassificationBatch]):
    """Crops, resizes and normalises the pictures in `root`, which has a folder for each class.

    Args:
        train: Shuffles, and takes random crops and flips. Otherwise it takes the centre of each picture, in order.
        scale, ratio, flip: The limits of a random crop's share of the area and of its aspect, and the chance of a flip.
        crop_fraction: The centre crop's share of the shorter side; 0.875 is a resize to 256 and a crop of 224.
        classes: The folders to read, in the order of their labels. By default all, sorted.
        augment: Acts on the resized crop.
        The others: As for `DetectionLoader`.
    """

    _FIXED = (*PictureLoader._FIXED, "root", "train", "scale", "ratio", "flip", "crop_fraction")

    def __init__(
        self,
        root: StrPath,
        *,
        batch_size: int,
        size: tuple[int, int] | int = 224,
        train: bool = False,
        scale: tuple[float, float] = _SCALE,
        ratio: tuple[float, float] = _RATIO,
        flip: float = _FLIP,
        crop_fraction: float = _CROP_FRACTION,
        classes: Iterable[str] | None = None,
        augment: Augmenter | None = None,
        mean: Sequence[float] | float = IMAGENET_MEAN,
        std: Sequence[float] | float = IMAGENET_STD,
        seed: int | None = None,
        threads: int | None = None,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        prefetch: int | None = None,
        max_bad_samples: int | None = None,
        dtype: DTypeLike = np.float32,
        channels_last: bool = False,
        device: Any = None,
    ) -> None:
        super().__init__(form(size, 0, mean, std, dtype, channels_last), augment, device)
        random = _limits(scale, "scale", 1), _limits(ratio, "ratio", 1e3), real_number(flip, "flip", 0, 1)
        centre = real_number(crop_fraction, "crop_fraction", 1e-3, 1)
        if train and centre != _CROP_FRACTION:
            raise ArgumentError("crop_fraction is for the centre crop, and would do nothing with train=True")
        if not train and random != (_SCALE, _RATIO, _FLIP):
            raise ArgumentError("scale, ratio and flip are for the random crop; pass train=True, or leave them out")
        self._crop = random if train else None, centre
        options = Options(
            batch_size, train, seed, threads, drop_last, rank, world_size, prefetch, max_bad_samples
        ).checked()
        folder = os.path.abspath(checks.path(root, "root"))
        self._classes, files, own_classes = list_classes(folder, classes)
        self._files = [path for own in files for path in own]
        self._labels = np.repeat(np.arange(len(files), dtype=np.int64), list(map(len, files)))
        # Without the root, so that a state follows its data to another place, and without the training split's
        # classes, which move no sample.
        names = os.fsencode("\0".join([*own_classes, *(path[len(folder) :] for path in self._files)]))
        self._fingerprint = int.from_bytes(hashlib.sha256(names).digest()[:8])
        self._set_up(options)

    @property
    def classes(self) -> list[str]:
        return self._classes

    @property
    def files(self) -> list[str]:
        return self._files

    def _build_engine(self, form: Form) -> _native.Engine:
        self._task = _native.ClassificationTask(self._files, form, *self._crop)
        return self._task.engine(self._options, self._fingerprint)

    def _start_task(self, program: _native.Program | None, allocate: Callable[[int], Any] | None) -> _NativeEpoch[Any]:
        return _Labelled(self._task.start(self._engine, program, allocate), self._labels)


class _Labelled:
    def __init__(self, epoch: _native.ClassificationEpoch, labels: NDArray[np.int64]) -> None:
        self._epoch, self._labels = epoch, labels

    def next_batch(self) -> Any:
        if (delivered := self._epoch.next_batch()) is not None:
            delivered[0]["labels"] = self._labels[delivered[0]["indices"]]
        return delivered


def _limits(pair: Any, name: str, top: float) -> tuple[float, float]:
    if not isinstance(pair, Sequence) or len(pair) != 2:
        raise ArgumentError(f"{name} must be the least and the most, not {pair!r}")
    least = real_number(pair[0], f"the least {name}", 1e-6, top)
    return least, real_number(pair[1], f"the most {name}", least, top)
