"""The recipe of torchvision's detectors: Faster, Mask and Keypoint R-CNN, RetinaNet, FCOS and SSD."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, Unpack, cast

import numpy as np

from stoker import _cuda
from stoker._support.checks import StrPath
from stoker.errors import ArgumentError
from stoker.loader.epoch import Columns
from stoker.loader.fitting import Fit
from stoker.loader.pipelines import Transform
from stoker.recipes.per_image import FLIP, EngineSettings, Labels, Mode, PerImageLoader, check_settings, in_turn, tensor
from stoker.sources import Annotations
from stoker.sources.request import Target, target_names

if TYPE_CHECKING:
    from torch import Tensor


class RcnnBatch(NamedTuple):
    """One batch of an `RcnnLoader`: the pair of lists that the model takes."""

    #: Each is 3 x height x width at its own size, from 0 to 1. The model resizes and normalises them.
    images: list["Tensor"]
    #: For each image `boxes` (x1, y1, x2, y2), `labels`, `area`, `iscrowd`, `orig_size`, `image_id`, `index` and
    #: `valid`, and `masks` and `keypoints` if they were asked for.
    targets: list[Labels]


class RcnnLoader(PerImageLoader):
    """Loads batches for the detectors of torchvision. `stoker.recipes.rcnn` is another name for it.

    Iterating over it gives an `RcnnBatch` for each step of one epoch, and `model(images, targets)` returns the losses.
    It serves Faster, Mask and Keypoint R-CNN, RetinaNet, FCOS and SSD.

    The other arguments are as for `stoker.DetectionLoader`.

    Args:
        data: A detection data set, or the result of `stoker.scan`. If a path has several splits, `mode` picks one.
        mode: "train" shuffles, and flips half of the images. "val" does neither.
        targets: What the targets hold besides boxes: any of "masks" and "keypoints".
        use_category_ids: Whether labels are the annotation file's own ids, as those of models trained on COCO are.
            Otherwise they count from 1, since 0 is the background.
        augment: Further augmentation, which runs before the flip. The attribute of this name holds both.
        device: With "cuda", or such as "cuda:1", the images and the targets that the model reads are on that GPU.
        **settings: Any of `channels`, `shuffle`, `seed`, `threads`, `drop_last`, `rank`, `world_size`, `prefetch`,
            `max_bad_samples`, `weights`, `samples_per_epoch`, `cache` and `cache_size`, as `DetectionLoader` takes
            them.
    """

    _FITS = ("apart",)

    def __init__(
        self,
        data: StrPath | Annotations,
        *,
        batch_size: int,
        mode: Mode = "train",
        targets: Iterable[Target] = (),
        use_category_ids: bool = False,
        augment: Transform | None = None,
        device: _cuda.Device = None,
        **settings: Unpack[EngineSettings],
    ) -> None:
        check_settings(settings, "the model resizes each image, so set its min_size and max_size")
        names = target_names(targets)
        if others := set(names) - {"masks", "keypoints"}:
            raise ArgumentError(
                f"torchvision's detectors take masks and keypoints, and no {' or '.join(sorted(others))}"
            )
        annotations = self._open(data, mode, names, use_category_ids, settings.get("threads"))
        if use_category_ids:
            _refuse_background(annotations)
        super().__init__(
            annotations,
            batch_size=batch_size,
            train=mode == "train",
            fit=cast(Fit, "apart"),
            targets=names,
            augment=in_turn("R-CNN's recipe", augment, [FLIP] if mode == "train" else []),
            mean=0,
            std=1,
            device=device,
            **settings,
        )

    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[RcnnBatch]: ...  # type: ignore[override]

    def _arrange(self, batch: Columns) -> RcnnBatch:
        whole = self._completed(batch)
        images = list(map(tensor, whole["images"]))
        targets = [
            self._labels(whole, place, self._objects(whole, place, first_label=1), image.device)
            for place, image in enumerate(images)
        ]
        return RcnnBatch(images, targets)

    def _has_valid_sample(self, batch: object) -> bool:
        return any(labels["valid"] for labels in cast(RcnnBatch, batch).targets)


rcnn = RcnnLoader


def _refuse_background(annotations: Annotations) -> None:
    """A category that has no instances does no harm, and Roboflow's exports give one such the id 0."""
    for label in np.flatnonzero(annotations.category_ids < 1):
        if (annotations._scanned.column("labels") == label).any():
            raise ArgumentError(
                f"the class {annotations.classes[label]!r} has the id {annotations.category_ids[label]}, which "
                "torchvision's detectors would learn as background; leave use_category_ids out"
            )
