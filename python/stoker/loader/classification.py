"""Batches for training and evaluating image classifiers."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypedDict

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker import _cuda, _native
from stoker._support import checks
from stoker._support.checks import StrPath, real_number
from stoker.errors import ArgumentError
from stoker.loader.defaults import CROP_FRACTION, FLIP, IMAGENET_MEAN, IMAGENET_STD, RATIO, SCALE
from stoker.loader.epoch import Columns
from stoker.loader.images import Allocate, ImageLoader, Images, OutputSpec
from stoker.program import Lowerable, Program, nodes
from stoker.sources import ClassifiedImages
from stoker.sources.scanning import given_once, open_source

if TYPE_CHECKING:
    from PIL.Image import Image


class ClassificationBatch(TypedDict):
    #: N x 3 x height x width, RGB, normalised; or as `dtype`, `channels_last` and `device` say.
    images: Images
    #: N x 4: x1, y1, x2, y2 in the upright image. x1 is the larger if the crop was flipped.
    crops: NDArray[np.float32]
    #: Places in `files`.
    indices: NDArray[np.int64]
    #: False for padding and for stand-ins of bad samples; evaluation should skip those.
    valid: NDArray[np.bool_]
    #: Places in `classes`.
    labels: NDArray[np.int64]


class ClassificationLoader(ImageLoader[ClassificationBatch]):
    """Crops, resizes and normalises images that each have a class.

    Args:
        data, root: Either is a folder with a folder for each class, a pack of one, or what `stoker.scan` gave for that.
        train: A preset for training, which takes random crops and flips, and shuffles. Otherwise the crop is central.
        shuffle: Whether each epoch has a new order. By default as `train`.
        scale, ratio, flip: The limits of a random crop's share of the area and of its aspect, and the chance of a flip.
        crop_fraction: The centre crop's share of the shorter side; 0.875 is a resize to 256 and a crop of 224.
        classes: The folders to read, in the order of their labels. By default all, sorted.
        augment: Acts on the resized crop.
        The others: As for `DetectionLoader`.
    """

    _FIXED = (*ImageLoader._FIXED, "root", "classified_images", "scale", "ratio", "flip", "crop_fraction")

    size: tuple[int, int]
    classified_images: ClassifiedImages
    scale: tuple[float, float]
    ratio: tuple[float, float]
    flip: float
    crop_fraction: float

    def __init__(
        self,
        data: StrPath | ClassifiedImages | None = None,
        *,
        batch_size: int,
        size: tuple[int, int] | int = 224,
        train: bool = False,
        shuffle: bool | None = None,
        scale: tuple[float, float] = SCALE,
        ratio: tuple[float, float] = RATIO,
        flip: float = FLIP,
        crop_fraction: float = CROP_FRACTION,
        classes: Iterable[str] | None = None,
        augment: Lowerable | None = None,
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
        device: _cuda.Device = None,
        root: StrPath | None = None,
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
            fill=0,
            mean=mean,
            std=std,
            dtype=dtype,
            channels_last=channels_last,
            device=device,
            augment=augment,
        )
        self._keep(
            size=checks.size(size, "size"),
            scale=_limits(scale, "scale", 1),
            ratio=_limits(ratio, "ratio", 1e3),
            flip=real_number(flip, "flip", 0, 1),
            crop_fraction=real_number(crop_fraction, "crop_fraction", 1e-3, 1),
        )
        if train and self.crop_fraction != CROP_FRACTION:
            raise ArgumentError("crop_fraction is for the centre crop, and would do nothing with train=True")
        if not train and (self.scale, self.ratio, self.flip) != (SCALE, RATIO, FLIP):
            raise ArgumentError("scale, ratio and flip are for the random crop; pass train=True, or leave them out")
        images = open_source(given_once(data, root, "root"), ClassifiedImages, classes=classes, threads=self.threads)
        self._keep(classified_images=images)
        self._set_up()

    @cached_property
    def data(self) -> ClassifiedImages:
        """The scan that the loader reads."""
        return self.classified_images

    @property
    def root(self) -> str:
        """The folder of the classes, or the pack."""
        return self.classified_images._scanned.root()

    @property
    def classes(self) -> list[str]:
        return self.classified_images.classes

    @property
    def files(self) -> list[str]:
        return self.classified_images.files

    def _build_task(self, output: OutputSpec) -> _native.Engine:
        if self.train:
            crop = Program("the crop", nodes.random_resized_crop(self.size, self.scale, self.ratio, self.flip))
        else:
            crop = Program("the crop", nodes.centre_crop(self.size, self.crop_fraction))
        self._task = _native.ClassificationTask(self.classified_images._scanned, output, self.size, crop.native)
        return self._task.engine(self)

    def _arrange(self, batch: Columns) -> object:
        return {key: batch[key] for key in ClassificationBatch.__annotations__}

    def _draw(self, batch: Columns) -> Iterator["Image"]:
        from stoker._support import drawing

        # A frame around the whole image carries the name of its class.
        frame = np.array([[0, 0, self.size[1] - 1, self.size[0] - 1]], np.float32)
        for pixels, label in zip(batch["images"], batch["labels"], strict=True):
            yield drawing.with_boxes(np.asarray(pixels, np.uint8), frame, np.array([label]), self.classes)

    def _start_task(self, program: _native.Program | None, allocate: Allocate | None) -> _native.Epoch:
        return self._task.start(self._engine, program, allocate)


def _limits(pair: Sequence[float], name: str, top: float) -> tuple[float, float]:
    if not isinstance(pair, Sequence) or len(pair) != 2:
        raise ArgumentError(f"{name} must be the least and the most, not {pair!r}")
    least = real_number(pair[0], f"the least {name}", 1e-6, top)
    return least, real_number(pair[1], f"the most {name}", least, top)
