"""Shifts of hue, saturation and colour temperature."""

from typing import Any

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.color.within_spaces import (
    WithColorspace,
)
from stoker.imgaug.augmenters.core.arguments import RowAttributes
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, Children, run_operation
from stoker.imgaug.augmenters.core.colour_spaces import (
    CSPACE_RGB,
    checked_space,
)
from stoker.imgaug.augmenters.core.tone import for_each
from stoker.imgaug.basics.arrays import checked_number
from stoker.imgaug.basics.deprecation import deprecated
from stoker.imgaug.basics.types import Array, MutableImages
from stoker.imgaug.parameters import StochasticParameter
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, ProbabilityArg, lower
from stoker.imgaug.parameters.simple import lower_number, lower_probability
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "AddToHue",
    "AddToHueAndSaturation",
    "AddToSaturation",
    "ChangeColorTemperature",
    "InColorspace",
    "change_color_temperature",
    "change_color_temperatures_",
]


def _shift(value: Any, name: str) -> StochasticParameter | None:
    return None if value is None else iap.handle_discrete_param(value, name, (-255, 255), allow_floats=False)


class AddToHueAndSaturation(Augmenter):
    """Adds to hue and saturation, both on a scale of 255: `value` to both, or one argument to each.

    `per_channel` is the share of images in which `value` is drawn once for each of the two.
    """

    backend = "cv2"

    def __init__(
        self,
        value: IntegerArg | None = None,
        value_hue: IntegerArg | None = None,
        value_saturation: IntegerArg | None = None,
        per_channel: ProbabilityArg = False,
        from_colorspace: str = CSPACE_RGB,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        if value_hue is None and value_saturation is None:
            if value is None:
                value_hue = value_saturation = (-40, 40)
        elif value is not None:
            raise ArgumentError("pass value, or value_hue and value_saturation, not both")
        self.value = _shift(value, "value")
        self.value_hue = _shift(value_hue, "value_hue")
        self.value_saturation = _shift(value_saturation, "value_saturation")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")
        self.from_colorspace = from_colorspace
        self._lower()

    def get_parameters(self) -> list[object]:
        return [self.value, self.value_hue, self.value_saturation, self.per_channel, self.from_colorspace]

    def _lower(self) -> Description:
        return operation(
            "hue_saturation",
            value=None if self.value is None else lower(_shift(self.value, "value")),
            per_channel=lower_probability(self.per_channel, "per_channel"),
            hue=lower(_shift(self.value_hue, "value_hue") or 0),
            saturation=lower(_shift(self.value_saturation, "value_saturation") or 0),
            space=checked_space(self.from_colorspace),
        )

    def _draw_samples(self, augmentables: Any, random_state: RNG) -> tuple[Any, Any]:
        """The shifts of hue, on a scale of 180, and of saturation."""
        rows = len(augmentables)
        hue: Any
        saturation: Any
        if self.value is None:
            hue, saturation = (
                (part or iap.Deterministic(0)).draw_samples(rows, random_state)
                for part in (self.value_hue, self.value_saturation)
            )
        else:
            hue, other = self.value.draw_samples((2, rows), random_state)
            saturation = np.where(self.per_channel.draw_samples(rows, random_state) > 0.5, other, hue)
        return (hue.astype(np.int32) / 255 * 180).astype(np.int32), saturation.astype(np.int32)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        if batch.images is None:
            return []
        # Half a step more, since the way back to the scale of 180 cuts off the fraction.
        return [
            {
                "value": None,
                "value_hue": iap.Deterministic(round((hue % 180 + 0.5) * 255 / 180)),
                "value_saturation": iap.Deterministic(saturation),
            }
            for hue, saturation in zip(*self._draw_samples(batch.images, random_state), strict=True)
        ]


class AddToHue(AddToHueAndSaturation):
    """Adds to the hue, whose full circle is 255."""

    def __init__(
        self,
        value: IntegerArg = (-255, 255),
        from_colorspace: str = CSPACE_RGB,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, value, None, False, from_colorspace, seed, name, random_state, deterministic)


class AddToSaturation(AddToHueAndSaturation):
    """Adds to the saturation, on a scale of 255."""

    def __init__(
        self,
        value: IntegerArg = (-75, 75),
        from_colorspace: str = CSPACE_RGB,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, None, value, False, from_colorspace, seed, name, random_state, deterministic)


def _temperature(kelvin: Any, space: Any) -> Description:
    return operation("temperature", kelvin=lower_number(kelvin, "kelvin", (1000, 40000)), space=checked_space(space))


def change_color_temperature(image: Array, kelvin: float, from_colorspace: str = CSPACE_RGB) -> Array:
    """Tints the image as the light of a black body at `kelvin` would, from 1000 (red) to 40000 (blue)."""
    node = _temperature(checked_number(kelvin, "kelvin"), from_colorspace)
    return run_operation(node, image, "change_color_temperature")


def change_color_temperatures_(images: MutableImages, kelvins: Any, from_colorspaces: Any = CSPACE_RGB) -> Any:
    """Replaces each of `images`. The other arguments are one value, or one for each image."""
    pairs = zip(
        for_each(kelvins, images, "kelvins"), for_each(from_colorspaces, images, "from_colorspaces"), strict=True
    )
    for index, pair in enumerate(pairs):
        images[index] = change_color_temperature(images[index], *pair)
    return images


class ChangeColorTemperature(Augmenter):
    """Tints the image as the light of a black body at `kelvin` would, from 1000 (red) to 40000 (blue)."""

    def __init__(
        self,
        kelvin: NumberArg = (1000, 11000),
        from_colorspace: str = CSPACE_RGB,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.kelvin = iap.handle_continuous_param(kelvin, "kelvin", (1000, 40000))
        self.from_colorspace = checked_space(from_colorspace)

    def get_parameters(self) -> list[object]:
        return [self.kelvin, self.from_colorspace]

    def _lower(self) -> Description:
        return _temperature(self.kelvin, self.from_colorspace)


@deprecated("WithColorspace")
def InColorspace(
    to_colorspace: str,
    from_colorspace: str = CSPACE_RGB,
    children: Children = None,
    seed: Seed = None,
    name: str | None = None,
    random_state: OldSeed = DEPRECATED,
    deterministic: OldFlag = DEPRECATED,
) -> WithColorspace:
    return WithColorspace(to_colorspace, from_colorspace, children, seed, name, random_state, deterministic)
