"""What the recipes share whose models take a dict of targets for each image."""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker._support.extras import require
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.loader.choosing import Weights
from stoker.loader.detection import DetectionBatch, DetectionLoader
from stoker.loader.pipelines import Followed, Transform
from stoker.program import Lowerable, Program, operation, some_of
from stoker.program.lowering import lowered
from stoker.recipes.splits import open_split
from stoker.sources import Annotations
from stoker.sources.request import Target

if TYPE_CHECKING:
    import torch
    from torch import Tensor

Mode = Literal["train", "val"]
#: One image's targets. Only an `image_id` that is text is no tensor.
Labels = dict[str, "Tensor"]

HALF_THE_TIME = {"binomial": {"float": 0.5}}
FLIP = Program("the flip", operation("flip_left_right", p=HALF_THE_TIME))


class EngineSettings(TypedDict, total=False):
    """As for `DetectionLoader`."""

    channels: int
    shuffle: bool | None
    seed: int | None
    threads: int | None
    drop_last: bool
    rank: int | None
    world_size: int | None
    prefetch: int | None
    max_bad_samples: int | None
    weights: Weights | None
    samples_per_epoch: int | None
    cache: StrPath | None
    cache_size: int | None


def check_settings(settings: Mapping[str, object], resizing: str) -> None:
    """Refuses the arguments of other loaders, which `DetectionLoader` would answer in terms of its own."""
    advice = {
        "size": resizing,
        "transform": "pass your steps as augment, without ToTensor and Normalize",
        "num_workers": "it runs on native threads, one for each core unless you pass threads",
        "collate_fn": "its batches are already in the form that the model takes",
    }
    for name in advice:
        if settings.get(name) is not None:
            raise ArgumentTypeError(f"this recipe takes no {name}; {advice[name]}")


def in_turn(name: str, augment: Transform | None, steps: Sequence[Program]) -> Transform:
    """A user's steps, and then the recipe's."""
    if augment is None or (isinstance(augment, Lowerable) and not lowered(augment, "augment").needs_python):
        return Program(name, some_of(), [*([] if augment is None else [lowered(augment, "augment")]), *steps])
    return Followed(augment, Program(name, some_of(), steps))


def tensor(array: object) -> "Tensor":
    """On the same memory, also on a GPU."""
    torch = importlib.import_module("torch")
    converted: Tensor = torch.from_numpy(array) if isinstance(array, np.ndarray) else torch.from_dlpack(array)
    return converted


class PerImageLoader(DetectionLoader):
    _FIXED = (*DetectionLoader._FIXED, "mode", "use_category_ids")

    mode: Mode
    use_category_ids: bool

    def _open(
        self,
        data: StrPath | Annotations,
        mode: Mode,
        targets: Iterable[Target],
        use_category_ids: bool,
        threads: int | None,
    ) -> Annotations:
        if mode not in ("train", "val"):
            raise ArgumentError(f"mode must be train or val, not {mode!r}")
        require("torch", "this recipe")
        annotations = open_split(data, mode, targets, checks.threads(threads))
        if use_category_ids and annotations.category_ids.dtype != np.int64:
            raise ArgumentError("use_category_ids needs whole numbers, and this file's categories have other ids")
        self._keep(mode=mode, use_category_ids=bool(use_category_ids))
        return annotations

    def _objects(self, batch: DetectionBatch, place: int, first_label: int) -> dict[str, NDArray[np.generic]]:
        """The columns of one image's instances, without its crowds, which no model is to learn as one object."""
        boxes, labels = batch["boxes"][place], batch["labels"][place]
        columns: dict[str, NDArray[np.generic]] = {
            "boxes": boxes,
            "labels": self.annotations.category_ids[labels] if self.use_category_ids else labels + first_label,
            "area": self._areas(boxes, batch["instances"][place], batch["transforms"][place]),
            "iscrowd": np.zeros(len(boxes), np.int64),
        }
        if "masks" in batch:
            columns["masks"] = batch["masks"][place]
        if "keypoints" in batch:
            columns["keypoints"] = batch["keypoints"][place]
        crowd = batch["crowd"][place]
        return {key: column[~crowd] for key, column in columns.items()} if crowd.any() else columns

    def _areas(
        self, boxes: NDArray[np.float32], instances: NDArray[np.int64], transform: NDArray[np.float64]
    ) -> NDArray[np.float32]:
        """The file's, at the output's scale. The box's stands in where there is none, or where a crop left less."""
        areas, scanned = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]), self.annotations._scanned
        if scanned.has_column("areas"):
            (a, b, _), (d, e, _) = transform.tolist()
            areas = np.fmin(areas, scanned.column("areas")[instances] * abs(a * e - b * d))
        return areas

    def _labels(
        self, batch: DetectionBatch, place: int, columns: dict[str, NDArray[np.generic]], where: "torch.device"
    ) -> Labels:
        """`columns` as tensors where the model needs them, and on the host what evaluation needs of the image."""
        ids, one = batch["image_ids"], slice(place, place + 1)
        described = {"orig_size": batch["sizes"][place], "index": batch["indices"][one], "valid": batch["valid"][one]}
        image_id = ids[place] if ids.dtype == object else tensor(ids[one])
        for_model = {key: tensor(column).to(where, non_blocking=True) for key, column in columns.items()}
        return for_model | {key: tensor(column) for key, column in described.items()} | {"image_id": image_id}
