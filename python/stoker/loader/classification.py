"""Batches for training and evaluating image classifiers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, NotRequired, TypedDict, cast, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker import _cuda, _native
from stoker._support import checks
from stoker._support.checks import StrPath, real_number
from stoker.errors import ArgumentError
from stoker.loader.choosing import Weights, checked_choosing
from stoker.loader.defaults import CROP_FRACTION, FLIP, IMAGENET_MEAN, IMAGENET_STD, RATIO, SCALE
from stoker.loader.epoch import Columns
from stoker.loader.images import Allocate, ImageLoader, Images, OutputSpec
from stoker.loader.pipelines import Pipeline, Transform
from stoker.program import Program, nodes
from stoker.sources import ClassifiedImages, Source
from stoker.sources.labels import labels_of
from stoker.sources.request import ColumnRoles
from stoker.sources.scanning import Where, given_once, open_source

if TYPE_CHECKING:
    from PIL.Image import Image

Interpolation = Literal["area", "bilinear", "bicubic"]


class ClassificationBatch(TypedDict):
    """One batch of a `ClassificationLoader`: a dict of NumPy arrays, for N images."""

    #: N x 3 x height x width, RGB, normalised; or as `transform`, `channels`, `dtype`, `channels_last` and `device`
    #: say. With several views it is a list, with such an array for each.
    images: Images
    #: Without `transform`, N x 4: x1, y1, x2, y2 in the upright image. x1 is the larger if the crop was flipped.
    crops: NotRequired[NDArray[np.float32]]
    #: The index of each sample in `loader.files`.
    indices: NDArray[np.int64]
    #: False for padding and for the replacements of bad samples, which evaluation should skip.
    valid: NDArray[np.bool_]
    #: Indices into `loader.classes`. With `mixup`, `cutmix` or `label_smoothing` they are N x classes probabilities.
    #: Tags are N x classes of 0 and 1, and values to regress are N, or N x their count. An image without a label has
    #: -1.
    labels: NDArray[np.int64] | NDArray[np.float32]


class Views(NamedTuple):
    """With a crop, `pipelines` holds at most the augmentation that follows it."""

    crop: _native.Program | None
    pipelines: list[Pipeline]


class Softening(NamedTuple):
    """The settings that make labels soft."""

    mixup: float
    cutmix: float
    label_smoothing: float


class Sampling(NamedTuple):
    repeats: int = 1
    interpolation: Interpolation | None = None


class ClassificationLoader(ImageLoader[ClassificationBatch]):
    """Loads batches of images with their classes, in place of torchvision's `ImageFolder` and a `DataLoader`.

    By default it crops, resizes and normalises as for ImageNet; `transform` replaces that with your own pipeline.
    Iterating over it gives a `ClassificationBatch` for each step of one epoch.

    The other arguments are as for `stoker.DetectionLoader`.

    Args:
        data: A folder with a subfolder for each class; a table, archives or a pack; or the result of `stoker.scan`.
        size: The output size, as (height, width) or as one number for a square.
        train: A preset for training, which takes random resized crops, flips them, and shuffles. Otherwise the loader
            takes the centre crop of each image, in order.
        scale: The least and the greatest fraction of the image's area that a random crop covers; by default (0.08, 1).
        ratio: The least and the greatest aspect ratio of a random crop; by default (3/4, 4/3).
        flip: The probability that a random crop is flipped horizontally; by default 0.5.
        crop_fraction: The centre crop's fraction of the shorter side; by default 0.875, which is 224 of 256.
        classes: The classes to read, in the order of their labels. By default they are all the folders, sorted.
        interpolation: How the crop is resized: "area", or "bilinear" or "bicubic", which are antialiased as in Pillow.
            By default a random crop takes "area", and the centre crop "bilinear".
        augment: An imgaug augmenter, a transform or a function, which runs on the resized crop.
        transform: A transform that is the whole pipeline, as for `ImageFolder`, in place of the crop, `augment`, `mean`
            and `std`. A list of transforms gives that many views of each image.
        mixup: The alpha of mixup, as in timm. With this, `cutmix` or `label_smoothing`, labels are probabilities.
        cutmix: The alpha of cutmix, as in timm. If `mixup` is given too, each batch takes one of the two.
        label_smoothing: The fraction of each label's probability that is spread over all classes.
        repeats: For repeated augmentation, the number of differently augmented copies of each image in a batch. An
            epoch keeps its number of steps, and so sees only part of the images.
        root: The folder that the paths in a table are relative to. Without `data`, it is the folder of the classes.
    """

    _FIXED = (
        *ImageLoader._FIXED,
        "root",
        "classified_images",
        "scale",
        "ratio",
        "flip",
        "crop_fraction",
        *Sampling._fields,
    )
    _UNRESERVED = (*ImageLoader._UNRESERVED, *Sampling._fields)

    size: tuple[int, int] | None
    classified_images: ClassifiedImages
    scale: tuple[float, float]
    ratio: tuple[float, float]
    flip: float
    crop_fraction: float
    mixup: float | None = None
    cutmix: float | None = None
    label_smoothing: float | None = None
    #: Plain values, for pickles. One of version 4 has none, and so the defaults.
    _sampling_fields: tuple[()] | tuple[int, Interpolation | None] = ()
    _epoch_softening: Softening | None = None

    def __init__(
        self,
        data: Where | ClassifiedImages | None = None,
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
        interpolation: Interpolation | None = None,
        augment: Transform | None = None,
        transform: Transform | Sequence[Transform] | None = None,
        mixup: float | None = None,
        cutmix: float | None = None,
        label_smoothing: float | None = None,
        repeats: int = 1,
        channels: int = 3,
        mean: Sequence[float] | float = IMAGENET_MEAN,
        std: Sequence[float] | float = IMAGENET_STD,
        seed: int | None = None,
        threads: int | None = None,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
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
            choosing=checked_choosing(weights, samples_per_epoch, cache, cache_size, keep),
        )
        self._keep_image_settings(
            channels=channels,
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
        framing = {"size": (224, 224), "scale": SCALE, "ratio": RATIO, "flip": FLIP, "crop_fraction": CROP_FRACTION}
        given = {name: getattr(self, name) != default for name, default in framing.items()}
        self._keep_transform(transform, **given, interpolation=interpolation is not None)
        self._keep(size=self.size if transform is None else None)
        if (mixup, cutmix, label_smoothing) != (None, None, None):
            self._keep_options(mixup=mixup, cutmix=cutmix, label_smoothing=label_smoothing)
        if interpolation not in (None, *get_args(Interpolation)):
            raise ArgumentError(f"interpolation must be area, bilinear or bicubic, not {interpolation!r}")
        self._sampling_fields = checks.whole_number(repeats, "repeats", 1, self.batch_size), interpolation
        if repeats > 1 and not self.shuffle:
            raise ArgumentError(
                "with repeats an epoch takes only some of the images, so pass train=True or shuffle=True"
            )
        if train and self.crop_fraction != CROP_FRACTION:
            raise ArgumentError("crop_fraction is for the centre crop, and would do nothing with train=True")
        if not train and (self.scale, self.ratio, self.flip) != (SCALE, RATIO, FLIP):
            raise ArgumentError("scale, ratio and flip are for the random crop; pass train=True, or leave them out")
        if data is None or isinstance(data, Source):
            data, root = cast(Where, given_once(data, root, "root")), None
        images = open_source(
            data,
            ClassifiedImages,
            classes=classes,
            root=root,
            columns=columns,
            keep=self._choosing.keep,
            storage_options=storage_options,
            threads=self.threads,
        )
        self._keep(classified_images=images)
        self._softening()
        self._set_up()

    def _source(self) -> Source:
        return self.classified_images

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
        """The name of each class, in the order of the labels."""
        return self.classified_images.classes

    @property
    def files(self) -> list[str]:
        """The path of each image, in the order that a batch's `indices` refer to."""
        return self.classified_images.files

    @property
    def _sampling(self) -> Sampling:
        return Sampling(*self._sampling_fields)

    @cached_property
    def repeats(self) -> int:
        return self._sampling.repeats

    @cached_property
    def interpolation(self) -> Interpolation | None:
        return self._sampling.interpolation

    def _build_task(self, output: OutputSpec) -> _native.Engine:
        scanned, repeats = self.classified_images._scanned, self._sampling.repeats
        self._task = _native.ClassificationTask(scanned, output, self.size or (1, 1), self.batch_size, repeats)
        return self._task.engine(self)

    def _views(self) -> Views:
        if self.size is None:
            return Views(None, self._transforms())
        if self.train:
            crop = nodes.random_resized_crop(self.size, self.scale, self.ratio, self.flip, self._sampling.interpolation)
        else:
            crop = nodes.centre_crop(self.size, self.crop_fraction, self._sampling.interpolation)
        augmentation = self._augmentation()
        return Views(Program("the crop", crop).native, [] if augmentation is None else [augmentation])

    def _softening(self) -> Softening | None:
        if "mixup" not in self._options:
            return None
        limits = zip(Softening._fields, (1e6, 1e6, 1), strict=True)
        softening = Softening(*(real_number(getattr(self, name) or 0, name, 0, top) for name, top in limits))
        label_type = self.classified_images.label_type
        if label_type is None or (label_type == "values" and softening.label_smoothing):
            raise ArgumentError("mixup and cutmix need images with labels, and label_smoothing needs classes")
        return softening

    def _knows_size_ahead(self) -> bool:
        return self._sampling.repeats == 1 and self._softening() is None

    def _start_task(self, allocate: Allocate | None) -> _native.Epoch:
        self._epoch_softening = self._softening()
        return self._task.start(self._engine, self._views(), allocate, self._epoch_softening, max(len(self.classes), 1))

    def _arrange(self, batch: Columns) -> object:
        arranged = {key: batch[key] for key in ClassificationBatch.__annotations__ if key in batch}
        if self._sampling.repeats > 1:
            # The engine has counted each image once.
            arranged |= {key: np.resize(batch[key], len(batch["labels"])) for key in ("indices", "valid")}
        if self.classified_images.label_type in ("tags", "values"):
            arranged["labels"] = self._tags_or_values(np.asarray(arranged["indices"]), batch.get("shares"))
        return arranged

    def _tags_or_values(self, indices: NDArray[np.int64], shares: object) -> NDArray[np.float32]:
        """`shares` say how much of each image is its opposite in the batch, which it was mixed with."""
        labels = np.asarray(labels_of(self.classified_images._columns, indices), np.float32)
        if (softening := self._epoch_softening) is not None:
            labels += np.float32(np.asarray(shares)[0]) * (labels[::-1] - labels)
            # Each tag is a choice between two classes.
            labels += np.float32(softening.label_smoothing) * (0.5 - labels)
        return labels

    def _draw(self, batch: Columns) -> Iterator["Image"]:
        from stoker._support import drawing

        views = cast(list[Images], batch["images"] if isinstance(batch["images"], list) else [batch["images"]])
        for place, caption in enumerate(self._captions(batch)):
            for pixels in (drawing.as_levels(view[place]) for view in views):
                # A frame around the whole image carries the name of its class.
                frame = np.array([[0, 0, pixels.shape[1] - 1, pixels.shape[0] - 1]], np.float32)
                label, text = caption
                yield drawing.with_boxes(pixels, frame, np.array([label]), [text] * (label + 1))

    def _captions(self, batch: Columns) -> list[tuple[int, str]]:
        """For each image the label that gives its frame a colour, and the text."""
        label_type, labels = (
            self.classified_images.label_type,
            np.asarray(cast(Columns, self._arrange(batch))["labels"]),
        )
        if label_type == "class":
            return [
                (label, self.classes[label])
                for label in (labels if labels.ndim == 1 else labels.argmax(axis=1)).tolist()
            ]
        if label_type == "tags":
            return [(0, ", ".join(self.classes[tag] for tag in np.flatnonzero(row > 0.5))) for row in labels]
        return [(0, " ".join(f"{value:.3g}" for value in np.ravel(row)[:4]) if label_type else "") for row in labels]


def _limits(pair: Sequence[float], name: str, top: float) -> tuple[float, float]:
    if not isinstance(pair, Sequence) or len(pair) != 2:
        raise ArgumentError(f"{name} must be the least and the most, not {pair!r}")
    least = real_number(pair[0], f"the least {name}", 1e-6, top)
    return least, real_number(pair[1], f"the most {name}", least, top)
