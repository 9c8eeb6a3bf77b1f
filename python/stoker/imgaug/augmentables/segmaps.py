"""Maps of class or instance ids that move with their image."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug.augmentables._coordinates import shape_of
from stoker.imgaug.augmentables._maps import MapsOnImage, checked_map
from stoker.imgaug.basics.arrays import check_choice, checked_number
from stoker.imgaug.basics.deprecation import deprecated, warn_deprecated
from stoker.imgaug.basics.predicates import is_single_float
from stoker.imgaug.basics.types import Array, Colour, Interpolation, ShapeLike, Size
from stoker.imgaug.functions.resizing import imresize_single_image

__all__ = ["SegmentationMapOnImage", "SegmentationMapsOnImage"]

# imgaug's palette, so that a class keeps its colour.
_BRIGHT = [
    tuple(bytes.fromhex(colour))
    for row in (
        "e6194b 3cb44b ffe119 0082c8 f58230 911eb4 46f0f0 f032e6 d2f53c fabebe",
        "008080 e6beff aa6e28 fffac8 800000 aaffc3 808000 ffd7b4 000080 808080",
    )
    for colour in row.split()
]
_DARK = [tuple(part // 2 for part in colour) for colour in _BRIGHT]


class SegmentationMapsOnImage(MapsOnImage):
    """Integer or bool ids, (height, width) or with a channel per map, on an image of `shape`.

    `arr` holds them as int32 with three axes. It is the given array itself where that needs no conversion.
    """

    _ARRAY = "arr"
    DEFAULT_SEGMENT_COLORS: ClassVar[list[tuple[int, ...]]] = [(0, 0, 0), *_BRIGHT, (255, 255, 255), *_DARK]

    def __init__(self, arr: Array, shape: ShapeLike, nb_classes: int | None = None) -> None:
        if nb_classes is not None:
            warn_deprecated("`nb_classes` is deprecated, and has no effect.", stacklevel=3)
        ids = _ids(arr)
        self._input_was = ids.dtype, ids.ndim
        self.arr, self.shape = _stored(ids), shape_of(shape)

    def get_arr(self) -> Array:
        """A copy of the ids, with the dtype and the axes that they came with."""
        dtype, axes = self._input_was
        return (self.arr[:, :, 0] if axes == 2 and self.arr.shape[2] == 1 else self.arr).astype(dtype, order="C")

    @deprecated("get_arr()")
    def get_arr_int(self, *args: Any, **kwargs: Any) -> Array:
        return self.get_arr()

    def draw(self, size: Size | None = None, colors: Array | Sequence[Colour] | None = None) -> list[Array]:
        """An RGB image per channel. `size`, or each of its two parts, is in pixels, a factor, or None."""
        sizes = list(size) if np.iterable(size) else [size, size]
        if len(sizes) < 2:
            raise ArgumentError(f"size must be a number or (height, width), not {size!r}")
        height, width = map(_drawn_side, sizes, self.arr.shape[:2])
        ids = imresize_single_image(self.arr, (height, width), "nearest")
        return [self._coloured(plane, colors) for plane in np.moveaxis(ids, 2, 0)]

    def draw_on_image(
        self,
        image: Array,
        alpha: float = 0.75,
        resize: str = "segmentation_map",
        colors: Array | Sequence[Colour] | None = None,
        draw_background: bool = False,
        background_class_id: int = 0,
        background_threshold: float | None = None,
    ) -> list[Array]:
        """The image under each channel. `resize` names the one that takes the other's size, or is "image"."""
        if background_threshold is not None:
            warn_deprecated("`background_threshold` is deprecated, and has no effect.", stacklevel=3)
        image = self._backdrop(image, alpha, resize, "segmentation_map")
        # imgaug's blending takes the last hundredth at either end for the end itself.
        weight = np.float32(1 if alpha >= 0.99 else 0 if alpha <= 0.01 else alpha)
        under, drawn = image.astype(np.float32), []
        for ids in np.moveaxis(imresize_single_image(self.arr, image.shape[:2], "nearest"), 2, 0):
            mix = np.rint(under + weight * (self._coloured(ids, colors) - under)).astype(np.uint8, order="C")
            if not draw_background:
                np.copyto(mix, image, where=(ids == background_class_id)[:, :, None])
            drawn.append(mix)
        return drawn

    def _coloured(self, ids: Array, colors: Array | Sequence[Colour] | None) -> Array:
        """Negative ids are black. The default colours repeat, all but the background's."""
        palette = _palette(self.DEFAULT_SEGMENT_COLORS if colors is None else colors)
        if ids.max(initial=-1) >= len(palette):
            if colors is not None or len(palette) < 2:
                raise ArgumentError(f"the map holds id {ids.max()}, but there are only {len(palette)} colors")
            ids = np.where(ids > 0, (ids - 1) % (len(palette) - 1) + 1, ids)
        coloured: Array = np.vstack([palette, np.zeros(3, np.uint8)]).take(ids.clip(-1, None), axis=0)
        return coloured

    def resize(self, sizes: Size, interpolation: Interpolation | None = "nearest") -> Self:
        """Resizes as `imresize_single_image` does. Any other filter than "nearest" would make up ids."""
        check_choice(interpolation, "a segmentation map's interpolation", ("nearest", 0))
        return super().resize(sizes, interpolation)

    def copy(self, arr: Array | None = None, shape: ShapeLike | None = None) -> Self:
        """A copy that shares the array, or has the one given."""
        array = self.arr if arr is None else _stored(_ids(arr))
        return self._with_array(array, self.shape if shape is None else shape_of(shape))

    def deepcopy(self, arr: Array | None = None, shape: ShapeLike | None = None) -> Self:
        """`copy`, with an array of its own."""
        copied = self.copy(arr, shape)
        copied.arr = copied.arr.copy()
        return copied


@deprecated("SegmentationMapsOnImage")
def SegmentationMapOnImage(*args: Any, **kwargs: Any) -> SegmentationMapsOnImage:
    return SegmentationMapsOnImage(*args, **kwargs)


def _ids(arr: Array) -> Array:
    array = checked_map(arr)
    if array.dtype.kind != "f":
        return array
    warn_deprecated("A segmentation map of floats is deprecated. Pass integer ids or bools instead.", stacklevel=4)
    ids: Array = array > 0.5 if array.ndim == 2 else array.argmax(axis=2).astype(np.int32)
    return ids


def _stored(ids: Array) -> Array:
    if ids.size and not np.can_cast(ids.dtype, np.int32) and not -(2**31) <= int(ids.min()) <= int(ids.max()) < 2**31:
        raise ArgumentError(f"ids must fit int32, but go from {ids.min()} to {ids.max()}")
    return np.atleast_3d(ids.astype(np.int32, copy=False))


def _drawn_side(size: float | None, side: int) -> Any:
    if is_single_float(size):
        return max(int(side * checked_number(size, "size")), 1)
    return side if size is None else size


def _palette(colors: Array | Sequence[Colour] | None) -> Array:
    try:
        palette = np.array(colors, np.float64)
    except (TypeError, ValueError):
        palette = np.empty(())
    if palette.ndim == 1:
        palette = palette[:, None].repeat(3, axis=1)
    if palette.shape[1:] != (3,) or not ((palette >= 0) & (palette <= 255)).all():
        raise ArgumentError(f"colors must list (red, green, blue) from 0 to 255 for each id, not {colors!r}")
    return palette.astype(np.uint8)
