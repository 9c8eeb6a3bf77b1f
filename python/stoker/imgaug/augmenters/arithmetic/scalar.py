"""`Add` and `Multiply`, which draw one number for an image or for each channel."""

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED
from stoker.imgaug.augmenters.core.tone import Tone
from stoker.imgaug.parameters.base import NumberArg, ProbabilityArg
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed
from stoker.program.nodes import Description

__all__ = ["Add", "Multiply"]


class Add(Tone):
    """Adds `value` to every pixel."""

    def __init__(
        self,
        value: NumberArg = (-20, 20),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.value = iap.handle_continuous_param(value, "value")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[object]:
        return [self.value, self.per_channel]

    def _lower(self) -> Description:
        return self._tone("add", self.value)


class Multiply(Tone):
    """Multiplies every pixel by `mul`."""

    def __init__(
        self,
        mul: NumberArg = (0.8, 1.2),
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.mul = iap.handle_continuous_param(mul, "mul")
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[object]:
        return [self.mul, self.per_channel]

    def _lower(self) -> Description:
        return self._tone("multiply", self.mul)
