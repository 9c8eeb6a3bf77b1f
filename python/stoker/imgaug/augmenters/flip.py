"""Mirroring."""

from typing import ClassVar

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.base import ProbabilityArg
from stoker.imgaug.parameters.simple import lower_probability
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = ["Fliplr", "Flipud", "HorizontalFlip", "VerticalFlip", "fliplr", "flipud"]


class _Flip(Augmenter):
    _OPERATION: ClassVar[str]

    def __init__(
        self,
        p: ProbabilityArg = 1,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.p = iap.handle_probability_param(p, "p")

    def get_parameters(self) -> list[object]:
        return [self.p]

    def _lower(self) -> Description:
        return operation(self._OPERATION, p=lower_probability(self.p, "p"))


class Fliplr(_Flip):
    """Swaps left and right in a share `p` of the images."""

    _OPERATION = "flip_left_right"


class Flipud(_Flip):
    """Swaps top and bottom in a share `p` of the images."""

    _OPERATION = "flip_up_down"


HorizontalFlip, VerticalFlip = Fliplr, Flipud


def fliplr(arr: Array) -> Array:
    return arr[:, ::-1].copy()


def flipud(arr: Array) -> Array:
    return arr[::-1].copy()
