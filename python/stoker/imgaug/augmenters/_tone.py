"""The base of augmenters that map each grey level through a curve with one parameter."""

from typing import Any

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug._arrays import Array
from stoker.imgaug.augmenters._base import Augmenter, operation
from stoker.imgaug.parameters import StochasticParameter
from stoker.imgaug.parameters._base import Description
from stoker.imgaug.parameters._simple import lower_number, lower_probability


class Tone(Augmenter):
    """`per_channel` is the share of images in which each channel gets a draw of its own."""

    per_channel: StochasticParameter

    def _tone(self, curve: str, value: Any) -> Description:
        per_channel = lower_probability(self.per_channel, "per_channel")
        value = lower_number(value, "the value")
        return operation("tone", curve=curve, value=value, per_channel=per_channel)


def written_back(result: Array, image: Array) -> Array:
    """For the functions that work in place: `image` holding `result`, if it can."""
    if not isinstance(image, np.ndarray) or not image.flags.writeable:
        return result
    image[...] = result
    return image


def for_each(value: Any, images: Any, name: str) -> list[Any]:
    """An argument for each image, from one for all or from as many as there are images."""
    values = [value] * len(images) if isinstance(value, str) or not np.iterable(value) else list(value)
    if len(values) != len(images):
        raise ArgumentError(f"there are {len(images)} images, but {len(values)} {name}")
    return values
