"""The base of augmenters that map each grey level through a curve with one parameter."""

from typing import Any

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
