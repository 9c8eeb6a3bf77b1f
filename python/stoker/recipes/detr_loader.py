"""DETR's recipe, for the detectors of Transformers."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypedDict, Unpack, cast

import numpy as np
from numpy.typing import DTypeLike

from stoker import _cuda
from stoker._support.checks import StrPath, whole_number
from stoker.loader.defaults import IMAGENET_MEAN, IMAGENET_STD
from stoker.loader.detection import DetectionBatch
from stoker.loader.epoch import Columns
from stoker.loader.pipelines import Transform
from stoker.program import Program, nodes
from stoker.recipes.per_image import (
    FLIP,
    HALF_THE_TIME,
    EngineSettings,
    Labels,
    Mode,
    PerImageLoader,
    check_settings,
    in_turn,
    tensor,
)
from stoker.sources import Annotations
from stoker.sources.request import Target

if TYPE_CHECKING:
    import torch
    from torch import Tensor

#: The recipe's lengths are those for this short side, and scale with it.
_SHORT_SIDE = 800


class DetrBatch(TypedDict):
    """One batch of a `DetrLoader`: a dict of the arguments that the model takes, for N images."""

    #: N x 3 x height x width, normalised, and padded with 0 to the batch's largest.
    pixel_values: "Tensor"
    #: N x height x width: true on the image.
    pixel_mask: "Tensor"
    #: For each image `class_labels`, `boxes` (centre and size, from 0 to 1 of the image without its padding), `area`,
    #: `iscrowd`, `size`, `orig_size`, `image_id`, `index` and `valid`, and `masks` if they were asked for.
    labels: list[Labels]


class DetrLoader(PerImageLoader):
    """Loads batches for the detectors of Transformers, by DETR's recipe. `stoker.recipes.detr` is another name for it.

    Iterating over it gives a `DetrBatch` for each step of one epoch, and `model(**batch)` returns the loss.

    The other arguments are as for `stoker.DetectionLoader`.

    Args:
        data: A detection data set, or the result of `stoker.scan`. If a path has several splits, `mode` picks one.
        mode: "train" shuffles, flips, and resizes and crops at random. "val" only resizes.
        short_side: The short side of an image in validation, and the largest one in training; by default 800. The
            recipe's other lengths scale with it.
        longest_side: The most that the long side may be. By default it is 1333 for a short side of 800.
        masks: Whether the labels hold instance masks, for `DetrForSegmentation`.
        use_category_ids: Whether labels are the annotation file's own ids, as those of models trained on COCO are.
            Otherwise they count from 0.
        augment: Further augmentation, which runs before the recipe's steps. The attribute of this name holds both.
        size_multiple: The height and width of a batch are rounded up to a multiple of this.
        device: With "cuda", or such as "cuda:1", the images and the labels that the model reads are on that GPU.
        **settings: Any of `channels`, `shuffle`, `seed`, `threads`, `drop_last`, `rank`, `world_size`, `prefetch`,
            `max_bad_samples`, `weights`, `samples_per_epoch`, `cache` and `cache_size`, as `DetectionLoader` takes
            them.
    """

    def __init__(
        self,
        data: StrPath | Annotations,
        *,
        batch_size: int,
        mode: Mode = "train",
        short_side: int = _SHORT_SIDE,
        longest_side: int | None = None,
        masks: bool = False,
        use_category_ids: bool = False,
        augment: Transform | None = None,
        mean: Sequence[float] | float = IMAGENET_MEAN,
        std: Sequence[float] | float = IMAGENET_STD,
        size_multiple: int = 1,
        dtype: DTypeLike = np.float32,
        device: _cuda.Device = None,
        **settings: Unpack[EngineSettings],
    ) -> None:
        check_settings(settings, "pass short_side and longest_side")
        targets: list[Target] = ["masks"] if masks else []
        steps = _steps(mode, whole_number(short_side, "short_side", 1), longest_side)
        super().__init__(
            self._open(data, mode, targets, use_category_ids, settings.get("threads")),
            batch_size=batch_size,
            train=mode == "train",
            fit="pad",
            size_multiple=size_multiple,
            targets=targets,
            augment=in_turn("DETR's recipe", augment, steps),
            mean=mean,
            std=std,
            dtype=dtype,
            device=device,
            **settings,
        )

    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[DetrBatch]: ...  # type: ignore[override]

    def _arrange(self, batch: Columns) -> DetrBatch:
        whole = self._completed(batch)
        images = tensor(whole["images"])
        labels = [self._labels_of(whole, place, images.device) for place in range(len(images))]
        return {"pixel_values": images, "pixel_mask": tensor(whole["pixel_mask"]), "labels": labels}

    def _labels_of(self, batch: DetectionBatch, place: int, where: "torch.device") -> Labels:
        columns, size = self._objects(batch, place, first_label=0), batch["fitted_sizes"][place]
        starts, ends = np.split(columns["boxes"] / np.tile(size[::-1], 2), 2, axis=1)
        columns["boxes"] = np.hstack([(starts + ends) / 2, ends - starts], dtype=np.float32)
        columns |= {"class_labels": columns.pop("labels"), "size": size}
        return self._labels(batch, place, columns, where)

    def _has_valid_sample(self, batch: object) -> bool:
        return any(labels["valid"] for labels in cast(DetrBatch, batch)["labels"])


detr = DetrLoader


def _steps(mode: Mode, short_side: int, longest_side: int | None) -> list[Program]:
    def scaled(*lengths: int) -> list[int]:
        return [max(round(length * short_side / _SHORT_SIDE), 1) for length in lengths]

    longest = scaled(1333)[0] if longest_side is None else longest_side
    if mode != "train":
        return [Program("the resize", nodes.resize_short_side(short_side, longest))]
    zoom = [
        Program("the resize before the crop", nodes.resize_short_side(scaled(400, 500, 600))),
        Program("the crop", nodes.random_size_crop(*scaled(384, 600))),
    ]
    return [
        FLIP,
        Program("the zoom", {"sometimes": {"p": HALF_THE_TIME}}, [Program("the zoom", nodes.some_of(), zoom)]),
        Program("the resize", nodes.resize_short_side(scaled(*range(480, 801, 32)), longest)),
    ]
