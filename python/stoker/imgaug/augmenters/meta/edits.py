"""Shuffling channels, dropping and clipping labels, and imgaug's small helpers for writing augmenters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables._forms import NAMES
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.meta.wrappers import channel_list
from stoker.imgaug.basics.deprecation import deprecated
from stoker.imgaug.basics.types import Array, Images
from stoker.imgaug.imgaug import ALL
from stoker.imgaug.parameters.base import NumberArg, ProbabilityArg, checked
from stoker.imgaug.parameters.simple import lower_probability
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation, some_of
from stoker.program.tree import HostUse

__all__ = [
    "ChannelShuffle",
    "ClipCBAsToImagePlanes",
    "RemoveCBAsByOutOfImageFraction",
    "clip_augmented_image",
    "clip_augmented_image_",
    "clip_augmented_images",
    "clip_augmented_images_",
    "copy_arrays",
    "estimate_max_number_of_channels",
    "invert_reduce_to_nonempty",
    "reduce_to_nonempty",
    "shuffle_channels",
]


def reduce_to_nonempty(objs: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """The labels that are not empty, and their places."""
    places = [place for place, labels in enumerate(objs) if not labels.empty]
    return [objs[place] for place in places], places


def invert_reduce_to_nonempty(objs: Sequence[Any], ids: Sequence[int], objs_reduced: Sequence[Any]) -> list[Any]:
    replacements = dict(zip(ids, objs_reduced, strict=True))
    return [replacements.get(place, labels) for place, labels in enumerate(objs)]


def estimate_max_number_of_channels(images: Images) -> int | None:
    if isinstance(images, np.ndarray):
        return int((*images.shape, 1)[3])
    return max(((*image.shape, 1)[2] for image in images), default=None)


def copy_arrays(arrays: Any) -> Any:
    return arrays.copy() if isinstance(arrays, np.ndarray) else [np.array(array) for array in arrays]


@deprecated("dtypes.clip_")
def clip_augmented_images_(images: Images, min_value: Any, max_value: Any) -> Any:
    for image in images:
        np.clip(image, min_value, max_value, out=image)
    return images


@deprecated("dtypes.clip_")
def clip_augmented_images(images: Images, min_value: Any, max_value: Any) -> Any:
    return (
        images.clip(min_value, max_value)
        if isinstance(images, np.ndarray)
        else [np.clip(image, min_value, max_value) for image in images]
    )


@deprecated("dtypes.clip_")
def clip_augmented_image_(image: Array, min_value: Any, max_value: Any) -> Any:
    return np.clip(image, min_value, max_value, out=image)


@deprecated("dtypes.clip_")
def clip_augmented_image(image: Array, min_value: Any, max_value: Any) -> Any:
    return np.clip(image, min_value, max_value)


def _shuffling(p: NumberArg, channels: Any) -> Description:
    chosen = channel_list(None if isinstance(channels, str) and channels == ALL else channels)
    return operation("shuffle_channels", p=lower_probability(p, "p"), channels=chosen)


def shuffle_channels(image: Array, random_state: Seed, channels: Any = None) -> Any:
    return run_operation(_shuffling(1, channels), image, "shuffle_channels", random_state)


class ChannelShuffle(Augmenter):
    """Puts `channels`, or all of them, in a random order in a share `p` of the images."""

    def __init__(
        self,
        p: ProbabilityArg = 1.0,
        channels: int | Sequence[int] | str | None = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.p = iap.handle_probability_param(p, "p")
        self.channels = channels
        self._lower()

    def get_parameters(self) -> list[object]:
        return [self.p, self.channels]

    def _lower(self) -> Description:
        return _shuffling(self.p, self.channels)


class _LabelEdit(Augmenter):
    """Changes how many labels there are, which their own methods do; the loader does the same to its boxes."""

    def _host_use(self) -> HostUse:
        return "preferred"

    def _edited(self, labels: Any) -> Any:
        raise NotImplementedError

    def _edit_labels(self, batch: WorkingBatch) -> WorkingBatch:
        for name, entries, _ in batch.columns:
            if name in NAMES[3:]:
                setattr(batch, name, list(map(self._edited, entries)))
        return batch


class RemoveCBAsByOutOfImageFraction(_LabelEdit):
    """Drops the keypoints, boxes, polygons and line strings of which `fraction` or more lies outside the image."""

    def __init__(
        self,
        fraction: float,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.fraction = checked(fraction, "fraction")

    def get_parameters(self) -> list[object]:
        return [self.fraction]

    def _lower(self) -> Description:
        return operation("drop_boxes", fraction=checked(self.fraction, "fraction"))

    def _edited(self, labels: Any) -> Any:
        return labels.remove_out_of_image_fraction_(self.fraction)


class ClipCBAsToImagePlanes(_LabelEdit):
    """Cuts off the parts of keypoints, boxes, polygons and line strings that lie outside the image."""

    def _lower(self) -> Description:
        return some_of()

    def _edited(self, labels: Any) -> Any:
        return labels.clip_out_of_image_()
