"""Changes of colour."""

from typing import Any

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters._base import DEPRECATED, Augmenter, operation
from stoker.imgaug.parameters import StochasticParameter, lower, lower_probability

CSPACE_RGB = "RGB"
CSPACE_BGR = "BGR"
CSPACE_HSV = "HSV"


def _shift(value: Any, name: str) -> StochasticParameter | None:
    return None if value is None else iap.handle_discrete_param(value, name, (-255, 255), allow_floats=False)


class AddToHueAndSaturation(Augmenter):
    """Adds to hue and saturation, both on a scale of 255: `value` to both, or one argument to each.

    `per_channel` is the share of images in which `value` is drawn once for each of the two.
    """

    def __init__(
        self,
        value: Any = None,
        value_hue: Any = None,
        value_saturation: Any = None,
        per_channel: Any = False,
        from_colorspace: str = CSPACE_RGB,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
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

    def get_parameters(self) -> list[Any]:
        return [self.value, self.value_hue, self.value_saturation, self.per_channel, self.from_colorspace]

    def _lower(self) -> dict[str, Any]:
        if self.from_colorspace not in (CSPACE_RGB, CSPACE_BGR, CSPACE_HSV):
            raise ArgumentError(f"from_colorspace must be RGB, BGR or HSV, not {self.from_colorspace!r}")
        return operation(
            "hue_saturation",
            value=None if self.value is None else lower(_shift(self.value, "value")),
            per_channel=lower_probability(self.per_channel, "per_channel"),
            hue=lower(_shift(self.value_hue, "value_hue") or 0),
            saturation=lower(_shift(self.value_saturation, "value_saturation") or 0),
            space=self.from_colorspace,
        )
