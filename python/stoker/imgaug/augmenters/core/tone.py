"""The base of augmenters that map each grey level through a curve with one parameter."""

from typing import Any

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug.augmenters.core.augmenter import Augmenter, run_operation
from stoker.imgaug.basics.arrays import as_image, checked_number
from stoker.imgaug.basics.types import Array, Images
from stoker.imgaug.parameters import StochasticParameter
from stoker.imgaug.parameters.base import lower
from stoker.imgaug.parameters.simple import lower_number, lower_probability
from stoker.program.nodes import Description, operation


class Tone(Augmenter):
    """`per_channel` is the share of images in which each channel gets a draw of its own."""

    per_channel: StochasticParameter

    def _tone(self, curve: Any, value: Any, **more: Any) -> Description:
        per_channel = lower_probability(self.per_channel, "per_channel")
        value = lower_number(value, "the value")
        return operation("tone", curve=curve, value=value, per_channel=per_channel, **more)


def written_back(result: Array, image: Array) -> Array:
    """For the functions that work in place: `image` holding `result`, if it can."""
    if not isinstance(image, np.ndarray) or not image.flags.writeable:
        return result
    image[...] = result
    return image


def for_each(value: Any, images: Images, name: str) -> list[Any]:
    """An argument for each image, from one for all or from as many as there are images."""
    values = [value] * len(images) if isinstance(value, str) or not np.iterable(value) else list(value)
    if len(values) != len(images):
        raise ArgumentError(f"there are {len(images)} images, but {len(values)} {name}")
    return values


def run_tone(title: str, image: Array, curve: Any, **values: Any) -> Array:
    """A curve for the helper functions. Each of `values` is a number, or one for each channel."""
    folded, lowered = as_image(image, "the image"), []
    channels = np.atleast_3d(folded).shape[2]
    for name, value in values.items():
        numbers = [checked_number(number, name) for number in np.ravel(value).tolist()]
        if len(numbers) not in (1, channels):
            raise ArgumentError(f"{title}: the image has {channels} channels, but {name} has {len(numbers)} values")
        lowered.append({"cycle": [lower(number) for number in numbers]})
    each = any(np.size(value) > 1 for value in values.values())
    fields = dict(zip(["value", "cutoff"], lowered, strict=False))
    return run_operation(operation("tone", curve=curve, per_channel=lower(each), **fields), folded, title).reshape(
        image.shape
    )
