"""What heatmaps and segmentation maps share: an array (height, width, channels) that covers an image of any size."""

from typing import Any, Self

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug.augmentables.base import IAugmentable
from stoker.imgaug.basics.arrays import check_choice, checked_image, checked_number
from stoker.imgaug.basics.deprecation import deprecated
from stoker.imgaug.basics.types import Array, Interpolation, Size
from stoker.imgaug.functions import padding
from stoker.imgaug.functions.resizing import imresize_single_image


class MapsOnImage(IAugmentable):
    """Methods that change the array's size leave `shape`, the image's, as it is."""

    #: The attribute that holds the array.
    _ARRAY: str

    shape: tuple[int, ...]

    @property
    def _array(self) -> Array:
        array: Array = getattr(self, self._ARRAY)
        return array

    def _with_array(self, array: Array, shape: tuple[int, ...]) -> Self:
        """A shallow copy around this array and image shape, neither of which is checked."""
        made = object.__new__(type(self))
        made.__dict__ = {**self.__dict__, self._ARRAY: array, "shape": shape}
        return made

    def _augmented(self, array: Array, shape: tuple[int, ...], was_resized: bool) -> Self:
        """The result of a native call."""
        made = self._resized_to(array) if was_resized else self._with_array(array, shape)
        made.shape = shape
        return made

    def _resized_to(self, array: Array) -> Self:
        """The result of a method that pads, pools or resizes."""
        return self._with_array(array, self.shape)

    def pad(
        self, top: int = 0, right: int = 0, bottom: int = 0, left: int = 0, mode: str = "constant", cval: float = 0
    ) -> Self:
        """Pads by pixels of the map. A heatmap's `cval` is on the scale from 0 to 1."""
        return self._resized_to(padding.pad(self._array, top, right, bottom, left, mode, cval))

    def pad_to_aspect_ratio(
        self, aspect_ratio: float, mode: str = "constant", cval: float = 0, return_pad_amounts: bool = False
    ) -> Any:
        """Pads until the map's width / height is `aspect_ratio`. Amounts are (top, right, bottom, left)."""
        amounts = padding.compute_paddings_to_reach_aspect_ratio(self._array, aspect_ratio)
        padded = self.pad(*amounts, mode, cval)
        return (padded, amounts) if return_pad_amounts else padded

    def resize(self, sizes: Size, interpolation: Interpolation | None = None) -> Self:
        """Resizes the map as `imresize_single_image` does."""
        return self._resized_to(imresize_single_image(self._array, sizes, interpolation))

    @deprecated("resize()")
    def scale(self, *args: Any, **kwargs: Any) -> Self:
        return self.resize(*args, **kwargs)

    def _backdrop(self, image: Array, alpha: float, resize: str, maps_name: str) -> Array:
        """The image to draw on, once the arguments of `draw_on_image` are checked."""
        if checked_image(image, "image").shape[2:] != (3,) or image.dtype != np.uint8:
            raise ArgumentError(f"image must be uint8 (height, width, 3), not {image.dtype} {image.shape}")
        if not -1e-8 <= checked_number(alpha, "alpha") <= 1 + 1e-8:
            raise ArgumentError(f"alpha must be from 0 to 1, not {alpha}")
        check_choice(resize, "resize", (maps_name, "image"))
        return imresize_single_image(image, self._array.shape[:2], "cubic") if resize == "image" else image

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<{' x '.join(map(str, self._array.shape))}>, shape={self.shape})"


def checked_map(arr: Array) -> Array:
    array = checked_image(arr, "arr")
    if 0 in array.shape[:2]:
        raise ArgumentError(f"a map needs at least one row and one column, not shape {array.shape}")
    return array
