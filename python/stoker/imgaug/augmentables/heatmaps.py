"""Maps of continuous values, such as depth, that move with their image."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError, StokerWarning
from stoker.imgaug.augmentables._colour_maps import colour_table
from stoker.imgaug.augmentables._coordinates import shape_of
from stoker.imgaug.augmentables._maps import MapsOnImage, checked_map
from stoker.imgaug.basics.arrays import checked_array, checked_number
from stoker.imgaug.basics.deprecation import warn
from stoker.imgaug.basics.types import Array, Interpolation, ShapeLike, Size
from stoker.imgaug.functions import pooling
from stoker.imgaug.functions.resizing import imresize_single_image

__all__ = ["HeatmapsOnImage"]

_TOLERANCE = float(np.finfo(np.float32).eps)


class HeatmapsOnImage(MapsOnImage):
    """Floats from `min_value` to `max_value`, (height, width) or with a channel per map, on an image of `shape`.

    `arr_0to1` holds them scaled to 0..1, as float32 with three axes. It is `arr` itself where that needs no conversion.
    """

    _ARRAY = "arr_0to1"

    def __init__(self, arr: Array, shape: ShapeLike, min_value: float = 0.0, max_value: float = 1.0) -> None:
        if checked_map(arr).dtype.kind != "f":
            raise ArgumentTypeError(f"a heatmap must hold floats, not {arr.dtype}; from_uint8 converts 0..255")
        low, high = _checked_range((min_value, max_value), "min_value and max_value")
        self.arr_was_2d = arr.ndim == 2
        arr = arr.astype(np.float32, copy=False)
        if (arr < low - _TOLERANCE).any() or (arr > high + _TOLERANCE).any():
            found = f"{np.nanmin(arr):g} to {np.nanmax(arr):g}"
            warn(f"the heatmap's values, {found}, are clipped to its range, {low:g} to {high:g}", StokerWarning, 3)
            arr = arr.clip(low, high)
        if (low, high) != (0, 1):
            arr = (arr - low) / (high - low)
        self.arr_0to1: Array = np.atleast_3d(arr.astype(np.float32, copy=False))
        self.shape, self.min_value, self.max_value = shape_of(shape), min_value, max_value

    @staticmethod
    def from_0to1(
        arr_0to1: Array, shape: ShapeLike, min_value: float = 0.0, max_value: float = 1.0
    ) -> "HeatmapsOnImage":
        """From values that are already scaled; `get_arr` stretches them to the range."""
        _checked_range((min_value, max_value), "min_value and max_value")
        heatmaps = HeatmapsOnImage(arr_0to1, shape)
        heatmaps.min_value, heatmaps.max_value = min_value, max_value
        return heatmaps

    @staticmethod
    def from_uint8(
        arr_uint8: Array, shape: ShapeLike, min_value: float = 0.0, max_value: float = 1.0
    ) -> "HeatmapsOnImage":
        """The reverse of `to_uint8`."""
        return HeatmapsOnImage.from_0to1(checked_map(arr_uint8).astype(np.float32) / 255, shape, min_value, max_value)

    @classmethod
    def change_normalization(cls, arr: Array, source: Any, target: Any) -> Array:
        """Stretches values from one range to another. Each is (low, high), or a heatmap that has it."""
        arr = checked_array(arr, "arr")
        before, after = _checked_range(source, "source"), _checked_range(target, "target")
        if before == after:
            return arr.copy()
        return after[0] + (arr - before[0]) / (before[1] - before[0]) * (after[1] - after[0])

    def get_arr(self) -> Array:
        """A copy of the values in their own range, with the axes that they came with."""
        flat = self.arr_was_2d and self.arr_0to1.shape[2] == 1
        values = self.change_normalization(self.arr_0to1[:, :, 0] if flat else self.arr_0to1, (0, 1), self)
        return np.ascontiguousarray(values, np.float32)

    def to_uint8(self) -> Array:
        """The range as 0..255, always with three axes."""
        levels: Array = np.rint(np.nan_to_num(self.arr_0to1).clip(0, 1) * 255).astype(np.uint8, order="C")
        return levels

    def draw(self, size: Size | None = None, cmap: str | None = "jet") -> list[Array]:
        """An RGB image per channel. `cmap` is None for grey; names other than "jet" need matplotlib."""
        levels = self.to_uint8() if size is None else imresize_single_image(self.to_uint8(), size, "nearest")
        colours = colour_table(cmap)
        return [colours.take(plane, axis=0) for plane in np.moveaxis(levels, 2, 0)]

    def draw_on_image(
        self, image: Array, alpha: float = 0.75, cmap: str | None = "jet", resize: str = "heatmaps"
    ) -> list[Array]:
        """The image under each channel. `resize` names the one that takes the other's size: "heatmaps" or "image"."""
        image, alpha = self._backdrop(image, alpha, resize, "heatmaps"), float(alpha)
        mixes = ((1 - alpha) * image + alpha * drawn for drawn in self.draw(image.shape[:2], cmap))
        return [mix.clip(0, 255).astype(np.uint8, order="C") for mix in mixes]

    def invert(self) -> Self:
        """Swaps the ends of the range."""
        return self._with_array(1 - self.arr_0to1, self.shape)

    def avg_pool(self, block_size: int | Sequence[int]) -> Self:
        return self._resized_to(pooling.avg_pool(self.arr_0to1, block_size))

    def max_pool(self, block_size: int | Sequence[int]) -> Self:
        return self._resized_to(pooling.max_pool(self.arr_0to1, block_size))

    def resize(self, sizes: Size, interpolation: Interpolation | None = "cubic") -> Self:
        """Resizes as `imresize_single_image` does, and clips what overshoots the range."""
        return self._resized_to(imresize_single_image(self.arr_0to1, sizes, interpolation).clip(0, 1))

    def copy(self) -> Self:
        return self.deepcopy()

    def deepcopy(self) -> Self:
        return self._with_array(self.arr_0to1.copy(), self.shape)

    def _resized_to(self, array: Array) -> Self:
        # Code written for imgaug expects three axes from get_arr after these methods.
        resized = super()._resized_to(array)
        resized.arr_was_2d = False
        return resized


def _checked_range(ends: Any, name: str) -> tuple[float, float]:
    if isinstance(ends, HeatmapsOnImage):
        ends = ends.min_value, ends.max_value
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise ArgumentTypeError(f"{name} must be (low, high) or a HeatmapsOnImage, not {ends!r}")
    low, high = (checked_number(end, f"each end of the range ({name})") for end in ends)
    if low >= high:
        raise ArgumentError(f"{name} must go from low to high, not from {low:g} to {high:g}")
    return low, high
