"""Augmenters that reduce each block of pixels to one."""

from typing import Any

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter
from stoker.imgaug.parameters.base import PerSideArg, lower_pair
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = ["AveragePooling", "MaxPooling", "MedianPooling", "MinPooling"]


class _AbstractPoolingBase(Augmenter):
    _statistic = "mean"

    def __init__(
        self,
        kernel_size: PerSideArg = (1, 5),
        keep_size: bool = True,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.kernel_size = _block(kernel_size)
        self.keep_size = keep_size

    def get_parameters(self) -> list[object]:
        return [self.kernel_size, self.keep_size]

    def _lower(self) -> Description:
        block = lower_pair(_block(self.kernel_size))
        return operation("pooling", block=block, statistic=self._statistic, keep_size=bool(self.keep_size))

    def _draw_samples(self, nb_rows: int, random_state: RNG) -> tuple[Any, Any]:
        sides = [side.draw_samples(nb_rows, random_state).clip(1) for side in self.kernel_size if side is not None]
        return sides[0], sides[-1]

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        samples = zip(*self._draw_samples(batch.nb_rows, random_state), strict=True)
        return [{"kernel_size": tuple(map(iap.Deterministic, block))} for block in samples]


def _block(size: Any) -> tuple[Any, Any]:
    if isinstance(size, tuple) and len(size) == 2 and size[1] is None:
        size = size[0]
    return iap.handle_discrete_kernel_size_param(size, "kernel_size", (0, None), allow_floats=False)


class AveragePooling(_AbstractPoolingBase):
    """Takes the mean of each block of `kernel_size` pixels a side; a pair of intervals gives height, then width.

    With `keep_size` the result is enlarged again. Without, labels and maps shrink along.
    """


class MaxPooling(_AbstractPoolingBase):
    """`AveragePooling` with each block's highest value."""

    _statistic = "max"


class MinPooling(_AbstractPoolingBase):
    """`AveragePooling` with each block's lowest value."""

    _statistic = "min"


class MedianPooling(_AbstractPoolingBase):
    """`AveragePooling` with each block's median."""

    _statistic = "median"
