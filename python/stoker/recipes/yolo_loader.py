"""YOLO's recipe, for detection, segmentation, pose and oriented boxes."""

import importlib
import json
import math
import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks, memory
from stoker._support.checks import StrPath, real_number, whole_number
from stoker._support.extras import require
from stoker.errors import ArgumentError, DataWarning
from stoker.loader.choosing import Weights, checked_choosing
from stoker.loader.engine import Loader
from stoker.loader.epoch import Columns, LastStage, StartedEpoch
from stoker.recipes import yolo_hyperparameters
from stoker.recipes.splits import open_split
from stoker.recipes.yolo_hyperparameters import DEFAULTS, MIXES, Hyperparameters
from stoker.sources import Annotations, Source

if TYPE_CHECKING:
    from torch import Tensor

Task = Literal["detect", "segment", "pose", "obb"]
#: What each task needs besides boxes.
TARGETS: dict[str, tuple[str, ...]] = {"detect": (), "segment": ("masks",), "pose": ("keypoints",), "obb": ("corners",)}


class YoloBatch(TypedDict):
    """One batch of a `YoloLoader`, under Ultralytics' keys, for N images with M instances in all."""

    #: N x channels x height x width, uint8: RGB or grey.
    img: "Tensor"
    #: M x 1: the class of each instance.
    cls: "Tensor"
    #: M x 4: the centre and the size, from 0 to 1. An oriented box has its angle too, in radians.
    bboxes: "Tensor"
    #: For each instance, the number of its image.
    batch_idx: "Tensor"
    #: With `overlap_mask`, a map for each image, in which its instances count from 1. Otherwise one for each instance.
    masks: NotRequired["Tensor"]
    #: For each image, the class of each pixel that an instance covers.
    sem_masks: NotRequired["Tensor"]
    #: M x K x 3: x and y from 0 to 1, and the visibility.
    keypoints: NotRequired["Tensor"]
    #: The path of each image.
    im_file: tuple[str, ...]
    #: The original height and width of each image.
    ori_shape: tuple[tuple[int, int], ...]
    #: The height and width of each image in the batch.
    resized_shape: tuple[tuple[int, int], ...]
    #: For each image, the factors of its height and width, and then the padding on its left and above it.
    ratio_pad: tuple[tuple[tuple[float, float], tuple[int, int]], ...]
    #: The index of each sample in the data set.
    indices: "Tensor"
    #: False for padding and for the replacements of bad samples, which evaluation should skip.
    valid: "Tensor"


class YoloLoader(Loader[YoloBatch]):
    """Loads batches as Ultralytics' own loader does, for YOLO models. `stoker.recipes.yolo` is another name for it.

    Iterating over it gives a `YoloBatch` for each step of one epoch. It does not need Ultralytics itself.

    The other arguments are as for `stoker.DetectionLoader`.

    Args:
        data: A `data.yaml`, any other detection data set, or the result of `stoker.scan`. If a path has several splits,
            `mode` picks one.
        task: "detect", "segment", "pose" or "obb", which decides the targets in a batch.
        mode: "train" shuffles and augments, and "val" does neither.
        imgsz: The length to which the long side of each image is resized. In training it is also both sides of the
            output.
        channels: 3 for RGB, or 1 for greyscale, on which the `hsv_` hyperparameters and `bgr` have no effect.
        cache: With "ram" or True, decoded images are kept in up to a third of this rank's memory. It changes no batch.
        rect: Whether images of similar aspect ratio are batched together, with no more padding than they need. By
            default they are in validation. In training it rules out shuffling, mosaic, mixup and cutmix.
        stride: With `rect`, the sides of a batch are multiples of this.
        classes: The labels whose instances are kept. By default all are.
        single_cls: Whether every instance gets the label 0.
        fraction: The fraction of the images to use, or their number, from the first on.
        tensors: Whether a batch holds torch tensors. Otherwise it holds NumPy arrays, and torch is not needed.
        shuffle: Whether each epoch has a new order. By default it has in training.
        **hyperparameters: Ultralytics' settings for augmentation, with its defaults: `mosaic`, `mixup`, `cutmix`,
            `copy_paste`, `copy_paste_mode`, `degrees`, `translate`, `scale`, `shear`, `perspective`, `hsv_h`, `hsv_s`,
            `hsv_v`, `flipud`, `fliplr`, `bgr`, `mask_ratio` and `overlap_mask`. You can assign to them, which takes
            effect with the next epoch.
    """

    _FIXED = (
        *Loader._FIXED,
        *("annotations", "task", "mode", "imgsz", "cache", "rect", "stride", "classes", "single_cls", "fraction"),
        *("tensors", "channels"),
    )
    _UNRESERVED = (*(name for name in Loader._UNRESERVED if name != "cache"), "channels")
    _ASSIGNABLE = tuple(DEFAULTS)

    annotations: Annotations
    task: Task
    mode: Literal["train", "val"]
    imgsz: int
    cache: bool
    rect: bool
    stride: int
    classes: list[int] | None
    single_cls: bool
    fraction: float
    tensors: bool
    overlap_mask: bool
    #: A pickle of version 5 has none, and so the default.
    _channels = 3

    def __init__(
        self,
        data: StrPath | Annotations,
        *,
        task: Task = "detect",
        mode: Literal["train", "val"] = "train",
        imgsz: int = 640,
        channels: int = 3,
        batch_size: int = 16,
        seed: int | None = None,
        cache: bool | Literal["ram"] | None = False,
        rect: bool | None = None,
        stride: int = 32,
        classes: Iterable[int] | int | None = None,
        single_cls: bool = False,
        fraction: float = 1.0,
        tensors: bool = True,
        shuffle: bool | None = None,
        threads: int | None = None,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        prefetch: int | None = None,
        max_bad_samples: int | None = None,
        weights: Weights | None = None,
        samples_per_epoch: int | None = None,
        **hyperparameters: Unpack[Hyperparameters],
    ) -> None:
        _check_task(task)
        if mode not in ("train", "val"):
            raise ArgumentError(f"mode must be train or val, not {mode!r}")
        if cache not in (False, None, True, "ram"):
            raise ArgumentError(f"cache must be False or 'ram', not {cache!r}")
        is_rect = mode == "val" if rect is None else bool(rect)
        if is_rect and (shuffle or weights is not None or samples_per_epoch is not None):
            raise ArgumentError(
                "rectangular batches take the images in the order of their aspect; pass rect=False to shuffle"
            )
        super().__init__(
            batch_size=batch_size,
            train=mode == "train",
            shuffle=False if is_rect else shuffle,
            seed=seed,
            threads=threads,
            drop_last=drop_last,
            rank=rank,
            world_size=world_size,
            prefetch=prefetch,
            max_bad_samples=max_bad_samples,
            choosing=checked_choosing(weights, samples_per_epoch),
        )
        yolo_hyperparameters.refuse_unknown(hyperparameters)
        self._keep(**DEFAULTS | hyperparameters)
        self._channels = checks.channels(channels)
        is_count = isinstance(fraction, int) and fraction > 1
        self._keep(
            task=task,
            mode=mode,
            imgsz=whole_number(imgsz, "imgsz", 1),
            cache=bool(cache),
            rect=is_rect,
            stride=whole_number(stride, "stride", 1, 4096),
            classes=None if classes is None else _labels(classes),
            single_cls=bool(single_cls),
            fraction=fraction if is_count else real_number(fraction, "fraction", 1e-12, 1),
            tensors=bool(tensors),
        )
        yolo_hyperparameters.checked(self._hyperparameters(), self.imgsz)
        if self.tensors:
            require("torch", "a batch of tensors", "; pass tensors=False for NumPy's arrays")
        self._keep(annotations=open_for_task(data, task, mode, self.threads))
        if (
            self.train
            and self._has_unknown_sides()
            and any(self._hyperparameters()[flip] for flip in ("fliplr", "flipud"))
        ):
            message = "the keypoints' sides cannot be told, so no image is mirrored; give the data set a flip_idx"
            warnings.warn(message, DataWarning, stacklevel=2)
        self._set_up()

    def _source(self) -> Source:
        return self.annotations

    @cached_property
    def data(self) -> Annotations:
        """The scan that the loader reads."""
        return self.annotations

    @cached_property
    def channels(self) -> int:
        return self._channels

    def close_mosaic(self) -> None:
        """Turns off mosaic, mixup, cutmix and copy-paste from the next epoch on, as YOLO does for its last ten."""
        self._keep(**dict.fromkeys(MIXES, 0.0))

    def preview(self, path: StrPath, count: int = 16) -> None:
        """Draws the first samples of an epoch with their targets, without changing the loader's position.

        Args:
            path: The PNG file to write.
            count: The number of samples to draw.
        """
        require("PIL", "preview")
        from stoker._support import drawing
        from stoker.recipes.yolo_drawing import drawn

        drawing.check_name(path := checks.path(path, "path"))
        shared = ("task", "mode", "imgsz", "rect", "stride", "classes", "single_cls", "fraction", "shuffle", "threads")
        settings = {name: getattr(self, name) for name in (*shared, *DEFAULTS)}
        settings |= {"batch_size": whole_number(count, "count", 1, 1024), "seed": self._given.seed or 0}
        settings |= {"overlap_mask": False, "tensors": False, "prefetch": 1, "rank": 0, "world_size": 1}
        twin = YoloLoader(self.annotations, channels=self._channels, **settings)
        batch = cast(dict[str, NDArray[np.float32]], next(iter(twin)))
        batch["img"] = batch["img"].repeat(3 // self._channels, axis=1)
        cells = drawn(batch, ["item"] if self.single_cls else self.annotations.classes, settings["mask_ratio"])
        drawing.save_grid(cells, math.ceil(math.sqrt(len(cells))), path)

    def _hyperparameters(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in DEFAULTS}

    def _has_unknown_sides(self) -> bool:
        return self.task == "pose" and self.annotations.flip_idx is None

    def _build(self) -> _native.Engine:
        total = len(self.annotations)
        count = min(int(self.fraction) if self.fraction > 1 else max(round(total * self.fraction), 1), total)
        cache_bytes = memory.share() // 3 if self.cache else 0
        self._task = _native.YoloTask(self.annotations._table, count, self.rect, cache_bytes, self.threads)
        return self._task.engine(self)

    def _start(self) -> StartedEpoch:
        settings = yolo_hyperparameters.checked(self._hyperparameters(), self.imgsz)
        settings |= {
            name: getattr(self, name) for name in ("task", "train", "imgsz", "stride", "classes", "single_cls")
        }
        settings["channels"] = self._channels
        if self._channels == 1:
            settings |= {"hsv_h": 0, "hsv_s": 0, "hsv_v": 0}
        if self.rect:
            settings |= {"mosaic": 0, "mixup": 0, "cutmix": 0}
        if self._has_unknown_sides():
            settings |= {"fliplr": 0, "flipud": 0}
        return StartedEpoch(self._task.start(self._engine, json.dumps(settings)), LastStage("labels", self._finish))

    def _finish(self, columns: Columns) -> Columns:
        """Adds what Ultralytics holds as Python's own values."""
        arrays = cast(dict[str, NDArray[np.generic]], dict(columns))
        arrays["img"] = np.ascontiguousarray(arrays["img"][:, : self._channels])
        sizes, framings = arrays.pop("ori_shape").tolist(), arrays.pop("ratio_pad").tolist()
        described = {
            "im_file": tuple(map(self.annotations._scanned.path, arrays["indices"].tolist())),
            "ori_shape": tuple(map(tuple, sizes)),
            "resized_shape": (arrays["img"].shape[2:],) * len(sizes),
            "ratio_pad": tuple(
                ((loaded[0] / size[0], loaded[1] / size[1]), tuple(padding))
                for size, (loaded, padding) in zip(sizes, framings, strict=True)
            ),
        }
        if self.tensors:
            from_numpy = importlib.import_module("torch").from_numpy
            arrays = {key: from_numpy(array) for key, array in arrays.items()}
        return cast(Columns, {**arrays, **described})


yolo = YoloLoader


def open_for_task(data: StrPath | Annotations, task: Task, mode: str, threads: int | None) -> Annotations:
    annotations = open_split(data, mode, TARGETS[task], threads)
    has_polygons = annotations.format == "yolo" and "polygons" in annotations._scanned.texts("unread_targets")
    if task == "detect" and has_polygons and annotations is not data:
        # Where the rows of a detection data set hold polygons, Ultralytics moves those and boxes them afterwards.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return open_split(data, mode, ["polygons"], threads)
    return annotations


def ultralytics_trainer(task: Task = "detect") -> type:
    """Returns a class for Ultralytics' `model.train(trainer=...)`, which then trains and validates from stoker.

    Args:
        task: The model's task: "detect", "segment", "pose" or "obb".
    """
    _check_task(task)
    require("ultralytics", "ultralytics_trainer")
    trainers: dict[str, type] = importlib.import_module("stoker.recipes.ultralytics").TRAINERS
    return trainers[task]


def _labels(classes: Iterable[int] | int) -> list[int]:
    return [
        whole_number(label, "each of classes") for label in (classes if isinstance(classes, Iterable) else [classes])
    ]


def _check_task(task: str) -> None:
    if task not in tuple(TARGETS):
        raise ArgumentError(f"task must be detect, segment, pose or obb, not {task!r}")
